// Convolution and pooling, as products and reductions over an overlapping view. They work channels-last, so
// that vectors run along the channels; the transposes between neighbouring layers cancel in the rewrites.
#include <cmath>

#include "ir/limits.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

using Windows = std::vector<Window>;

// From (n, space..., c) to (n, positions..., taps..., c).
std::optional<Layout> window_layout(const Viewing& viewing) {
  const auto& [attributes, from, to, layout] = viewing;
  const Windows& windows = std::get<attr::Sliding>(attributes).windows;
  const Index axes = std::ssize(windows);
  Layout result{layout.offset, Strides(to.size())};
  result.strides.front() = layout.strides.front();
  result.strides.back() = layout.strides.back();
  for (Index i = 0; i < axes; ++i) {
    const Window& window = windows[i];
    if (to[1 + i] != 1) result.strides[1 + i] = layout.strides[1 + i] * window.stride;
    if (window.size != 1) result.strides[1 + axes + i] = layout.strides[1 + i] * window.dilation;
  }
  return result;
}

// Windows that tile the space are a reshape, whose gradient needs no sums.
Value tiles(Value x, const Windows& windows, const Shape& shape) {
  const Index axes = std::ssize(windows);
  Shape split{x.size(0)};
  Axes permutation(shape.size());
  for (Index i = 0; i < axes; ++i) {
    x = slice(x, 1 + i, 0, shape[1 + i] * windows[i].size);
    split.insert(split.end(), {shape[1 + i], windows[i].size});
    permutation[1 + i] = 1 + 2 * i;
    permutation[1 + axes + i] = 2 + 2 * i;
  }
  split.push_back(x.size(-1));
  permutation.back() = 1 + 2 * axes;
  return transpose(reshape(x, split), permutation);
}

Value slide(Value x, const Windows& windows) {
  Shape shape{x.size(0)};
  for (Index i = 0; i < std::ssize(windows); ++i) {
    const Index span = windows[i].span();
    const Dim& size = x.size(1 + i);
    if (windows[i].size < 1 || !never_exceeds(span, size)) {
      fail("a window of {} does not fit the padded size {}{}", span, to_string(size),
           size.is_fixed() ? "" : fmt::format(", which can be {}; raise the 'min' of its dims", size.min()));
    }
    shape.push_back((size - span) / windows[i].stride + 1);
  }
  for (const Window& window : windows) shape.push_back(window.size);
  shape.push_back(x.size(-1));
  if (std::ranges::all_of(windows, [](const Window& w) { return w.size == w.stride && w.dilation == 1; })) {
    return tiles(x, windows, shape);
  }
  return x.graph().add(OpId::window, {x}, {x.dtype(), shape}, attr::Sliding{windows});
}

Index spatial_axes(const Call& call) {
  if (call[0].rank() < 3 || call[0].rank() > 5)
    fail("{} needs [n, channels] and then one to three axes of space, but {}", call.op.name,
         describe(call[0]));
  return call[0].rank() - 2;
}

std::vector<Index> per_axis(const Call& call, std::string_view key, Index least) {
  std::vector<Index> values = call.integers(key);
  if (values.size() == 1) values.resize(spatial_axes(call), values[0]);
  const auto out_of_range = [&](Index value) { return value < least || value > limits::axis; };
  if (std::ssize(values) != spatial_axes(call) || std::ranges::any_of(values, out_of_range)) {
    fail("'{}' must be a number of at least {}, or one for each of {} axes", key, least, spatial_axes(call));
  }
  return values;
}

Value padded_channels_last(const Call& call, Value x, double fill) {
  const auto padding = per_axis(call, "padding", 0);
  x = move_axis(x, 1, x.rank() - 1);
  for (Index i = std::ssize(padding) - 1; i >= 0; --i)
    x = pad(x, 1 + i, padding[i], padding[i], Literal::of(fill));
  return x;
}

Axes tap_axes(Index axes) {
  Axes taps = all_axes(axes);
  for (Index& axis : taps) axis += 1 + axes;
  return taps;
}

// Splits `axis` of `x` into (groups, the rest).
Value split(Value x, Index axis, Index groups) {
  Shape shape = with_size(x.shape(), axis, x.size(axis) / groups);
  shape.insert(shape.begin() + axis, groups);
  return reshape(x, shape);
}

