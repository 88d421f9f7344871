#include "passes/stream/timeline.hpp"

#include <numeric>

#include "ir/graph/loop.hpp"
#include "ir/ops/op.hpp"
#include "passes/stream/band.hpp"

namespace ingot::passes::stream {
namespace {

Index period_of(const Dim& size, const Clock& clock) {
  Index period = 1;
  for (const Term& term : size.terms()) {
    for (const auto& atom : term.atoms) {
      if (atom->is_symbol() || !atom->divisor.is_fixed() || !clock.sets(atom->dividend)) continue;
      period = std::lcm(period, atom->divisor.fixed() * period_of(atom->dividend, clock));
      if (period > clock.time().max)
        fail("the strides along '{}' come to more than its max", clock.time().name);
    }
  }
  return period;
}

Axes axes_with_time(const Clock& clock, Value x) {
  Axes axes = all_axes(x.rank());
  std::erase_if(axes, [&](Index axis) { return !clock.sets(x.size(axis)); });
  return axes;
}

Index axis_in_product(Value x, Index operand, Index axis) {
  const Value own = x.operand(operand), other = x.operand(1 - operand);
  const Index from_end = own.rank() - axis;
  if (own.rank() == 1 || from_end == operand + 1) return -1;
  const bool moves_up = other.rank() == 1 && from_end > 1;
  return x.rank() - from_end + (moves_up ? 1 : 0);
}

bool works_along(Value x, Index operand, Index axis) {
  const Index rank = x.operand(operand).rank();
  if (x.form() == Form::routine) return axis >= rank - x.op().node.core_rank;
  if (x.is(OpId::multi_hot, OpId::nibbles)) return axis == rank - 1;
  if (x.is(OpId::select)) return axis == rank - 1 && rank > 1;
  if (x.is(OpId::gather)) return operand == 1 && axis == x.axis();
  return x.is(OpId::softmax, OpId::log_softmax, OpId::scatter, OpId::scatter_add) && axis == x.axis();
}

Dim count_before(Value x, Index axis) { return count({x.shape().begin(), x.shape().begin() + axis}); }

}  // namespace

Clock::Clock(const Graph& graph, Symbol time) : time_(std::move(time)) {
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const Dim& size : graph.node(id).type.shape) period_ = std::lcm(period_, period_of(size, *this));
    if (period_ > time_.max) fail("the strides along '{}' come to more than its max", time_.name);
  }
}

bool Clock::sets(const Dim& size) const {
  return !size.is_fixed() && std::ranges::count(size.symbols(), time_.name, &Symbol::name) > 0;
}

Dim Clock::after(const Dim& size, Index ticks) const {
  return size.substituted(
      [&](const Symbol& s) { return s.name == time_.name ? Dim(ticks * period_) : Dim(s); });
}

const TimeAxis* Timing::along(Index axis) const {
  const auto found = std::ranges::find(axes, axis, &TimeAxis::axis);
  return found == axes.end() ? nullptr : &*found;
}

const Window* window_along(Value x, Index axis) {
  if (!x.is(OpId::window, OpId::overlap_add)) return nullptr;
  const std::vector<Window>& windows = x.as<attr::Sliding>().windows;
  return axis >= 1 && axis <= std::ssize(windows) ? &windows[axis - 1] : nullptr;
}

Index streamed_piece(const Clock& clock, Value concat) {
  Index piece = 0;
  while (!clock.sets(concat.operand(piece).size(concat.axis()))) ++piece;
  return piece;
}

Index axis_in_result(const Clock& clock, Value x, Index operand, Index axis) {
  const Value from = x.operand(operand);
  if (x.is(OpId::transpose)) return inverse(x.as<attr::Transpose>().order)[axis];
  if (x.is(OpId::matmul)) return axis_in_product(x, operand, axis);
  if (x.is(OpId::reshape, OpId::step, OpId::stack)) {
    const Axes old = axes_with_time(clock, from), own = axes_with_time(clock, x);
    return old.size() == own.size() ? own[std::ranges::find(old, axis) - old.begin()] : -1;
  }
  if (x.is(OpId::window, OpId::overlap_add) && axis == from.rank() - 1) return x.rank() - 1;
  return axis < x.rank() && clock.sets(x.size(axis)) && !works_along(x, operand, axis) ? axis : -1;
}

