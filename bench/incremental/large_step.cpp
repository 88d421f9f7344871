// large_step POSITIONS: times the parts of a training step on 1,024 positions, with a table of 45,056 x
// 1,024.
#include <cstdio>
#include <fstream>
#include <random>

#include "data_file.hpp"
#include "features.hpp"
#include "ingot/training.hpp"
#include "nnue_large.hpp"
#include "timing.hpp"

namespace {

constexpr std::size_t rows = 1024;

class Step {
 public:
  Step() { nnue_large::init(*params_, 1); }

  void time(const char* name, std::span<const chess::Position> positions,
            std::int32_t (*feature)(chess::Piece, int), bool is_sparse) {
    std::vector<std::int32_t> stm, ntm, bucket;
    for (const chess::Position& position : positions.first(rows)) {
      const auto [ours, theirs] = features_of(position, feature);
      stm.insert(stm.end(), ours.begin(), ours.end());
      ntm.insert(ntm.end(), theirs.begin(), theirs.end());
      bucket.push_back((position.piece_count() - 2) / 4);
    }
    const std::vector<float> target(rows, 1);
    ingot::Optimiser optimiser{*params_,
                               *grads_,
                               ingot::AdamW{.learning_rate = 1e-6},
                               {.settings = {{.pattern = "table", .sparse = is_sparse}}}};
    Fastest clearing, gradients, update;
    for (int round = 0; round < 20; ++round) {
      gradients.run([&] {
        nnue_large::forward_backward(*params_, {stm, ntm, bucket, target}, {}, *grads_, workspace_).or_exit();
      });
      update.run([&] { optimiser.step().or_exit(); });
      clearing.run([&] { nnue_large::zero_grads(*grads_); });
    }
    stm.insert(stm.end(), ntm.begin(), ntm.end());
    std::ranges::sort(stm);
    stm.erase(std::unique(stm.begin(), stm.end()), stm.end());
    const auto touched = stm.end() - std::ranges::lower_bound(stm, 0);
    const double outside = clearing.seconds + update.seconds;
    std::printf("| %s | %td | %.2f | %.2f | %.2f | %.0f%% |\n", name, touched, gradients.seconds * 1e3,
                update.seconds * 1e3, clearing.seconds * 1e3, 100 * outside / (outside + gradients.seconds));
  }

 private:
  std::unique_ptr<nnue_large::Params> params_ = std::make_unique<nnue_large::Params>();
  std::unique_ptr<nnue_large::Grads> grads_ = std::make_unique<nnue_large::Grads>();
  nnue_large::Workspace workspace_{{.batch = rows, .serves = ingot::Serves::forward_backward}};
};

std::int32_t by_square(chess::Piece piece, int /*king*/) {
  return 384 * piece.side + 64 * piece.kind + piece.square;
}
std::int32_t by_king(chess::Piece piece, int king) {
  return 704 * king + 64 * std::min(2 * piece.kind + piece.side, 10) + piece.square;
}

}  // namespace

int main(int argc, char** argv) {
  chess::require(argc == 2, "usage: large_step POSITIONS");
  chess::DataFile file(std::make_unique<std::ifstream>(argv[1], std::ios::binary), argv[1]);
  std::vector<chess::Position> positions;
  for (std::int64_t piece = 0; piece < std::min<std::int64_t>(file.pieces(), 2); ++piece)
    file.read(piece, positions);
  chess::require(positions.size() >= rows, "there are too few positions");
  std::vector<chess::Position> shuffled = positions;
  std::ranges::shuffle(shuffled, std::mt19937(1));

  std::puts(
      "| Features | Rows touched | `forward_backward`, ms | `step` | `zero_grads` | Outside "
      "|\n|---|--:|--:|--:|--:|--:|");
  Step step;
  step.time("By square", positions, by_square, true);
  step.time("By king and square", positions, by_king, true);
  step.time("The same, shuffled", shuffled, by_king, true);
  step.time("The same, without `sparse`", shuffled, by_king, false);
  std::printf("\nA workspace for 64 threads has %zu MB.\n",
              nnue_large::Workspace::bytes({.threads = {64}}) / 1'000'000);
}
