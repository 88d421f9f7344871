// The state of a streaming entry: what its calls remember of earlier blocks.
#pragma once

#include <map>

#include "ir/graph/module.hpp"
#include "passes/stream/timeline.hpp"

namespace ingot::passes::stream {

// Declares state in the module, and builds its reads and updates in `graph`. Each piece is named after the
// graph's present origin.
class Memory {
 public:
  Memory(Module& module, Entry& entry, const Clock& clock, Graph& graph)
      : module_(module), entry_(entry), clock_(clock), graph_(graph) {}

  // How many elements came before this block, as a range that the State holds. `rate` is the elements for
  // each tick. Every such range must be asked for before any node is built.
  Dim past(Index rate);
  [[nodiscard]] bool has_past() const { return !pasts_.empty(); }
  // The same count as an i64 scalar. It needs no range.
  Value position(Index rate);
  // The positions in the stream of `length` elements that start at `offset` in the block, in i64.
  Value positions(Index rate, Index offset, const Dim& length);

  // A piece of state that starts as `initial`. Gives its name, for `update`, and its value.
  std::pair<std::string, Value> variable(std::string_view kind, Value initial);
  void update(const std::string& name, Value next);
  // All elements so far, along `axis`.
  Value cached(Value block, Index axis, Index rate);

  // The latest elements before the block, each at its position modulo their number. They start as zeros.
  struct Ring {
    std::string name;
    Value state;
    Index axis;  // the time axis of the blocks
    Index rate;
    Index size;
  };
  Ring ring(Value block, Index axis, Index rate, Index size);
  // `length` elements that start `back` before the block, and go on into it.
  Value recall(const Ring& ring, Value block, Index back, const Dim& length);
  // The whole ring, oldest element first, and then the whole block.
  Value joined(const Ring& ring, Value block);
  // Writes the block into the ring. Call this after all that reads the ring has been built.
  void record(const Ring& ring, Value block);

  // Refuses a call that would take the stream past the max of its range.
  Value checked_for_room(Value x);

 private:
  std::pair<std::string, Value> declare(std::string_view stem, const Type& type);
  [[nodiscard]] std::string new_name(std::string_view stem) const;
  Value cursor(const Ring& ring);

  Module& module_;
  Entry& entry_;
  const Clock& clock_;
  Graph& graph_;
  std::map<Index, Dim> pasts_;  // by rate
  Value ticks_;                 // the ticks before this block, where no range holds them
};

// A vector, spread over `shape` along one of its axes.
Value spread_along(Value line, Index axis, const Shape& shape);

}  // namespace ingot::passes::stream
