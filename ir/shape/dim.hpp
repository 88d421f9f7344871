// A size that may be known only at run time.
#pragma once

#include <string>

#include "ingot/scalar.hpp"

namespace ingot::ir {

// A constant plus a multiple of the batch. It never becomes an integer by itself: `at` needs a batch, and
// `fixed` asserts that there is no need for one.
class Dim {
 public:
  constexpr Dim() = default;
  constexpr Dim(Index constant) : constant_(constant) {}
  static constexpr Dim linear(Index constant, Index per_row) {
    Dim dim(constant);
    dim.per_row_ = per_row;
    return dim;
  }

  [[nodiscard]] constexpr Index constant() const { return constant_; }
  [[nodiscard]] constexpr Index per_row() const { return per_row_; }
  [[nodiscard]] constexpr bool is_fixed() const { return per_row_ == 0; }
  // Throws std::logic_error where it depends on the batch.
  [[nodiscard]] Index fixed() const;
  // Its value for a batch of `rows`. One that overflows is the largest Index, which every limit refuses.
  [[nodiscard]] Index at(Index rows) const;

  friend constexpr bool operator==(Dim, Dim) = default;
  friend constexpr Dim operator+(Dim a, Dim b) {
    return linear(a.constant_ + b.constant_, a.per_row_ + b.per_row_);
  }
  // One of the two must be fixed.
  friend Dim operator*(Dim a, Dim b);

 private:
  Index constant_ = 0;
  Index per_row_ = 0;
};

inline constexpr Dim batch = Dim::linear(0, 1);

// Such as "4", "batch" and "batch*4".
std::string to_string(Dim dim);

}  // namespace ingot::ir
