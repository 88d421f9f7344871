// Trains a chess net in float, then evaluates it as an engine would: in integers, from move to move.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <memory>
#include <random>

#include "common/options.hpp"
#include "evaluator.hpp"
#include "ingot/training.hpp"
#include "nnue.hpp"
#include "records.hpp"
#include "stockfish.hpp"

#ifdef NNUE_HAS_MPI
#include "ingot/mpi.hpp"
using World = ingot::mpi::World;
#else
struct World {
  static int rank() { return 0; }
  static int size() { return 1; }
  static ingot::Status average(nnue::Grads& /*grads*/, std::int64_t /*rows*/) { return {}; }
  static void abort(int status) { std::exit(status); }
};
#endif

namespace chess {
namespace {

using Positions = std::span<const Position>;

struct Options {
  std::string data{};
  int epochs = 20;
  int batch = 256;
  int threads = 1;
  double rate = 1e-3;
  double wdl = 0;
  std::string save{};
  std::string stockfish = "stockfish";
  int positions = 5000;
};

void require(const ingot::Result& result) {
  if (!result) throw std::runtime_error(result.message());
}

class Batch {
 public:
  explicit Batch(double wdl) : wdl_(static_cast<float>(wdl)) {}

  // The inputs last until the next call.
  nnue::Inputs load(Positions positions) {
    stm_.resize(positions.size() * most_pieces);
    ntm_.resize(stm_.size());
    bucket_.resize(positions.size());
    target_.resize(positions.size());
    for (std::size_t row = 0; row < positions.size(); ++row) {
      const Position& position = positions[row];
      std::ranges::copy(position.features(View::side_to_move), &stm_[row * most_pieces]);
      std::ranges::copy(position.features(View::other_side), &ntm_[row * most_pieces]);
      bucket_[row] = position.bucket();
      target_[row] =
          std::lerp(1 / (1 + std::exp(-position.score / centipawns_per_unit)), position.result / 2.0F, wdl_);
    }
    return {.stm = stm_, .ntm = ntm_, .bucket = bucket_, .target = target_};
  }

 private:
  float wdl_;
  std::vector<std::int32_t> stm_, ntm_, bucket_;
  std::vector<float> target_;
};

struct Validation {
  double loss = 0;
  std::vector<float> scores{};
};

class Trainer {
 public:
  Trainer(nnue::Params& params, const Options& options, std::size_t positions, const World& world)
      : params_(params),
        world_(world),
        rows_(options.batch),
        batch_(options.wdl),
        workspace_({.threads = {options.threads}, .batch = options.batch}),
        optimiser_(
            params, *grads_,
            ingot::AdamW{.learning_rate =
                             ingot::Schedule::cosine(options.rate, options.rate / 100,
                                                     options.epochs * ((positions + rows_ - 1) / rows_))},
            // Within these bounds, no weight saturates and no accumulator wraps.
            {.settings = {{.pattern = "*", .min = -0.99, .max = 0.99}}, .threads = {options.threads}}) {}

  // Each rank takes its share of every batch, so all take the steps that one process would.
  void train(Positions positions) {
    for (std::size_t first = 0; first < positions.size(); first += rows_) {
      const std::size_t rows = std::min(rows_, positions.size() - first);
      const std::size_t begin = rows * world_.rank() / world_.size();
      const std::size_t end = rows * (world_.rank() + 1) / world_.size();
      nnue::zero_grads(*grads_);
      if (begin < end) {
        const nnue::Inputs inputs = batch_.load(positions.subspan(first + begin, end - begin));
        require(nnue::forward_backward(params_, inputs, {}, *grads_, workspace_));
      }
      require(world_.average(*grads_, static_cast<std::int64_t>(end - begin)));
      require(optimiser_.step());
    }
  }

  Validation validate(Positions positions) {
    Validation validation{.scores = std::vector<float>(positions.size())};
    for (std::size_t first = 0; first < positions.size(); first += rows_) {
      const std::size_t rows = std::min(rows_, positions.size() - first);
      float loss = 0;
      require(nnue::forward(params_, batch_.load(positions.subspan(first, rows)),
                            {.score = {&validation.scores[first], rows}, .loss = loss}, workspace_));
      validation.loss += loss * static_cast<double>(rows) / static_cast<double>(positions.size());
    }
    return validation;
  }

