#include "loader.hpp"

#include <algorithm>
#include <numeric>
#include <random>

#include "features.hpp"

namespace chess {
namespace {

constexpr std::int64_t pieces_held_out_from = 64;

std::ptrdiff_t count_held_out(std::int64_t piece, std::ptrdiff_t positions) {
  constexpr std::ptrdiff_t most = 2000;
  return piece < pieces_held_out_from && positions > 1 ? std::clamp<std::ptrdiff_t>(positions / 10, 1, most)
                                                       : 0;
}

// A random order that takes no memory: it goes round in strides that have no factor in common with the count.
class Order {
 public:
  Order(std::int64_t count, std::int64_t seed) : count_(count) {
    std::mt19937_64 random(seed);
    start_ = static_cast<std::int64_t>(random() % count);
    stride_ = static_cast<std::int64_t>(static_cast<double>(count) *
                                        std::uniform_real_distribution(0.2, 0.8)(random));
    while (std::gcd(stride_, count) != 1) ++stride_;
  }

  std::int64_t operator[](std::int64_t i) const { return (start_ + i * stride_) % count_; }

 private:
  std::int64_t count_, start_, stride_;
};

}  // namespace

void Batch::add(std::span<const Position> positions) {
  for (std::vector<std::int32_t>* view : {&stm, &ntm})
    view->reserve(view->size() + positions.size() * most_pieces);
  for (const Position& position : positions) {
    const auto [ours, theirs] =
        features_of(position, [](Piece piece, int king) { return feature(piece, king); });
    stm.insert(stm.end(), ours.begin(), ours.end());
    ntm.insert(ntm.end(), theirs.begin(), theirs.end());
    pieces.push_back(position.piece_count());
    centipawns.push_back(position.score);
    result.push_back(static_cast<float>(position.result) / 2);
  }
}

std::vector<Position> held_out(DataFile& file) {
  std::vector<Position> positions;
  for (std::int64_t piece = 0; piece < std::min(file.pieces(), pieces_held_out_from); ++piece) {
    const std::ptrdiff_t before = std::ssize(positions);
    file.read(piece, positions);
    positions.resize(before + count_held_out(piece, std::ssize(positions) - before));
  }
  positions.shrink_to_fit();
  return positions;
}

Loader::Loader(DataFile& file, LoaderOptions options, Place start) : file_(file), options_(options) {
  thread_ = std::thread([this, start] {
    std::exception_ptr failure;
    try {
      deal(start);
    } catch (...) {
      failure = std::current_exception();
    }
    const std::scoped_lock lock(mutex_);
    failure_ = failure;
    has_ended_ = true;
    changed_.notify_all();
  });
}

Loader::~Loader() {
  {
    const std::scoped_lock lock(mutex_);
    has_ended_ = true;
    changed_.notify_all();
  }
  thread_.join();
}

std::optional<Batch> Loader::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_ended_ || !ready_.empty(); });
  if (failure_) std::rethrow_exception(failure_);
  if (ready_.empty()) return std::nullopt;
  Batch batch = std::move(ready_.front());
  ready_.pop_front();
  changed_.notify_all();
  return batch;
}

bool Loader::hand_over(Batch batch) {
  // Enough for the trainer to go on with while the pool is filled again.
  const std::size_t most_waiting = 2 + options_.pool / 32 / options_.batch;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return has_ended_ || ready_.size() < most_waiting; });
  ready_.push_back(std::move(batch));
  changed_.notify_all();
  return !has_ended_;
}

std::int64_t Loader::fill(std::vector<Position>& pool, Place place) {
  const Order order(file_.pieces(), place.epoch);
  pool.clear();
  std::int64_t taken = 0;
  for (; pool.size() < options_.pool && place.piece + taken < file_.pieces(); ++taken) {
    const std::int64_t piece = order[place.piece + taken];
    const std::ptrdiff_t before = std::ssize(pool);
    file_.read(piece, pool);
    pool.erase(pool.begin() + before,
               pool.begin() + before + count_held_out(piece, std::ssize(pool) - before));
  }
  std::ranges::shuffle(pool, std::mt19937_64(place.epoch * file_.pieces() + place.piece));
  return taken;
}

void Loader::deal(Place place) {
  constexpr std::size_t room_to_run_over = 1 << 20;
  std::vector<Position> pool;
  pool.reserve(options_.pool + room_to_run_over);
  while (place.epoch < options_.epochs && file_.pieces() > 0) {
    const std::int64_t taken = fill(pool, place);
    const Place after = place.piece + taken < file_.pieces() ? Place{place.epoch, place.piece + taken}
                                                             : Place{place.epoch + 1};
    // What is left goes into batches of one size, so that the last is no mere handful.
    while (place.dealt < std::ssize(pool)) {
      const std::size_t rest = pool.size() - place.dealt;
      const std::size_t rows = rest / ((rest + options_.batch - 1) / options_.batch);
      const std::size_t begin = rows * options_.rank / options_.ranks,
                        end = rows * (options_.rank + 1) / options_.ranks;
      Batch batch;
      batch.add(std::span(pool).subspan(place.dealt + begin, end - begin));
      const double pieces_before =
          static_cast<double>(place.piece) +
          static_cast<double>(taken * place.dealt) / static_cast<double>(pool.size());
      batch.epochs_before =
          static_cast<double>(place.epoch) + pieces_before / static_cast<double>(file_.pieces());
      place.dealt += static_cast<std::int64_t>(rows);
      batch.next = rows < rest ? place : after;
      if (!hand_over(std::move(batch))) return;
    }
    place = after;
  }
}

}  // namespace chess
