// Every pass, in the order in which they run. The command line and docs/passes.md follow from this.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// On a Graph, the passes of one round take turns until none changes anything. Elsewhere each runs once.
using Round = std::vector<const Pass*>;

// The passes that code outside the pipeline refers to.
extern const Pass count_saturation, derive_accumulators, find_rows, merge_common_subexpressions,
    remove_trivial_nodes, reuse_memory;

struct Pipeline {
  std::vector<Round> as_written;     // before the loss is differentiated
  std::vector<Round> to_primitives;  // after that
  Round derivations;                 // for inference; what they derive goes through the two stages above
  Round to_kernels;
  Round to_program;
};

const Pipeline& pipeline();
// Each pass once, where it first runs.
const Round& all_passes();
// Null where there is none.
const Pass* find_pass(std::string_view name);

}  // namespace ingot::passes
