// Turns a file of any size into shuffled batches, on a thread of its own and in bounded memory. It takes the
// file's pieces in a random order until a pool is full, and deals the pool out in a random order.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <span>
#include <thread>

#include "data_file.hpp"

namespace chess {

// Where a run is in its data. The same file and options give the same batches from there on.
struct Place {
  std::int64_t epoch = 0;
  std::int64_t piece = 0;  // the pool's first, in that epoch's order
  std::int64_t dealt = 0;  // of the pool's positions
};

// The net's inputs.
struct Batch {
  void add(std::span<const Position> positions);

  std::vector<std::int32_t> stm{}, ntm{}, pieces{};
  std::vector<float> centipawns{}, result{};
  Place next{};
  double epochs_before = 0;  // with the fraction of one
};

struct LoaderOptions {
  std::int64_t epochs = 1;
  std::size_t batch = 256;
  std::size_t pool = 1 << 22;  // it may run over by one piece
  int rank = 0, ranks = 1;     // each of several processes takes its share of every batch
};

// The positions that no Loader deals out. They are runs from the file's first pieces, so that hardly
// any game is in both sets.
std::vector<Position> held_out(DataFile& file);

class Loader {
 public:
  // Nothing else may use the file while the Loader lives.
  Loader(DataFile& file, LoaderOptions options, Place start = {});
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;
  ~Loader();

  // Empty after the last batch. Rethrows whatever reading the file has thrown.
  std::optional<Batch> next();

 private:
  void deal(Place place);
  // Fills and shuffles the pool, and returns the number of pieces that it read.
  std::int64_t fill(std::vector<Position>& pool, Place place);
  // Queues the batch. Returns false once the Loader is being destroyed.
  bool hand_over(Batch batch);

  DataFile& file_;
  LoaderOptions options_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Batch> ready_;
  std::exception_ptr failure_;
  bool has_ended_ = false;
  std::thread thread_;
};

}  // namespace chess
