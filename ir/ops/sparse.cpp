// Sparse inputs and output buckets: their plain forms, and the products that the rewrites turn them into.
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Values with_optional(Values operands, Value optional) {
  if (optional) operands.push_back(optional);
  return operands;
}

}  // namespace

Value select(Value x, Value bucket, Index buckets) {
  return x.graph().add(OpId::select, {x, bucket}, {x.dtype(), {bucket.size(0), x.size(1) / buckets}},
                       attr::Select{buckets});
}

Value sparse_product(Value indices, Value table, Value values, DType sums) {
  Type type{sums, indices.shape()};
  type.shape.back() = table.size(1);
  return table.graph().add(OpId::sparse_product, with_optional({indices, table}, values), type,
                           attr::SparseProduct{});
}

Value feature_sums(Value features, Value table, Value start) {
  return table.graph().add(OpId::feature_sums, {features, table, start}, start.type());
}

Value routed_product(Value route, Value x, Value matrices, std::optional<DType> dtype) {
  const Type type{dtype.value_or(x.dtype()), {x.size(0), matrices.size(2)}};
  return x.graph().add(OpId::routed_product, {route, x, matrices}, type);
}

namespace {

Value build_multi_hot(Call& call) {
  Value values = call.optional(1);
  if (call[0].rank() == 0) fail("multi_hot needs an axis of slots, but {}", describe(call[0]));
  Type type{call.has("dtype") ? call.dtype() : values ? values.dtype() : DType::f32, call[0].shape()};
  if ((kind_of(type.dtype) & numbers) == 0)
    fail("multi_hot gives floats or integers, not {}", name_of(type.dtype));
  if (values) values = broadcast(cast(values, type.dtype), type.shape);
  type.shape.back() = call.varies("size") ? call.dim("size") : call.size("size", 1);
  if (type.shape.back().min() < 1)
    fail("'size' must be at least 1, but it is {}", to_string(type.shape.back()));
  const Value indices = checked_indices(call[0], -1, type.shape.back(), "an index");
  return call.graph.add(OpId::multi_hot, with_optional({indices}, values), type);
}

Value expand_multi_hot(Value root) {
  const Value indices = root.operand(0);
  const Value values = root.arity() > 1 ? root.operand(1) : full_like(cast(indices, root.dtype()), 1);
  const Value updates = where(indices < 0, 0, values);
  return scatter_add(elementwise(OpId::relu, {indices}), updates, root.rank() - 1, root.shape());
}

Value build_select(Call& call) {
  const Value x = call[0];
  const Index buckets = call.size("buckets", 1);
  if (x.rank() != 2 || !exact_quotient(x.size(1), buckets)) {
    fail("select needs rank 2 and a last axis that divides into {} buckets, but {}", buckets, describe(x));
  }
  if (call[1].rank() != 0 && call[1].shape() != Shape{x.size(0)}) {
    fail("select needs one bucket for each row, but {} and {}", describe(x), describe(call[1]));
  }
  return select(x, checked_indices(broadcast(call[1], {x.size(0)}), 0, buckets, "a bucket"), buckets);
}

Value expand_select(Value root) {
  Value x = root.operand(0);
  // Rows that are all the same, such as a bias, then get a gradient of one row.
  if (x.is(OpId::broadcast) && x.operand(0).size(1) == x.size(1)) x = x.operand(0);
  const Value parts = reshape(x, {x.size(0), root.as<attr::Select>().buckets, root.size(1)});
  const Value bucket = broadcast(unsqueeze(root.operand(1), 1, 2), {root.size(0), 1, root.size(1)});
  return reshape(gather(parts, bucket, 1), root.shape());
}

Value build_pairwise_mul(Call& call) {
  const Value x = call[0];
  const Index axis = checked_axis(x, -1);
  if (!exact_quotient(x.size(axis), 2)) fail("pairwise_mul needs an even last axis, but {}", describe(x));
  const Dim half = x.size(axis) / 2;
  return elementwise(OpId::mul, {slice(x, axis, 0, half), slice(x, axis, half, half)});
}

// Visits each active slot with its row, its feature and its value.
template <class Visit>
void for_each_slot(const Evaluation& e, const Dim& features, Visit visit) {
  const Index slots = e[0].type.shape.back().fixed();
  for (Index slot = 0; slot < std::ssize(e[0].elements); ++slot) {
    const Number value = e.operands.size() > 2 ? e[2].elements[slot] : Number::from_integer(1, e.type.dtype);
    if (e[0].elements[slot].integer() >= 0) visit(slot / slots, e[0].index_at(slot, features), value);
  }
}

// The table of a sparse product, in the dtype of its sums.
Tensor widened_table(const Evaluation& e) {
  Tensor table = e[1];
  const DType stored = std::exchange(table.type.dtype, e.type.dtype);
  for (Number& x : table.elements)
    x = is_integer(stored) ? Number::from_integer(x.integer(), e.type.dtype) : x;
  return table;
}

// Adds `factor` times row `from` of `source` to row `to` of `sums`.
void add_row(Sums& sums, Index to, const Tensor& source, Index from, Number factor) {
  const Index width = source.type.shape.back().fixed();
  for (Index i = 0; i < width; ++i) sums.add(to * width + i, factor, source.elements[from * width + i]);
}

// Each slot's row of `table`, dotted with its own row of `rows`.
Value slot_value_gradient(Value indices, Value table, Value rows) {
  const Index rank = indices.rank();
  Shape shape = indices.shape();
  shape.push_back(table.size(1));
  const Value features = broadcast(unsqueeze(elementwise(OpId::relu, {indices}), rank), shape);
  const Value picked = cast(gather(unsqueeze(table, 0, rank - 1), features, rank - 1), rows.dtype());
  const Value dots = squeeze(sum(picked * unsqueeze(rows, rank - 1), {rank}), {rank});
  return where(indices < 0, 0, dots);
}

Value sparse_product_gradient(P p) {
  if (p.operand == 2) return slot_value_gradient(p.x, p.y, p.upstream);
  const Value sums = p.x.graph().add(OpId::sparse_outer, with_optional({p.x, p.upstream}, p.z),
                                     {p.result.dtype(), p.y.shape()});
  return cast(cast(sums, p.y.dtype()), widened(p.y.dtype()));
}

// Visits each row and depth of x, with the row of the stacked matrices that they meet.
template <class Visit>
void for_each_routed(const Evaluation& e, const Dim& matrices, Visit visit) {
  const Index depth = e[1].type.shape[1].fixed();
  for (Index i = 0; i < std::ssize(e[1].elements); ++i) {
    visit(i / depth, e[0].index_at(i / depth, matrices) * depth + i % depth, e[1].elements[i]);
  }
}

}  // namespace

