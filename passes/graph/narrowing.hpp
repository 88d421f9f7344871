// What `--weights` does to a graph for inference. It changes the results, so it is no pass: the evaluator
// sees it too, and no -O0 turns it off.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::passes {

// A smaller matrix stays in the first-level cache as it is, and would lose accuracy for nothing.
inline constexpr Index least_narrowed_weights = 4096;

struct NarrowedMatrix {
  std::string name{};  // of the parameters that it is made of
  ir::Type type{};     // before it was narrowed
  Index encoded_bytes = 0;

  bool operator==(const NarrowedMatrix&) const = default;
};

// Has each `matmul` and each `gather` of rows read its large f32 weights through the encoding, and lists
// them.
std::vector<NarrowedMatrix> narrow_weights(ir::Graph& graph, ir::Encoding encoding);

}  // namespace ingot::passes
