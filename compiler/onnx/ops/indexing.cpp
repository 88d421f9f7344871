// Ops that read or write at positions given by a tensor.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// Looking positions up in a list of themselves counts negative ones from the end, and checks their range.
Value checked(const Value& positions, const Dim& size) {
  return gather(arange(positions.draft(), size), positions, 0);
}

// Row-major offsets into the axes of `x` from `first` on, for tuples that lie along the last axis of
// `indices`.
Value offsets_of_tuples(const Value& indices, const Value& x, Index first) {
  const Index length = indices.size(-1);
  if (length < 1 || first < 0 || first + length > x.rank() || first >= indices.rank()) {
    refuse("the indices {} do not fit {}", to_string(indices.shape()), to_string(x.shape()));
  }
  Value offsets = checked(pick(indices, -1, 0), x.dim(first));
  for (Index i = 1; i < length; ++i) {
    const Dim& size = x.dim(first + i);
    offsets = offsets * size_like(size, offsets) + checked(pick(indices, -1, i), size);
  }
  return offsets;
}

// Of a table of narrow floats, only the rows that are picked need to be widened.
Value gather_rows(const Operation& o) {
  const Value table = o.stored(0).node->is_declared() ? o.stored(0) : o.input(0);
  return gather(table, o.input(1), o.integer("axis", 0));
}

Value gather_elements(const Operation& o) {
  Value x = o.input(0);
  const Value indices = o.input(1);
  const Index axis = normalize_axis(o.integer("axis", 0), x.rank());
  for (Index other = 0; other < x.rank(); ++other) {
    if (other != axis && x.dim(other) != indices.dim(other)) x = slice(x, other, 0, indices.dim(other));
  }
  return take_along_axis(x, indices, axis);
}

// The first `shared` axes of the tuples go with those of x.
Value pick_tuples(const Value& x, const Value& tuples, Index shared) {
  const Value offsets = offsets_of_tuples(tuples, x, shared);
  const Index rest = shared + tuples.size(-1);
  if (shared == 0) return gather(flatten(x, 0, rest), offsets, 0);
  const Value rows = flatten(flatten(x, rest, x.rank()), shared, rest);
  const Value picked =
      take_along_axis(rows, unsqueeze(flatten(offsets, shared, offsets.rank()), {-1}), shared);
  return reshape(picked, offsets.shape() + part(x.shape(), rest, x.rank()));
}

// Sorting brings the updates of each row together, and a scan joins them with `op`. The last one of a row is
// then its result, and the last is what `scatter` keeps.
Value scatter_joined(std::string_view op, const Value& x, const Value& rows, const Value& updates) {
  if (rows.dim(0) == 0) return x;
  Draft& draft = x.draft();
  const Value order = along("argsort", {rows}, 0);
  const Value sorted = gather(rows, order, 0);
  const Values carries{number(-1, rows), full(draft, part(x.shape(), 1, x.rank()), {}, x.dtype())};
  const auto step = [&](const Values& in) {
    const Value joined = map(op, {where(map("eq", {in[0], in[2]}), in[1], in[3]), in[4]});
    return Values{in[2], joined, joined};
  };
  const Values sequences{sorted, gather(x, sorted, 0), gather(updates, order, 0)};
  return draft.op("scatter", {x, sorted, draft.scan(carries, sequences, 0, false, step).back()});
}

// Writes the rows of `updates` into the rows of `x` that the vector `rows` names.
Value scatter_rows(const Operation& o, const Value& x, const Value& rows, const Value& updates) {
  o.draft.equate(rows.dim(0), updates.dim(0));
  const std::string_view reduction = o.choice("reduction", {"none", "add", "mul", "max", "min"});
  if (reduction == "none" || reduction == "add")
    return o.draft.op(reduction == "add" ? "scatter_add" : "scatter", {x, rows, updates});
  return scatter_joined(reduction == "mul"   ? "mul"
                        : reduction == "max" ? "maximum"
                                             : "minimum",
                        x, rows, updates);
}

Value scatter_tuples(const Operation& o) {
  const Value x = o.input(0);
  const Value offsets = offsets_of_tuples(o.input(1), x, 0);
  const Value updates = flatten(o.input(2), 0, offsets.rank());
  const Value rows = flatten(x, 0, o.input(1).size(-1));
  return reshape(scatter_rows(o, rows, flatten(offsets, 0, offsets.rank()), updates), x.shape());
}

Value scatter_elements(const Operation& o) {
  const Value x = o.input(0);
  const Value indices = o.input(1);
  const Index axis = normalize_axis(o.integer("axis", 0), x.rank());
  const auto in_elements = [&](const Value& positions, Index along) {
    return positions * size_like(count(part(x.shape(), along + 1, x.rank())), positions);
  };
  Value offsets = in_elements(checked(indices, x.dim(axis)), axis);
  for (Index other = 0; other < x.rank(); ++other) {
    if (other == axis) continue;
    const Value positions = slice(arange(o.draft, x.dim(other)), 0, 0, indices.dim(other));
    offsets = offsets + laid_along(in_elements(positions, other), other, x.rank());
  }
  const auto flat = [](const Value& value) { return flatten(value, 0, value.rank()); };
  return reshape(scatter_rows(o, flat(x), flat(offsets), flat(o.input(2))), x.shape());
}

// Of each example, the steps up to its length are reversed.
Value reverse_sequence(const Operation& o) {
  const Value x = o.input(0);
  const Index time = o.integer("time_axis", 0);
  const Value steps = laid_along(arange(o.draft, x.dim(time)), time, x.rank());
  const Value lengths = laid_along(o.input(1), o.integer("batch_axis", 1), x.rank());
  return take_along_axis(x, where(steps < lengths, lengths - 1 - steps, steps), time);
}

// Writes each example's new positions into a cache, from the place that is given for it.
Value update_cache(const Operation& o) {
  const Value cache = o.input(0);
  const Value update = o.input(1);
  const Index axis = o.integer("axis", -2);
  Value since = laid_along(arange(o.draft, cache.dim(axis)), axis, cache.rank());
  if (o.has_input(2)) since = since - laid_along(o.input(2), 0, cache.rank());
  if (o.choice("mode", {"linear", "circular"}) == "circular") {
    const Value length = size_like(cache.dim(axis), since);
    since = map("rem", {map("rem", {since, length}) + length, length});
  }
  const Value is_new = map("and", {since > -1, since < size_like(update.dim(axis), since)});
  return where(is_new, take_along_axis(update, where(is_new, since, number(0, since)), axis), cache);
}

}  // namespace

Operators indexing_operators() {
  using O = const Operation&;
  return {
      {"Gather", 2, "axis", gather_rows},
      {"GatherElements", 2, "axis", gather_elements},
      {"GatherND", 2, "batch_dims",
       [](O o) { return pick_tuples(o.input(0), o.input(1), o.integer("batch_dims", 0)); }},
      {"ReverseSequence", 2, "batch_axis time_axis", reverse_sequence},
      {"TensorScatter", 3, "axis mode", update_cache},
      {"Scatter", 3, "axis", scatter_elements},
      {"ScatterElements", 3, "axis reduction", scatter_elements},
      {"ScatterND", 3, "reduction", scatter_tuples},
  };
}

}  // namespace ingot::onnx_import