std::vector<Op> sparse_ops() {
  return {
      {.name = "multi_hot",
       .summary = "Turns `[…, slots]` into `[…, size]` by adding 1, or the slot's value, at each index. "
                  "-1 marks an empty slot.",
       .arguments = {{"indices", Argument::index}, {"values", Argument::value, Argument::optional}},
       .attributes = {{"size"}, {"dtype", Rule::dtype, Rule::optional}},
       .accepts = numbers,
       .build = build_multi_hot,
       .node = {OpId::multi_hot, Form::composite},
       .expand = expand_multi_hot},
      {.name = "select",
       .summary =
           "Cuts each row of `[n, buckets·k]` into equal parts, and keeps the one that its bucket names.",
       .arguments = {{"x"}, {"bucket", Argument::index}},
       .attributes = {{"buckets"}},
       .accepts = any_kind,
       .build = build_select,
       .build_complex = part_by_part,
       .node = {OpId::select, Form::composite, attr::Select{}},
       .expand = expand_select},
      {.name = "pairwise_mul",
       .summary = "The first half of the last axis times the second half.",
       .accepts = numbers,
       .build = build_pairwise_mul},
      // sparse_product(indices, table, [values]) is multi_hot(indices, values) times the table.
      {.name = "sparse_product",
       .node = {OpId::sparse_product, Form::product, attr::SparseProduct{}},
       .evaluate =
           [](const Evaluation& e) {
             Sums sums(e.type);
             const Tensor table = widened_table(e);
             for_each_slot(e, table.type.shape[0], [&](Index row, Index feature, Number x) {
               add_row(sums, row, table, feature, x);
             });
             return sums.rounded();
           },
       .gradient = sparse_product_gradient},
      // keep(x) is x, stored by the kernel that computes it rather than computed again by each reader.
      {.name = "keep",
       .node = {OpId::keep, Form::view},
       .view = [](const Viewing& v) { return std::optional(v.layout); },
       .gradient = [](P p) { return p.upstream; }},
      // sparse_outer(indices, rows, [values]) is the transpose of multi_hot(indices, values) times the rows.
      {.name = "sparse_outer",
       .node = {OpId::sparse_outer, Form::product},
       .evaluate =
           [](const Evaluation& e) {
             Sums sums(e.type);
             for_each_slot(e, e.type.shape[0],
                           [&](Index row, Index feature, Number x) { add_row(sums, feature, e[1], row, x); });
             return sums.rounded();
           },
       .gradient =
           [](P p) {
             return p.operand == 2 ? slot_value_gradient(p.x, p.upstream, p.y)
                                   : sparse_product(p.x, p.upstream, p.z, p.upstream.dtype());
           }},
      // feature_sums(features, table, start) is what an accumulator holds. Its kernel can also go from the
      // sums of one list of features to those of a similar list.
      {.name = "feature_sums",
       .node = {OpId::feature_sums, Form::product},
       .evaluate =
           [](const Evaluation& e) {
             Sums sums(e.type);
             const Number one = Number::from_integer(1, e.type.dtype);
             const Tensor table = widened_table(e);
             add_row(sums, 0, e[2], 0, one);
             for (Index i = 0; i < std::ssize(e[0].elements); ++i) {
               if (e[0].elements[i].integer() >= 0)
                 add_row(sums, 0, table, e[0].index_at(i, table.type.shape[0]), one);
             }
             return sums.rounded();
           }},
      // routed_product(route, x, matrices) has x[r] times matrices[route[r]] in row r.
      {.name = "routed_product",
       .node = {OpId::routed_product, Form::product},
       .evaluate =
           [](const Evaluation& e) {
             Sums sums(e.type);
             for_each_routed(e, e[2].type.shape[0],
                             [&](Index row, Index met, Number x) { add_row(sums, row, e[2], met, x); });
             return sums.rounded();
           },
       .gradient =
           [](P p) {
             return p.operand == 1 ? routed_product(p.x, p.upstream, transpose(p.z))
                                   : p.x.graph().add(OpId::routed_outer, {p.x, p.y, p.upstream}, p.z.type());
           }},
      // routed_outer(route, x, y) sums the outer product of x[r] and y[r] into matrix route[r].
      {.name = "routed_outer",
       .node = {OpId::routed_outer, Form::product},
       .evaluate =
           [](const Evaluation& e) {
             Sums sums(e.type);
             for_each_routed(e, e.type.shape[0],
                             [&](Index row, Index met, Number x) { add_row(sums, met, e[2], row, x); });
             return sums.rounded();
           },
       .gradient =
           [](P p) {
             return p.operand == 1 ? routed_product(p.x, p.z, transpose(p.upstream))
                                   : routed_product(p.x, p.y, p.upstream);
           }},
  };
}

}  // namespace ingot::ir
