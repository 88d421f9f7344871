#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value pointwise(Call& call) { return elementwise(call.op.node.id, call.arguments); }

Tensor evaluate_cores(const Evaluation& e, Index core_rank,
                      const std::function<void(const Cores& operands, std::span<Number> result)>& visit) {
  Tensor result = Tensor::zeros(e.type);
  if (result.elements.empty()) return result;
  const Index places = count({e.type.shape.begin(), e.type.shape.end() - core_rank}).fixed();
  for (Index place = 0; place < places; ++place) {
    const auto core_of = [&](auto& elements) {
      const std::size_t size = elements.size() / places;
      return std::span(elements).subspan(place * size, size);
    };
    Cores operands;
    for (const Tensor* operand : e.operands) operands.push_back(core_of(operand->elements));
    visit(operands, core_of(result.elements));
  }
  return result;
}

Value part_by_part(Call& call) {
  const auto build_from = [&](Value (*part)(Value)) {
    Call half = call;
    for (Value& x : half.arguments) {
      if (is_complex(x.dtype())) x = part(x);
    }
    return call.op.build(half);
  };
  const Value re = build_from(real_part);
  return make_complex(re, build_from(imaginary_part));
}

}  // namespace ingot::ir
