#include "passes/graph/convolutions.hpp"

#include <set>

#include "ir/graph/build.hpp"

namespace ingot::passes {
namespace {

void take_off_padding(Convolution& x) {
  for (std::set<Index> done; x.picture.is(OpId::concat);) {
    const Index along = x.picture.axis();
    const Index axis = along + 3 - x.picture.rank();  // the same axis, as the filters number it
    if (along == 0 || axis > 1 || !done.insert(axis).second) return;
    Values pieces = x.picture.operands();
    const auto take_off = [&](Values::iterator piece) -> Index {
      const Dim length = piece->size(along);
      if (pieces.size() == 1 || !is_splat_of(*piece, 0) || !length.is_fixed() ||
          length.fixed() > (x.filters.size(axis).fixed() - 1) * x.dilation[axis])
        return 0;
      pieces.erase(piece);
      return length.fixed();
    };
    x.padding[axis] = take_off(pieces.begin());
    take_off(pieces.end() - 1);
    x.picture = pieces.size() == 1 ? pieces[0] : concat(pieces, along);
  }
}

}  // namespace

std::optional<Convolution> convolution_of(Value contraction) {
  if (!contraction.is(OpId::contract) || contraction.dtype() != DType::f32 ||
      contraction.node().loop != no_node)
    return std::nullopt;
  const Value patches = contraction.operand(0), weights = contraction.operand(1);
  const Value window = kernels::without_aliases(patches);
  if (!window.is(OpId::window) || patches.rank() != window.rank() + 2 || !weights.is_fixed() ||
      is_empty(weights.shape()))
    return std::nullopt;
  const std::vector<Window>& windows = window.as<attr::Sliding>().windows;

  // `conv` lines both operands up over (n, positions..., taps..., group, in, out).
  const Index axes = std::ssize(windows);
  if (axes > 2) return std::nullopt;
  const Dim& groups = weights.size(-3);
  const Dim& channels = weights.size(-2);
  const Dim& filters = weights.size(-1);
  Shape left(window.shape().begin(), window.shape().end() - 1), right = left, result = left;
  std::fill_n(right.begin(), 1 + axes, 1);
  std::fill_n(result.begin() + 1 + axes, axes, 1);
  left.insert(left.end(), {groups, channels, 1});
  right.insert(right.end(), {groups, channels, filters});
  result.insert(result.end(), {groups, 1, filters});
  if (patches.shape() != left || weights.shape() != right || contraction.shape() != result ||
      (groups != 1 && channels * filters != 1) || count(result).max() == 0)
    return std::nullopt;

  const bool is_flat = axes == 1;
  const auto dilation_of = [](const Window& w) { return w.size > 1 ? w.dilation : 1; };
  Convolution x{.picture = window.operand(0),
                .filters = reshape(weights, {is_flat ? 1 : windows[0].size, windows.back().size, channels,
                                             groups * filters}),
                .result = {result[0], is_flat ? 1 : result[1], result[axes], groups * filters},
                .stride = {is_flat ? 1 : windows[0].stride, windows.back().stride},
                .dilation = {is_flat ? 1 : dilation_of(windows[0]), dilation_of(windows.back())}};
  take_off_padding(x);
  if (is_flat) x.picture = unsqueeze(x.picture, 1);
  return x;
}

}  // namespace ingot::passes
