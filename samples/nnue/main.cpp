// Trains a chess net in float, then evaluates it as an engine would: in integers, from move to move.
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numbers>
#include <sstream>

#include "common/options.hpp"
#include "evaluator.hpp"
#include "export.hpp"
#include "ingot/training.hpp"
#include "loader.hpp"
#include "stockfish.hpp"
#include "world.hpp"

namespace chess {
namespace {

struct Options {
  std::string data{}, keep = "none";
  int epochs = 20, batch = 256, pool = 1 << 22, threads = 1;
  double rate = 1e-3, last_rate = 1e-5, wdl = 0, last_wdl = -1, clip = 0.99;
  std::string sparse{}, checkpoint{}, save{}, raw{};
  int every = 1000, steps = INT32_MAX;
  std::string stockfish = "stockfish";
  int positions = 5000;
};

void require(const ingot::Result& result) {
  if (!result) throw std::runtime_error(result.message());
}

// The graph's target is a blend: `wdl` of the game's result, and the rest of the score.
nnue::Inputs inputs_of(const Batch& batch, const float& wdl) {
  return {batch.stm, batch.ntm, std::span(batch.pieces), std::span(batch.centipawns), std::span(batch.result),
          wdl};
}

ingot::OptimiserOptions optimiser_options(const Options& options) {
  ingot::OptimiserOptions chosen{.settings = {{.pattern = "*", .min = -options.clip, .max = options.clip}},
                                 .threads = {options.threads}};
  if (!options.sparse.empty()) chosen.settings.push_back({.pattern = options.sparse, .sparse = true});
  return chosen;
}

class Trainer {
 public:
  Trainer(const Options& options, const World& world, const DataFile& file)
      : options_(options),
        world_(world),
        data_{file.bytes(), options.pool, static_cast<std::int64_t>(ingot::scalar::hash(options.keep))},
        workspace_({.threads = {options.threads}, .batch = options.batch}),
        optimiser_(*params, *grads_, ingot::AdamW{}, optimiser_options(options)) {
    require(optimiser_.status());
    nnue::init(*params, 1);  // with a fixed seed, so that all ranks start alike
    if (!std::filesystem::exists(options.checkpoint)) return;
    const Data present = data_;
    require(with_checkpoint([](auto&&... parts) { return ingot::load_checkpoint(parts...); }));
    if (data_ != present)
      throw std::runtime_error(options.checkpoint + " is of a run with other --data, --pool or --keep");
  }

  // The rate falls along half a cosine, and the share of the result goes along a line.
  void step(const Batch& batch) {
    const double done = batch.epochs_before / options_.epochs;
    optimiser_.set_learning_rate(
        std::lerp(options_.last_rate, options_.rate, (1 + std::cos(std::numbers::pi * done)) / 2));
    const auto wdl = static_cast<float>(std::lerp(options_.wdl, options_.last_wdl, done));
    nnue::zero_grads(*grads_);
    if (!batch.pieces.empty())
      require(nnue::forward_backward(*params, inputs_of(batch, wdl), {}, *grads_, workspace_));
    if (world_.size() > 1) require(world_.average(*grads_, std::ssize(batch.pieces)));
    require(optimiser_.step());
    place = batch.next;
  }

  // The mean loss, at the last share of the result. It also gives each position's evaluation.
  double validate(std::span<const Position> positions, std::vector<float>& centipawns) {
    const auto wdl = static_cast<float>(options_.last_wdl);
    centipawns.resize(positions.size());
    double total = 0;
    for (std::size_t first = 0; first < positions.size(); first += options_.batch) {
      const std::size_t rows = std::min<std::size_t>(options_.batch, positions.size() - first);
      Batch batch;
      batch.add(positions.subspan(first, rows));
      float loss = 0;
      require(nnue::forward(*params, inputs_of(batch, wdl),
                            {.evaluation = {&centipawns[first], rows}, .loss = loss}, workspace_));
      total += loss * static_cast<double>(rows);
    }
    return total / static_cast<double>(positions.size());
  }

  void save() {
    if (!options_.checkpoint.empty())
      require(with_checkpoint([](auto&&... parts) { return ingot::save_checkpoint(parts...); }));
    if (!options_.save.empty()) require(ingot::save(options_.save, *params));
  }

  const std::unique_ptr<nnue::Params> params = std::make_unique<nnue::Params>();
  Place place;

 private:
  // What decides the order of the data. A saved Place is valid only while these stay the same.
  struct Data {
    std::int64_t bytes, pool, filter;
    bool operator==(const Data&) const = default;
  };

  ingot::Result with_checkpoint(const auto& transfer) {
    using ingot::Counter;
    return transfer(options_.checkpoint, *params, optimiser_, Counter{"epoch", place.epoch},
                    Counter{"piece", place.piece}, Counter{"dealt", place.dealt},
                    Counter{"data_bytes", data_.bytes}, Counter{"pool", data_.pool},
                    Counter{"filter", data_.filter});
  }

