#include "passes/stream/recipes.hpp"

#include <cmath>

#include "ir/graph/loop.hpp"
#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::passes::stream {

Shape Recipes::shape_of(Value x, const Request& request) const {
  Shape shape = x.shape();
  for (std::size_t i = 0; i < request.size(); ++i) {
    Dim& size = shape[timeline_.of(x).axes[i].axis];
    const Dim growth = clock_.growth(size);
    size = growth * clock_.ticks() + (request[i].is_whole ? memory_.past(growth.fixed()) : request[i].extra);
  }
  return shape;
}

Recipe Recipes::computed(Value x, const Request& request) {
  const Timing& timing = timeline_.of(x);
  if (const auto number = splat_of(x); number && !request.empty()) {
    const Type type{x.dtype(), shape_of(x, request)};
    return {{}, [=, this](const Values&) { return splat(derived_, type, *number); }};
  }
  if (timing.window) return attended(x, request);
  if (x.form() == Form::loop || x.form() == Form::loop_part) return looped(x, request);
  if (x.is(OpId::slice)) return sliced(x, request);
  if (request.empty()) return copied(x, request);
  if (x.is(OpId::argument)) return input(x);
  if (x.is(OpId::positions)) return counted(x, request);
  if (x.is(OpId::reshape)) return reshaped(x, request);
  const Index axis = timing.axes[0].axis;
  if (x.is(OpId::concat) && x.axis() == axis) return padded(x, request[0]);
  if (x.is(OpId::cumsum) && axis == x.rank() - 1) return accumulated(x);
  if (window_along(x, axis) == nullptr) return copied(x, request);
  return x.is(OpId::window) ? windowed(x, request[0]) : overlapped(x, request[0]);
}

Recipe Recipes::copied(Value x, const Request& request, Stretch of_keys) {
  const Timing& timing = timeline_.of(x);
  Recipe recipe;
  for (Index operand = 0; operand < x.arity(); ++operand) {
    Need& need = recipe.needs.emplace_back(Need{x.operand(operand), {}});
    for (const TimeAxis& from : timeline_.of(need.value).axes) {
      const Index axis = axis_in_result(clock_, x, operand, from.axis);
      need.request.push_back(axis < 0 ? of_keys : request[timing.along(axis) - timing.axes.data()]);
    }
  }
  Node node = x.node();
  node.type.shape = shape_of(x, request);
  recipe.build = [this, node](const Values& operands) { return derived_.copy(node, operands); };
  return recipe;
}

// A block is a whole number of ticks, but the input's size does not show that. A slice gives it a length that
// does.
Recipe Recipes::input(Value x) {
  const Index axis = timeline_.of(x).axes[0].axis;
  Node node = x.node();
  node.type.shape[axis] = x.size(axis).substituted([&](const Symbol&) { return clock_.block(); });
  const Dim length = shape_of(x, block_of(x))[axis];
  return {{}, [=, this](const Values&) { return slice(derived_.copy(node, {}), axis, 0, length); }};
}

Recipe Recipes::counted(Value x, const Request& request) {
  const Stretch stretch = request[0];
  if (stretch.is_whole) return copied(x, request);
  const Type type{x.dtype(), shape_of(x, request)};
  const Index axis = timeline_.of(x).axes[0].axis;
  return {{}, [=, this](const Values&) {
            const Value row = size_as_value(derived_, {DType::i64}, count(with_size(type.shape, axis, 1)));
            const Value first = memory_.position(timeline_.rate(x, axis)) + as_operand(stretch.offset);
            // In the positions' own dtype, the rewrites find a causal mask in them.
            if (stretch.offset >= 0) return positions(derived_, type) + cast(first * row, x.dtype());
            const Value places = positions(derived_, {DType::i64, type.shape}) + first * row;
            return cast(binary(OpId::maximum, places, 0), x.dtype());
          }};
}

Recipe Recipes::reshaped(Value x, const Request& request) {
  const Value old = x.operand(0);
  const Index axis = timeline_.of(x).axes[0].axis, old_axis = timeline_.of(old).axes[0].axis;
  if (request.size() > 1 || request == block_of(x) || request[0].is_whole ||
      clock_.growth(old.size(old_axis)) == clock_.growth(x.size(axis)))
    return copied(x, request);
  const Index rate = timeline_.rate(x, axis), old_rate = timeline_.rate(old, old_axis);
  const Index offset = request[0].offset, extra = request[0].extra;
  const Index first = rounded_down_quotient(offset * old_rate, rate);
  const Index count = rounded_up_quotient((offset + extra) * old_rate, rate) - first;
  const Shape covered = shape_of(x, {{0, count * rate / old_rate}});
  const Dim length = shape_of(x, request)[axis];
  return {{{old, {{first, count}}}}, [=](const Values& in) {
            return slice(reshape(in[0], covered), axis, offset - first * rate / old_rate, length);
          }};
}

