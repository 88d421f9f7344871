// Decides which nodes share a kernel, and which values reach memory.
//
// Elementwise nodes wait until something needs their value in memory. Then the whole cone of waiting nodes
// joins the latest kernel that it reads from, or starts a new one. A kernel so reads only earlier ones, and
// no cycle can arise.
#pragma once

#include "passes/fuse/phases.hpp"

namespace ingot::passes {

inline constexpr int no_group = -1;

// One kernel. Shapes and axes leave out axes of size 1.
struct Group {
  std::vector<NodeId> nodes{};
  NodeId anchor = no_node;   // the product or scatter that it is built around
  NodeId starter = no_node;  // the node at whose place in the schedule it runs
  Shape shape{};
  Axes reduced{};
  bool closed = false;  // no more nodes may join, for example because its sums need the whole batch
};

struct Fusion {
  std::vector<Group> groups;
  std::vector<int> group_of;  // by node; an elementwise node without a group is recomputed by each reader
  std::vector<bool> stored;
  int joins = 0;
};

// `items` comes from `split_into_functions`. Unless `enabled`, each node is a kernel of its own.
Fusion fuse(const Kernels& kernels, const Schedule& items, bool enabled);

// Whether a kernel computes x from its operands, element by element.
bool is_pointwise(Value x);

}  // namespace ingot::passes
