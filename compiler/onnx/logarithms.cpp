#include "compiler/onnx/logarithms.hpp"

#include "compiler/onnx/math.hpp"

namespace ingot::onnx_import {
namespace {

// `logaddexp` is exported as log(exp(a) + exp(b)).
Value log_of_two_exponentials(const Value& sum) {
  const Node& node = *sum.node;
  const Values exponents{{node.args[0]->args.front(), {}}, {node.args[1]->args.front(), {}}};
  const auto of_both = [&](std::string_view op, DType dtype) {
    return Value{sum.draft().op(op, exponents, {}, dtype, node.stored_shape).node, sum.shape};
  };
  const Value larger = of_both("maximum", sum.dtype());
  const Value are_equal = of_both("eq", DType::boolean);  // equal infinities have no difference
  const Value gap = where(are_equal, number(0, sum), of_both("sub", sum.dtype()));
  return larger + map("softplus", {map("neg", {map("abs", {gap})})});
}

}  // namespace

Value logarithm(const Value& x) {
  const Node& node = *x.node;
  if (node.op == "add" && node.args[0]->op == "exp" && node.args[1]->op == "exp")
    return log_of_two_exponentials(x);
  if (node.op != "sum" || node.args.front()->op != "exp") return map("log", {x});
  const Value exponents{node.args.front()->args.front(), {}};
  return {x.draft().op("logsumexp", {exponents}, node.attributes, x.dtype(), node.stored_shape).node,
          x.shape};
}

}  // namespace ingot::onnx_import
