#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value contract(Value a, Value b, Axes axes, DType dtype) {
  Type type{dtype, joint_shape(a.shape(), b.shape())};
  std::erase_if(axes, [&](Index axis) { return type.shape[axis] == 1; });
  std::ranges::sort(axes);
  for (const Index axis : axes) type.shape[axis] = 1;
  return a.graph().add(OpId::contract, {a, b}, type, attr::Over{axes});
}

Value as_sum_of_products(Value contraction) {
  const Value a = cast(contraction.operand(0), contraction.dtype());
  return sum(a * cast(contraction.operand(1), contraction.dtype()), contraction.axes());
}

Factors factors_of(const Call& call) {
  const Value a = call[0];
  const Value b = call[1];
  const DType dtype = call.has("dtype") ? call.dtype() : a.dtype();
  const bool all_integers = is_integer(a.dtype()) && is_integer(b.dtype()) && is_integer(dtype);
  if (all_integers && !call.has("dtype")) {
    fail("an integer {} must state the 'dtype' of its sums, such as \"i32\"", call.op.name);
  }
  if (!all_integers &&
      (a.dtype() != dtype || b.dtype() != dtype || (kind_of(dtype) & call.op.accepts) == 0)) {
    fail("{} needs integers, or {} operands of its dtype {}, but {} and {}; convert with cast", call.op.name,
         to_string(static_cast<Kinds>(call.op.accepts & inexact)), name_of(dtype), describe(a), describe(b));
  }
  const auto fitted = [&](Value x) { return size_of(x.dtype()) < size_of(dtype) ? x : cast(x, dtype); };
  return {fitted(a), fitted(b), dtype};
}

namespace {

// Lines both operands up over the axes (stack..., m, k, n).
Value matmul_into(Value a, Value b, DType dtype) {
  if (a.rank() == 0 || b.rank() == 0) {
    fail("matmul needs at least rank 1, but {} and {}; to scale, use mul", describe(a), describe(b));
  }
  const Dim& inner = b.size(b.rank() == 1 ? 0 : -2);
  if (a.size(-1) != inner) fail("matmul needs equal inner sizes, but {} and {}", describe(a), describe(b));

  const bool has_m = a.rank() > 1;
  const bool has_n = b.rank() > 1;
  const Value left = has_n ? unsqueeze(a, a.rank()) : a;
  const Value right = has_m && b.rank() > 2 ? unsqueeze(b, b.rank() - 2) : b;
  const Index rank = std::max(left.rank(), right.rank());
  const Values lined_up{unsqueeze(left, 0, rank - left.rank()), unsqueeze(right, 0, rank - right.rank())};
  const Index k = rank - (has_n ? 2 : 1);
  for (Index axis = 0; axis < k; ++axis) {
    const Dim& x = lined_up[0].size(axis);
    const Dim& y = lined_up[1].size(axis);
    if (x != y && x != 1 && y != 1) {
      fail("matmul's leading axes do not broadcast: {} and {}", describe(a), describe(b));
    }
  }
  return squeeze(contract(lined_up[0], lined_up[1], {k}, dtype), {k});
}

// The product stays whole for the rewrites. Expanding it once here checks the shapes and gives the type.
Value whole_matmul(Value a, Value b, DType dtype) {
  return a.graph().add(OpId::matmul, {a, b}, matmul_into(a, b, dtype).type());
}

Value build_matmul(Call& call) {
  const auto [a, b, sums] = factors_of(call);
  return is_complex(sums) ? complex_product(a, b, matmul) : whole_matmul(a, b, sums);
}

Value build_gemm(Call& call) {
  const auto side = [&](Index i, std::string_view key) {
    return call.flag(key) ? move_axis(call[i], checked_axis(call[i], -2), call[i].rank() - 1) : call[i];
  };
  const Value a = side(0, "transpose_a");
  const Value product = matmul(a, side(1, "transpose_b")) * call.number("alpha");
  return call.optional(2) ? product + call[2] * call.number("beta") : product;
}

Value build_dense(Call& call) {
  const Value x = call[0];
  const Index inputs = fixed_size(x.size(checked_axis(x, -1)), "the last axis of dense's operand");
  const Index size = call.size("size", 0);
  const auto parameter = [&](const std::string& name, const Shape& shape) {
    Init init = Init::for_fan_in(inputs);
    if (call.has("init")) init = name == "weight" ? call.attributes.at("init").init : Init{};
    return call.surroundings.declare(Role::param, {name, {x.dtype(), shape}, true, init});
  };
  const Value product = matmul(x, transpose(parameter("weight", {size, inputs}), {1, 0}));
  return call.flag("bias") ? product + parameter("bias", {size}) : product;
}

Tensor evaluate_contract(const Evaluation& e) {
  Sums sums(e.type);
  const std::vector layouts{Layout::dense(e.type.shape), e[0].layout(), e[1].layout()};
  for_each_position(joint_shape(e[0].type.shape, e[1].type.shape), layouts,
                    [&](const Index* at) { sums.add(at[0], e[0].elements[at[1]], e[1].elements[at[2]]); });
  return sums.rounded();
}

// The floats that the codes of a decoding product stand for.
Tensor decoded(const Evaluation& e) {
  const auto& decoding = e.as<attr::Decoding>();
  const Index depth = decoding.axes.back();
  Tensor weights = Tensor::zeros({e.type.dtype, with_size(e[1].type.shape, depth, e[0].type.shape[depth])});
  Layout steps{0, Strides(weights.type.shape.size())};
  steps.strides[depth] = 1;
  std::vector layouts{weights.layout(), steps};
  std::vector<Index> depth_strides;
  for (const Tensor* operand : std::span(e.operands).subspan(1))
    depth_strides.push_back(std::exchange(layouts.emplace_back(operand->layout()).strides[depth], 0).fixed());

  for_each_position(weights.type.shape, layouts, [&](const Index* at) {
    const Index step = at[1];
    const auto element = [&](Index operand, Index run) {
      return static_cast<float>(
          e[operand].as_double(at[operand + 1] + step / run * depth_strides[operand - 1]));
    };
    float x = element(1, decoding.nibbles ? 2 : 1);
    if (decoding.nibbles) x = nibble_of(static_cast<std::int64_t>(x), step % 2, e[1].type.dtype);
    if (e.operands.size() > 3) x -= element(3, decoding.group);
    if (e.operands.size() > 2) x *= element(2, decoding.group);
    weights.elements[at[0]] = Number::from_real(x, e.type.dtype);
  });
  return weights;
}

Tensor evaluate_decoding_product(const Evaluation& e) {
  const Tensor weights = decoded(e);
  return evaluate_contract({e.attributes, e.type, {&e[0], &weights}});
}

Value contract_gradient(P p) {
  const Shape& shape = p.result.operand(p.operand).shape();
  const Value other = p.result.operand(1 - p.operand);
  const Axes axes = collapsed_axes(joint_shape(p.x.shape(), p.y.shape()), shape);
  return broadcast(contract(p.upstream, other, axes, other.dtype()), shape);
}

}  // namespace