Timeline::Timeline(Graph& graph, const Clock& clock) : clock(clock), graph_(graph) {
  for (NodeId id = 0; id < graph.size(); ++id) timings_.push_back(find(graph[id]));
}

void Timeline::refuse(Value x, std::string_view why) const {
  const Origin& origin = *x.node().origin;
  throw Error(fmt::format("node '{}': '{}' cannot be streamed, as {}", origin.name, clock.time().name, why),
              origin.location);
}

bool Timeline::steps_through_time(NodeId loop) const {
  return loop != no_node && clock.sets(step_count(graph_.node(loop)));
}

void Timeline::require_known(const TimeAxis& axis) const {
  if (axis.lead < 0) refuse(graph_[axis.lost_at], "this reads later positions; pad more at the start");
}

void Timeline::require_output(Value x, const std::string& name) const {
  const std::vector<TimeAxis>& axes = of(x).axes;
  if (axes.empty()) return;
  if (axes.size() > 1 || axes[0].is_merged())
    refuse(x, fmt::format("it is not one axis of the output '{}'", name));
  require_known(axes[0]);
  if (clock.surplus(x.size(axes[0].axis)) == 0) return;
  refuse(x, fmt::format(
                "blocks of the output '{}', which is {}, would not join up to that; pad only at the start",
                name, to_string(x.type())));
}

Timing Timeline::find(Value x) {
  Timing timing;
  for (const Index axis : axes_with_time(clock, x)) {
    if (!clock.is_linear(x.size(axis)) || clock.growth(x.size(axis)).min() < 1)
      refuse(x, fmt::format("the size {} does not grow evenly with it", to_string(x.size(axis))));
    timing.axes.push_back({axis});
  }
  if (x.is(OpId::size) && clock.sets(x.as<attr::Size>().size)) refuse(x, "this needs the whole length");
  if (x.is(OpId::argument, OpId::positions) && !timing.axes.empty()) {
    const Index axis = timing.axes[0].axis;
    if (timing.axes.size() > 1 || !clock.growth(x.size(axis)).is_fixed() ||
        (x.is(OpId::argument) ? !x.is_argument(Role::input) || clock.surplus(x.size(axis)) != 0
                              : count_before(x, axis) != 1))
      refuse(x, fmt::format("blocks of {} would not join up to that", to_string(x.type())));
    timing.axes[0] = {axis, 1, x.is(OpId::argument) ? 0 : endless};
  }
  for (Index operand = 0; operand < x.arity(); ++operand) join_operand(x, operand, timing);
  if (timing.window) attend(x, timing);
  check_loop(x, timing);
  if (!timing.axes.empty() && timing.end_read_at != no_node)
    refuse(graph_[timing.end_read_at], "this reads the last position, and earlier ones depend on it");
  return timing;
}

