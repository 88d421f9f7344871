#pragma once

#include "ir/graph.hpp"

namespace ingot::ir {

// Throws std::logic_error, naming `culprit`, where a node breaks the rules of its op's form.
void verify(const Graph& graph, std::string_view culprit);

}  // namespace ingot::ir
