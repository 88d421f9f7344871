// JSON values that know their place in the file.
#pragma once

#include <vector>

#include "ir/error.hpp"
#include "ir/shape/number.hpp"

namespace ingot::compiler {

struct Place {
  const std::string* file = nullptr;
  int line = 0;
  int column = 0;

  [[nodiscard]] ir::Location location() const { return {*file, line, column}; }
};

template <class... Args>
[[noreturn]] void fail_at(const Place& place, fmt::format_string<Args...> format, Args&&... args) {
  throw ir::Error(fmt::format(format, std::forward<Args>(args)...), place.location());
}

struct Json {
  enum Kind : std::uint8_t { null, boolean, number, string, array, object };

  Kind kind = null;
  Place place{};          // for a member of an object, the place of its key
  std::string key{};      // within an object
  ir::Literal literal{};  // a boolean is 0 or 1
  std::string text{};
  std::vector<Json> items{};  // of an array or an object, in order

  [[nodiscard]] const Json* find(std::string_view name) const;
  // These throw where the value is of another kind.
  [[nodiscard]] const std::vector<Json>& members() const;
  [[nodiscard]] const std::vector<Json>& elements() const;
  [[nodiscard]] const std::string& name() const;  // a string that is not empty
  [[nodiscard]] bool flag() const;
  [[nodiscard]] Index integer() const;
  [[nodiscard]] ir::Literal any_number() const;  // also "inf", "-inf" and "nan"
  [[nodiscard]] const Json& required(std::string_view name) const;

  // Throws "'key' must be WHAT".
  [[noreturn]] void must_be(std::string_view what) const;
};

// Skips comments and a byte-order mark, and refuses repeated keys. `file` must outlive the result.
Json parse_json(std::string_view text, const std::string& file);

}  // namespace ingot::compiler
