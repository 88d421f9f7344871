// A division takes as long as a whole `exp`, and exporters write one before each softmax of attention and
// each `erf` of GELU. Multiplying instead may change the last bit, which `floor` or a comparison would
// magnify, and these functions do not.
#include "passes/graph/factors.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// The value with a product in the place of a quotient by a constant, looking through a few masks.
Replacement without_division(Value x, const Readers& readers, int masks = 3) {
  if (!is_real(x.dtype()) || !readers.single(x)) return std::nullopt;
  Value dividend;
  if (Number divisor; match(x, is::div(dividend, is::splat(divisor)))) {
    const double factor = 1 / divisor.real();
    return is_safe_factor(factor) ? dividend * factor : Replacement();
  }
  if (masks == 0 || !x.is(OpId::add, OpId::where)) return std::nullopt;
  Values operands = x.operands();
  for (Value& operand : operands) {
    if (const Replacement product = without_division(operand, readers, masks - 1)) {
      operand = *product;
      return with_operands(x, operands, x.shape());
    }
  }
  return std::nullopt;
}

Replacement multiply_before_smooth(Value root, const Readers& readers) {
  if (!root.is(OpId::softmax, OpId::erf)) return std::nullopt;
  const Replacement argument = without_division(root.operand(0), readers);
  return argument ? with_operands(root, {*argument}, root.shape()) : Replacement();
}

}  // namespace

extern const Pass use_reciprocals{
    "use-reciprocals", "Before `softmax` and `erf`, a division by a constant becomes a multiplication.",
    &sweep<multiply_before_smooth>};

}  // namespace ingot::passes
