#include "compiler/onnx/shape.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {

Index bounded(Index number) {
  if (number < -limit::elements || number > limit::elements) refuse("the number {} is too large", number);
  return number;
}

Index times(Index a, Index b) {
  if (a < 0 || b < 0) refuse("the size {} is negative", std::min(a, b));
  if (std::max(a, b) > limit::elements || (b != 0 && a > limit::elements / b)) {
    refuse("a tensor would have more than {} elements", limit::elements);
  }
  return a * b;
}

Index product(std::span<const Index> sizes) {
  // A zero must not hide sizes whose product overflows without it.
  Index nonzero = 1;
  for (const Index size : sizes) nonzero = times(nonzero, size == 0 ? 1 : size);
  return std::ranges::count(sizes, 0) > 0 ? 0 : nonzero;
}

Dim merged(std::span<const Dim> dims) {
  Dim all;
  for (const Dim& dim : dims) {
    if (dim.batched) all = {all.size, true, times(all.size, dim.outer)};
    all.size = times(all.size, dim.size);
  }
  return all;
}

Shape shape_of(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }

Ints sizes_of(const Shape& shape) {
  Ints sizes(shape.size());
  std::ranges::transform(shape, sizes.begin(), &Dim::size);
  return sizes;
}

Ints iota(Index count, Index first) {
  Ints numbers(std::max<Index>(count, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Index rank_of(const Shape& shape) { return std::ssize(shape); }

Shape part(const Shape& shape, Index first, Index last) {
  if (first < 0 || first > last || last > rank_of(shape)) refuse("{} has too few axes", describe(shape));
  return {shape.begin() + first, shape.begin() + last};
}

Shape operator+(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape padded(const Shape& shape, Index rank) {
  return Shape(std::max<Index>(rank - rank_of(shape), 0)) + shape;
}

std::optional<Index> batch_axis(const Shape& shape) {
  const auto found = std::ranges::find_if(shape, &Dim::batched);
  if (found == shape.end()) return std::nullopt;
  if (std::ranges::count_if(shape, &Dim::batched) > 1) {
    refuse_dynamic_batch(fmt::format("the shape {} has the batch twice", describe(shape)));
  }
  return found - shape.begin();
}

Shape stored_shape(const Shape& shape) {
  if (!batch_axis(shape)) return shape;
  Shape stored{batch_dim};
  for (const Dim& dim : shape) {
    if (dim != batch_dim) stored.emplace_back(dim.size);
  }
  return stored;
}

Index stored_axis(const Shape& shape, Index axis) {
  const auto batch = batch_axis(shape);
  if (!batch) return axis;
  if (axis == *batch) return 0;
  return axis > *batch && shape[*batch] == batch_dim ? axis : axis + 1;
}

Index normalize_axis(Index axis, Index rank) {
  if (axis < -rank || axis >= rank) refuse("axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(Ints axes, Index rank) {
  std::set<Index> seen;
  for (Index& axis : axes) {
    axis = normalize_axis(axis, rank);
    if (!seen.insert(axis).second) refuse("axis {} is named twice", axis);
  }
  return axes;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  Shape result = padded(a, rank_of(b));
  const Shape other = padded(b, rank_of(a));
  for (std::size_t axis = 0; axis < result.size(); ++axis) {
    if (result[axis] == Dim{1}) result[axis] = other[axis];
    if (other[axis] == Dim{1} || other[axis] == result[axis]) continue;
    const auto problem = fmt::format("the shapes {} and {} do not broadcast", describe(a), describe(b));
    if (result[axis].batched || other[axis].batched) refuse_dynamic_batch(problem);
    refuse("{}", problem);
  }
  return result;
}

Shape reshaped(const Shape& source, Shape target) {
  const auto problem = [&] {
    return fmt::format("cannot reshape {} to {}", describe(source), describe(target));
  };
  const auto axis = batch_axis(target);
  const Dim flat = merged(source);
  if (flat.batched != axis.has_value()) refuse_dynamic_batch(problem());
  if (flat.size != product(sizes_of(target))) refuse("{}", problem());
  if (!axis) return target;

  const Index before = product(sizes_of(part(target, 0, *axis)));
  Dim& dim = target[*axis];
  if (flat.size == 0 || flat.outer % before != 0 || dim.size % (flat.outer / before) != 0) {
    refuse_dynamic_batch(problem() + " without mixing examples");
  }
  dim.outer = flat.outer / before;
  return target;
}

void refuse_dynamic_batch(std::string_view what) {
  refuse("{}; this needs a fixed batch size, such as --dim batch=1", what);
}

std::string describe(const Dim& dim) {
  if (!dim.batched) return std::to_string(dim.size);
  return dim.size == 1 ? "batch" : fmt::format("{}*batch", dim.size);
}

std::string describe(const Shape& shape) {
  std::string text;
  for (const Dim& dim : shape) text += (text.empty() ? "" : ",") + describe(dim);
  return "[" + text + "]";
}

}  // namespace ingot::onnx_import