// The axes of the taps in weights whose first axis has been split by groups.
Axes after_channels(Index axes) {
  Axes taps = all_axes(axes);
  for (Index& axis : taps) axis += 3;
  return taps;
}

Value checked_bias(const Call& call, const Dim& channels, DType sums) {
  const Value bias = call.optional(2);
  if (bias && bias.shape() != Shape{channels})
    fail("{} needs one bias for each of its {} channels, but {}", call.op.name, to_string(channels),
         describe(bias));
  if (bias && bias.dtype() != sums)
    fail("{} needs a bias of its dtype {}, but {}; convert it with cast", call.op.name, name_of(sums),
         describe(bias));
  return bias;
}

Windows windows_of(const Call& call) {
  const auto strides = per_axis(call, "stride", 1);
  const auto dilations = per_axis(call, "dilation", 1);
  Windows windows;
  for (Index i = 0; i < spatial_axes(call); ++i)
    windows.push_back({fixed_size(call[1].size(2 + i), "a window's size"), strides[i], dilations[i]});
  return windows;
}

Value build_conv(Call& call) {
  const Index axes = spatial_axes(call);
  const auto [x, weights, sums] = factors_of(call);
  const Index groups = call.size("groups", 1);
  if (weights.rank() != axes + 2 || weights.size(1) * groups != call[0].size(1) ||
      !exact_quotient(weights.size(0), groups)) {
    fail("conv with {} group(s) needs weights [out, in / groups, taps...], but {} and {}", groups,
         describe(call[0]), describe(call[1]));
  }
  const Value bias = checked_bias(call, weights.size(0), sums);
  const Windows windows = windows_of(call);

  // Both operands are lined up over (n, positions..., taps..., group, in, out).
  const Index group = 1 + 2 * axes;
  const Value patches =
      unsqueeze(split(slide(padded_channels_last(call, x, 0), windows), group, groups), group + 2);
  const Axes order = joined(after_channels(axes), {0, 2, 1});
  const Value filters = unsqueeze(transpose(split(weights, 0, groups), order), 0, 1 + axes);
  Axes summed = tap_axes(axes);
  summed.push_back(group + 1);

  Shape shape(patches.shape().begin(), patches.shape().begin() + 1 + axes);
  shape.push_back(weights.size(0));
  const Value result = reshape(contract(patches, filters, summed, sums), shape);
  return move_axis(bias ? result + bias : result, 1 + axes, 1);
}

// Each pixel gives a patch, and the patches are added where they overlap.
Value build_conv_transpose(Call& call) {
  const Index axes = spatial_axes(call), groups = call.size("groups", 1);
  const auto [x, weights, sums] = factors_of(call);
  if (weights.rank() != axes + 2 || weights.size(0) != x.size(1) ||
      !exact_quotient(weights.size(0), groups)) {
    fail("conv_transpose with {} group(s) needs weights [in, out / groups, taps...], but {} and {}", groups,
         describe(call[0]), describe(call[1]));
  }
  const Dim channels = weights.size(1) * groups;
  const Value bias = checked_bias(call, channels, sums);
  const Windows windows = windows_of(call);
  const auto padding = per_axis(call, "padding", 0), extra = per_axis(call, "output_padding", 0);

  // Both operands are lined up over (n, positions..., taps..., group, in, out).
  const Value pixels = split(move_axis(x, 1, 1 + axes), 1 + axes, groups);
  const Value left = unsqueeze(unsqueeze(pixels, 1 + axes, axes), 3 + 2 * axes);
  const Value filters = transpose(split(weights, 0, groups), joined(after_channels(axes), {0, 1, 2}));
  const Value products = contract(left, unsqueeze(filters, 0, 1 + axes), {2 + 2 * axes}, sums);
  const Value patches =
      reshape(products, joined({products.shape().begin(), products.shape().end() - 3}, Shape{channels}));

  Shape whole{x.size(0)};
  for (Index i = 0; i < axes; ++i) {
    const auto [size, stride, dilation] = windows[i];
    if (size < 1 || x.size(2 + i).min() < 1)
      fail("conv_transpose needs at least one tap and one pixel along each axis");
    if (extra[i] >= std::max(stride, dilation))
      fail("'output_padding' must be less than the stride or the dilation");
    whole.push_back((x.size(2 + i) - 1) * stride + windows[i].span() + extra[i]);
  }
  whole.push_back(channels);
  Value result = call.graph.add(OpId::overlap_add, {patches}, {sums, whole}, attr::Sliding{windows});
  for (Index i = 0; i < axes; ++i)
    result = slice(result, 1 + i, padding[i], checked_size(whole[1 + i] - 2 * padding[i]));
  return move_axis(bias ? result + bias : result, 1 + axes, 1);
}