  const Options& options_;
  const World& world_;
  Data data_;
  std::unique_ptr<nnue::Grads> grads_ = std::make_unique<nnue::Grads>();
  nnue::Workspace workspace_;
  ingot::Optimiser optimiser_;
};

void compare_with_integers(const nnue::Prepared& net, std::span<const Position> positions,
                           std::span<const float> in_float) {
  Evaluator evaluator(net);
  double total = 0;
  for (std::size_t i = 0; i < positions.size(); ++i) {
    std::int32_t centipawns = 0;
    require(evaluator.move_to(positions[i]));
    require(evaluator.evaluate(centipawns));
    total += std::abs(centipawns - double{in_float[i]});
  }
  std::printf("mean difference of integer from float evaluation, in centipawns: %.2f\n",
              total / static_cast<double>(positions.size()));
}

DataFile open_data(const Options& options) {
  const Filter filter{options.keep == "checks" || options.keep == "both",
                      options.keep == "captures" || options.keep == "both"};
  if (!filter.keeps_checks && !filter.keeps_captures && options.keep != "none")
    throw std::runtime_error("--keep takes none, checks, captures or both");
  if (!options.data.empty())
    return {std::make_unique<std::ifstream>(options.data, std::ios::binary), options.data, filter};
  const std::vector<Position> games = play_games(options.stockfish, options.positions);
  const std::string records(reinterpret_cast<const char*>(games.data()), games.size() * sizeof(Position));
  return {std::make_unique<std::istringstream>(records), "Stockfish's games", filter};
}

void run(const Options& options, const World& world) {
  DataFile file = open_data(options);
  const std::vector<Position> validation = held_out(file);
  if (validation.empty()) throw std::runtime_error("training and validation need a position each");
  Trainer trainer(options, world, file);
  const bool speaks = world.rank() == 0;
  std::vector<float> evaluations;
  if (speaks)
    std::printf("start: validation loss %.5f on %zu positions\n", trainer.validate(validation, evaluations),
                validation.size());

  Loader loader(file,
                {options.epochs, static_cast<std::size_t>(options.batch),
                 static_cast<std::size_t>(options.pool), world.rank(), world.size()},
                trainer.place);
  auto start = std::chrono::steady_clock::now();
  double positions = 0;
  for (std::int64_t step = 1; step <= options.steps; ++step) {
    const std::optional<Batch> batch = loader.next();
    if (!batch) break;
    const std::int64_t epoch = trainer.place.epoch;
    trainer.step(*batch);
    positions += static_cast<double>(batch->pieces.size() * world.size());
    if (!speaks || (step % options.every != 0 && step != options.steps && trainer.place.epoch == epoch))
      continue;
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    std::printf("epoch %6.2f: validation loss %.5f, %.0f positions/s\n", batch->epochs_before,
                trainer.validate(validation, evaluations), std::exchange(positions, 0) / time.count());
    std::fflush(stdout);
    trainer.save();
    start = std::chrono::steady_clock::now();
  }
  if (!speaks) return;

  trainer.save();
  const auto net = std::make_unique<nnue::Prepared>();
  require(nnue::prepare(*trainer.params, *net));
  if (!options.raw.empty()) export_weights(*net, options.raw);
  trainer.validate(validation, evaluations);
  compare_with_integers(*net, validation, evaluations);
}

}  // namespace
}  // namespace chess

int main(int argc, char** argv) {
  chess::Options options;
  sample::parse_options(
      argc, argv,
      {{"--data", &options.data,
        "bulletformat, binpack, or lines 'FEN | score | result'; without it, Stockfish plays"},
       {"--keep", &options.keep, "of positions in check and captures: none, checks, captures or both"},
       {"--epochs", &options.epochs, "passes over the positions"},
       {"--batch", &options.batch, "the most positions in a step, over all ranks"},
       {"--pool", &options.pool, "positions that are shuffled together, at 32 bytes each"},
       {"--threads", &options.threads, "threads for each rank, beside the loader's"},
       {"--rate", &options.rate, "the first learning rate"},
       {"--last-rate", &options.last_rate, "and the last"},
       {"--wdl", &options.wdl, "how far the target first goes from the score towards the game's result"},
       {"--last-wdl", &options.last_wdl, "and at last; by default the same"},
       {"--clip", &options.clip, "the bound on all weights, which keeps them within the integers"},
       {"--sparse", &options.sparse, "the tables in which a step changes only the rows that it touched"},
       {"--checkpoint", &options.checkpoint, "where the run is kept, and resumed from if the file is there"},
       {"--every", &options.every, "steps between reports and saves, which each epoch also ends with"},
       {"--steps", &options.steps, "stop after so many"},
       {"--save", &options.save, "where the float weights go"},
       {"--export", &options.raw, "where the quantised weights go at the end, as one raw file"},
       {"--stockfish", &options.stockfish, "the program that plays"},
       {"--positions", &options.positions, "how many it makes"}});
  if (options.last_wdl < 0) options.last_wdl = options.wdl;
  if (options.batch > nnue::max_batch) sample::fail("--batch is larger than the graph's max_batch");

  const chess::World world{};
  try {
    chess::run(options, world);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    if (world.size() > 1) world.abort(1);
    return 1;
  }
}
