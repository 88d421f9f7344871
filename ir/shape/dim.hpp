// A size that may be known only at run time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::ir {

inline constexpr std::string_view batch_name = "batch";
inline constexpr Index default_max_batch = 256;

class Dim;

// A named range of sizes, from which each call picks one. Its name is its identity.
struct Symbol {
  std::string name{};
  Index min = 1;
  Index max = 1;
  // In a graph that has no batch of its own, the batch is another name for the axis that is tiled.
  std::shared_ptr<const Dim> stands_for{};

  [[nodiscard]] bool is_batch() const { return name == batch_name; }
};

// The values of some symbols. A number alone is that of the batch.
struct DimValues : std::map<std::string, Index, std::less<>> {
  DimValues() = default;
  DimValues(Index batch) { emplace(batch_name, batch); }
};

struct Atom;

// A whole multiple of a product of atoms, which are sorted by their text.
struct Term {
  Index factor = 1;
  std::vector<std::shared_ptr<const Atom>> atoms{};
};

// A polynomial in symbols and rounded quotients, in a canonical form: sizes that are written differently but
// are the same by algebra compare equal. It never becomes an integer by itself. Arithmetic that overflows
// throws an Error.
class Dim {
 public:
  Dim() = default;
  Dim(Index constant) : constant_(constant) {}
  explicit Dim(const Symbol& symbol);
  // The sum of the terms, which may come in any order.
  explicit Dim(std::vector<Term> terms);

  [[nodiscard]] bool is_fixed() const { return factor_ == 0; }
  // Throws std::logic_error where it is not fixed.
  [[nodiscard]] Index fixed() const;
  // The value for these values of the symbols. If some are left out, it is an upper bound. On overflow it is
  // the largest Index.
  [[nodiscard]] Index at(const DimValues& values) const;
  // Bounds over all values of its symbols. They are tight for sums of symbols, and safe for all else.
  [[nodiscard]] Index min() const;
  [[nodiscard]] Index max() const;

  // Null unless it is one symbol alone.
  [[nodiscard]] const Symbol* symbol() const;
  [[nodiscard]] bool is_batch() const { return symbol() != nullptr && symbol()->is_batch(); }
  [[nodiscard]] bool depends_on_batch() const;
  // Sorted by name.
  [[nodiscard]] std::vector<Symbol> symbols() const;
  [[nodiscard]] Dim substituted(const std::function<Dim(const Symbol&)>& replacement) const;

  // With the highest degree first, and any constant last.
  [[nodiscard]] std::vector<Term> terms() const;
  [[nodiscard]] Index constant_term() const { return constant_; }
  // The size is the product of these two. The factor is the largest integer that divides all terms, with the
  // sign of the first term.
  [[nodiscard]] Index common_factor() const;
  [[nodiscard]] Dim without_factor() const;

  friend bool operator==(const Dim& a, const Dim& b) {
    return a.constant_ == b.constant_ && a.factor_ == b.factor_ &&
           (a.varying_ == b.varying_ || a.varies_like(b));
  }
  friend Dim operator+(const Dim& a, const Dim& b);
  friend Dim operator*(const Dim& a, const Dim& b);
  friend Dim operator-(const Dim& a) { return a * -1; }
  friend Dim operator-(const Dim& a, const Dim& b) { return a + -b; }
  // Rounds down. Throws an Error where the divisor may be 0.
  friend Dim operator/(const Dim& a, const Dim& b);
  Dim& operator+=(const Dim& other) { return *this = *this + other; }
  Dim& operator*=(const Dim& other) { return *this = *this * other; }

 private:
  [[nodiscard]] bool varies_like(const Dim& other) const;

  // The value is constant_ + factor_ * (the sum of `varying_`), so that scaling and shifting allocate
  // nothing.
  Index constant_ = 0;
  Index factor_ = 0;
  std::shared_ptr<const std::vector<Term>> varying_;
};

// A symbol, or a quotient that algebra cannot simplify. No atom is ever negative.
struct Atom {
  Symbol range;  // a quotient's name is its text
  Dim dividend{};
  Dim divisor{};  // 0 for a symbol

  [[nodiscard]] bool is_symbol() const { return divisor == 0; }
};

inline Dim batch_up_to(Index max_batch) { return Dim(Symbol{std::string(batch_name), 1, max_batch}); }
// The size with `rows` in the place of the batch.
inline Dim with_rows(const Dim& size, const Dim& rows) {
  return size.substituted([&](const Symbol& symbol) { return symbol.is_batch() ? rows : Dim(symbol); });
}
inline Dim rounded_up(const Dim& size, Index step) { return (size + (step - 1)) / step * step; }
// Adds the batch's value to `values`, if the batch among `symbols` stands for another size.
DimValues with_stand_ins(DimValues values, const std::vector<Symbol>& symbols);
// The q for which a is q * b, if there is one.
std::optional<Dim> exact_quotient(const Dim& a, const Dim& b);
// Whether a ≤ b for all values of the symbols. False also where that cannot be shown.
inline bool never_exceeds(const Dim& a, const Dim& b) { return (b - a).min() >= 0; }
// The larger of two sizes or, where that depends on the symbols, their sum.
inline Dim at_least_both(const Dim& a, const Dim& b) {
  return never_exceeds(a, b) ? b : never_exceeds(b, a) ? a : a + b;
}
// A size that is at least `size`, and that no symbol makes smaller by growing.
Dim growing_bound(const Dim& size);

// Such as "4", "batch*4" and "(height+1)/2". With `spell` for the symbols, it is an expression in C++ too.
std::string to_string(const Dim& size, const std::function<std::string(const Symbol&)>& spell = {});
// Reads integers, names, + - * / and parentheses. Throws an Error where the text is malformed.
Dim parse_dim(std::string_view text, const std::function<Dim(std::string_view name)>& meaning);
bool is_dim_name(std::string_view text);

}  // namespace ingot::ir
