// Reading an image at positions that a tensor gives, as PyTorch does.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// One of the pixels along an axis that a position is blended from.
struct Neighbour {
  Value place;
  Value weight;
  Value is_inside;
};

class SampledAxis {
 public:
  SampledAxis(const Operation& o, const Dim& size, const Value& like)
      : size_(size_like(size, like)),
        aligns_corners_(o.flag("align_corners")),
        mode_(o.choice("mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"})),
        padding_(o.choice("padding_mode", {"zeros", "border", "reflection"})) {}

  // The grid goes from -1 to 1 over the image.
  [[nodiscard]] std::vector<Neighbour> neighbours(const Value& grid) const {
    const Value position = aligns_corners_ ? (grid + 1) * 0.5 * (size_ - 1) : ((grid + 1) * size_ - 1) * 0.5;
    if (mode_ == "nearest") return {at(map("round", {padded(position)}), number(1, grid))};
    const Value below = map("floor", {position});
    const Value t = position - below;
    if (mode_.ends_with("linear")) return {at(below, 1 - t), at(below + 1, t)};
    constexpr double a = -0.75;
    const auto near = [](const Value& d) { return ((a + 2) * d - (a + 3)) * d * d + 1; };
    const auto far = [](const Value& d) { return ((a * d - 5 * a) * d + 8 * a) * d - 4 * a; };
    return {at(below - 1, far(t + 1)), at(below, near(t)), at(below + 1, near(1 - t)),
            at(below + 2, far(2 - t))};
  }

 private:
  [[nodiscard]] Value clamped(const Value& position) const {
    return map("clamp", {position, number(0, position), size_ - 1});
  }

  // The position whose pixel the padding repeats.
  [[nodiscard]] Value padded(const Value& position) const {
    if (padding_ != "reflection") return padding_ == "border" ? clamped(position) : position;
    const double edge = aligns_corners_ ? 0 : -0.5;
    const Value span = aligns_corners_ ? map("maximum", {size_ - 1, number(1, size_)}) : size_;
    const Value phase = map("rem", {map("abs", {position - edge}), span * 2});
    return clamped(span - map("abs", {phase - span}) + edge);
  }

  [[nodiscard]] Neighbour at(const Value& pixel, const Value& weight) const {
    const Value source = padded(pixel);
    const Value place = clamped(source);
    return {cast(place, DType::i64), weight, map("eq", {place, source})};
  }

  Value size_;
  bool aligns_corners_;
  std::string_view mode_, padding_;
};

Value grid_sample(const Operation& o) {
  const Value x = o.input(0), grid = o.input(1);
  const Index axes = x.rank() - 2;
  if (axes < 1 || axes > 3 || grid.rank() != x.rank() || grid.size(-1) != axes)
    refuse("the grid {} does not fit {}", to_string(grid.shape()), to_string(x.shape()));
  const Value points = flatten(grid, 1, 1 + axes);
  // The neighbours of each point among all pixels. A point names its last axis first.
  std::vector<Neighbour> all;
  for (const Index axis : iota(axes)) {
    const Dim& size = x.dim(2 + axis);
    const auto own = SampledAxis(o, size, grid).neighbours(slice(points, -1, axes - 1 - axis, 1));
    std::vector<Neighbour> combined;
    for (const Neighbour& a : all) {
      for (const Neighbour& b : own) {
        combined.push_back({a.place * size_like(size, a.place) + b.place, a.weight * b.weight,
                            map("and", {a.is_inside, b.is_inside})});
      }
    }
    all = axis == 0 ? own : combined;
  }
  const Value pixels = cast(flatten(move_axis(x, 1, -1), 1, 1 + axes), grid.dtype());
  std::optional<Value> sum;
  for (const auto& [place, weight, is_inside] : all) {
    const Value term = where(is_inside, take_along_axis(pixels, place, 1), number(0, pixels)) * weight;
    sum = sum ? *sum + term : term;
  }
  return cast(move_axis(reshape(*sum, part(grid.shape(), 0, 1 + axes) + Shape{x.dim(1)}), -1, 1), x.dtype());
}

Value affine_grid(const Operation& o) {
  const Value theta = o.input(0);
  const Shape sizes = o.constant_shape(1);
  const Index axes = rank_of(sizes) - 2;
  if (axes < 1 || theta.rank() != 3 || theta.size(1) != axes || theta.size(2) != axes + 1)
    refuse("the matrices {} do not fit {}", to_string(theta.shape()), to_string(sizes));
  const auto column = [&](Index i) { return unsqueeze(pick(theta, 2, i), iota(axes, 1)); };
  Value grid = column(axes);
  for (const Index axis : iota(axes)) {
    const Value size = size_like(sizes[2 + axis], theta);
    const Value span = o.flag("align_corners") ? map("maximum", {size - 1, number(1, size)}) : size;
    const Value centres = (arange(o.draft, sizes[2 + axis], theta.dtype()) * 2 + 1 - size) / span;
    grid = grid + laid_along(centres, 1 + axis, axes + 2) * column(axes - 1 - axis);
  }
  return grid;
}

}  // namespace

Operators sampling_operators() {
  return {
      {"AffineGrid", 2, "align_corners", affine_grid},
      {"GridSample", 2, "align_corners mode padding_mode", grid_sample},
  };
}

}  // namespace ingot::onnx_import