 private:
  nnue::Params& params_;
  const World& world_;
  std::size_t rows_;
  Batch batch_;
  std::unique_ptr<nnue::Grads> grads_ = std::make_unique<nnue::Grads>();
  nnue::Workspace workspace_;
  ingot::Optimiser optimiser_;
};

void compare_with_integers(const nnue::Params& params, Positions positions, std::span<const float> scores) {
  const auto net = std::make_unique<nnue::Prepared>();
  require(nnue::prepare(params, *net));

  Evaluator evaluator(*net);
  double total = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::int32_t centipawns = 0;
    require(evaluator.move_to(positions[i]));
    require(evaluator.evaluate(centipawns));
    total += std::abs(centipawns - double{scores[i]} * centipawns_per_unit);
  }
  std::printf("mean difference of integer from float evaluation, in centipawns: %.2f\n",
              total / static_cast<double>(positions.size()));
}

std::vector<Position> gather_positions(const Options& options) {
  std::ifstream file(options.data, std::ios::binary);
  std::vector<Position> positions = options.data.empty() ? play_games(options.stockfish, options.positions)
                                                         : read_positions(file, options.data);
  if (positions.size() < 2) throw std::runtime_error("training and validation need a position each");
  return positions;
}

void run(const Options& options, const World& world) {
  // Neighbours come from one game, so the end is held out before anything is shuffled.
  std::vector<Position> positions = gather_positions(options);
  const std::size_t held_out = std::clamp<std::size_t>(positions.size() / 10, 1, 100'000);
  const std::span training = std::span(positions).first(positions.size() - held_out);
  const Positions validation = std::span(positions).last(held_out);

  // The seeds are fixed, so all ranks start alike and shuffle alike.
  const auto params = std::make_unique<nnue::Params>();
  nnue::init(*params, 1);
  std::mt19937_64 random(1);
  Trainer trainer(*params, options, training.size(), world);
  const bool speaks = world.rank() == 0;
  if (speaks) {
    std::printf("%zu positions to train on and %zu to validate; ranks: %d\n", training.size(), held_out,
                world.size());
    std::printf("untrained: validation loss %.5f\n", trainer.validate(validation).loss);
  }
  for (int epoch = 1; epoch <= options.epochs; ++epoch) {
    const auto start = std::chrono::steady_clock::now();
    std::ranges::shuffle(training, random);
    trainer.train(training);
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    if (!speaks) continue;
    std::printf("epoch %3d: validation loss %.5f, %.0f positions/s\n", epoch,
                trainer.validate(validation).loss, static_cast<double>(training.size()) / time.count());
    std::fflush(stdout);
    if (!options.save.empty()) require(ingot::save(options.save, *params));
  }
  if (speaks) compare_with_integers(*params, validation, trainer.validate(validation).scores);
}

}  // namespace
}  // namespace chess

int main(int argc, char** argv) {
  chess::Options options;
  sample::parse_options(
      argc, argv,
      {{"--data", &options.data,
        "bulletformat records, or lines 'FEN | score | result'; without it, Stockfish plays"},
       {"--epochs", &options.epochs, "passes over the positions"},
       {"--batch", &options.batch, "positions in a step, over all ranks"},
       {"--threads", &options.threads, "threads for each rank"},
       {"--rate", &options.rate, "the first learning rate"},
       {"--wdl", &options.wdl, "how far the target goes from the score towards the game's result"},
       {"--save", &options.save, "where the weights go after each epoch"},
       {"--stockfish", &options.stockfish, "the program that plays"},
       {"--positions", &options.positions, "how many it makes"}});
  if (options.batch > nnue::max_batch) sample::fail("--batch is larger than the graph's max_batch");

  const World world{};
  try {
    chess::run(options, world);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    if (world.size() > 1) world.abort(1);
    return 1;
  }
}
