// Ops that rearrange, cut and join.
#include <algorithm>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

Value reshape_to(const Operation& o) {
  const Value x = o.input(0);
  Shape target = o.constant_shape(1);
  for (Index axis = 0; axis < rank_of(target); ++axis) {
    if (target[axis] == 0 && !o.flag("allowzero")) target[axis] = x.dim(axis);
  }
  if (const auto free = std::ranges::find(target, Dim(-1)); free != target.end()) {
    *free = 1;
    const Dim all = count(x.shape());
    const Dim others = count(target);
    if (others == 0) refuse("the size -1 is ambiguous beside a size 0");
    const std::optional<Dim> rest = exact_quotient(all, others);
    if (!rest) {
      *free = -1;
      refuse("no single size fits the -1 in reshaping {} to {}{}", to_string(x.shape()), to_string(target),
             (all * others).is_fixed() ? "" : "; fix the dims, as with " + fixing_options(all * others));
    }
    *free = *rest;
  }
  return reshape(x, target);
}

Value flatten_to_matrix(const Operation& o) {
  const Value x = o.input(0);
  const Index given = o.integer("axis", 1);
  const Index axis = given == x.rank() ? given : normalize_axis(given, x.rank());
  return reshape(x, {count(part(x.shape(), 0, axis)), count(part(x.shape(), axis, x.rank()))});
}

Value squeeze_axes(const Operation& o) {
  const Value x = o.input(0);
  if (const auto axes = o.list("axes", 1)) return squeeze(x, *axes);
  Shape shape = x.shape();
  std::erase(shape, 1);
  for (const Dim& size : shape) {
    if (size.min() <= 1 && size.max() >= 1) fixed(size, "without 'axes', a size that can be 1");
  }
  return reshape(x, shape);
}

Shape required_list(const Operation& o, std::string_view name, std::size_t position) {
  const auto list = o.size_list(name, position);
  if (!list) refuse("'{}' is missing", name);
  return *list;
}

Value permute(const Operation& o) {
  Ints reversed = iota(o.input(0).rank());
  std::ranges::reverse(reversed);
  return transpose(o.input(0), o.ints("perm", reversed));
}

// Exporters write "to the end" as the largest integer of either width, which is too large to calculate with.
Dim within_reach(const Dim& bound) {
  return bound.is_fixed() ? std::clamp(bound.fixed(), -limit::elements, limit::elements) : bound;
}

Value slice_axis(const Value& x, Index axis, Dim start, const Dim& end, Index step) {
  if (step == 0) refuse("a step is zero");
  // Going backwards from before the axis, ONNX takes the first element where Python takes none.
  if (step < 0 && (start + x.dim(axis)).max() < 0) start = 0;
  const bool reaches_end = step > 0 && end.min() >= INT32_MAX;
  return slice_between(x, axis, start, reaches_end ? std::nullopt : std::optional(end), step);
}

Value slice_axes(const Operation& o) {
  Value x = o.input(0);
  const Shape starts = required_list(o, "starts", 1);
  const Shape ends = required_list(o, "ends", 2);
  const Ints axes = normalize_axes(o.list("axes", 3).value_or(iota(rank_of(starts))), x.rank());
  const Ints steps = o.has_input(4) ? o.constant_ints(4) : Ints(starts.size(), 1);
  if (ends.size() != starts.size() || axes.size() != starts.size() || steps.size() != starts.size()) {
    refuse("its starts, ends, axes and steps differ in length");
  }
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = slice_axis(x, axes[i], within_reach(starts[i]), within_reach(ends[i]), steps[i]);
  return x;
}

Values split(const Operation& o) {
  const Value x = o.input(0);
  const Index axis = o.integer("axis", 0);
  const Dim& size = x.dim(axis);
  const Index parts = std::ssize(o.node.outputs);
  if (parts == 0 || o.integer("num_outputs", parts) != parts)
    refuse("'num_outputs' differs from its outputs");
  const auto given = o.size_list("split", 1);
  if (given && std::ssize(*given) != parts) refuse("it has {} sizes for {} outputs", given->size(), parts);
  Values results;
  Dim start = 0;
  for (Index i = 0; i < parts; ++i) {
    Dim length = given ? (*given)[i] : (size + parts - 1) / parts;
    if (!given && (i == parts - 1 || never_exceeds(size - start, length))) length = size - start;
    results.push_back(slice(x, axis, start, length));
    start += length;
  }
  o.draft.equate(size, start);
  if (start != size)
    refuse("its parts come to {}, but the axis has size {}", to_string(start), to_string(size));
  return results;
}

// `positions` may lie on either side of an axis of this size.
Value sources_of_padding(std::string_view mode, const Value& positions, const Dim& size) {
  const Value last = size_like(size - 1, positions);
  // A negative position leaves a negative remainder, which the gather counts from the end: just where it
  // wraps to.
  if (mode == "wrap") return map("rem", {positions, size_like(size, last)});
  const Value period = map("maximum", {last * 2, number(1, last)});
  return last - map("abs", {last - map("rem", {map("abs", {positions}), period})});
}

