// The rules that every Graph keeps. Passes are checked against them, and so is a printed Graph as it is read.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// What is wrong with a node whose operands are sound, or with a result. Empty where nothing is.
std::string_view fault_of(const Graph& graph, NodeId id);
std::string_view fault_of(const Graph& graph, const Result& result);

// Throws std::logic_error, naming `culprit`, where anything has a fault.
void verify(const Graph& graph, std::string_view culprit);

}  // namespace ingot::ir
