#include "ir/ops/groups.hpp"

namespace ingot::ir {

Value gather(Value x, Value indices, Index axis) {
  return x.graph().add(OpId::gather, {indices, x}, {x.dtype(), indices.shape()}, attr::Along{axis});
}

Value scatter_add(Value indices, Value updates, Index axis, const Shape& shape) {
  return indices.graph().add(OpId::scatter_add, {indices, updates}, {updates.dtype(), shape},
                             attr::Scatter{axis});
}

Value scatter(Value indices, Value updates, Index axis, Value x) {
  if (is_empty(indices.shape())) return x;
  return x.graph().add(OpId::scatter, {indices, updates, x}, x.type(), attr::Scatter{axis});
}

Value checked_indices(Value indices, const Dim& low, const Dim& size, std::string_view what) {
  if (indices.dtype() != DType::i64) indices = cast(indices, DType::i32);
  const auto bound = [&](const Dim& x) { return size_as_value(indices.graph(), indices.type(), x); };
  const Value not_too_low = indices >= bound(low);
  const Value ok = not_too_low & (indices < bound(size));
  const Value safe = cast(where(ok, indices, low == -1 && size == 0 ? -1 : 0), DType::i32);
  return checked(
      safe, ok,
      fmt::format("{} is out of range: it must be from {} to {}", what, to_string(low), to_string(size - 1)));
}

namespace {

// Indices into `axis` of `x`, of which negative ones count from the end.
Value indices_into(Value x, Index axis, Value indices) {
  const Value safe = checked_indices(indices, -x.size(axis), x.size(axis), "an index");
  const Value from_end = safe + size_as_value(x.graph(), safe.type(), x.size(axis));
  return where(safe < 0, from_end, safe);
}

// A bad index is replaced by 0, which must name an element even in a call where the axis is empty.
Value never_empty(Value x, Index axis) {
  return x.size(axis) != 0 && x.size(axis).min() <= 0 ? pad(x, axis, 0, 1) : x;
}

// Every index into an empty axis is an error, so only the check is left.
Value gather_unless_empty(Value x, Value indices, Index axis) {
  return x.size(axis) == 0 ? cast(indices, x.dtype()) : gather(never_empty(x, axis), indices, axis);
}

Value build_gather(Call& call) {
  const Value x = call[0];
  const Index axis = call.axis_of(x);
  const Value written = indices_into(x, axis, call[1]);
  const Value indices = written.rank() == 0 ? unsqueeze(written, 0) : written;
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), indices.shape().begin(), indices.shape().end());
  const Value aligned = unsqueeze(unsqueeze(indices, indices.rank(), x.rank() - axis - 1), 0, axis);
  const Value picked =
      gather_unless_empty(unsqueeze(x, axis + 1, indices.rank() - 1), broadcast(aligned, shape), axis);
  return written.rank() == 0 ? squeeze(picked, {axis}) : picked;
}

Value build_take_along_axis(Call& call) {
  const Value x = call[0];
  const Index axis = call.axis_of(x);
  if (call[1].rank() != x.rank()) {
    fail("take_along_axis needs one rank, but {} and {}", describe(x), describe(call[1]));
  }
  const Value indices = indices_into(x, axis, call[1]);
  const Shape others = with_size(x.shape(), axis, 1);
  const Shape shape = broadcast_shape({splat(call.graph, {x.dtype(), others}, Number{}), call[1]});
  return gather_unless_empty(x, broadcast(indices, shape), axis);
}

// The indices and the updates of a scatter, in one shape.
std::pair<Value, Value> scatter_operands(const Call& call) {
  const Value x = call[0];
  const Index axis = call.axis_of(x);
  if (call[1].rank() != 1) fail("{} needs indices of rank 1, but {}", call.op.name, describe(call[1]));
  const Shape shape = with_size(x.shape(), axis, call[1].size(0));
  const Value updates = call[2].rank() == 0 ? broadcast(call[2], shape) : call[2];
  if (updates.shape() != shape) fail("the updates must be {}, but {}", to_string(shape), describe(updates));
  const Value indices = unsqueeze(unsqueeze(indices_into(x, axis, call[1]), 1, x.rank() - axis - 1), 0, axis);
  return {broadcast(indices, shape), updates};
}

Value build_scatter_add(Call& call) {
  const auto [indices, updates] = scatter_operands(call);
  const Index axis = call.axis_of(call[0]);
  const Value sums = scatter_add(indices, updates, axis, never_empty(call[0], axis).shape());
  return call[0] + slice(sums, axis, 0, call[0].size(axis));
}

Value build_scatter(Call& call) {
  const auto [indices, updates] = scatter_operands(call);
  const Index axis = call.axis_of(call[0]);
  return slice(scatter(indices, updates, axis, never_empty(call[0], axis)), axis, 0, call[0].size(axis));
}

