#include "compiler/onnx/shape.hpp"

#include <numeric>
#include <set>

#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {

Index bounded(Index number) {
  if (number < -limit::elements || number > limit::elements) refuse("the number {} is too large", number);
  return number;
}

Index product(std::span<const Index> sizes) {
  // A zero must not hide sizes whose product overflows without it.
  Index nonzero = 1;
  for (const Index size : sizes) {
    if (size < 0) refuse("the size {} is negative", size);
    if (size > limit::elements / nonzero)
      refuse("a tensor would have more than {} elements", limit::elements);
    nonzero *= std::max<Index>(size, 1);
  }
  return std::ranges::count(sizes, 0) > 0 ? 0 : nonzero;
}

std::string fixing_options(const Dim& size) {
  std::string options;
  for (const ir::Symbol& range : size.symbols())
    options += fmt::format("{}--dim {}={}", options.empty() ? "" : " ", range.name,
                           range.is_batch() ? 1 : range.max);
  return options;
}

Index fixed(const Dim& size, std::string_view what) {
  if (size.is_fixed()) return size.fixed();
  refuse("{} must be fixed, but is {}; fix it, as with {}", what, to_string(size), fixing_options(size));
}

Ints fixed(const Shape& sizes, std::string_view what) {
  Ints numbers;
  for (const Dim& size : sizes) numbers.push_back(fixed(size, what));
  return numbers;
}

Ints iota(Index count, Index first) {
  Ints numbers(std::max<Index>(count, 0));
  std::iota(numbers.begin(), numbers.end(), first);
  return numbers;
}

Shape part(const Shape& shape, Index first, Index last) {
  if (first < 0 || first > last || last > rank_of(shape)) refuse("{} has too few axes", to_string(shape));
  return {shape.begin() + first, shape.begin() + last};
}

Shape operator+(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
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

}  // namespace ingot::onnx_import
