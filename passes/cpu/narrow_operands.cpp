// Decoded weights depend on parameters alone, so `prepare` would keep them as floats. Instead the products
// and gathers that read them take the codes, and decode only what they have loaded.
#include <numeric>

#include "passes/cpu/target.hpp"
#include "passes/graph/decoding.hpp"
#include "passes/graph/ranges.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

std::optional<Decoding> decoded_weights(Value x) {
  std::optional<Decoding> found = x.dtype() == DType::f32 ? decoding_of(x) : std::nullopt;
  return found && is_weight(x) ? found : std::nullopt;
}

// The last axis that the weights have and the other operand lacks. Vectors run along it.
std::optional<Index> own_axis(Value weights, Value a, const Axes& summed) {
  for (Index axis = weights.rank() - 1; axis >= 0; --axis) {
    if (weights.size(axis) != 1 && a.size(axis) == 1 && !contains(summed, axis)) return axis;
  }
  return std::nullopt;
}

// How many steps of the depth share their zero and scale. Empty where groups lie along several of its axes.
std::optional<Index> group_of(const Decoding& x, const Axes& depth) {
  Index group = 0;
  for (const std::optional<Repeated>& part : {x.zero, x.scale}) {
    if (!part || part->is_constant_along(depth)) continue;
    if (depth.size() > 1) return std::nullopt;
    group = std::gcd(group, part->runs[depth[0]]);
  }
  return group > 0 ? group : count(permuted(x.codes.shape(), depth)).fixed();
}

// Two codes to a byte along `axis`, if they all fit in four bits.
Value paired_codes(const Decoding& x, Index axis) {
  if (const Value bytes = x.bytes_along(axis)) return bytes;
  const DType dtype = x.codes.dtype();
  const Range four_bits = dtype == DType::i8 ? Range{-8, 7} : Range{0, 15};
  const std::optional<Dim> pairs = exact_quotient(x.codes.size(axis), 2);
  if (element_bytes(dtype) != 1 || !pairs || !range_of(x.codes).is_within(four_bits)) return {};
  const Value low = slice(x.codes, axis, 0, *pairs, 2);
  return slice(x.codes, axis, 1, *pairs, 2) * 16 + where(low < 0, low + 16, low);
}

// One value for each group of each column.
Value for_each_group(Repeated x, const Shape& shape, const Axes& depth, Index group) {
  for (Index axis = 0; axis < std::ssize(shape); ++axis) {
    if (!contains(depth, axis)) x = x.in_runs_of(1, axis, shape);
  }
  return depth.size() == 1 ? x.in_runs_of(group, depth[0], shape).values : x.values;
}

Replacement product_with_codes(Value root, Value a, Decoding weights, const Target& target) {
  const Shape shape = weights.codes.shape();
  const std::optional<Index> column = own_axis(weights.codes, a, root.axes());
  if (!column || shape[*column].fixed() <= target.dot_columns ||
      permuted(a.shape(), root.axes()) != permuted(shape, root.axes()))
    return std::nullopt;
  // A scale for each step, and none for each column, is cheaper on the other operand.
  if (weights.scale && weights.scale->is_constant_along(*column) &&
      !weights.scale->is_constant_along(root.axes())) {
    a = a * weights.scale->spelled_out(shape, DType::f32);
    weights.scale.reset();
  }
  const std::optional<Index> group = group_of(weights, root.axes());
  const Index depth = count(permuted(shape, root.axes())).fixed();
  if (!group || *group < std::min(depth, target.shortest_group)) return std::nullopt;

  const bool may_pair =
      root.axes().size() == 1 && (*group >= depth || *group % kernel_sizes::nibbles_in_lane == 0);
  const Value bytes = may_pair ? paired_codes(weights, root.axes()[0]) : Value{};
  Values operands{a, bytes ? bytes : weights.codes};
  if (weights.zero && !weights.scale)
    weights.scale = {splat(root.graph(), {DType::f32, Shape(shape.size(), 1)}, Literal::of(1))};
  for (const std::optional<Repeated>& part : {weights.scale, weights.zero}) {
    if (part) operands.push_back(for_each_group(*part, shape, root.axes(), *group));
  }

  // An epilogue's vectors run along the result's last axis, so the columns go there.
  const Axes order = moving(root.rank(), *column, std::max(*column, innermost_axis(root.shape())));
  for (Value& operand : operands) operand = transpose(operand, order);
  const Attributes decoding = renumbered(attr::Decoding{root.axes(), *group, static_cast<bool>(bytes)},
                                         [&](Index axis) { return inverse(order)[axis]; });
  const Type type{DType::f32, permuted(root.shape(), order)};
  return transpose(root.graph().add(OpId::decoding_product, operands, type, decoding), inverse(order));
}

Replacement absorb_in_product(Value root, const Readers& /*readers*/, const Target& target) {
  if (!root.is(OpId::contract) || root.axes().empty()) return std::nullopt;
  for (const Index side : {1, 0}) {
    const std::optional<Decoding> weights = decoded_weights(root.operand(side));
    if (!weights || is_weight(root.operand(1 - side))) continue;
    if (const Replacement product = product_with_codes(root, root.operand(1 - side), *weights, target))
      return product;
  }
  return std::nullopt;
}

// Applies the gather `like` to a table of `shape` that repeats in runs, and keeps what runs it can.
Repeated picked(Repeated table, const Shape& shape, Value like) {
  const Repeated indices = as_repeated(like.operand(0));
  Shape wanted = like.shape();
  for (Index axis = 0; axis < like.rank(); ++axis) {
    if (axis != like.axis() && indices.is_constant_along(axis)) {
      wanted[axis] = table.values.size(axis);
    } else if (!table.is_constant_along(axis)) {
      table = table.in_runs_of(1, axis, shape);
    }
  }
  const Value own = broadcast(indices.spelled_out(like.shape(), DType::i32), wanted);
  if (!table.is_constant_along(like.axis())) table.values = gather(table.values, own, like.axis());
  return table;
}

Replacement absorb_in_gather(Value root) {
  const std::optional<Decoding> table =
      root.is(OpId::gather) ? decoded_weights(root.operand(1)) : std::nullopt;
  if (!table || is_weight(root.operand(0))) return std::nullopt;
  const Shape& shape = table->codes.shape();
  const Index last = root.rank() - 1;
  Decoding rows{gather(table->codes, root.operand(0), root.axis())};
  if (last != root.axis() && table->bytes_along(last) && as_repeated(root.operand(0)).is_constant_along(last))
    rows.codes = broadcast(nibbles(picked(*table->bytes, shape, root).values), root.shape());
  if (table->zero) rows.zero = picked(*table->zero, shape, root);
  if (table->scale) rows.scale = picked(*table->scale, shape, root);
  return decode(rows, DType::f32);
}

int absorb(Graph& graph, const Target& target) {
  return rewrite(graph, {absorb_in_gather, [&](Value root, const Readers& readers) {
                           return absorb_in_product(root, readers, target);
                         }});
}

}  // namespace

extern const Pass absorb_decoding{
    "absorb-decoding",
    "Products and gathers read narrow weights as they are, and decode what they have loaded.", absorb};

}  // namespace ingot::passes
