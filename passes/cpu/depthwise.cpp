// As a sum of products, a depthwise convolution would load a pixel and a tap for each term. Its own kernel
// shares both among neighbouring results.
#include "passes/cpu/target.hpp"
#include "passes/graph/convolutions.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

Replacement with_depthwise_kernel(Value root, const Readers& /*readers*/, const Target& target) {
  const std::optional<Convolution> x = convolution_of(root);
  if (!x || x->dilation != Axes{1, 1} || x->filters.size(2) != 1 || x->picture.size(3) != x->result[3] ||
      x->result[3].fixed() < target.lanes)
    return std::nullopt;
  const Index taps = x->filters.size(1).fixed();
  const bool overlaps = taps > x->stride[1] && x->result[2].max() > 1;
  if (!overlaps || taps > target.depthwise_taps || x->filters.size(0).fixed() > target.depthwise_taps)
    return std::nullopt;
  return reshape(root.graph().add(OpId::depthwise, {x->picture, x->filters}, {DType::f32, x->result},
                                  attr::Convolution{x->padding, x->stride, x->dilation}),
                 root.shape());
}

}  // namespace

extern const Pass use_depthwise_kernel{"use-depthwise-kernel",
                                       "A convolution with one filter for each channel gets a kernel that "
                                       "loads each pixel once for several taps.",
                                       &sweep_for_target<with_depthwise_kernel>};

}  // namespace ingot::passes
