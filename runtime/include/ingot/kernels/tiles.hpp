// The loop over the batch's tiles. Each thread takes fixed runs of rows, and their sums are added in a fixed
// order.
#pragma once

#include "ingot/kernels/call.hpp"
#include "ingot/kernels/map.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

struct Tile : Scope {
  std::byte* memory;
  std::byte* sums;  // null for the first thread, which adds into the sums themselves

  // A buffer that holds only the tile's rows. `offset` is in bytes for each row.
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

// A tile loop's sums over the batch are given as a function, which calls summed(total, count, offset) for
// each. The offset is that of each further thread's share. A list instead would take stack for every
// parameter.
struct Summed {
  // Before the tiles, a thread clears its own share. After them, it adds one piece of all shares to the
  // total.
  enum Task : bool { clear, collect };

  template <class T>
  [[gnu::noinline]] void operator()(T* total, Index count, Index offset) const {
    if (task == clear) {
      __builtin_memset(call.private_memory(part) + offset, 0, static_cast<std::size_t>(count) * sizeof(T));
      return;
    }
    const Index first = count * part / parts;
    const Index length = count * (part + 1) / parts - first;
    const View<T, 1> to = total + first;
    for (int other = 1; other < parts && length > 0; ++other) {
      const View<const T, 1> from = reinterpret_cast<const T*>(call.private_memory(other) + offset) + first;
      map_in_order<T, Axes<batch>>({length}, [=](auto at) { at.add(to, at.load(from)); });
    }
  }

  Task task;
  const Call& call;
  int part;
  int parts;
};

// The tile of a call that has one row.
INGOT_INLINE Tile only_row(const Call& call) {
  return {{1, 0, call.threads, call.faults, call.table}, call.tile_memory(0), nullptr};
}

// Runs `body` on tiles of `tile_rows`. With too few rows to share out, the kernels get the threads instead.
[[gnu::noinline]] inline void for_tiles(const Call& call, Index tile_rows, Index rows_per_thread,
                                        Callback<const Summed&> sums, Callback<const Tile&> body) {
  // A game's search evaluates one row at a time. Sharing out the rows would take about as long as computing
  // that one.
  if (call.rows == 1) return body(only_row(call));
  const Index worthwhile = call.threads.count > 1 ? call.rows / rows_per_thread : 1;
  const int parts = worthwhile < 2                    ? 1
                    : worthwhile < call.threads.count ? static_cast<int>(worthwhile)
                                                      : call.threads.count;
  // Rows may cost more in one part of a batch than in another, so a large one is dealt out in several rounds.
  // Runs shorter than a tile would add to the sums more often, and round more.
  const Index longest_run = tile_rows > 1024 ? tile_rows : 1024;
  const Index runs = parts == 1 ? 1 : parts * (1 + (call.rows - 1) / (parts * longest_run));
  parallel(call.threads, parts, [&](int part) {
    Tile tile{{0, 0, parts == 1 ? call.threads : Threads{}, call.faults, call.table},
              call.tile_memory(part),
              part == 0 ? nullptr : call.private_memory(part)};
    if (part > 0 && sums) sums({Summed::clear, call, part, parts});
    for (Index run = part; run < runs; run += parts) {
      const Index end = call.rows * (run + 1) / runs;
      for (tile.first = call.rows * run / runs; tile.first < end; tile.first += tile_rows) {
        tile.rows = end - tile.first < tile_rows ? end - tile.first : tile_rows;
        body(tile);
      }
    }
  });
  if (parts > 1 && sums)
    parallel(call.threads, parts, [&](int part) { sums({Summed::collect, call, part, parts}); });
}

// For where a row's size varies. A tile has at least one row, and at most what its memory holds.
INGOT_INLINE Index fitting_rows(const Call& call, Index wanted) {
  const Index rows = wanted < call.most_tile_rows() ? wanted : call.most_tile_rows();
  return rows < 1 ? 1 : rows;
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
