#include "ir/type.hpp"

#include <array>
#include <numeric>

#include "ir/error.hpp"

namespace ingot::ir {

Index count(const Shape& shape, Index rows) {
  constexpr Index headroom = Index{1} << 56;  // so that strides and byte counts fit as well
  Index total = 1;
  for (const Index size : shape) {
    const Index factor = std::max<Index>(size == batch ? rows : size, 1);
    if (factor > headroom / total) fail("the shape {} has too many elements", to_string(shape));
    total *= factor;
  }
  return contains(shape, 0) || (rows == 0 && is_batched(shape)) ? 0 : total;
}

Shape with_batch(Shape shape, Index rows) {
  if (is_batched(shape)) shape[0] = rows;
  return shape;
}

Index innermost_axis(const Shape& shape) {
  Index axis = std::ssize(shape) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

Shape without_units(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

Axes all_axes(Index rank) {
  Axes axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Axes inverse(const Axes& permutation) {
  Axes result(permutation.size());
  for (Index axis = 0; axis < std::ssize(permutation); ++axis) result[permutation[axis]] = axis;
  return result;
}

Shape permuted(const Shape& shape, const Axes& permutation) {
  Shape result;
  for (const Index axis : permutation) result.push_back(shape[axis]);
  return result;
}

Index Type::bytes(Index rows) const { return count(shape, rows) * static_cast<Index>(size_of(dtype)); }

Type Type::stored() const {
  Type result{part_of(dtype), shape};
  if (is_complex(dtype)) result.shape.push_back(2);
  return result;
}

std::string lowercase(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::optional<DType> parse_dtype(std::string_view name) {
  constexpr std::array numpy = {"float32", "float64", "int8", "uint8",     "int16",
                                "int32",   "int64",   "bool", "complex64", "complex128"};
  const std::string lower = lowercase(name);
  for (std::size_t i = 0; i < numpy.size(); ++i) {
    const auto dtype = static_cast<DType>(i);
    if (lower == name_of(dtype) || lower == numpy[i]) return dtype;
  }
  return std::nullopt;
}

std::string to_string(const Shape& shape) {
  std::string text;
  for (const Index size : shape) {
    if (!text.empty()) text += ',';
    text += size == batch ? "batch" : std::to_string(size);
  }
  return '[' + text + ']';
}

std::string to_string(const Type& type) { return std::string(name_of(type.dtype)) + to_string(type.shape); }

}  // namespace ingot::ir
