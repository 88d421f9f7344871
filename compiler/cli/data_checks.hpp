// Refuses data with which a command would run another net than the user means.
#pragma once

#include "compiler/cli/data.hpp"

namespace ingot::cli {

// The graph must declare each NAME of NAME=FILE.npy.
void check_named_sources(const ir::Module& module, const Data& data);

// No tensor may go unused that looks meant for a weight which takes its value from elsewhere.
void check_unused_tensors(const ir::Module& module, const Data& data);

// Inference with weights needs the running statistics that go with them. `data` has the graph's own weights
// by now.
void check_statistics(const Job& job, const Data& data);

// As in "'a', 'b' and 3 more".
std::string quoted_names(const std::vector<std::string>& names);

}  // namespace ingot::cli
