#include "compiler/onnx/layout.hpp"

#include "compiler/onnx/json_text.hpp"

namespace ingot::onnx_import {

Value reshape(const Value& x, const Shape& shape) {
  if (x.shape() == shape) return x;
  // Of a chain of reshapes only the last is needed.
  const Value source = x.node->op == "reshape" ? x.arg(0) : x;
  if (source.shape() == shape) return source;
  x.draft().equate(count(x.shape()), count(shape));
  return x.draft().op("reshape", {source}, {{"shape", shape}});
}

Value flatten(const Value& x, Index first, Index last) {
  const Shape& shape = x.shape();
  return reshape(
      x, part(shape, 0, first) + Shape{count(part(shape, first, last))} + part(shape, last, x.rank()));
}

Value squeeze(const Value& x, const Ints& axes) {
  Ints sorted = normalize_axes(axes, x.rank());
  std::ranges::sort(sorted, std::greater<>());
  Shape shape = x.shape();
  for (const Index axis : sorted) {
    x.draft().equate(shape[axis], 1);
    if (shape[axis] != 1) refuse("axis {} of {} does not have size 1", axis, to_string(x.shape()));
    shape.erase(shape.begin() + axis);
  }
  return reshape(x, shape);
}

Value unsqueeze(const Value& x, const Ints& axes) {
  Ints sorted = normalize_axes(axes, x.rank() + std::ssize(axes));
  std::ranges::sort(sorted);
  Shape shape = x.shape();
  for (const Index axis : sorted) shape.insert(shape.begin() + axis, Dim(1));
  return reshape(x, shape);
}

Value laid_along(const Value& vector, Index axis, Index rank) {
  return reshape(vector, Shape{count(vector.shape())} + ones(rank - 1 - normalize_axis(axis, rank)));
}

Value transpose(const Value& x, const Ints& permutation) {
  if (std::ssize(permutation) != x.rank())
    refuse("the permutation {} does not fit {}", json(permutation), to_string(x.shape()));
  Ints axes = normalize_axes(permutation, x.rank());
  if (x.node->op == "transpose") {
    const Ints earlier = x.node->integers("perm");
    for (Index& axis : axes) axis = earlier[axis];
    return transpose(x.arg(0), axes);
  }
  Ints moved = axes;
  std::erase_if(moved, [&](Index axis) { return x.dim(axis) == 1; });
  if (std::ranges::is_sorted(moved)) return reshape(x, permuted(x.shape(), {axes.begin(), axes.end()}));
  return x.draft().op("transpose", {x}, {{"perm", axes}});
}

Value move_axis(const Value& x, Index from, Index to) {
  return transpose(x, ir::moving(x.rank(), normalize_axis(from, x.rank()), normalize_axis(to, x.rank())));
}

void equate_for_broadcast(Draft& draft, const Shape& a, const Shape& b) {
  for (auto x = a.rbegin(), y = b.rbegin(); x != a.rend() && y != b.rend(); ++x, ++y) {
    if (*x != 1 && *y != 1) draft.equate(*x, *y);
  }
}

Value expand(const Value& x, const Shape& shape) {
  const Shape own = padded(x.shape(), rank_of(shape));
  const Shape whole = joint_shape(padded(shape, x.rank()), own);
  if (whole == own) return reshape(x, whole);
  equate_for_broadcast(x.draft(), own, whole);
  return x.draft().op("broadcast", {x}, {{"shape", whole}});
}

Value slice_between(const Value& x, Index axis, const std::optional<Dim>& start,
                    const std::optional<Dim>& stop, Index step) {
  axis = normalize_axis(axis, x.rank());
  const Dim& size = x.dim(axis);
  Attributes attributes{{"axis", axis}};
  if (start && (step < 0 || *start != 0)) attributes.emplace_back("start", *start);
  if (stop && (step < 0 || !never_exceeds(size, *stop))) {
    if (!never_exceeds(*stop, size)) x.draft().equate(size, *stop, false);
    attributes.emplace_back("stop", *stop);
  }
  if (step != 1) attributes.emplace_back("step", step);
  return attributes.size() == 1 ? x : x.draft().op("slice", {x}, attributes);
}

Value slice(const Value& x, Index axis, const Dim& start, const Dim& count, Index step) {
  if (count == 0) return slice_between(x, axis, {}, 0, 1);
  const Dim stop = start + (count - 1) * step + 1;
  if (count.min() < 0 || start.min() < 0 || !never_exceeds(stop, x.dim(axis))) {
    x.draft().equate(x.dim(axis), stop, false);
    refuse("axis {} of {} {} {} elements from position {}", axis, to_string(x.shape()),
           (x.dim(axis) - stop).is_fixed() ? "does not have" : "has only for some sizes", to_string(count),
           to_string(start));
  }
  return slice_between(x, axis, start, stop, count == 1 ? 1 : step);
}

Value pick(const Value& x, Index axis, const Dim& position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}

Value flip(const Value& x, Index axis) { return x.dim(axis) == 1 ? x : slice_between(x, axis, {}, {}, -1); }

Value concat(const Values& parts, Index axis) {
  const Value& first = parts.front();
  if (parts.size() == 1) return first;
  axis = normalize_axis(axis, first.rank());
  for (const Value& x : parts) {
    for (Index other = 0; other < std::min(x.rank(), first.rank()); ++other) {
      if (other != axis) x.draft().equate(first.dim(other), x.dim(other));
    }
  }
  return first.draft().op("concat", parts, {{"axis", axis}});
}

Value pad(Value x, Shape low, Shape high, const Scalar& value) {
  const auto take_cut = [](Dim& amount) { return amount.max() <= 0 ? -std::exchange(amount, 0) : 0; };
  for (Index axis = 0; axis < x.rank(); ++axis) {
    const Dim cut_low = take_cut(low[axis]);
    const Dim cut = cut_low + take_cut(high[axis]);
    if (cut != 0) x = slice(x, axis, cut_low, x.dim(axis) - cut);
  }
  if (low == Shape(low.size()) && high == low) return x;
  Attributes attributes{{"low", low}, {"high", high}};
  if (value != Scalar{}) attributes.emplace_back("value", Setting(value, x.dtype()));
  return x.draft().op("pad", {x}, attributes);
}

Value gather(const Value& x, const Value& indices, Index axis) {
  axis = normalize_axis(axis, x.rank());
  const Node& chosen = *indices.node;
  if (chosen.known != nullptr && !chosen.varies && indices.rank() == 0 && ir::is_integer(indices.dtype())) {
    const Dim& size = x.dim(axis);
    const Dim index = chosen.known->front().as_size();
    const Dim position = index.max() < 0 ? index + size : index;
    if ((size.is_fixed() && index.is_fixed()) || (position.min() >= 0 && never_exceeds(position + 1, size)))
      return pick(x, axis, position);
  }
  return x.draft().op("gather", {x, indices}, {{"axis", axis}});
}

Value take_along_axis(const Value& x, const Value& indices, Index axis) {
  axis = normalize_axis(axis, x.rank());
  equate_for_broadcast(x.draft(), with_size(x.shape(), axis, 1), indices.shape());
  return x.draft().op("take_along_axis", {x, indices}, {{"axis", axis}});
}

}  // namespace ingot::onnx_import
