// The loop over the batch's tiles. Each thread takes fixed runs of rows, and their sums are added in a fixed
// order.
#pragma once

#include <cstring>
#include <initializer_list>

#include "ingot/kernels/call.hpp"
#include "ingot/kernels/map.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

struct Tile : Scope {
  std::byte* memory;
  std::byte* sums;  // null for the first thread, which adds into the sums themselves

  // A buffer with a row for each of the tile. Its offset is per row too.
  template <class T>
  [[nodiscard]] INGOT_INLINE T* buffer(Index offset) const {
    return reinterpret_cast<T*>(memory + offset * rows);
  }

  // Where this thread adds its share of a sum over the batch.
  template <class T>
  [[nodiscard]] INGOT_INLINE T* share_of(T* sum, Index offset) const {
    return sums == nullptr ? sum : reinterpret_cast<T*>(sums + offset);
  }
};

// A sum over the batch, and the offset of each further thread's share.
class Sum {
 public:
  template <class T>
  INGOT_INLINE Sum(T* total, Index count, Index offset)
      : total_(total), count_(count), offset_(offset), bytes_(count * Index{sizeof(T)}), add_(add<T>) {}

  void clear_share(std::byte* sums) const {
    std::memset(sums + offset_, 0, static_cast<std::size_t>(bytes_));
  }
  // Adds piece number `part` of a share.
  void collect(const std::byte* sums, int part, int parts) const {
    const Index first = count_ * part / parts;
    add_(total_, sums + offset_, first, count_ * (part + 1) / parts - first);
  }

 private:
  template <class T>
  static void add(void* total, const void* share, Index first, Index count) {
    const View<T, 1> to = static_cast<T*>(total) + first;
    const View<const T, 1> from = static_cast<const T*>(share) + first;
    if (count > 0) map_in_order<T, Axes<batch>>({count}, [=](auto at) { at.add(to, at.load(from)); });
  }

  void* total_;
  Index count_;
  Index offset_;
  Index bytes_;
  void (*add_)(void*, const void*, Index, Index);
};

// The tile of a call that has one row.
INGOT_INLINE Tile only_row(const Call& call) {
  return {{1, 0, call.threads, call.faults}, call.tile_memory(0), nullptr};
}

// With too few rows to share out, the kernels get the threads instead.
template <Index TileRows, Index RowsPerThread, class Body>
INGOT_INLINE void for_tiles(const Call& call, std::initializer_list<Sum> sums, const Body& body) {
  // A search evaluates one row at a time, in about as long as the sharing below takes.
  if (call.rows == 1) return body(only_row(call));
  const Index worthwhile = call.rows / RowsPerThread;
  const int parts = worthwhile < 2                    ? 1
                    : worthwhile < call.threads.count ? static_cast<int>(worthwhile)
                                                      : call.threads.count;
  // Rows may cost more in one part of a batch than in another, so a large one is dealt out in several rounds.
  // Runs shorter than a tile would add to the sums more often, and round more.
  constexpr Index longest_run = TileRows > 1024 ? TileRows : 1024;
  const Index rounds = parts == 1 ? 1 : 1 + (call.rows - 1) / (parts * longest_run);
  parallel(call.threads, parts, [&](int part) {
    Tile tile{{0, 0, parts == 1 ? call.threads : Threads{}, call.faults}, call.tile_memory(part), nullptr};
    if (part > 0) {
      tile.sums = call.sum_memory(part);
      for (const Sum& sum : sums) sum.clear_share(tile.sums);
    }
    const Index runs = rounds * parts;
    for (Index run = part; run < runs; run += parts) {
      const Index end = call.rows * (run + 1) / runs;
      for (tile.first = call.rows * run / runs; tile.first < end; tile.first += TileRows) {
        tile.rows = end - tile.first < TileRows ? end - tile.first : TileRows;
        body(tile);
      }
    }
  });
  if (parts == 1 || sums.size() == 0) return;
  parallel(call.threads, parts, [&](int part) {
    for (const Sum& sum : sums) {
      for (int other = 1; other < parts; ++other) sum.collect(call.sum_memory(other), part, parts);
    }
  });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