Value pool(const Call& call, double fill, Value (*reduce_taps)(Value, const Axes&)) {
  const Index axes = spatial_axes(call);
  const auto sizes = per_axis(call, "size", 1);
  const auto strides = call.has("stride") ? per_axis(call, "stride", 1) : sizes;
  Windows windows;
  for (Index i = 0; i < axes; ++i) windows.push_back({sizes[i], strides[i]});
  const Value patches = slide(padded_channels_last(call, call[0], fill), windows);
  return move_axis(squeeze(reduce_taps(patches, tap_axes(axes)), tap_axes(axes)), 1 + axes, 1);
}

Value build_max_pool(Call& call) {
  const double lowest = Number::from_real(-HUGE_VAL, call[0].dtype()).as_double(call[0].dtype());
  return pool(call, lowest, [](Value x, const Axes& taps) { return reduce(OpId::max, x, taps); });
}

Tensor evaluate_overlap_add(const Evaluation& e) {
  Sums sums(e.type);
  const Shape& shape = e[0].type.shape;
  const Layout places =
      window_layout({e.attributes, e.type.shape, shape, Layout::dense(e.type.shape)}).value_or(Layout{});
  for_each_position(shape, {places, e[0].layout()},
                    [&](const Index* at) { sums.add(at[0], e[0].elements[at[1]]); });
  return sums.rounded();
}

// Calls visit(places) for each term of a convolution: its places in the picture, the filters and the result.
void for_each_term(const Evaluation& e, const Shape& picture, const Shape& filters, const Shape& result,
                   const auto& visit) {
  const auto& [padding, stride, dilation, tile] = e.as<attr::Convolution>();
  const Strides x = Layout::dense(picture).strides, w = Layout::dense(filters).strides,
                y = Layout::dense(result).strides;
  const Dim to_own_channel = picture[3] == filters[2] ? 0 : x[3];  // where it is depthwise
  // The axes are (picture, down, across, taps down, taps across, channel, filter).
  const std::vector<Layout> layouts{{-padding[0] * x[1] - padding[1] * x[2],
                                     {x[0], x[1] * stride[0], x[2] * stride[1], x[1] * dilation[0],
                                      x[2] * dilation[1], x[3], to_own_channel}},
                                    {0, {0, 0, 0, w[0], w[1], w[2], w[3]}},
                                    {0, {y[0], y[1], y[2], 0, 0, 0, y[3]}},
                                    {-padding[0], {0, stride[0], 0, dilation[0], 0, 0, 0}},
                                    {-padding[1], {0, 0, stride[1], 0, dilation[1], 0, 0}}};
  const Index height = picture[1].fixed(), width = picture[2].fixed();
  for_each_position({result[0], result[1], result[2], filters[0], filters[1], filters[2], filters[3]},
                    layouts, [&](const Index* at) {
                      if (at[3] >= 0 && at[3] < height && at[4] >= 0 && at[4] < width) visit(at);
                    });
}

Tensor evaluate_convolution(const Evaluation& e) {
  Sums sums(e.type);
  for_each_term(e, e[0].type.shape, e[1].type.shape, e.type.shape,
                [&](const Index* at) { sums.add(at[2], e[0].elements[at[0]], e[1].elements[at[1]]); });
  return sums.rounded();
}

Tensor evaluate_convolution_outer(const Evaluation& e) {
  Sums sums(e.type);
  for_each_term(e, e[0].type.shape, e.type.shape, e[1].type.shape,
                [&](const Index* at) { sums.add(at[1], e[0].elements[at[0]], e[1].elements[at[2]]); });
  return sums.rounded();
}

