// Ops that rearrange, cut and join.
#include <algorithm>
#include <limits>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

Value reshape_to(const Operation& o) {
  const Value x = o.input(0);
  Shape target = o.constant_shape(1);
  for (Index axis = 0; axis < rank_of(target); ++axis) {
    if (target[axis] == Dim{0} && !o.flag("allowzero"))
      target[axis] = {x.dim(axis).size, x.dim(axis).batched};
  }
  if (const auto free = std::ranges::find(target, Dim{-1}); free != target.end()) {
    *free = 1;
    const Dim all = merged(x.shape);
    const Dim others = merged(target);
    if (others.size == 0) refuse("the size -1 is ambiguous beside a size 0");
    *free = {all.size / others.size, all.batched && !others.batched};
  }
  return reshape(x, target);
}

Value flatten_to_matrix(const Operation& o) {
  const Value x = o.input(0);
  const Index given = o.integer("axis", 1);
  const Index axis = given == x.rank() ? given : normalize_axis(given, x.rank());
  return reshape(x, {merged(part(x.shape, 0, axis)), merged(part(x.shape, axis, x.rank()))});
}

Value squeeze_axes(const Operation& o) {
  const Value x = o.input(0);
  if (const auto axes = o.list("axes", 1)) return squeeze(x, *axes);
  Shape shape = x.shape;
  std::erase(shape, Dim{1});
  if (std::ranges::count(shape, batch_dim) > 0)
    refuse_dynamic_batch("without axes, it would drop a batch of one");
  return reshape(x, shape);
}

Ints required_list(const Operation& o, std::string_view name, std::size_t position) {
  const auto list = o.list(name, position);
  if (!list) refuse("'{}' is missing", name);
  return *list;
}

Value permute(const Operation& o) {
  Ints reversed = iota(o.input(0).rank());
  std::ranges::reverse(reversed);
  return transpose(o.input(0), o.ints("perm", reversed));
}

// Exporters write "to the end" as the largest integer of either width, or as the size.
bool takes_whole_axis(const Dim& dim, const Dim& start, const Dim& end, Index step) {
  const bool reaches_end = end.batched ? dim.batched && end.size >= dim.size
                                       : dim.batched && end.size >= std::numeric_limits<std::int32_t>::max();
  return start == Dim{0} && step == 1 && reaches_end;
}

Value slice_axis(const Value& x, Index axis, const Dim& start, Dim end, Index step) {
  if (step == 0) refuse("a step is zero");
  if (takes_whole_axis(x.dim(axis), start, end, step)) return x;
  // An end that is past the axis for one example is past it for any number.
  if (end.batched && !x.dim(axis).batched && end.size >= x.size(axis)) end = x.size(axis);
  if (start.batched || end.batched) refuse_dynamic_batch("its bounds depend on the batch size");
  const Index size = x.size(axis);
  if (size == 0) return x;
  step = std::clamp(step, -size, size);
  const auto from_front = [&](Index position) { return position < 0 ? position + size : position; };
  const Index highest = step > 0 ? size : size - 1;
  const Index first = std::clamp<Index>(from_front(start.size), 0, highest);
  const Index stop = std::clamp<Index>(from_front(end.size), step > 0 ? 0 : -1, highest);
  const Index count = (stop - first + step + (step > 0 ? -1 : 1)) / step;
  return slice(x, axis, first, std::max<Index>(count, 0), step);
}

Value slice_axes(const Operation& o) {
  Value x = o.input(0);
  const Shape starts = o.has("starts") ? shape_of(o.attribute<Ints>("starts")) : o.constant_shape(1);
  const Shape ends = o.has("ends") ? shape_of(o.attribute<Ints>("ends")) : o.constant_shape(2);
  const Ints axes = normalize_axes(o.list("axes", 3).value_or(iota(rank_of(starts))), x.rank());
  const Ints steps = o.has_input(4) ? o.constant_ints(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    refuse("its starts, ends, axes and steps differ in length");
  }
  for (std::size_t i = 0; i < axes.size(); ++i) x = slice_axis(x, axes[i], starts[i], ends[i], steps[i]);
  return x;
}

Values split(const Operation& o) {
  const Value x = o.input(0);
  const Index axis = o.integer("axis", 0);
  const Index size = x.size(axis);
  const Index parts = std::ssize(o.node.outputs);
  if (parts == 0 || o.integer("num_outputs", parts) != parts)
    refuse("'num_outputs' differs from its outputs");
  const auto given = o.list("split", 1);
  if (given && std::ssize(*given) != parts) refuse("it has {} sizes for {} outputs", given->size(), parts);
  Values results;
  Index start = 0;
  for (Index i = 0; i < parts; ++i) {
    const Index count = given ? (*given)[i] : std::min((size + parts - 1) / parts, size - start);
    results.push_back(slice(x, axis, start, count));
    start += count;
  }
  if (start != size) refuse("its parts come to {}, but the axis has size {}", start, size);
  return results;
}

