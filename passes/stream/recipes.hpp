// How a call computes a stretch of a value from stretches of its operands.
#pragma once

#include "passes/stream/memory.hpp"

namespace ingot::passes::stream {

// The elements along a time axis that a call wants. With neither `offset` nor `extra`, they are its block's.
struct Stretch {
  Index offset = 0;         // from the start of the block
  Index extra = 0;          // added to the block's length
  bool is_whole = false;    // from the start of the stream to the end of the block
  bool is_of_keys = false;  // a sliding window's keys, which attention can read from a ring

  auto operator<=>(const Stretch&) const = default;  // NOLINT(modernize-use-nullptr): a fault of Clang 14
};

using Request = std::vector<Stretch>;  // for each time axis of a value

struct Need {
  Value value;  // of the graph as written
  Request request;
};

struct Recipe {
  std::vector<Need> needs;
  std::function<Value(const Values& needed)> build;
};

class Recipes {
 public:
  Recipes(const Timeline& timeline, Memory& memory, Graph& derived)
      : timeline_(timeline), clock_(timeline.clock), memory_(memory), derived_(derived) {}

  // How to compute the request from x's operands. It must not reach into what only earlier calls could
  // compute.
  Recipe computed(Value x, const Request& request);
  [[nodiscard]] Shape shape_of(Value x, const Request& request) const;
  [[nodiscard]] Request block_of(Value x) const { return Request(timeline_.of(x).axes.size()); }

 private:
  Recipe copied(Value x, const Request& request, Stretch of_keys = {});
  Recipe input(Value x);
  Recipe counted(Value x, const Request& request);
  Recipe reshaped(Value x, const Request& request);
  Recipe padded(Value x, Stretch stretch);
  Recipe sliced(Value x, const Request& request);
  Recipe from_table(Value x, const Request& request);
  Recipe windowed(Value x, Stretch stretch);
  Recipe overlapped(Value x, Stretch stretch);
  Recipe accumulated(Value x);
  Recipe attended(Value x, const Request& request);
  Recipe looped(Value x, const Request& request);
  // `block` is a stretch of x that may start before x does. What lies there comes from the end of `before`.
  Value preceded(Value x, Index axis, Stretch stretch, Value block, Value before);

  const Timeline& timeline_;
  const Clock& clock_;
  Memory& memory_;
  Graph& derived_;
  // For each carry of a loop through time: the name of its state, and the carry in the derived graph.
  std::map<NodeId, std::pair<std::string, Value>> carries_;
};

}  // namespace ingot::passes::stream
