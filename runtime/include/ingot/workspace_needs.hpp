#pragma once

#include "ingot/scalar.hpp"

namespace ingot {

// Stands for a size that is left for Ingot to find.
inline constexpr Index unset = -1;

// What one function needs of a workspace, in bytes. The first two make up what all threads share.
struct WorkspaceNeeds {
  Index fixed = 0;
  Index per_row = 0;
  Index tile_per_row = 0;        // for each thread, and each row of its tile
  Index tile_most = 0;           // for each thread, however large the batch
  Index per_further_thread = 0;  // its own copy of the sums over the batch, or of a band
  Index rows = unset;            // of every call, where the function has no batch and tiles another axis

  static constexpr Index alignment = 64;
  static constexpr Index header_in_c = 1024;  // where the Workspace itself lies in the caller's memory too
  static constexpr Index aligned(Index bytes) { return (bytes + alignment - 1) / alignment * alignment; }

  [[nodiscard]] constexpr Index shared_bytes(Index batch) const { return aligned(fixed + per_row * batch); }
  [[nodiscard]] constexpr Index tile_bytes(Index batch) const {
    return aligned(tile_per_row * batch < tile_most ? tile_per_row * batch : tile_most);
  }
  [[nodiscard]] constexpr Index bytes(Index threads, Index batch) const {
    batch = rows == unset ? batch : rows;
    return shared_bytes(batch) + threads * tile_bytes(batch) + (threads - 1) * per_further_thread;
  }
};

}  // namespace ingot
