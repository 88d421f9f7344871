// Lists of sizes and of axes, as ONNX's ops take them apart and put them together.
#pragma once

#include <span>

#include "ir/shape/shape.hpp"

namespace ingot::onnx_import {

using ir::Dim;
using ir::Shape;
using Ints = std::vector<Index>;

// Refuses a number from the model that is too large to add to others safely.
Index bounded(Index number);
// Refuses a negative size, and a result above limit::elements.
Index product(std::span<const Index> sizes);

// The options that would fix a size, as in "--dim batch=1".
std::string fixing_options(const Dim& size);
// Refuses a size that varies, and calls it `what`.
Index fixed(const Dim& size, std::string_view what);
Ints fixed(const Shape& sizes, std::string_view what);

inline Shape shape_of(const Ints& sizes) { return {sizes.begin(), sizes.end()}; }
inline Index rank_of(const Shape& shape) { return std::ssize(shape); }
inline Shape ones(Index count) { return Shape(std::max<Index>(count, 0), Dim(1)); }
Ints iota(Index count, Index first = 0);
Shape part(const Shape& shape, Index first, Index last);
Shape operator+(Shape front, const Shape& back);
inline Shape padded(const Shape& shape, Index rank) { return ones(rank - rank_of(shape)) + shape; }

Index normalize_axis(Index axis, Index rank);
Ints normalize_axes(Ints axes, Index rank);  // refuses a repeated axis

}  // namespace ingot::onnx_import
