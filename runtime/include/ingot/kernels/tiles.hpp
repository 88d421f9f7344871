// The loop over the batch's tiles. Each thread takes fixed runs of rows, and their sums are added in a fixed
// order.
#pragma once

#include <cstring>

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

// A tile loop's sums over the batch are given as a function, which calls visit(total, count, offset) for
// each. The offset is that of each further thread's share. A list instead would take stack for every
// parameter.
struct NoSums {
  void operator()(const auto& /*visit*/) const {}
};

namespace detail {

struct ClearShare {
  template <class T>
  [[gnu::noinline]] void operator()(T* /*total*/, Index count, Index offset) const {
    std::memset(sums + offset, 0, static_cast<std::size_t>(count) * sizeof(T));
  }

  std::byte* sums;
};

// Adds piece number `part` of all shares to the total.
struct CollectShares {
  template <class T>
  [[gnu::noinline]] void operator()(T* total, Index count, Index offset) const {
    const Index first = count * part / parts;
    const Index length = count * (part + 1) / parts - first;
    const View<T, 1> to = total + first;
    for (int other = 1; other < parts && length > 0; ++other) {
      const View<const T, 1> from = reinterpret_cast<const T*>(call.private_memory(other) + offset) + first;
      map_in_order<T, Axes<batch>>({length}, [=](auto at) { at.add(to, at.load(from)); });
    }
  }

  const Call& call;
  int part;
  int parts;
};

}  // namespace detail

// The tile of a call that has one row.
INGOT_INLINE Tile only_row(const Call& call) {
  return {{1, 0, call.threads, call.faults, call.table}, call.tile_memory(0), nullptr};
}

namespace detail {

// With too few rows to share out, the kernels get the threads instead. The counts are integers, or constants
// as types.
template <class Sums, class Body>
INGOT_INLINE void run_tiles(const Call& call, auto tile_rows, auto rows_per_thread, const Sums& sums,
                            const Body& body) {
  // A game's search evaluates one row at a time. Sharing out the rows would take about as long as computing
  // that one.
  if (call.rows == 1) return body(only_row(call));
  const Index worthwhile = call.rows / rows_per_thread;
  const int parts = worthwhile < 2                    ? 1
                    : worthwhile < call.threads.count ? static_cast<int>(worthwhile)
                                                      : call.threads.count;
  // Rows may cost more in one part of a batch than in another, so a large one is dealt out in several rounds.
  // Runs shorter than a tile would add to the sums more often, and round more.
  const Index longest_run = tile_rows > 1024 ? Index{tile_rows} : 1024;
  const Index rounds = parts == 1 ? 1 : 1 + (call.rows - 1) / (parts * longest_run);
  parallel(call.threads, parts, [&](int part) {
    Tile tile{{0, 0, parts == 1 ? call.threads : Threads{}, call.faults, call.table},
              call.tile_memory(part),
              nullptr};
    if (part > 0) {
      tile.sums = call.private_memory(part);
      sums(ClearShare{tile.sums});
    }
    const Index runs = rounds * parts;
    for (Index run = part; run < runs; run += parts) {
      const Index end = call.rows * (run + 1) / runs;
      for (tile.first = call.rows * run / runs; tile.first < end; tile.first += tile_rows) {
        tile.rows = end - tile.first < tile_rows ? end - tile.first : Index{tile_rows};
        body(tile);
      }
    }
  });
  if (parts == 1 || std::is_same_v<Sums, NoSums>) return;
  parallel(call.threads, parts, [&](int part) { sums(CollectShares{call, part, parts}); });
}

}  // namespace detail

template <Index TileRows, Index RowsPerThread, class Sums = NoSums, class Body>
INGOT_INLINE void for_tiles(const Call& call, const Sums& sums, const Body& body) {
  static_assert(TileRows > 0 && RowsPerThread > 0);
  detail::run_tiles(call, std::integral_constant<Index, TileRows>{},
                    std::integral_constant<Index, RowsPerThread>{}, sums, body);
}

// The same where a row's size varies. A tile has at least one row, and at most what its memory holds.
template <class Sums = NoSums, class Body>
INGOT_INLINE void for_tiles(const Call& call, Index tile_rows, Index rows_per_thread, const Sums& sums,
                            const Body& body) {
  if (tile_rows > call.most_tile_rows()) tile_rows = call.most_tile_rows();
  detail::run_tiles(call, tile_rows < 1 ? 1 : tile_rows, rows_per_thread, sums, body);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
