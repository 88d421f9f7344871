// Runs passes of the caller's choice instead of the pipeline, for `ingot opt` and for tests.
#pragma once

#include "passes/registry.hpp"

namespace ingot::compiler {

// Runs the Graph's passes in the given order, and prints the lowest level that any pass works on. The passes
// that no graph compiles without run too, as far as that level. A derivation prints what it derives.
std::string print_after(const passes::Round& chosen, ir::Graph graph);

}  // namespace ingot::compiler