void Timeline::join_operand(Value x, Index operand, Timing& timing) const {
  const Timing& source = of(x.operand(operand));
  // What follows the sequence in a concatenation never arrives.
  if (x.is(OpId::concat) && timing.along(x.axis()) != nullptr && operand > streamed_piece(clock, x)) {
    if (source.along(x.axis()) != nullptr) refuse(x, "this puts one whole sequence after another");
    return;
  }
  timing.end_read_at = std::max(timing.end_read_at, source.end_read_at);
  if (x.is(OpId::scan)) return;
  for (const TimeAxis& from : source.axes) {
    const Index axis = axis_in_result(clock, x, operand, from.axis);
    if (axis < 0) {
      work_along_time(x, operand, from, timing);
      continue;
    }
    TimeAxis& own = *std::ranges::find(timing.axes, axis, &TimeAxis::axis);
    const TimeAxis next = carried_over(x, operand, from, axis);
    if (own.sequences && next.sequences && own.sequences != next.sequences)
      refuse(x, "this combines axes that merge it with others in different ways");
    if (next.sequences) own.sequences = next.sequences;
    if (next.lead >= own.lead) continue;
    own.lead = next.lead;
    own.lost_at = from.lead < 0 ? from.lost_at : x.id();
  }
  if (x.is(OpId::slice) && timing.along(x.axis()) != nullptr && source.along(x.axis()) == nullptr) {
    const auto& [axis, start, step] = x.as<attr::Slice>();
    if (!start.is_fixed() || step < 0 || !clock.growth(x.size(axis)).is_fixed())
      refuse(x, "where this starts depends on the whole length");
    std::ranges::find(timing.axes, axis, &TimeAxis::axis)->sequences = 1;
  }
}

TimeAxis Timeline::carried_over(Value x, Index operand, TimeAxis from, Index axis) const {
  if (x.is(OpId::reshape)) return reshaped(x, from, axis);
  const Window* window = window_along(x, axis);
  if (window == nullptr && !(x.is(OpId::slice, OpId::concat) && x.axis() == axis)) return from;
  if (from.is_merged() || of(x.operand(operand)).axes.size() > 1)
    refuse(x, "this moves along an axis that it shares, or one of two that it has");
  const bool is_endless = from.lead == endless;
  from.sequences = 1;
  if (x.is(OpId::concat)) {
    const Dim surplus = clock.surplus(x.operand(operand).size(axis));
    Dim before = 0;
    for (Index piece = 0; piece < operand; ++piece) before += x.operand(piece).size(axis);
    if (!before.is_fixed() || !surplus.is_fixed()) refuse(x, "the length of what comes before it varies");
    if (operand + 1 < x.arity()) from.lead = std::min(from.lead, surplus.fixed());
    if (from.lead != endless) from.lead += before.fixed();
    return from;
  }
  if (x.is(OpId::slice)) {
    const auto& [along, start, step] = x.as<attr::Slice>();
    if (!start.is_fixed() || step < 0 || rate(x, axis) * step != rate(x.operand(0), axis))
      refuse(x, "this counts from the end");
    from.lead = rounded_down_quotient(from.lead - start.fixed() - 1, step) + 1;
  } else {
    from.lead = x.is(OpId::window) ? rounded_down_quotient(from.lead - window->span(), window->stride) + 1
                                   : std::min<Index>(from.lead, 0) * window->stride;
  }
  if (is_endless && !x.is(OpId::overlap_add)) from.lead = endless;
  return from;
}

TimeAxis Timeline::reshaped(Value x, TimeAxis from, Index axis) const {
  const Value old = x.operand(0);
  const Dim old_growth = clock.growth(old.size(from.axis)), growth = clock.growth(x.size(axis));
  if (count_before(old, from.axis) == count_before(x, axis) && old_growth == growth) return from;
  const auto sequences =
      exact_quotient(count_before(old, from.axis) * from.sequences.value_or(1), count_before(x, axis));
  const auto own_rate = sequences ? exact_quotient(growth, *sequences) : std::nullopt;
  const bool is_sound = own_rate && own_rate->is_fixed() && !clock.sets(*sequences);
  if (!is_sound && from.sequences) refuse(x, "this cuts the sequence into parts whose length varies");
  // Only where the one rate is a multiple of the other can a part of the result be found in the operand.
  const bool is_divisible =
      is_sound && *sequences == 1 && !from.is_merged() && old_growth.is_fixed() && of(old).axes.size() == 1 &&
      (old_growth.fixed() % growth.fixed() == 0 || growth.fixed() % old_growth.fixed() == 0);
  if (is_sound) from.sequences = sequences;
  if (!is_divisible) {
    require_known(from);
    from.lead = 0;
  } else if (from.lead != endless) {
    from.lead = rounded_down_quotient(from.lead * growth.fixed(), old_growth.fixed());
  }
  return from;
}

