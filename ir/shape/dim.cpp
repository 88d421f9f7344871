#include "ir/shape/dim.hpp"

#include <stdexcept>

namespace ingot::ir {

Index Dim::fixed() const {
  if (!is_fixed()) throw std::logic_error("the size " + to_string(*this) + " is not fixed");
  return constant_;
}

Index Dim::at(Index rows) const {
  Index value = 0;
  const bool overflows =
      __builtin_mul_overflow(per_row_, rows, &value) || __builtin_add_overflow(value, constant_, &value);
  return overflows ? std::numeric_limits<Index>::max() : value;
}

Dim operator*(Dim a, Dim b) {
  if (!b.is_fixed()) std::swap(a, b);
  return Dim::linear(a.constant_ * b.fixed(), a.per_row_ * b.fixed());
}

std::string to_string(Dim dim) {
  if (dim.is_fixed()) return std::to_string(dim.constant());
  const std::string rows = dim.per_row() == 1 ? "batch" : "batch*" + std::to_string(dim.per_row());
  return dim.constant() == 0 ? rows : std::to_string(dim.constant()) + '+' + rows;
}

}  // namespace ingot::ir
