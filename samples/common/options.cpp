#include "common/options.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iomanip>
#include <iostream>

namespace sample {
namespace {

void print_usage(std::ostream& out, std::initializer_list<Option> options) {
  out << "Options, with their defaults:\n";
  for (const Option& option : options) {
    out << "  " << std::left << std::setw(14) << option.name << option.help << " [";
    std::visit([&](const auto* value) { out << *value << "]\n"; }, option.value);
  }
}

bool parse(std::string_view word, std::string* text) {
  *text = word;
  return true;
}

bool parse(std::string_view word, int* number) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), *number);
  return error == std::errc{} && end == word.data() + word.size() && *number > 0;
}

bool parse(std::string_view word, double* fraction) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), *fraction);
  return error == std::errc{} && end == word.data() + word.size() && *fraction >= 0 && *fraction <= 1;
}

}  // namespace

void parse_options(int argc, char** argv, std::initializer_list<Option> options) {
  for (int i = 1; i < argc; i += 2) {
    const std::string_view name = argv[i];
    const auto refuse = [&](std::string_view why) {
      std::cerr << "error: " << name << ' ' << why << "; see --help\n";
      std::exit(2);
    };
    if (name == "--help") {
      print_usage(std::cout, options);
      std::exit(0);
    }
    const Option* option = std::ranges::find(options, name, &Option::name);
    if (option == options.end()) refuse("is not an option");
    if (i + 1 == argc) refuse("needs a value");
    if (!std::visit([&](auto* value) { return parse(argv[i + 1], value); }, option->value))
      refuse(std::holds_alternative<int*>(option->value) ? "needs a whole number from 1 up"
                                                         : "needs a number from 0 to 1");
  }
}

void fail(const std::string& message) {
  std::cerr << "error: " << message << '\n';
  std::exit(1);
}

}  // namespace sample
