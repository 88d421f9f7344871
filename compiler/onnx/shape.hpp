// Shapes as ONNX sees them, and how the graph stores them.
//
// ONNX lets the batch sit on any axis and merge with its neighbours, while the graph format keeps it alone on
// axis 0. So a batched value is stored as [batch, shape of one example], and its Shape remembers where ONNX
// believes the batch to be: [5, 2*batch, 8] is stored as [batch, 5, 2, 8], and [5, batch, 8] as [batch, 5,
// 8].
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ingot/scalar.hpp"

namespace ingot::onnx_import {

using Ints = std::vector<Index>;

// `size` positions or, when batched, `size` for each example, in the order [outer, batch, size / outer].
struct Dim {
  Index size = 1;
  bool batched = false;
  Index outer = 1;

  Dim() = default;
  Dim(Index size, bool batched = false, Index outer = 1) : size(size), batched(batched), outer(outer) {}
  bool operator==(const Dim&) const = default;
};
inline const Dim batch_dim{1, true};

using Shape = std::vector<Dim>;  // at most one axis is batched

// Refuses a number from the model that is too large to add to others safely.
Index bounded(Index number);
// These refuse a negative size, and a result above limit::elements.
Index times(Index a, Index b);
Index product(std::span<const Index> sizes);
Dim merged(std::span<const Dim> dims);

Shape shape_of(const Ints& sizes);
Ints sizes_of(const Shape& shape);  // of one example
Ints iota(Index count, Index first = 0);
Index rank_of(const Shape& shape);
Shape part(const Shape& shape, Index first, Index last);
Shape operator+(Shape front, const Shape& back);
Shape padded(const Shape& shape, Index rank);  // with leading ones

std::optional<Index> batch_axis(const Shape& shape);
Shape stored_shape(const Shape& shape);
// For the batched axis, this is where the batch itself is stored.
Index stored_axis(const Shape& shape, Index axis);

Index normalize_axis(Index axis, Index rank);
Ints normalize_axes(Ints axes, Index rank);  // refuses a repeated one
Shape broadcast_shapes(const Shape& a, const Shape& b);
// `target`, with the batch where reshaping `source` leaves it.
Shape reshaped(const Shape& source, Shape target);

[[noreturn]] void refuse_dynamic_batch(std::string_view what);

std::string describe(const Dim& dim);
std::string describe(const Shape& shape);

}  // namespace ingot::onnx_import