Value tile(const Operation& o) {
  Value x = o.input(0);
  const Shape repeats = o.constant_shape(1);
  if (rank_of(repeats) != x.rank()) refuse("it has {} repeats for {}", repeats.size(), describe(x.shape));
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (repeats[axis] == Dim{1}) continue;
    x = flatten(expand(unsqueeze(x, {axis}), Shape{repeats[axis]} + Shape(x.rank() - axis)), axis, axis + 2);
  }
  return x;
}

Index source_of_padding(std::string_view mode, Index position, Index size) {
  if (mode == "edge" || size == 1) return std::clamp<Index>(position, 0, size - 1);
  const Index period = mode == "wrap" ? size : 2 * (size - 1);
  const Index phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

Value pad_from_inside(Value x, std::string_view mode, const Ints& low, const Ints& high) {
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    const Index size = x.size(axis);
    if (size == 0 || low[axis] < 0 || high[axis] < 0)
      refuse("mode '{}' can only widen a non-empty axis", mode);
    x.draft().reserve_table(size + low[axis] + high[axis]);
    Ints sources = iota(size + low[axis] + high[axis], -low[axis]);
    for (Index& position : sources) position = source_of_padding(mode, position, size);
    x = gather(x, integers(x.draft(), sources), axis);
  }
  return x;
}

Value pad_axes(const Operation& o) {
  const Value x = o.input(0);
  const Ints amounts = required_list(o, "pads", 1);
  const Ints axes = o.has_input(3) ? normalize_axes(o.constant_ints(3), x.rank()) : iota(x.rank());
  if (amounts.size() != 2 * axes.size()) refuse("it has {} pads for {} axes", amounts.size(), axes.size());
  Ints low(x.rank());
  Ints high(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    low[axes[i]] = bounded(amounts[i]);
    high[axes[i]] = bounded(amounts[i + axes.size()]);
  }
  const auto mode = o.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "constant") return pad_from_inside(x, mode, low, high);

  const Value value = o.has_input(2) ? reshape(o.input(2), {}) : number(o.real("value", 0), x);
  if (const auto literal = value.literal()) return pad(x, low, high, *literal);
  const Value is_inside = pad(full(o.draft, x.shape, Scalar::of(1), DType::boolean), low, high);
  return where(is_inside, pad(x, low, high), value);
}

Index block_size(const Operation& o) {
  const Index size = o.integer("blocksize");
  if (size < 1 || o.input(0).rank() != 4) refuse("it needs four axes and a positive 'blocksize'");
  return size;
}

Value depth_to_space(const Operation& o) {
  const Value x = o.input(0);
  const Index block = block_size(o);
  const Index depth = x.size(1) / block / block;
  const bool is_depth_last = o.choice("mode", {"DCR", "CRD"}) == "DCR";
  const Shape channels = is_depth_last ? Shape{block, block, depth} : Shape{depth, block, block};
  const Value blocks = transpose(reshape(x, Shape{x.dim(0)} + channels + part(x.shape, 2, 4)),
                                 is_depth_last ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3});
  return flatten(flatten(blocks, 4, 6), 2, 4);
}

Value space_to_depth(const Operation& o) {
  const Value x = o.input(0);
  const Index block = block_size(o);
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), x.size(2) / block, block, x.size(3) / block, block});
  return flatten(transpose(blocks, {0, 3, 5, 1, 2, 4}), 1, 4);
}

}  // namespace

Operators layout_operators() {
  using O = const Operation&;
  return {
      {"Concat", any_number, "axis", [](O o) { return concat(o.inputs(), o.integer("axis")); }},
      {"DepthToSpace", 1, "blocksize mode", depth_to_space},
      {"Expand", 2, "", [](O o) { return expand(o.input(0), o.constant_shape(1)); }},
      {"Flatten", 1, "axis", flatten_to_matrix},
      {"Pad", 4, "mode pads value", pad_axes},
      {"Reshape", 2, "allowzero", reshape_to},
      {"Slice", 5, "starts ends axes", slice_axes},
      {"SpaceToDepth", 1, "blocksize", space_to_depth},
      {"Split", 2, "axis split num_outputs", split, 2},
      {"Squeeze", 2, "axes", squeeze_axes},
      {"Tile", 2, "", tile, 6},
      {"Transpose", 1, "perm", permute},
      {"Unsqueeze", 2, "axes", [](O o) { return unsqueeze(o.input(0), required_list(o, "axes", 1)); }},
  };
}

}  // namespace ingot::onnx_import