Value matmul(Value a, Value b) { return whole_matmul(a, b, a.dtype()); }

std::vector<Op> product_ops() {
  return {
      {.name = "matmul",
       .summary = "The matrix product, as NumPy's. Integers are widened to `dtype`, which they must state.",
       .arguments = {{"a", Argument::free}, {"b", Argument::free}},
       .attributes = {{"dtype", Rule::dtype, Rule::optional}},
       .accepts = arithmetic,
       .build = build_matmul,
       .node = {OpId::matmul, Form::composite},
       .expand = [](Value root) { return matmul_into(root.operand(0), root.operand(1), root.dtype()); }},
      {.name = "gemm",
       .summary = "alpha·a·b + beta·c.",
       .arguments = {{"a"}, {"b"}, {"c", Argument::value, Argument::optional}},
       .attributes = {{"alpha", Rule::number, "1"},
                      {"beta", Rule::number, "1"},
                      {"transpose_a", Rule::flag, "false"},
                      {"transpose_b", Rule::flag, "false"}},
       .build = build_gemm},
      {.name = "einsum",
       .summary =
           "NumPy's, with `->` required. It multiplies two arguments at a time, the smallest product first.",
       .arguments = {{"x", Argument::value, Argument::many}},
       .attributes = {{"equation", Rule::text}},
       .accepts = arithmetic,
       .build = build_einsum},
      {.name = "dense",
       .summary = "PyTorch's `Linear`. Declares `NAME.weight` `[size, in]` and `NAME.bias` `[size]`. "
                  "With an `init` for the weight, the bias starts at 0.",
       .attributes = {{"size"}, {"bias", Rule::flag, "true"}, {"init", Rule::init, Rule::optional}},
       .declares = true,
       .build = build_dense},
      // The sum of a * b over `axes`: every dense product and convolution, and their gradients.
      {.name = "contract",
       .node = {OpId::contract, Form::product, attr::Over{}},
       .evaluate = evaluate_contract,
       .gradient = contract_gradient},
      // decoding_product(a, codes, [scales, [zeros]]) contracts a with the floats that the codes stand for.
      {.name = "decoding_product",
       .node = {OpId::decoding_product, Form::product, attr::Decoding{}},
       .evaluate = evaluate_decoding_product},
      // affine(a, b, bias) is matmul(a, b) + bias.
      {.name = "affine",
       .node = {OpId::affine, Form::composite},
       .expand =
           [](Value root) {
             return matmul_into(root.operand(0), root.operand(1), root.dtype()) + root.operand(2);
           }},
  };
}

}  // namespace ingot::ir
