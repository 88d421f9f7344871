// Chooses the convolutions that go by Winograd's method, and their tiles. Larger tiles save more products,
// but have larger filters, which a small picture reads for little use, and may reach far beyond its edge.
#include <cmath>

#include "passes/cpu/packing.hpp"
#include "passes/graph/convolutions.hpp"
#include "passes/graph/decoding.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

bool suits_winograd(const Convolution& x, const Target& target) {
  return x.picture.size(3) == x.filters.size(2) && x.stride == Axes{1, 1} &&
         std::min(x.filters.size(2).fixed(), x.filters.size(3).fixed()) >= target.winograd_channels;
}

class Costs {
 public:
  Costs(const Convolution& x, bool trains, const Target& target)
      : x_(x),
        target_(target),
        packs_each_call_(trains || !is_weight(x.filters)),
        pictures_(x.result[0].is_fixed() ? typical(x.result[0])
                  : trains               ? std::min(x.result[0].max(), target.training_batch)
                                         : 1) {}

  [[nodiscard]] double direct() const {
    const double pixels = pictures_ * typical(x_.result[1]) * typical(x_.result[2]);
    const double registers = typical(count(x_.filters.shape())) / typical(target_.lanes);
    return with_filters(pixels * registers, registers, 1.0 / 3);
  }

  [[nodiscard]] double with_tiles(const Axes& tile) const {
    const double points = typical(winograd_points(x_.filters, {tile[0], tile[1]}));
    double tiles = pictures_;
    for (const Index axis : {0, 1})
      tiles *= std::ceil(typical(x_.result[1 + axis]) / typical(tile[axis] * x_.dilation[axis])) *
               typical(x_.dilation[axis]);
    const double channels = typical(x_.filters.size(2)), filters = typical(x_.filters.size(3)),
                 lanes = typical(target_.lanes);
    const double registers = points * channels * filters / lanes;
    const double transforms = points * (channels + filters) / lanes * target_.winograd_point_cost;
    return with_filters(tiles * registers, registers, 1) + tiles * (transforms + target_.winograd_tile_cost);
  }

 private:
  // The geometric mean of a size's bounds.
  static double typical(const Dim& size) {
    return std::ceil(
        std::sqrt(std::max(1.0, static_cast<double>(size.min())) * static_cast<double>(size.max())));
  }

  // The cost of the products and of reading their filters, which overlap in part, plus that of any packing.
  [[nodiscard]] double with_filters(double products, double registers, double share_of_packing) const {
    const bool is_cached = registers * typical(target_.register_bytes) <= typical(target_.cache_bytes);
    return std::hypot(products, is_cached ? 0 : registers * target_.filter_reading_cost) +
           (packs_each_call_ ? registers * share_of_packing * target_.filter_packing_cost : 0);
  }

  const Convolution& x_;
  const Target& target_;
  bool packs_each_call_;
  double pictures_;
};

// The tile that costs least. Empty where the direct form is about as cheap.
Axes cheapest_tile(const Convolution& x, bool trains, const Target& target) {
  const Costs costs(x, trains, target);
  const auto choices = [&](Index axis) {
    Axes tiles{1, 2, 4};
    std::erase_if(tiles, [&](Index tile) {
      return !kernel_sizes::is_winograd_tile(tile, x.filters.size(axis).fixed());
    });
    return tiles;
  };
  Axes best;
  double least = costs.direct() / target.winograd_gain;
  for (const Index down : choices(0)) {
    for (const Index across : choices(1)) {
      const Index points = winograd_points(x.filters, {down, across});
      if (points == 1 || points > target.winograd_points) continue;
      const double cost = costs.with_tiles({down, across});
      if (cost < least) std::tie(least, best) = std::pair(cost, Axes{down, across});
    }
  }
  return best;
}

int choose_winograd(Graph& graph, const Target& target) {
  const bool trains = has_loss(graph);
  const auto with_own_kernel = [&](Value root) -> Replacement {
    const std::optional<Convolution> x = convolution_of(root);
    if (!x || !suits_winograd(*x, target) || decoding_of(x->filters)) return std::nullopt;
    const Axes tile = cheapest_tile(*x, trains, target);
    if (tile.empty()) return std::nullopt;
    const attr::Convolution attributes{x->padding, x->stride, x->dilation, tile};
    return reshape(
        root.graph().add(OpId::convolution, {x->picture, x->filters}, {DType::f32, x->result}, attributes),
        root.shape());
  };
  return rewrite(graph, {with_own_kernel});
}

}  // namespace

extern const Pass use_winograd{"use-winograd",
                               "A convolution with 3, 5 or 7 taps and stride 1 takes fewer products by "
                               "Winograd's method, as do its gradients.",
                               choose_winograd};

}  // namespace ingot::passes
