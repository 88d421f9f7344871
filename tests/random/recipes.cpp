// How to draw each op's further operands and attributes. An op with no recipe gets what its row asks for.
#include <map>

#include "ir/error.hpp"
#include "tests/random/generator.hpp"

namespace ingot::hunt {
namespace {

using ir::Shape;
using G = Generator&;
using X = const Named&;
using Op = std::string_view;
using Numbers = std::vector<Index>;

Index rank_of(X x) { return std::ssize(x.type.shape); }

ir::Dim size_from_end(X x, Index place = 1) {
  if (rank_of(x) < place) ir::fail("no such axis");
  return x.type.shape[rank_of(x) - place];
}

bool stays_whole(G g, const ir::Dim& size) { return size.is_batch() && !g.has_dims(); }

Index free_axis(G g, X x) {
  const Index axis = g.axis(x);
  return stays_whole(g, x.type.shape[axis]) && rank_of(x) > 1 ? 1 : axis;
}

// A size from `low` to `high` for each axis of x, or mostly `low`.
Shape per_axis(G g, X x, Index low, Index high) {
  Shape sizes;
  for (const ir::Dim& size : x.type.shape)
    sizes.push_back(stays_whole(g, size) || g.dice.percent(50) ? low
                    : g.dice.percent(8)                        ? g.extent()
                                                               : g.dice.between(low, high));
  return sizes;
}

Index divisor_of(G g, const ir::Dim& size) {
  const Index n = size.common_factor();
  Numbers divisors{1};
  for (Index d = 2; d <= n; ++d) divisors.insert(divisors.end(), n % d == 0 ? 2 : 0, d);
  return g.dice.pick(divisors);
}

Named mask_for(G g, X x) {
  return g.dice.percent(50) ? g.partner({"", {DType::boolean, x.type.shape}})
                            : g.add("gt", {x, g.partner(x)});
}

std::string drawn_attribute(G g, const ir::AttributeRule& rule, X x) {
  using Rule = ir::AttributeRule;
  if (rule.kind == Rule::flag) return attribute(rule.name, g.dice.percent(50));
  if (rule.kind == Rule::dtype) return attribute(rule.name, g.dtype());
  if (rule.kind == Rule::shape) return attribute(rule.name, shape_json(g.shape()));
  if (rule.kind == Rule::init) return "";
  if (rule.name == "axis") return attribute(rule.name, g.axis(x));
  if (rule.name == "size") return attribute(rule.name, g.size());
  if (rule.name == "stop" || rule.name == "value") return attribute(rule.name, g.extent());
  if (rule.name == "rate" || rule.name == "low") return attribute(rule.name, 0.25);
  if (rule.name == "axes") {
    ir::Axes axes = ir::all_axes(rank_of(x));
    std::erase_if(axes, [&](Index /*axis*/) { return g.dice.percent(55); });
    return attribute(rule.name, axes.empty() && rank_of(x) > 0 ? ir::Axes{-1} : axes);
  }
  return rule.fallback == Rule::required ? attribute(rule.name, g.dice.pick({1.0, 2.0, 2.5, 3.0})) : "";
}

Named by_its_row(G g, Op name, X x) {
  const ir::Op& op = *ir::find_op(name);
  std::vector<Named> arguments;
  bool has_x = false;
  for (const ir::Argument& rule : op.arguments) {
    if (rule.count == ir::Argument::optional && g.dice.percent(60)) break;
    arguments.push_back(rule.use == ir::Argument::condition ? mask_for(g, x)
                        : std::exchange(has_x, true)        ? g.partner(x)
                                                            : x);
  }
  if (arguments.size() == 2 && g.dice.percent(30)) std::swap(arguments[0], arguments[1]);
  std::string attributes;
  for (const ir::AttributeRule& rule : op.attributes) attributes += drawn_attribute(g, rule, x);
  return g.add(name, arguments, attributes);
}

Named on_positive(G g, Op op, X x) { return by_its_row(g, op, g.positive(x)); }
Named by_positive(G g, Op op, X x) { return g.add(op, {x, g.positive(g.partner(x))}); }
Named shift(G g, Op op, X x) { return g.add(op, {x, g.add("clamp", {g.of_type(x.type), {"0"}, {"7"}})}); }

Named within_one(G g, Op op, X x) { return g.add(op, {g.add("mul", {g.add("sin", {x}), {"0.9"}})}); }
Named above_one(G g, Op op, X x) { return g.add(op, {g.add("add", {g.positive(x), {"1"}})}); }

Named derivative(G g, Op op, X y) {
  std::vector arguments{y, g.source_of(y)};
  if (op == "jvp" || op == "vjp") arguments.push_back(g.of_type(arguments[op == "jvp" ? 1 : 0].type));
  return g.add(op, arguments);
}

// Of matrices that are positive definite, and far from singular.
Named factorisation(G g, Op op, X x) {
  const ir::Dim size = size_from_end(x, 2);
  const Named rows = g.add("tanh", {x});
  const Named numbers = g.add("arange", {}, attribute("stop", size));
  const Named is_diagonal =
      g.add("eq", {numbers, g.add("reshape", {numbers}, attribute("shape", Shape{size, 1}))});
  const Named products = g.add("einsum", {rows, rows}, attribute("equation", R"("...ik,...jk->...ij")"));
  std::vector arguments{g.add("where", {is_diagonal, g.add("add", {products, {"2"}}), products})};
  if (op == "solve")
    arguments.push_back(g.of_type({x.type.dtype, with_size(x.type.shape, rank_of(x) - 1, g.size())}));
  // Reversed rows need pivots.
  if (op != "cholesky" && g.dice.percent(50))
    arguments[0] = g.add("slice", {arguments[0]}, attribute("axis", -2) + attribute("step", -1));
  return g.add(op, arguments);
}

Named einsum(G g, Op op, X x) {
  const std::string all = std::string("abcde").substr(0, rank_of(x));
  std::string other, result;
  Shape shape;
  for (Index axis = rank_of(x) - 1; axis >= 0; --axis) {
    if (g.dice.percent(60)) result.insert(result.begin(), all[axis]);
    if (g.dice.percent(50) || stays_whole(g, x.type.shape[axis])) continue;
    other += all[axis];
    shape.push_back(x.type.shape[axis]);
  }
  shape.emplace_back(g.size());
  return g.add(op, {x, g.of_type({x.type.dtype, shape})},
               attribute("equation", fmt::format(R"("{},{}z->{}z")", all, other, result)));
}

Named top_k(G g, Op op, X x) {
  const Index axis = g.axis(x);
  return g.add(op, {x}, attribute("axis", axis) + attribute("k", g.dice.between(1, 5)));
}

Named on_bytes(G g, Op op, X x) {
  if (ir::is_byte(x.type.dtype)) return g.add(op, {x});
  return g.add(op, {g.add("cast", {x}, attribute("dtype", g.dice.pick({DType::i8, DType::u8})))});
}

Named constant(G g, Op op, X x) {
  Numbers values(size_from_end(x).at(1));
  for (Index& value : values) value = g.dice.between(0, 4);
  return g.add(op, {}, attribute("value", values) + attribute("dtype", x.type.dtype));
}

Named combination(G g, Op op, X x) {
  return g.add(op, {x, g.partner(x), g.partner(x)},
               attribute("weights", Numbers{2, g.dice.between(0, 1), 1}));
}

// The sizes that vary stay in their order, and neighbours may merge.
Named reshape(G g, Op op, X x) {
  Shape shape;
  ir::Dim left = 1;
  for (const ir::Dim& size : x.type.shape) {
    if (!size.is_fixed()) shape.push_back(size.without_factor());
    left *= size.common_factor();
  }
  for (Index axes = g.dice.between(0, 2); axes > 0; --axes)
    left = left / shape.emplace_back(divisor_of(g, left));
  if (left != 1) shape.push_back(left);
  if (g.has_dims() && shape.size() > 1) {
    const Index axis = g.dice.between(1, std::ssize(shape) - 1);
    if (g.dice.percent(30)) std::swap(shape[axis - 1], shape[axis]);
    if (g.dice.percent(40)) {
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    }
  }
  return g.add(op, {x}, attribute("shape", shape));
}

Named transpose(G g, Op op, X x) {
  ir::Axes order = ir::all_axes(rank_of(x));
  for (Index i = rank_of(x) > 0 && stays_whole(g, x.type.shape[0]) ? 1 : 0; i < rank_of(x); ++i)
    std::swap(order[i], order[g.dice.between(i, rank_of(x) - 1)]);
  return g.add(op, {x}, attribute("perm", order));
}

Named broadcast(G g, Op op, X x) {
  Shape shape = x.type.shape;
  for (ir::Dim& size : shape) size = size == 1 ? g.extent() : size;
  ir::Axes dims = ir::all_axes(rank_of(x) + 1);
  const Index added = g.dice.between(0, rank_of(x));
  shape.insert(shape.begin() + added, added == 0 && g.dice.percent(50) ? g.batch() : g.extent());
  dims.erase(dims.begin() + added);
  return g.add(op, {x}, attribute("shape", shape_json(shape)) + attribute("dims", dims));
}

Named slice(G g, Op op, X x) {
  const Index axis = free_axis(g, x);
  const ir::Dim size = x.type.shape[axis];
  const Index least = size.min();
  ir::Dim low = g.dice.between(0, least / 2);
  ir::Dim high = g.dice.between(std::min(low.fixed() + 1, least), least);
  if (!size.is_fixed()) {
    low = g.dice.pick({low, low, size / 2, size - high});
    high = g.dice.pick({high, size, size, size - 1, (size + 1) / 2});
  } else if (g.dice.percent(25)) {
    const ir::Dim place = g.extent();
    (g.dice.percent(50) ? low : high) = place;
  }
  const Index step = g.dice.pick({1, 1, 1, 1, 2, 3, -1, -2});
  return g.add(op, {x},
               attribute("axis", axis) + attribute("start", step > 0 ? low : high - 1 - size) +
                   attribute("stop", step > 0 ? high : low - 1 - size) + attribute("step", step));
}

Named concat(G g, Op op, X x) {
  const Index axis = free_axis(g, x);
  std::vector pieces{x};
  for (Index more = g.dice.pick({1, 1, 2}); more > 0; --more) {
    const Shape shape = g.dice.percent(60) ? x.type.shape : with_size(x.type.shape, axis, g.extent());
    const Named piece = g.of_type({x.type.dtype, shape});
    pieces.insert(pieces.begin() + g.dice.between(0, 1), piece);
  }
  return g.add(op, pieces, attribute("axis", axis));
}

Named pad(G g, Op op, X x) {
  std::string attributes = attribute("low", per_axis(g, x, 0, 2));
  attributes += attribute("high", per_axis(g, x, 0, 2));
  return g.add(op, {x}, attributes + attribute("value", g.dice.between(0, 1)));
}

Named indexed(G g, Op op, X x) {
  const Index axis = free_axis(g, x);
  const ir::Dim size = x.type.shape[axis];
  const Shape picked =
      with_size(x.type.shape, axis, axis == 0 && g.dice.percent(40) ? g.batch() : g.extent());
  const Shape shape = op == "take_along_axis"     ? picked
                      : op.starts_with("scatter") ? Shape{picked[axis]}
                      : g.dice.percent(50)        ? g.shape()
                                                  : Shape(g.dice.between(0, 1), picked[axis]);
  std::vector arguments{x, g.indices(shape, g.dice.percent(30) ? -size : 0, size - 1)};
  if (op.starts_with("scatter")) arguments.push_back(g.of_type({x.type.dtype, picked}));
  return g.add(op, arguments, attribute("axis", axis));
}

Named select(G g, Op op, X x) {
  const Index buckets = divisor_of(g, size_from_end(x));
  return g.add(op, {x, g.indices({x.type.shape[0]}, 0, buckets - 1)}, attribute("buckets", buckets));
}

Named multi_hot(G g, Op op, X x) {
  const ir::Dim size = g.extent() + 1;
  std::vector arguments{g.indices(x.type.shape, -1, size - 1)};
  if (g.dice.percent(40)) arguments.push_back(x);
  return g.add(op, arguments, attribute("size", size) + attribute("dtype", x.type.dtype));
}

Named matmul(G g, Op op, X x) {
  const bool on_right = rank_of(x) > 1 && g.dice.percent(25);
  Shape shape{size_from_end(x, on_right ? 2 : 1), g.extent()};
  if (g.dice.percent(10)) shape.pop_back();
  const bool transposed = shape.size() == 2 && g.dice.percent(25);
  if (on_right != transposed) std::ranges::reverse(shape);
  if (rank_of(x) > 2 && shape.size() == 2 && g.dice.percent(50)) {
    shape.insert(shape.begin(), x.type.shape.begin(), x.type.shape.end() - 2);
    if (g.dice.percent(30)) shape[g.dice.between(0, rank_of(x) - 3)] = 1;
  }
  const bool exact = ir::is_integer(x.type.dtype);
  Named other = g.of_type({exact ? g.dice.pick({x.type.dtype, DType::i8, DType::i16}) : x.type.dtype, shape});
  if (transposed) other = g.add("transpose", {other});
  return g.add(op, {on_right ? other : x, on_right ? x : other},
               exact ? attribute("dtype", g.dice.pick({DType::i32, DType::i32, DType::i16, DType::i64}))
               : op == "gemm" ? attribute("alpha", 0.5)
                              : "");
}

Named conv(G g, Op op, X x) {
  if (rank_of(x) < 3) ir::fail("no spatial axis");
  const Index groups = g.dice.percent(70) ? 1 : divisor_of(g, x.type.shape[1]);
  Shape shape{groups * g.size(), x.type.shape[1] / groups};
  if (op == "conv_transpose") shape = {x.type.shape[1], g.size()};
  while (std::ssize(shape) < rank_of(x)) shape.push_back(g.dice.between(1, 3));
  const bool exact = ir::is_integer(x.type.dtype);
  const DType sums = exact ? g.dice.pick({DType::i32, DType::i32, DType::i16, DType::i64}) : x.type.dtype;
  std::vector arguments{x, g.of_type({exact ? g.dice.pick({x.type.dtype, DType::i8}) : sums, shape})};
  if (g.dice.percent(50))
    arguments.push_back(g.of_type({sums, {op == "conv" ? shape[0] : shape[1] * groups}}));
  std::string attributes = attribute("groups", groups) + attribute("padding", g.dice.between(0, 2));
  if (exact) attributes += attribute("dtype", sums);
  for (const char* key : {"stride", "dilation"}) attributes += attribute(key, g.dice.pick({1, 1, 2}));
  return g.add(op, arguments, attributes);
}

Named pool(G g, Op op, X x) {
  std::string attributes = attribute("size", g.dice.between(2, 3));
  if (g.dice.percent(50)) attributes += attribute("stride", g.dice.between(1, 3));
  return g.add(op, {x}, attributes + attribute("padding", g.dice.between(0, 1)));
}

Named norm(G g, Op op, X x) {
  const Index axis = free_axis(g, x);
  std::vector arguments{x};
  for (Index more = g.dice.between(0, 2); more > 0; --more)
    arguments.push_back(g.of_type({x.type.dtype, {x.type.shape[axis]}}));
  return g.add(op, arguments, attribute("axis", axis) + attribute("eps", 0.1));
}

Named attention(G g, Op op, X x) {
  const std::vector arguments{x, g.of_type(x.type), g.of_type(x.type)};
  return g.add(op, arguments, attribute("causal", g.dice.percent(50)));
}

Named cross_entropy(G g, Op op, X x) {
  const ir::Dim classes = size_from_end(x);
  if (g.dice.percent(30)) return g.add(op, {x, g.partner(x)});
  const Index low = g.dice.between(-1, 0);
  return g.add(op, {x, g.indices({x.type.shape.begin(), x.type.shape.end() - 1}, low, classes - 1)},
               low < 0 ? attribute("ignore", low) : "");
}

const std::map<Op, Named (*)(G, Op, X)> recipes = {
    {"sqrt", on_positive},
    {"rsqrt", on_positive},
    {"log", on_positive},
    {"log2", on_positive},
    {"log1p", on_positive},
    {"reciprocal", on_positive},
    {"pow", on_positive},
    {"div", by_positive},
    {"rem", by_positive},
    {"shift_left", shift},
    {"shift_right", shift},
    {"nibbles", on_bytes},
    {"constant", constant},
    {"linear_combination", combination},
    {"reshape", reshape},
    {"transpose", transpose},
    {"broadcast", broadcast},
    {"slice", slice},
    {"concat", concat},
    {"pad", pad},
    {"tile", [](G g, Op op, X x) { return g.add(op, {x}, attribute("reps", per_axis(g, x, 1, 3))); }},
    {"gather", indexed},
    {"take_along_axis", indexed},
    {"scatter_add", indexed},
    {"scatter", indexed},
    {"select", select},
    {"multi_hot", multi_hot},
    {"matmul", matmul},
    {"gemm", matmul},
    {"conv", conv},
    {"max_pool", pool},
    {"avg_pool", pool},
    {"layer_norm", norm},
    {"rms_norm", norm},
    {"batch_norm", [](G g, Op op, X x) { return g.add(op, {x}, attribute("eps", 2)); }},
    {"attention", attention},
    {"cross_entropy", cross_entropy},
    {"asin", within_one},
    {"acos", within_one},
    {"atanh", within_one},
    {"acosh", above_one},
    {"conv_transpose", conv},
    {"einsum", einsum},
    {"solve", factorisation},
    {"cholesky", factorisation},
    {"det", factorisation},
    {"top_k", top_k},
    {"grad", derivative},
    {"jvp", derivative},
    {"vjp", derivative},
    {"jacobian", derivative},
    {"hessian", derivative},
    {"if", [](G g, Op /*op*/, X x) { return g.branch(x); }},
    {"while", [](G g, Op /*op*/, X x) { return g.repeat(x); }},
    {"call", [](G g, Op /*op*/, X x) { return g.call(x); }},
    {"scan", [](G g, Op /*op*/, X x) { return g.scan(x); }},
};

}  // namespace

Named apply_op(Generator& g, const ir::Op& op, const Named& x) {
  const auto recipe = recipes.find(op.name);
  return (recipe == recipes.end() ? by_its_row : recipe->second)(g, op.name, x);
}

}  // namespace ingot::hunt
