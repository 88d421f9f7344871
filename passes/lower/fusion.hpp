// Decides which nodes share a kernel, and which values reach memory.
//
// Elementwise nodes wait until something needs their value in memory. Then the whole cone of waiting nodes
// joins the latest kernel that it reads from, or starts a new one. A kernel so reads only earlier ones, and
// no cycle can arise.
#pragma once

#include "passes/lower/phases.hpp"

namespace ingot::passes {

inline constexpr int no_group = -1;

// One kernel. Shapes and axes leave out axes of size 1.
struct Group {
  std::vector<ir::NodeId> nodes{};
  ir::NodeId anchor = ir::no_node;   // the product or scatter that it is built around
  ir::NodeId starter = ir::no_node;  // the node at whose place in the schedule it runs
  ir::Shape shape{};
  ir::Axes reduced{};
  bool closed = false;  // its results are complete only when it has run for the whole batch
};

struct Fusion {
  std::vector<Group> groups;
  std::vector<int> group_of;  // an elementwise node with none is computed again by each kernel that reads it
  std::vector<bool> stored;
  int joins = 0;
};

Fusion fuse(ir::Graph& graph, const Phases& phases, bool enabled);

// Looks through views that only add or drop axes of size 1.
ir::Value without_aliases(ir::Value x);
// Whether a kernel computes x from its operands, element by element.
bool is_pointwise(ir::Value x);
// Whether the node sums into its destination rather than writing it once.
bool accumulates(ir::Value x);

}  // namespace ingot::passes
