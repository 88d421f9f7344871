// The engine's half: integer evaluation from accumulators that follow the moves.
#pragma once

#include "features.hpp"
#include "nnue.hpp"

namespace chess {

// One for each search thread. They can share the snapshot.
class Evaluator {
 public:
  explicit Evaluator(const nnue::Prepared& net) : net_(net) {}

  // Takes any position, and is quick for one that is a move away from the last.
  ingot::Status move_to(const Position& position);
  ingot::Status evaluate(std::int32_t& centipawns);

 private:
  struct Side {
    Features features{};
    nnue::quantised::Accumulator sums{};
  };

  const nnue::Prepared& net_;
  nnue::quantised::Workspace workspace_{{.batch = 1, .serves = ingot::Serves::infer}};
  std::array<Side, 2> sides_{};
  bool has_position_ = false;
  int to_move_ = 0;
  std::int32_t pieces_ = 0;
};

}  // namespace chess
