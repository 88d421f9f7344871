// Times a move's update of both accumulators and the evaluation after it, in Ingot and by hand.
#include <cstdio>
#include <cstring>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

#include "by_hand.hpp"
#include "perspective.hpp"
#include "timing.hpp"

namespace {

constexpr int deepest = 12;

struct Move {
  int ply = 0;  // of its parent
  std::size_t added_count = 1;
  std::size_t removed_count = 1;
  std::array<std::array<std::int32_t, 2>, 2> added{};  // for each side's view
  std::array<std::array<std::int32_t, 2>, 2> removed{};
};

// A depth-first walk, in which a fifth of the moves capture and one in a hundred castles. A search moves the
// same few pieces again and again, so `features` says among how many they are drawn.
std::vector<Move> walk(std::mt19937& random, int features) {
  std::vector<Move> moves(4096);
  int ply = 0;
  for (Move& move : moves) {
    const auto kind = random() % 100;
    move = {.ply = ply, .added_count = kind == 0 ? 2U : 1U, .removed_count = kind <= 20 ? 2U : 1U};
    for (auto* list : {&move.added, &move.removed}) {
      for (int i = 0; i < 2; ++i) {
        const auto feature = static_cast<std::int32_t>(random() % features * (768 / features));
        (*list)[0][i] = feature;
        (*list)[1][i] = (feature + 384) % 768 ^ 56;
      }
    }
    ply = std::clamp(ply + 1 - static_cast<int>(random() % 3), 0, deepest - 1);
  }
  return moves;
}

class WithIngot {
 public:
  explicit WithIngot(const perspective::Params& params) {
    perspective::prepare(params, net_).or_exit();
    for (auto& ply : stack_) {
      for (perspective::Accumulator& side : ply) perspective::refresh_accumulator(net_, {}, side).or_exit();
    }
  }

  std::int32_t play(const Move& move) {
    auto& child = stack_[move.ply + 1];
    for (const int side : {0, 1}) {
      const ingot::FeatureChange change{.added = {move.added[side].data(), move.added_count},
                                        .removed = {move.removed[side].data(), move.removed_count}};
      perspective::update_accumulator(net_, stack_[move.ply][side], change, child[side]).or_exit();
    }
    const int to_move = move.ply % 2;
    std::int32_t centipawns = 0;
    perspective::infer(net_, {.stm = {&child[to_move], 1}, .ntm = {&child[1 - to_move], 1}}, {},
                       {.centipawns = centipawns}, workspace_)
        .or_exit();
    return centipawns;
  }

 private:
  perspective::Prepared net_;
  std::array<std::array<perspective::Accumulator, 2>, deepest + 1> stack_;
  perspective::Workspace workspace_;
};

class ByHand {
 public:
  explicit ByHand(const perspective::Params& params) {
    std::memcpy(&net_.table, params.table.data(), sizeof net_.table);
    for (int i = 0; i < 2 * by_hand::width; ++i)
      net_.weights[i / by_hand::width].values[i % by_hand::width] = params.weight[i];
    net_.offset = params.offset[0];
    for (auto& ply : stack_) ply.fill({params.bias});
  }

  std::int32_t play(const Move& move) {
    auto& child = stack_[move.ply + 1];
    for (const int side : {0, 1}) {
      const by_hand::Row& parent = stack_[move.ply][side];
      const auto& added = move.added[side];
      const auto& removed = move.removed[side];
      if (move.removed_count == 1) {
        add_sub(net_, parent, added[0], removed[0], child[side]);
      } else if (move.added_count == 1) {
        add_sub_sub(net_, parent, added[0], removed[0], removed[1], child[side]);
      } else {
        add_add_sub_sub(net_, parent, added, removed, child[side]);
      }
    }
    const int to_move = move.ply % 2;
    return evaluate(net_, child[to_move], child[1 - to_move]);
  }

 private:
  by_hand::Net net_{};
  std::array<std::array<by_hand::Row, 2>, deepest + 1> stack_{};
};

}  // namespace

int main() {
  std::mt19937 random(1);
  const auto params = std::make_unique<perspective::Params>();
  const auto draw = [&](int low, int high) {
    return [&random, low, high] { return low + static_cast<int>(random() % (high - low + 1)); };
  };
  std::ranges::generate(params->table, draw(-40, 40));
  std::ranges::generate(params->bias, draw(-50, 150));
  std::ranges::generate(params->weight, draw(-128, 127));
  params->offset = {1000};
  const auto with_ingot = std::make_unique<WithIngot>(*params);
  const auto by_hand = std::make_unique<ByHand>(*params);

  std::puts(
      "768 -> 1024x2 -> 1: nanoseconds for two updates and an evaluation\nfeatures    Ingot  by hand  "
      "speed-up");
  for (const int features : {64, 768}) {
    const std::vector<Move> moves = walk(random, features);
    std::array<std::vector<std::int32_t>, 2> scores;
    scores.fill(std::vector<std::int32_t>(moves.size()));
    std::array<Fastest, 2> times;
    const auto time = [&](int side, auto& engine) {
      times[side].run([&] {
        std::ranges::transform(moves, scores[side].begin(),
                               [&](const Move& move) { return engine.play(move); });
      });
    };
    for (int round = 0; round < 500; ++round) {
      time(0, *with_ingot);
      time(1, *by_hand);
      if (scores[0] != scores[1]) throw std::logic_error("the evaluations differ");
    }
    const double to_nanoseconds = 1e9 / static_cast<double>(moves.size());
    std::printf("%8d %8.1f %8.1f %9.2f\n", features, times[0].seconds * to_nanoseconds,
                times[1].seconds * to_nanoseconds, times[1].seconds / times[0].seconds);
  }
}
