#include "ir/graph/stable_log.hpp"

#include <numbers>

#include "ir/graph/match.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

using Found = std::optional<StableLog>;

Value softplus(Value x) { return elementwise(OpId::softplus, {x}); }

// The operand whose elements x only renames, moves or converts, or -1.
Index moved_operand(Value x) {
  if (x.is(OpId::gather)) return 1;
  const bool converts = x.is(OpId::cast) && is_real(x.operand(0).dtype());
  return converts || x.is(OpId::identity, OpId::select) || x.form() == Form::view ? 0 : -1;
}

bool is_one(Value x) {
  while (x.is(OpId::identity) || x.form() == Form::view) x = x.operand(0);
  return is_splat_of(x, 1);
}

// Applies `find` beneath the nodes that only move elements, and repeats their moves on what it builds.
Found beneath_moves(Value x, Found (*find)(Value)) {
  constexpr std::size_t most_moves = 64;  // so that a sweep over a long chain stays linear
  Values moves;
  for (; moved_operand(x) >= 0 && moves.size() < most_moves; x = x.operand(moved_operand(x)))
    moves.push_back(x);
  const Found found = find(x);
  if (!found) return std::nullopt;
  return StableLog{found->exponent, [moves, build = found->build](Value exponent) {
                     Value result = build(exponent);
                     for (auto move = moves.rbegin(); move != moves.rend(); ++move) {
                       Values operands = move->operands();
                       operands[moved_operand(*move)] = result;
                       result = result.graph().copy(move->node(), operands);
                     }
                     return result;
                   }};
}

// These three find the stable forms of log(1 - x), log(1 + x) and log(x).
Found log_of_one_minus(Value x) {
  if (!x.is(OpId::sigmoid)) return std::nullopt;
  return StableLog{x.operand(0), [](Value exponent) { return -softplus(exponent); }};
}

Found log_of_one_plus(Value x) {
  if (x.is(OpId::exp)) return StableLog{x.operand(0), softplus};
  return x.is(OpId::neg) ? beneath_moves(x.operand(0), log_of_one_minus) : std::nullopt;
}

Found log_of(Value x) {
  if (x.is(OpId::sigmoid))
    return StableLog{x.operand(0), [](Value exponent) { return -softplus(-exponent); }};
  if (x.is(OpId::softmax))
    return StableLog{x.operand(0), [axis = x.axis()](Value exponent) { return log_softmax(exponent, axis); }};
  if (Value p; match(x, is::sub(is_one, p))) return beneath_moves(p, log_of_one_minus);
  if (Value p; match(x, is::add.either_way(is_one, p))) return beneath_moves(p, log_of_one_plus);
  return std::nullopt;
}

}  // namespace

Found stable_log(Value logarithm) {
  if (logarithm.is(OpId::log1p)) return beneath_moves(logarithm.operand(0), log_of_one_plus);
  if (!logarithm.is(OpId::log, OpId::log2)) return std::nullopt;
  Found found = beneath_moves(logarithm.operand(0), log_of);
  if (found && logarithm.is(OpId::log2))
    found->build = [natural = found->build](Value exponent) {
      return natural(exponent) * std::numbers::log2e;
    };
  return found;
}

}  // namespace ingot::ir