void Timeline::work_along_time(Value x, Index operand, const TimeAxis& from, Timing& timing) const {
  const Value source = x.operand(operand);
  const Dim& size = source.size(from.axis);
  if (from.is_merged()) refuse(x, "this works along an axis that it shares with others");
  if (x.is(OpId::softmax, OpId::matmul, OpId::contract) && !timing.axes.empty()) {
    timing.window = 0;
  } else if (x.is(OpId::cumsum) && timing.axes.size() == 1) {
    timing.axes[0] = {from.axis, 1, 0};
  } else if (x.is(OpId::slice) && timing.axes.empty() && x.size(from.axis).is_fixed()) {
    const auto& [axis, start, step] = x.as<attr::Slice>();
    const Dim from_end = start - size + clock.surplus(size);
    const bool is_last = from_end.is_fixed() && from_end.fixed() >= -rate(source, axis) &&
                         clock.surplus(size).max() <= 0 && step > 0;
    if (is_last) timing.end_read_at = x.id();
    if (!is_last && (start != 0 || x.size(axis) != 1))
      refuse(x, "this reads positions other than the first or the last");
  } else if (!x.is(OpId::step) || !steps_through_time(x.operand(0).id()) || of(source).axes.size() > 1) {
    refuse(x, "this reads later positions");
  }
  require_known(from);
}

// A sum over time is causal where another axis has time too, and a mask hides each position's future.
void Timeline::attend(Value x, Timing& timing) const {
  if (x.is(OpId::softmax)) std::ranges::find(timing.axes, x.axis(), &TimeAxis::axis)->sequences = 1;
  if (timing.axes.size() != (x.is(OpId::softmax) ? 2U : 1U)) refuse(x, "this reads later positions");
  timing.window = window_of_attention(*this, x);
  if (!timing.window) refuse(x, "this reads later positions; mask them, as `causal` attention does");
  for (TimeAxis& axis : timing.axes) {
    if (axis.is_merged()) refuse(x, "its queries share an axis with others");
    require_known(axis);
    axis = {axis.axis, 1, 0};
  }
}

void Timeline::check_loop(Value x, Timing& timing) const {
  if (x.is(OpId::loop) && steps_through_time(x.id())) {
    if (runs_backwards(x.node())) refuse(x, "this goes from later positions to earlier ones");
    if (x.arity() > 0 || !clock.growth(step_count(x.node())).is_fixed())
      refuse(x, "this loop lies within another");
  }
  for (NodeId loop = x.node().loop; loop != no_node && !timing.axes.empty(); loop = graph_.parent_of(loop)) {
    if (steps_through_time(loop)) refuse(x, "a step of this loop reads the whole sequence");
  }
  if (x.is(OpId::scan)) {
    for (const auto [carry, next] : carries_of(x.node())) {
      for (const TimeAxis& axis : of(graph_[next]).axes) {
        require_known(axis);
        if (axis.sequences && axis.sequences != of(graph_[carry]).along(axis.axis)->sequences)
          refuse(x, "a carry changes the order of its elements");
      }
    }
    if (steps_through_time(x.operand(0).id()) && timing.end_read_at != no_node)
      refuse(graph_[timing.end_read_at], "this reads the last position, and earlier ones depend on it");
  }
  if (x.form() != Form::loop_exit && !x.is(OpId::carry)) return;
  for (TimeAxis& axis : timing.axes) {
    require_known(axis);
    axis = {axis.axis, axis.sequences.value_or(1), 0};
  }
  const NodeId loop = x.operand(0).node().loop;
  if (!x.is(OpId::last, OpId::total) || !steps_through_time(loop)) return;
  if (x.is(OpId::total) || clock.surplus(step_count(graph_.node(loop))) != 0)
    refuse(x, "this reads later positions");
  timing.end_read_at = x.id();
}

}  // namespace ingot::passes::stream
