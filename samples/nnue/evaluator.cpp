#include "evaluator.hpp"

#include <algorithm>
#include <utility>

namespace chess {
namespace {

// The features in `these` but not in `others`. An engine knows them from its move, but here there are only
// positions to go by.
std::span<const std::int32_t> only_in(const Features& these, const Features& others, Features& room) {
  return {room.begin(), std::ranges::set_difference(these, others, room.begin()).out};
}

}  // namespace

ingot::Status Evaluator::move_to(const Position& position) {
  to_move_ = 1 - to_move_;
  pieces_ = position.piece_count();
  for (int mover = to_move_; Features features : features_of(position)) {
    Side& side = sides_[std::exchange(mover, 1 - mover)];
    std::ranges::sort(features);
    Features added;
    Features removed;
    const ingot::FeatureChange change{.added = only_in(features, side.features, added),
                                      .removed = only_in(side.features, features, removed)};
    const ingot::Status status = has_position_
                                     ? nnue::quantised::update_accumulator(net_, side.sums, change, side.sums)
                                     : nnue::quantised::refresh_accumulator(net_, features, side.sums);
    if (!status) return status;
    side.features = features;
  }
  has_position_ = true;
  return {};
}

ingot::Status Evaluator::evaluate(std::int32_t& centipawns) {
  const nnue::quantised::Accumulators sums{.stm = {&sides_[to_move_].sums, 1},
                                           .ntm = {&sides_[1 - to_move_].sums, 1}};
  return nnue::quantised::infer(net_, sums, {.pieces = pieces_}, {.centipawns = centipawns}, workspace_);
}

}  // namespace chess
