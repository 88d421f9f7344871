#include "compiler/custom/constant_folder.hpp"

#include "ir/graph/build.hpp"
#include "ir/graph/evaluate.hpp"

namespace ingot::custom {

using ir::Number;
using ir::OpId;
using ir::Value;

namespace {

Number evaluate_one_element(ir::Node node, const std::vector<ir::Tensor>& operands) {
  node.type.shape = {};
  std::vector<const ir::Tensor*> pointers;
  pointers.reserve(operands.size());
  for (const ir::Tensor& operand : operands) pointers.push_back(&operand);
  return evaluate(node, pointers, {}).elements[0];
}

}  // namespace

ConstantFolder::ConstantFolder(const ir::Values& arguments) : model_(arguments[0]) {
  for (const Value x : arguments) facts_[x.id()] = {splat_of(x), ir::is_real(x.dtype())};
}

Value ConstantFolder::constant(DType dtype, Number number) const {
  return splat(model_.graph(), {dtype, model_.shape()}, number);
}

Value ConstantFolder::truth(bool value) const {
  return constant(DType::boolean, Number::from_integer(value ? 1 : 0, DType::boolean));
}

bool ConstantFolder::is_true(Value condition) { return known(condition).value_or(Number{}) != Number{}; }
bool ConstantFolder::is_false(Value condition) { return known(condition) == Number{}; }

Value ConstantFolder::fold(Value x) {
  const Facts facts = facts_about(x);
  return facts.number && !facts.has_gradient && !x.is(OpId::constant) ? constant(x.dtype(), *facts.number)
                                                                      : x;
}

Value ConstantFolder::choose(Value condition, Value a, Value b) {
  if (a == b || is_true(condition)) return a;
  if (is_false(condition)) return b;
  if (known(a) && known(a) == known(b) && !has_gradient(a) && !has_gradient(b)) return a;
  if (a.dtype() != DType::boolean) return fold(where(condition, a, b));
  if (is_true(a)) return is_false(b) ? condition : fold(condition | b);
  if (is_false(b)) return fold(condition & a);
  return fold(where(condition, a, b));
}

ConstantFolder::Facts ConstantFolder::facts_about(Value x) {
  if (const auto found = facts_.find(x.id()); found != facts_.end()) return found->second;
  Facts facts;
  std::vector<ir::Tensor> operands;
  for (const Value operand : x.operands()) {
    const Facts own = facts_about(operand);
    facts.has_gradient = ir::is_real(x.dtype()) && (facts.has_gradient || own.has_gradient);
    if (own.number) operands.push_back({{operand.dtype()}, {*own.number}});
  }
  if (std::ssize(operands) == x.arity()) facts.number = evaluate_one_element(x.node(), operands);
  return facts_[x.id()] = facts;
}

}  // namespace ingot::custom
