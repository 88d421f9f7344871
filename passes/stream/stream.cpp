// From the outputs back, each value learns which stretches of it a call needs. From the inputs on, each
// stretch is then computed or, where it lies before the block, remembered.
#include "passes/stream/stream.hpp"

#include "ir/graph/schedule.hpp"
#include "passes/graph/modes.hpp"
#include "passes/stream/recipes.hpp"

namespace ingot::passes {
namespace stream {
namespace {

class Deriver {
 public:
  Deriver(Module& module, Entry& entry, Graph& written)
      : entry_(entry),
        written_(written),
        clock_(written, *std::ranges::find(module.ranges, entry.stream->range, &Symbol::name)),
        timeline_(written, clock_),
        memory_(module, entry, clock_, derived_),
        recipes_(timeline_, memory_, derived_),
        plans_(written.size()) {}

  void run() {
    for (const Result& result : written_.results) {
      const Value x = written_[result.node];
      timeline_.require_output(x, result.name);
      plans_[x.id()].try_emplace(recipes_.block_of(x));
    }
    for (NodeId id = written_.size() - 1; id >= 0; --id) plan(written_[id]);
    for (NodeId id = 0; id < written_.size(); ++id) build(written_[id]);
    for (const auto& [ring, block] : attended_) {
      derived_.origin = ring.state.node().origin;
      memory_.record(ring, block);
    }

    std::vector<Result> outputs = written_.results;
    for (Result& result : outputs) {
      const Value y = plans_[result.node].at(recipes_.block_of(written_[result.node])).built;
      Shape& declared = std::ranges::find(entry_.outputs, result.name, &Declaration::name)->type.shape;
      std::copy_n(y.shape().begin(), declared.size(), declared.begin());
      result.node = y.id();
    }
    derived_.results.insert(derived_.results.begin(), outputs.begin(), outputs.end());
    entry_.graph = without_dead_nodes(derived_);
    entry_.stream->period = clock_.period();
  }

 private:
  struct Plan {
    std::optional<Recipe> recipe{};  // without one, it comes from other stretches of the same value
    Value built{};
  };

  // The latest stretch of a block's length that a call can compute. It starts at the block or, if x lags,
  // before it.
  [[nodiscard]] Stretch newest(Value x) const { return {std::min<Index>(timeline_.of(x).axes[0].lead, 0)}; }

  // Whether x only repeats another value, as for keys that several heads share. Such repeats are made again
  // rather than remembered.
  [[nodiscard]] bool only_repeats(Value x) const {
    for (; x.is(OpId::reshape, OpId::transpose, OpId::broadcast); x = x.operand(0)) {
      const std::vector<TimeAxis>& from = timeline_.of(x.operand(0)).axes;
      if (from.empty() || x.operand(0).size(from[0].axis) != x.size(timeline_.of(x).axes[0].axis))
        return false;
      if (x.is(OpId::broadcast)) return true;
    }
    return false;
  }

  [[nodiscard]] bool is_computed(Value x, const Request& request) const {
    if (request.size() != 1 || request[0] == newest(x) || only_repeats(x)) return true;
    const auto [offset, extra, is_whole, is_of_keys] = request[0];
    if (timeline_.of(x).axes[0].lead == endless) return !is_whole || keeps_positions(x);
    return !is_whole && offset >= newest(x).offset && offset + extra > newest(x).offset;
  }

  // Whether each of its operands has time as it does, or not at all.
  [[nodiscard]] bool keeps_positions(Value x) const {
    const Dim& size = x.size(timeline_.of(x).axes[0].axis);
    return std::ranges::all_of(x.operands(), [&](Value y) {
      const auto has_size = [&](const TimeAxis& from) { return y.size(from.axis) == size; };
      return std::ranges::all_of(timeline_.of(y).axes, has_size);
    });
  }

  // The computed stretch that holds the end of a remembered `stretch`.
  [[nodiscard]] Request source_of(Value x, Stretch stretch) const {
    const Index start = newest(x).offset;
    return {{start, std::max<Index>(stretch.offset + stretch.extra - start, 0)}};
  }

  void plan(Value x) {
    std::map<Request, Plan>& plans = plans_[x.id()];
    std::vector<Request> sources;
    for (const auto& [request, plan] : plans) {
      if (is_computed(x, request)) continue;
      if (x.node().loop != no_node)
        timeline_.refuse(x, "a loop or a branch cannot remember earlier positions");
      if (request[0].is_whole) memory_.past(timeline_.rate(x, timeline_.of(x).axes[0].axis));
      sources.insert(sources.end(), {{newest(x)}, source_of(x, request[0])});
    }
    for (const Request& source : sources) plans.try_emplace(source);
    for (auto& [request, plan] : plans) {
      if (!is_computed(x, request)) continue;
      plan.recipe = recipes_.computed(x, request);
      for (const Need& need : plan.recipe->needs) plans_[need.value.id()].try_emplace(need.request);
    }
  }

  void build(Value x) {
    std::map<Request, Plan>& plans = plans_[x.id()];
    derived_.origin = x.node().origin;
    for (auto& [request, plan] : plans) {
      if (!plan.recipe) continue;
      Values needed;
      for (const Need& need : plan.recipe->needs)
        needed.push_back(plans_[need.value.id()].at(need.request).built);
      plan.built = plan.recipe->build(needed);
    }
    std::optional<Memory::Ring> ring;
    bool is_attended = false;
    // The stretch that reaches furthest back comes first, and sets the size of the ring.
    for (auto& [request, plan] : plans) {
      if (plan.recipe) continue;
      const Index axis = timeline_.of(x).axes[0].axis, rate = timeline_.rate(x, axis);
      const Value source = plans.at(source_of(x, request[0])).built;
      const Index back = newest(x).offset - request[0].offset;
      const Dim length = recipes_.shape_of(x, request)[axis];
      if (back > 0 && !ring) ring = memory_.ring(source, axis, rate, back);
      const bool joins =
          request[0].is_of_keys && back > 0 && back == ring->size && length == source.size(axis) + back;
      is_attended = is_attended || joins;
      plan.built = request[0].is_whole ? memory_.cached(source, axis, rate)
                   : joins             ? memory_.joined(*ring, source)
                   : back > 0          ? memory_.recall(*ring, source, back, length)
                                       : slice(source, axis, -back, length);
    }
    if (!ring) return;
    if (is_attended) attended_.emplace_back(*ring, plans.at({newest(x)}).built);
    if (!is_attended) memory_.record(*ring, plans.at({newest(x)}).built);
  }

  Entry& entry_;
  Graph& written_;
  Graph derived_;
  Clock clock_;
  Timeline timeline_;
  Memory memory_;
  Recipes recipes_;
  std::vector<std::map<Request, Plan>> plans_;
  std::vector<std::pair<Memory::Ring, Value>> attended_;  // rings whose blocks wait until attention has run
};

}  // namespace
}  // namespace stream

void derive_streams(ir::Module& module) {
  for (ir::Entry& entry : module.entries) {
    if (!entry.stream) continue;
    ir::Graph written = entry.graph;
    // The only updates are batch norm's, whose state inference leaves unchanged.
    std::erase_if(written.results, [](const ir::Result& result) { return result.role == ir::Role::update; });
    written = in_mode(written, false);
    stream::Deriver(module, entry, written).run();
  }
}

}  // namespace ingot::passes