// The picture's gradient is a convolution too, with the filters flipped along both axes.
Value convolution_gradient(P p) {
  Graph& graph = p.x.graph();
  if (p.operand == 1)
    return graph.add(OpId::convolution_outer, {p.x, p.upstream}, p.y.type(), p.result.attributes());
  attr::Convolution back = p.result.as<attr::Convolution>();
  Value turned = transpose(p.y, {0, 1, 3, 2});
  for (const Index axis : {0, 1}) {
    const Index taps = p.y.size(axis).fixed();
    turned = flip(turned, axis);
    back.padding[axis] = (taps - 1) * back.dilation[axis] - back.padding[axis];
  }
  return graph.add(OpId::convolution, {p.upstream, turned}, p.x.type(), back);
}

}  // namespace

std::vector<Op> window_ops() {
  const Rule padding{"padding", Rule::per_axis, "0"};
  const std::vector<Rule> pooling{
      {"size", Rule::per_axis}, {"stride", Rule::per_axis, Rule::optional}, padding};
  const std::vector<Argument> filtered{
      {"x", Argument::free}, {"w", Argument::free}, {"b", Argument::free, Argument::optional}};
  const Rule stride{"stride", Rule::per_axis, "1"}, dilation{"dilation", Rule::per_axis, "1"};
  const Rule groups{"groups", Rule::integer, "1"};
  return {
      {.name = "conv",
       .summary =
           "PyTorch's `conv1d`, `conv2d` or `conv3d`. Integers are widened to `dtype`, which they must state "
           "and b must have.",
       .arguments = filtered,
       .attributes = {stride, padding, dilation, groups, {"dtype", Rule::dtype, Rule::optional}},
       .accepts = numbers,
       .build = build_conv},
      {.name = "conv_transpose",
       .summary = "PyTorch's `conv_transpose1d`, `2d` or `3d`. Integers are as for `conv`.",
       .arguments = filtered,
       .attributes = {stride,
                      padding,
                      dilation,
                      groups,
                      {"output_padding", Rule::per_axis, "0"},
                      {"dtype", Rule::dtype, Rule::optional}},
       .accepts = numbers,
       .build = build_conv_transpose},
      {.name = "max_pool",
       .summary = "The largest element of each window, padded with −inf. The stride is `size` by default.",
       .attributes = pooling,
       .accepts = numbers,
       .build = build_max_pool},
      {.name = "avg_pool",
       .summary = "The mean of each window, padded with zeros that count. The stride is `size` by default.",
       .attributes = pooling,
       .build = [](Call& c) { return pool(c, 0, mean); }},
      {.name = "window",
       .node = {OpId::window, Form::view, attr::Sliding{}},
       .view = window_layout,
       .gradient =
           [](P p) {
             return p.x.graph().add(OpId::overlap_add, {p.upstream}, p.x.type(), p.result.attributes());
           }},
      // convolution(picture [n, height, width, in], filters [down, across, in, out]) has stride 1, and its
      // own kernel.
      {.name = "convolution",
       .node = {OpId::convolution, Form::product, attr::Convolution{}},
       .evaluate = evaluate_convolution,
       .gradient = convolution_gradient},
      // convolution_outer(picture, the result's gradient) is the gradient of its filters.
      {.name = "convolution_outer",
       .node = {OpId::convolution_outer, Form::product, attr::Convolution{}},
       .evaluate = evaluate_convolution_outer},
      // The same as `convolution` at any stride, with filters [down, across, 1, channels] that each read one
      // channel.
      {.name = "depthwise",
       .node = {OpId::depthwise, Form::product, attr::Convolution{}},
       .evaluate = evaluate_convolution},
      // Sums each window back into its place.
      {.name = "overlap_add",
       .node = {OpId::overlap_add, Form::scatter, attr::Sliding{}},
       .evaluate = evaluate_overlap_add,
       .gradient =
           [](P p) {
             return p.x.graph().add(OpId::window, {p.upstream}, p.x.type(), p.result.attributes());
           }},
  };
}

}  // namespace ingot::ir
