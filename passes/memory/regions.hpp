// Lays out an arena whose blocks' sizes vary in different ways. Blocks that are multiples of one unit share a
// region, within which offsets are multiples of that unit too. So one plan serves all sizes, and is small for
// small ones.
#pragma once

#include "passes/memory/arena.hpp"

namespace ingot::passes {

struct SizedBlock {
  Dim bytes;
  int first = 0;
  int last = 0;
};

struct BlockPlace {
  Dim region;  // where the block's region starts
  Dim offset;  // from the arena's start
  Dim bytes;   // with padding
};

struct Regions {
  std::vector<BlockPlace> places{};
  Dim varying_bytes = 0;  // of all regions; it never shrinks as a symbol grows
  Line plain_bytes{};     // after the regions, for blocks that are fixed or a multiple of `rows`
  int reused = 0;
};

// `blocks` are sorted by their first use.
Regions lay_out_regions(const std::vector<SizedBlock>& blocks, const Dim& rows, Index most_rows);

}  // namespace ingot::passes
