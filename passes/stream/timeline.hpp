// Where time lies in each value of a graph, and how far ahead of the inputs that value is known.
#pragma once

#include <fmt/format.h>

#include <optional>

#include "ir/graph/build.hpp"

namespace ingot::passes::stream {

using namespace ir;

// The streamed range. It advances in ticks of `period` positions, the fewest after which every stride comes
// out even.
class Clock {
 public:
  Clock(const Graph& graph, Symbol time);

  [[nodiscard]] const Symbol& time() const { return time_; }
  [[nodiscard]] Index period() const { return period_; }
  [[nodiscard]] Index most_ticks() const { return time_.max / period_; }
  // The range as a call has it, and the ticks in such a block.
  [[nodiscard]] Dim block() const { return Dim(Symbol{time_.name, period_, time_.max}); }
  [[nodiscard]] Dim ticks() const { return block() / period_; }

  // Whether the size depends on the streamed range.
  [[nodiscard]] bool sets(const Dim& size) const;
  // A size that is linear in time is growth * ticks + surplus.
  [[nodiscard]] Dim growth(const Dim& size) const { return after(size, 2) - after(size, 1); }
  [[nodiscard]] Dim surplus(const Dim& size) const { return after(size, 1) - growth(size); }
  [[nodiscard]] bool is_linear(const Dim& size) const {
    return after(size, 3) - after(size, 2) == growth(size);
  }

 private:
  [[nodiscard]] Dim after(const Dim& size, Index ticks) const;

  Symbol time_;
  Index period_ = 1;
};

// The lead of a value that depends on positions alone, and so is known arbitrarily far ahead.
inline constexpr Index endless = Index{1} << 40;

struct TimeAxis {
  Index axis = 0;
  // How many sequences lie one after another along the axis, which is over 1 where a reshape has merged
  // earlier axes into it. Empty where the value is the same all along the axis.
  std::optional<Dim> sequences{};
  // After n ticks, growth * n + lead elements are known. Padding at the start adds to it, and a window takes
  // from it.
  Index lead = endless;
  NodeId lost_at = no_node;  // where the lead fell below 0

  [[nodiscard]] bool is_merged() const { return sequences.value_or(1) != 1; }
};

struct Timing {
  std::vector<TimeAxis> axes{};
  NodeId end_read_at = no_node;  // the node that made it depend on where the sequence ends
  // For a sum or a softmax over keys: how many keys each query sees, its own included. 0 means all keys so
  // far.
  std::optional<Index> window{};

  // Null if time does not lie along the axis.
  [[nodiscard]] const TimeAxis* along(Index axis) const;
};

// The axis of x that a time axis of one of its operands becomes, or -1 where x works along that axis. Slices,
// windows and concatenations keep the axis.
Index axis_in_result(const Clock& clock, Value x, Index operand, Index axis);

class Timeline {
 public:
  // Refuses any node that no stream can compute.
  Timeline(Graph& graph, const Clock& clock);

  [[nodiscard]] const Timing& of(Value x) const { return timings_[x.id()]; }
  // The elements along a time axis of x for each tick.
  [[nodiscard]] Index rate(Value x, Index axis) const { return clock.growth(x.size(axis)).fixed(); }
  [[nodiscard]] bool steps_through_time(NodeId loop) const;
  void require_output(Value x, const std::string& name) const;

  [[noreturn]] void refuse(Value x, std::string_view why) const;

  const Clock& clock;

 private:
  Timing find(Value x);
  void join_operand(Value x, Index operand, Timing& timing) const;
  [[nodiscard]] TimeAxis carried_over(Value x, Index operand, TimeAxis from, Index axis) const;
  [[nodiscard]] TimeAxis reshaped(Value x, TimeAxis from, Index axis) const;
  void work_along_time(Value x, Index operand, const TimeAxis& from, Timing& timing) const;
  void attend(Value x, Timing& timing) const;
  void check_loop(Value x, Timing& timing) const;
  void require_known(const TimeAxis& axis) const;

  Graph& graph_;
  std::vector<Timing> timings_;
};

inline double as_operand(Index number) { return static_cast<double>(number); }
inline Index rounded_down_quotient(Index a, Index b) { return (Dim(a) / b).fixed(); }
inline Index rounded_up_quotient(Index a, Index b) { return -rounded_down_quotient(-a, b); }
// Null unless x slides a window along that axis.
const Window* window_along(Value x, Index axis);
// The place of the first piece of a concatenation that has time along its axis.
Index streamed_piece(const Clock& clock, Value concat);

}  // namespace ingot::passes::stream
