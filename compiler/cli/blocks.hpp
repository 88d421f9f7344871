// Feeds a streaming entry its data block by block.
#pragma once

#include "compiler/cli/job.hpp"

namespace ingot::cli {

// The calls in turn, of up to `block` positions each. Only the first has the parameters and the state.
std::vector<Arguments> blocks_of(const Job& job, Arguments whole, Index block);
// The outputs of each call, from the reference evaluator.
std::vector<std::vector<Tensor>> interpret_in_turn(const Job& job, const std::vector<Arguments>& calls);
// Joins the calls' outputs along the streamed range. An output without that range comes from the last call.
std::vector<Tensor> joined_outputs(const Job& job, const std::vector<std::vector<Tensor>>& calls);

}  // namespace ingot::cli
