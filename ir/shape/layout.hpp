#pragma once

#include "ir/shape/type.hpp"

namespace ingot::ir {

// A tensor's element lies at offset + the sum of index * stride. An axis of size 1 has stride 0.
struct Layout {
  Dim offset = 0;
  Strides strides{};

  bool operator==(const Layout&) const = default;

  static Layout dense(const Shape& shape);
  [[nodiscard]] bool is_dense(const Shape& shape) const { return strides == dense(shape).strides; }
  // The same elements in row-major order under another shape, if strides can express that.
  [[nodiscard]] std::optional<Layout> reshaped(const Shape& from, const Shape& to) const;
};

// Calls `visit` for each index of a fixed shape in row-major order, with its position in each layout.
template <class Visit>
void for_each_position(const Shape& shape, const std::vector<Layout>& layouts, Visit visit) {
  std::vector<Index> positions;
  std::vector<std::vector<Index>> strides;
  for (const Layout& layout : layouts) {
    positions.push_back(layout.offset.fixed());
    std::ranges::transform(layout.strides, std::back_inserter(strides.emplace_back()), &Dim::fixed);
  }
  const std::vector<Index> sizes = sizes_at(shape, {});
  std::vector<Index> index(shape.size());
  for (Index left = count(shape).fixed(); left > 0; --left) {
    visit(positions.data());
    for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
      const bool wraps = ++index[axis] == sizes[axis];
      const Index move = wraps ? 1 - sizes[axis] : 1;
      for (std::size_t i = 0; i < layouts.size(); ++i) positions[i] += move * strides[i][axis];
      if (!wraps) break;
      index[axis] = 0;
    }
  }
}

}  // namespace ingot::ir
