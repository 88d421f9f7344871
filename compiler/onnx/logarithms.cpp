#include "compiler/onnx/logarithms.hpp"

#include "compiler/onnx/math.hpp"

namespace ingot::onnx_import {
namespace {

// `logaddexp` is exported as log(exp(a) + exp(b)).
Value log_of_two_exponentials(const Value& a, const Value& b) {
  const Value larger = map("maximum", {a, b});
  const Value are_equal = map("eq", {a, b});  // equal infinities have no difference
  const Value gap = where(are_equal, number(0, a), a - b);
  return larger + map("softplus", {map("neg", {map("abs", {gap})})});
}

}  // namespace

Value logarithm(const Value& x) {
  const Node& node = *x.node;
  if (node.op == "add" && node.args[0]->op == "exp" && node.args[1]->op == "exp")
    return log_of_two_exponentials(x.arg(0).arg(0), x.arg(1).arg(0));
  if (node.op != "sum" || node.args.front()->op != "exp") return map("log", {x});
  return x.draft().op("logsumexp", {x.arg(0).arg(0)}, node.attributes);
}

}  // namespace ingot::onnx_import