// True at each index that no later index along `axis` repeats. All indices are below `size`.
Value is_last_of_repeats(Value indices, Index axis, const Dim& size) {
  if (indices.is(OpId::broadcast) && indices.operand(0).size(axis) == indices.size(axis))
    indices = indices.operand(0);
  const Type places{indices.dtype(), with_size(indices.shape(), axis, size)};
  const Value turn = indices_along(indices.graph(), indices.shape(), axis);
  const Value last_turn = scatter(indices, turn, axis, splat(indices.graph(), places, Number{}));
  return equal(gather(last_turn, indices, axis), turn);
}

Value scatter_gradient(P p) {
  const Index axis = p.result.axis();
  if (p.operand == 2)
    return scatter(p.x, splat(p.y.graph(), {p.upstream.dtype(), p.y.shape()}, Number{}), axis, p.upstream);
  const Value wins = is_last_of_repeats(p.x, axis, p.z.size(axis));
  return where(wins, gather(p.upstream, p.x, axis), 0);
}

// Visits each index with its position and the position in `indexed` that it names.
template <class Visit>
void for_each_index(const Evaluation& e, const Shape& indexed, Index axis, Visit visit) {
  Layout others = Layout::dense(indexed);
  const Index stride = std::exchange(others.strides[axis], 0).fixed();
  for_each_position(e[0].type.shape, {e[0].layout(), others}, [&](const Index* at) {
    visit(at[0], at[1] + e[0].index_at(at[0], indexed[axis]) * stride);
  });
}

Tensor evaluate_gather(const Evaluation& e) {
  Tensor result = Tensor::zeros(e.type);
  for_each_index(e, e[1].type.shape, e.as<attr::Along>().axis,
                 [&](Index own, Index named) { result.elements[own] = e[1].elements[named]; });
  return result;
}

Tensor evaluate_scatter(const Evaluation& e) {
  Tensor result = e[2];
  if (is_empty(e.type.shape)) return result;
  for_each_index(e, e.type.shape, e.as<attr::Scatter>().axis,
                 [&](Index own, Index named) { result.elements[named] = e[1].elements[own]; });
  return result;
}

Tensor evaluate_scatter_add(const Evaluation& e) {
  Sums sums(e.type);
  for (Index i = 0; e.operands.size() > 2 && i < std::ssize(e[2].elements); ++i)
    sums.add(i, e[2].elements[i]);
  if (is_empty(e.type.shape)) return sums.rounded();
  for_each_index(e, e.type.shape, e.as<attr::Scatter>().axis,
                 [&](Index own, Index named) { sums.add(named, e[1].elements[own]); });
  return sums.rounded();
}

}  // namespace

std::vector<Op> indexing_ops() {
  const Argument indices{"indices", Argument::index};
  return {
      // The primitive is gather(indices, x).
      {.name = "gather",
       .summary = "Picks along `axis`, as `numpy.take`.",
       .arguments = {{"x"}, indices},
       .attributes = {{"axis", Rule::integer, "0"}},
       .accepts = any_kind,
       .build = build_gather,
       .build_complex = part_by_part,
       .node = {OpId::gather, Form::gather, attr::Along{}},
       .evaluate = evaluate_gather,
       .gradient = [](P p) { return scatter_add(p.x, p.upstream, p.result.axis(), p.y.shape()); }},
      {.name = "take_along_axis",
       .summary = "Picks one element along `axis` for each index, as in NumPy.",
       .arguments = {{"x"}, indices},
       .attributes = {{"axis", Rule::integer, "-1"}},
       .accepts = any_kind,
       .build = build_take_along_axis,
       .build_complex = part_by_part},
      // The primitive, scatter_add(indices, updates, [state]), adds into zeros or into the state.
      {.name = "scatter_add",
       .summary = "x with the updates added at rank-1 indices along `axis`, as `torch.index_add`.",
       .arguments = {{"x"}, indices, {"updates"}},
       .attributes = {{"axis", Rule::integer, "0"}},
       .accepts = arithmetic,
       .build = build_scatter_add,
       .build_complex = part_by_part,
       .node = {OpId::scatter_add, Form::scatter, attr::Scatter{}},
       .evaluate = evaluate_scatter_add,
       .gradient =
           [](P p) { return p.operand == 2 ? p.upstream : gather(p.upstream, p.x, p.result.axis()); }},
      // The primitive is scatter(indices, updates, x).
      {.name = "scatter",
       .summary = "As `scatter_add`, but the updates replace. Of repeated indices the last wins, and alone "
                  "gets a gradient.",
       .arguments = {{"x"}, indices, {"updates"}},
       .attributes = {{"axis", Rule::integer, "0"}},
       .accepts = any_kind,
       .build = build_scatter,
       .build_complex = part_by_part,
       .node = {OpId::scatter, Form::scatter, attr::Scatter{}},
       .evaluate = evaluate_scatter,
       .gradient = scatter_gradient},
  };
}

}  // namespace ingot::ir