Value Recipes::preceded(Value x, Index axis, Stretch stretch, Value block, Value before) {
  const Index lead = timeline_.of(x).axes[0].lead;
  const std::optional<Number> filler = splat_of(before);
  // History starts as zeros.
  if (stretch.offset >= 0 || (filler == Number{} && lead >= 0 && lead != endless)) return block;
  const Value places = memory_.positions(timeline_.rate(x, axis), stretch.offset, block.size(axis));
  const Value is_early = spread_along(places < 0, axis, block.shape());
  if (filler) return where(is_early, splat(derived_, block.type(), *filler), block);
  const double size = as_operand(before.size(axis).fixed());
  const Value indices = cast(clamp(places + size, 0, size - 1), DType::i32);
  return where(is_early, gather(before, spread_along(indices, axis, block.shape()), axis), block);
}

Recipe Recipes::padded(Value x, Stretch stretch) {
  const Index axis = x.axis(), piece = streamed_piece(clock_, x);
  const Value sequence = x.operand(piece);
  Recipe recipe;
  for (Index i = 0; i < piece; ++i) {
    recipe.needs.push_back({x.operand(i), {}});
    stretch.offset -= x.operand(i).size(axis).fixed();
  }
  recipe.needs.push_back({sequence, {stretch}});
  recipe.build = [=, this](const Values& in) {
    return piece == 0
               ? in[0]
               : preceded(sequence, axis, stretch, in.back(), concat({in.begin(), in.end() - 1}, axis));
  };
  return recipe;
}

Recipe Recipes::sliced(Value x, const Request& request) {
  const Value old = x.operand(0);
  const auto& cut = x.as<attr::Slice>();
  const bool stays_in_time = timeline_.of(x).along(cut.axis) != nullptr;
  if (timeline_.of(old).along(cut.axis) == nullptr)
    return stays_in_time ? from_table(x, request) : copied(x, request);
  const Dim length = shape_of(x, request)[cut.axis];
  if (stays_in_time) {
    const Stretch from{cut.start.fixed() + request[0].offset * cut.step,
                       (request[0].extra - 1) * cut.step + 1};
    return {{{old, {from}}}, [=](const Values& in) { return slice(in[0], cut.axis, 0, length, cut.step); }};
  }
  const Dim from_end = cut.start - old.size(cut.axis) + clock_.surplus(old.size(cut.axis));
  return {{{old, block_of(old)}}, [=, this](const Values& in) {
            if (cut.start != 0)
              return slice(in[0], cut.axis, in[0].size(cut.axis) + from_end, length, cut.step);
            const auto [name, first] = memory_.variable("first", slice(in[0], cut.axis, 0, 1));
            memory_.update(name, first);
            return first;
          }};
}

Recipe Recipes::from_table(Value x, const Request& request) {
  const auto& cut = x.as<attr::Slice>();
  const Timing& timing = timeline_.of(x);
  const Stretch stretch = request[timing.along(cut.axis) - timing.axes.data()];
  const Shape shape = shape_of(x, request);
  Recipe recipe = copied(x, request);
  recipe.build = [=, this](const Values& in) {
    const Value places =
        stretch.is_whole ? positions(derived_, {DType::i64, {shape[cut.axis]}})
                         : memory_.positions(timeline_.rate(x, cut.axis), stretch.offset, shape[cut.axis]);
    const Value last = size_as_value(derived_, places.type(), in[0].size(cut.axis) - 1);
    const Value rows = clamp(places * as_operand(cut.step) + as_operand(cut.start.fixed()), 0, last);
    return gather(in[0], spread_along(memory_.checked_for_room(cast(rows, DType::i32)), cut.axis, shape),
                  cut.axis);
  };
  return recipe;
}

