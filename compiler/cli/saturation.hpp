#pragma once

#include "compiler/cli/model.hpp"

namespace ingot::cli {

// Warns of each cast in the entries' inference whose integer type cannot hold some of the parameters.
void warn_of_saturation(const Model& model, std::span<const ir::Entry> entries, const TensorMap& params);

}  // namespace ingot::cli
