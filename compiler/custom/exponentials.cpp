#include "compiler/custom/exponentials.hpp"

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"

namespace ingot::custom {
namespace {

using ir::NodeId;
using ir::OpId;
using ir::Value;

bool is_own(Value x, OpId op, NodeId first) { return x.id() >= first && x.is(op); }

// C++ widens a float that meets a double.
Value unwidened(Value x, NodeId first) {
  return is_own(x, OpId::cast, first) && x.operand(0).dtype() == DType::f32 ? x.operand(0) : x;
}

// The z of exp(z), or no value.
Value exponent_in(Value x, NodeId first) {
  x = unwidened(x, first);
  return is_own(x, OpId::exp, first) ? x.operand(0) : Value{};
}

// The z of 1 + exp(z), or no value.
Value exponent_in_sum(Value x, NodeId first) {
  x = unwidened(x, first);
  if (!is_own(x, OpId::add, first)) return {};
  if (is_splat_of(x.operand(0), 1)) return exponent_in(x.operand(1), first);
  return is_splat_of(x.operand(1), 1) ? exponent_in(x.operand(0), first) : Value{};
}

// Whether the function has computed the same thing twice, as with the two -x of exp(-x) / (1 + exp(-x)).
bool are_alike(Value a, Value b, NodeId first, int depth = 3) {
  if (a == b) return true;
  if (depth == 0 || a.id() < first || !is_own(b, a.node().op, first)) return false;
  if (a.type() != b.type() || a.attributes() != b.attributes() || a.arity() != b.arity()) return false;
  for (Index i = 0; i < a.arity(); ++i) {
    if (!are_alike(a.operand(i), b.operand(i), first, depth - 1)) return false;
  }
  return true;
}

}  // namespace

Value without_overflow(Value x, NodeId first) {
  if (x.id() < first || !ir::is_real(x.dtype())) return x;
  if (x.is(OpId::log, OpId::log1p)) {
    const Value z = x.is(OpId::log) ? exponent_in_sum(x.operand(0), first) : exponent_in(x.operand(0), first);
    return z ? ir::elementwise(OpId::softplus, {cast(z, x.dtype())}) : x;
  }
  const Value z = x.is(OpId::div) ? exponent_in_sum(x.operand(1), first) : Value{};
  if (!z) return x;
  const Value above = exponent_in(x.operand(0), first);
  if (above && are_alike(above, z, first)) return sigmoid(cast(z, x.dtype()));
  const Value share = sigmoid(-cast(z, x.dtype()));
  return is_splat_of(x.operand(0), 1) ? share : x.operand(0) * share;
}

}  // namespace ingot::custom
