#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::ir {

// The size of an axis that is known only at run time. Only axis 0 may have it.
inline constexpr Index batch = -1;

using Shape = std::vector<Index>;
using Axes = std::vector<Index>;

constexpr bool is_real(DType dtype) { return dtype == DType::f32 || dtype == DType::f64; }
constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::i8 && dtype <= DType::i64; }
constexpr DType part_of(DType dtype) {
  return dtype == DType::c64 ? DType::f32 : dtype == DType::c128 ? DType::f64 : dtype;
}

inline bool is_batched(const Shape& shape) { return !shape.empty() && shape[0] == batch; }

// The number of elements when the batch has `rows` rows. Throws where that overflows.
Index count(const Shape& shape, Index rows = 1);
Shape with_batch(Shape shape, Index rows);
Shape without_units(Shape shape);
// The last axis that has not size 1, or -1.
Index innermost_axis(const Shape& shape);
Axes all_axes(Index rank);
Axes inverse(const Axes& permutation);
Shape permuted(const Shape& shape, const Axes& permutation);

template <class Range, class T>
bool contains(const Range& range, const T& item) {
  return std::find(std::begin(range), std::end(range), item) != std::end(range);
}

struct Type {
  DType dtype = DType::f32;
  Shape shape{};

  bool operator==(const Type&) const = default;
  [[nodiscard]] Index bytes(Index rows = 1) const;
  // As files and generated code hold it: complex numbers are reals with a last axis of 2.
  [[nodiscard]] Type stored() const;
};

// Accepts NumPy's names too, in any letter case.
std::optional<DType> parse_dtype(std::string_view name);
std::string lowercase(std::string_view text);
std::string to_string(const Shape& shape);
std::string to_string(const Type& type);

}  // namespace ingot::ir
