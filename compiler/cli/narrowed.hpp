// Tells the user what `--weights` does to a model.
#pragma once

#include "compiler/cli/model.hpp"

namespace ingot::cli {

// A section for a terminal that lists the narrowed matrices of these entries, or nothing if there are none.
std::string narrowed_text(const ir::Module& module, std::span<const ir::Entry> entries);
// The same as a JSON list.
std::string narrowed_json(const ir::Module& module, std::span<const ir::Entry> entries);

void warn_if_nothing_is_narrowed(const Model& model);

}  // namespace ingot::cli
