#pragma once

#include "compiler/cli/model.hpp"

namespace ingot::cli {

// Fails, as `prepare` would, if a cast in the entry's inference cannot hold some of the parameters.
void refuse_saturation(const Model& model, const ir::Entry& entry, const TensorMap& params);

// The same as a warning, for where `prepare` is not called yet.
void warn_of_saturation(const Model& model, std::span<const ir::Entry> entries, const TensorMap& params);

}  // namespace ingot::cli