// Unlike a gather, this can be streamed.
Value with_edges_repeated(const Value& x, Index axis, const Dim& low, const Dim& high) {
  const auto repeated = [&](const Dim& place, const Dim& times) {
    return expand(slice(x, axis, place, 1), with_size(x.shape(), axis, times));
  };
  Values pieces{x};
  if (low != 0) pieces.insert(pieces.begin(), repeated(0, low));
  if (high != 0) pieces.push_back(repeated(x.dim(axis) - 1, high));
  return concat(pieces, axis);
}

Value pad_from_inside(Value x, std::string_view mode, const Shape& low, const Shape& high) {
  for (Index axis = 0; axis < x.rank(); ++axis) {
    if (low[axis] == 0 && high[axis] == 0) continue;
    const Dim size = x.dim(axis);
    if (size.min() < 1 || low[axis].min() < 0 || high[axis].min() < 0)
      refuse("mode '{}' can only widen a non-empty axis", mode);
    if (mode == "edge") {
      x = with_edges_repeated(x, axis, low[axis], high[axis]);
      continue;
    }
    const Value places = arange(x.draft(), low[axis] + size + high[axis]);
    x = gather(x, sources_of_padding(mode, places - size_like(low[axis], places), size), axis);
  }
  return x;
}

Value pad_axes(const Operation& o) {
  const Value x = o.input(0);
  const Shape amounts = required_list(o, "pads", 1);
  const Ints axes = o.has_input(3) ? normalize_axes(o.constant_ints(3), x.rank()) : iota(x.rank());
  if (amounts.size() != 2 * axes.size()) refuse("it has {} pads for {} axes", amounts.size(), axes.size());
  Shape low(x.rank());
  Shape high(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    low[axes[i]] = within_reach(amounts[i]);
    high[axes[i]] = within_reach(amounts[i + axes.size()]);
  }
  const auto mode = o.choice("mode", {"constant", "reflect", "edge", "wrap"});
  if (mode != "constant") return pad_from_inside(x, mode, low, high);

  const Value value = o.has_input(2) ? reshape(o.input(2), {}) : number(o.real("value", 0), x);
  if (const auto literal = value.literal()) return pad(x, low, high, *literal);
  const Value is_inside = pad(full(o.draft, x.shape(), Scalar::of(1), DType::boolean), low, high);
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
  const Value blocks = transpose(reshape(x, Shape{x.dim(0)} + channels + part(x.shape(), 2, 4)),
                                 is_depth_last ? Ints{0, 3, 4, 1, 5, 2} : Ints{0, 1, 4, 2, 5, 3});
  return flatten(flatten(blocks, 4, 6), 2, 4);
}

Value space_to_depth(const Operation& o) {
  const Value x = o.input(0);
  const Index block = block_size(o);
  const Value blocks = reshape(x, {x.dim(0), x.dim(1), x.dim(2) / block, block, x.dim(3) / block, block});
  return flatten(transpose(blocks, {0, 3, 5, 1, 2, 4}), 1, 4);
}

// A cache of narrow floats is joined with new elements in its own dtype, so that it can grow in place.
Value join(const Operation& o) {
  Values parts = o.inputs();
  const Value first = o.stored(0);
  if (first.node->kind == Node::Kind::state && ir::is_narrow_float(first.dtype())) {
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i] = cast(o.stored(i), first.dtype());
  }
  return concat(parts, o.integer("axis"));
}

// Where the sizes differ by an odd number, the end of the axis loses or gains the extra element.
Value crop_or_pad(const Operation& o) {
  const Value x = o.input(0);
  const Ints axes = normalize_axes(o.ints("axes", iota(x.rank())), x.rank());
  const Ints sizes = o.constant_ints(1);
  if (sizes.size() != axes.size()) refuse("it has {} sizes for {} axes", sizes.size(), axes.size());
  Shape low(x.rank()), high(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Index growth = sizes[i] - x.size(axes[i]);
    low[axes[i]] = growth / 2;
    high[axes[i]] = growth - growth / 2;
  }
  return pad(x, low, high);
}

}  // namespace

Operators layout_operators() {
  using O = const Operation&;
  return {
      {"CenterCropPad", 2, "axes", crop_or_pad},
      {"Concat", any_number, "axis", join},
      {"DepthToSpace", 1, "blocksize mode", depth_to_space},
      {"Expand", 2, "", [](O o) { return expand(o.input(0), o.constant_shape(1)); }},
      {"Flatten", 1, "axis", flatten_to_matrix},
      {"Pad", 4, "mode pads value", pad_axes},
      {"Reshape", 2, "allowzero", reshape_to},
      {"Slice", 5, "starts ends axes", slice_axes},
      {"SpaceToDepth", 1, "blocksize", space_to_depth},
      {"Split", 2, "axis split num_outputs", split, 2},
      {"Squeeze", 2, "axes", squeeze_axes},
      {"Tile", 2, "",
       [](O o) {
         return o.draft.op("tile", {o.input(0)}, {{"reps", o.constant_shape(1)}});
       },
       6},
      {"Transpose", 1, "perm", permute},
      {"Unsqueeze", 2, "axes",
       [](O o) { return unsqueeze(o.input(0), fixed(required_list(o, "axes", 1), "an axis")); }},
  };
}

}  // namespace ingot::onnx_import
