#include "compiler/onnx/roots.hpp"

#include <algorithm>
#include <cmath>

#include "compiler/onnx/math.hpp"

namespace ingot::onnx_import {
namespace {

// NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): nodes belong to a graph, and are no temporaries
const Node& without_reshape(const Node& node) { return node.op == "reshape" ? *node.args.front() : node; }

bool is_square(const Node& x) { return x.op == "square" || (x.op == "mul" && x.args[0] == x.args[1]); }

// The same op on other operands.
Value repeated(const Node& node, std::string_view op, const Values& args) {
  return node.draft->op(op, args, node.attributes);
}

std::optional<Value> root_of_sum_of_squares(const Node& x) {
  const Node& sum = without_reshape(x);
  if (sum.op != "sum") return std::nullopt;
  const Node& terms = *sum.args.front();
  if (!is_square(terms)) return std::nullopt;
  const Value norm = repeated(sum, "norm", {Value{terms.args.front()}});
  return &sum == &x ? norm : repeated(x, "reshape", {norm});
}

// cosine_similarity takes one root of the product of two sums.
std::optional<Value> as_l2_norms(const Value& x) {
  std::optional<Value> root = root_of_sum_of_squares(*x.node);
  if (x.node->op == "mul") {
    const auto a = root_of_sum_of_squares(*x.node->args[0]);
    const auto b = root_of_sum_of_squares(*x.node->args[1]);
    if (a && b) root = repeated(*x.node, "mul", {*a, *b});
  }

  return root;
}

// cdist of many points expands its squares into a matrix product, and clips what rounding makes negative.
bool is_clipped_product(const Node& x) {
  if (x.op != "maximum" || without_reshape(*x.args[0]).op != "matmul") return false;
  return Value{x.args[1]}.literal() == Scalar{};
}

bool is_sum_of_powers(const Node& x) {
  const Node& sum = without_reshape(x);
  return sum.op == "sum" && sum.args.front()->op == "pow";
}

// A variance is a mean of squares, which constant factors may correct.
bool is_variance(const Node& x) {
  const Node* mean = &x;
  for (int factors = 0; factors < 2 && (mean->op == "mul" || mean->op == "div") && !mean->args[1]->varies;
       ++factors)
    mean = mean->args[0];
  mean = &without_reshape(*mean);
  return (mean->op == "mean" || mean->op == "sum") && is_square(*mean->args.front());
}

// The root never sees a zero, at which its slope is infinite.
Value flat_at_zero(const Value& x, const std::function<Value(const Value&)>& root) {
  const Value is_zero = map("eq", {x, number(0, x)});
  const Value of_others = root(where(is_zero, number(1, x), x));
  return where(is_zero, number(0, x), of_others);
}

}  // namespace

Value l2_norm(const Value& x, const Ints& axes, bool keep_axes) {
  if (!is_float(x.dtype())) return cast(l2_norm(cast(x, DType::f64), axes, keep_axes), x.dtype());
  return axes.empty() ? map("abs", {x}) : reduce("norm", x, axes, keep_axes);
}

Value square_root(const Value& x) {
  if (const auto norm = root_of_norm(x, 0.5)) return *norm;
  return map("sqrt", {x});
}

std::optional<Value> root_of_norm(const Value& x, double exponent) {
  if (!is_float(x.dtype()) || !(exponent > 0 && exponent < 1)) return std::nullopt;
  // PyTorch's older exporter writes the root of a distance as the power 1/(2 + 1e-6).
  constexpr double slack = 3e-7;
  if (std::abs(exponent - 0.5) < slack) {
    if (auto norms = as_l2_norms(x)) return norms;
    if (is_clipped_product(*x.node) || is_variance(*x.node))
      return flat_at_zero(x, [](const Value& y) { return map("sqrt", {y}); });
  }
  if (!is_sum_of_powers(*x.node)) return std::nullopt;
  return flat_at_zero(x, [&](const Value& y) { return map("pow", {y, number(exponent, y)}); });
}

}  // namespace ingot::onnx_import