// Taps that lie far apart are fetched one by one, as what lies between them would cost more than the block.
Recipe Recipes::windowed(Value x, Stretch stretch) {
  constexpr Index longest_gaps = 16, cheap_pieces = 32;
  const Index axis = timeline_.of(x).axes[0].axis;
  const Window window = *window_along(x, axis);
  // Each piece becomes a kernel, so a window with many taps is split only if they lie further apart.
  const bool has_long_gaps = window.size <= cheap_pieces ? window.span() - window.size > longest_gaps
                                                         : window.dilation > longest_gaps;
  const Index pieces = has_long_gaps ? window.size : 1;
  if (pieces > limits::far_taps)
    timeline_.refuse(x, fmt::format("this passes the limit of {} taps that lie far apart", limits::far_taps));
  Node node = x.node();
  node.type.shape = shape_of(x, {stretch});
  std::vector<Window>& windows = std::get<attr::Sliding>(node.attributes).windows;
  const Index taps_axis = axis + std::ssize(windows);
  node.type.shape[taps_axis] = windows[axis - 1].size = window.size / pieces;
  Recipe recipe;
  for (Index tap = 0; tap < pieces; ++tap) {
    const Stretch from{stretch.offset * window.stride + tap * window.dilation,
                       (stretch.extra - 1) * window.stride + windows[axis - 1].span()};
    recipe.needs.push_back({x.operand(0), {from}});
  }
  recipe.build = [=, this](Values taps) {
    const auto& own = std::get<attr::Sliding>(node.attributes).windows;
    const bool picks_all =
        std::ranges::all_of(own, [](const Window& w) { return w.size == 1 && w.stride == 1; });
    for (Value& each : taps) each = picks_all ? reshape(each, node.type.shape) : derived_.copy(node, {each});
    return concat(taps, taps_axis);
  };
  return recipe;
}

Recipe Recipes::overlapped(Value x, Stretch stretch) {
  const Value patches = x.operand(0);
  const Index axis = timeline_.of(x).axes[0].axis;
  const Window window = *window_along(x, axis);
  const Index reach = std::max(window.span(), window.stride);
  const Index first = rounded_up_quotient(stretch.offset - reach + 1, window.stride);
  const Stretch from{first, rounded_up_quotient(stretch.offset + stretch.extra, window.stride) - first};
  Node node = x.node();
  node.type.shape = shape_of(x, {{0, (from.extra - 1) * window.stride + reach}});
  const Dim length = shape_of(x, {stretch})[axis];
  return {
      {{patches, {from}}}, [=, this](const Values& in) {
        const Value started = preceded(patches, axis, from, in[0], splat(derived_, {x.dtype()}, Number{}));
        return slice(derived_.copy(node, {started}), axis, stretch.offset - first * window.stride, length);
      }};
}

Recipe Recipes::accumulated(Value x) {
  Recipe recipe = copied(x, block_of(x));
  recipe.build = [this, within_block = recipe.build](const Values& in) {
    const Value sums = within_block(in);
    const Index last = sums.rank() - 1;
    const auto [name, before] = memory_.variable(
        "total", splat(derived_, {sums.dtype(), with_size(sums.shape(), last, 1)}, Number{}));
    const Value all = sums + before;
    memory_.update(name, slice(all, last, all.size(last) - 1, 1));
    return all;
  };
  return recipe;
}

Recipe Recipes::attended(Value x, const Request& request) {
  const Timing& timing = timeline_.of(x);
  const Index back = *timing.window - 1;
  const Stretch keys = back < 0 ? Stretch{.is_whole = true} : Stretch{-back, back, false, back > 0};
  if (x.is(OpId::softmax) && request[timing.along(x.axis()) - timing.axes.data()] != keys)
    timeline_.refuse(x, "what reads this has another mask");
  Recipe recipe = copied(x, request, keys);
  if (back <= 0) return recipe;
  // At first, the window reaches back to before the stream.
  recipe.build = [=, this, unmasked = recipe.build](Values in) {
    for (Index i = 0; i < x.arity(); ++i) {
      const std::vector<TimeAxis>& axes = timeline_.of(x.operand(i)).axes;
      if (axes.size() < 2 || without_views(x.operand(i)).is(OpId::softmax)) continue;
      const Index axis = axes[axis_in_result(clock_, x, i, axes[0].axis) < 0 ? 0 : 1].axis;
      const Value places = memory_.positions(timeline_.rate(x.operand(i), axis), -back, in[i].size(axis));
      in[i] =
          where(spread_along(places >= 0, axis, in[i].shape()), in[i], x.is(OpId::softmax) ? -HUGE_VAL : 0);
    }
    return unmasked(in);
  };
  return recipe;
}

Recipe Recipes::looped(Value x, const Request& request) {
  Recipe recipe = copied(x, request);
  if (!timeline_.steps_through_time(x.is(OpId::loop) ? x.id() : x.operand(0).id()) || x.is(OpId::step))
    return recipe;
  recipe.build = [=, this](const Values& in) {
    if (x.is(OpId::loop))
      return open_loop(derived_, {}, {clock_.growth(step_count(x.node())) * clock_.ticks()});
    if (x.is(OpId::carry)) {
      const auto [name, start] = memory_.variable("carry", in[1]);
      return (carries_[x.id()] = {name, carry(in[0], start)}).second;
    }
    const Value scan = derived_.copy(x.node(), in);
    for (const Carry each : carries_of(x.node()))
      memory_.update(carries_.at(each.carry).first, last(scan, carries_.at(each.carry).second));
    return scan;
  };
  return recipe;
}

}  // namespace ingot::passes::stream
