// The samples' command lines: `--name value` pairs, and `--help`.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <variant>

namespace sample {

struct Option {
  std::string_view name;
  std::variant<int*, double*, std::string*>
      value;  // holds the default; an int is positive, a double from 0 to 1
  std::string_view help;
};

// Exits after `--help`, and with status 2 after a wrong call.
void parse_options(int argc, char** argv, std::initializer_list<Option> options);

// Prints the message, and exits with status 1.
[[noreturn]] void fail(const std::string& message);

}  // namespace sample
