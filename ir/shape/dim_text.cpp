// Sizes as text, which reads back.
#include <algorithm>
#include <charconv>

#include "ir/error.hpp"
#include "ir/shape/dim.hpp"

namespace ingot::ir {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_in_name(char c) {
  return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c == '.' ||
         (c & 0x80) != 0;
}

class DimParser {
 public:
  DimParser(std::string_view text, const std::function<Dim(std::string_view)>& meaning)
      : text_(text), rest_(text), meaning_(meaning) {}

  Dim parse() {
    Dim size = sum();
    if (!rest_.empty()) refuse("one of + - * /");
    return size;
  }

 private:
  Dim sum() {
    Dim total = product();
    while (true) {
      if (take('+')) {
        total += product();
      } else if (take('-')) {
        total += -product();
      } else {
        return total;
      }
    }
  }

  Dim product() {
    Dim total = factor();
    while (true) {
      if (take('*')) {
        total *= factor();
      } else if (take('/')) {
        total = total / factor();
      } else {
        return total;
      }
    }
  }

  Dim factor() {
    constexpr int deepest = 64;
    if (++depth_ > deepest) fail("a size is nested more than {} deep", deepest);
    Dim size = take('-') ? -factor() : take('(') ? closed(sum()) : word();
    --depth_;
    return size;
  }

  Dim closed(Dim size) {
    if (!take(')')) refuse("')'");
    return size;
  }

  Dim word() {
    const std::string_view found(rest_.begin(), std::ranges::find_if_not(rest_, is_in_name));
    Index number = 0;
    const auto [end, error] = std::from_chars(found.data(), found.data() + found.size(), number);
    const bool is_number = error == std::errc{} && end == found.data() + found.size();
    if (!is_number && !is_dim_name(found)) refuse("an integer or a dim");
    rest_.remove_prefix(found.size());
    return is_number ? number : meaning_(found);
  }

  bool take(char token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  [[noreturn]] void refuse(std::string_view wanted) const {
    fail("the size '{}' needs {} {}", text_, wanted,
         rest_.empty() ? "at its end" : fmt::format("where it has '{}'", rest_));
  }

  std::string_view text_;
  std::string_view rest_;
  const std::function<Dim(std::string_view)>& meaning_;
  int depth_ = 0;
};

}  // namespace

std::string to_string(const Dim& size, const std::function<std::string(const Symbol&)>& spell) {
  if (size.is_fixed()) return std::to_string(size.fixed());
  const auto operand = [&](const Dim& x) {
    return x.is_fixed() || x.symbol() != nullptr ? to_string(x, spell) : '(' + to_string(x, spell) + ')';
  };
  std::string text;
  for (const auto& [factor, atoms] : size.terms()) {
    text += factor < 0 ? "-" : text.empty() ? "" : "+";
    std::string product;
    for (const auto& atom : atoms) {
      std::string own = atom->is_symbol() ? (spell ? spell(atom->range) : atom->range.name)
                                          : operand(atom->dividend) + '/' + operand(atom->divisor);
      // A sign or another factor before a quotient would be divided too.
      if (!atom->is_symbol() && (atoms.size() > 1 || factor != 1)) own = fmt::format("({})", own);
      product += (product.empty() ? "" : "*") + own;
    }
    if (std::abs(factor) != 1 || atoms.empty())
      product += (atoms.empty() ? "" : "*") + std::to_string(std::abs(factor));
    text += product;
  }
  return text;
}

Dim parse_dim(std::string_view text, const std::function<Dim(std::string_view name)>& meaning) {
  return DimParser(text, meaning).parse();
}

bool is_dim_name(std::string_view text) {
  return !text.empty() && !is_digit(text[0]) && text[0] != '.' && std::ranges::all_of(text, is_in_name);
}

}  // namespace ingot::ir
