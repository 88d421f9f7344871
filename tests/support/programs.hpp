// Programs from the tests' notation, and some nets that several tests compile.
#pragma once

#include "compiler/pipeline.hpp"

namespace ingot::test {

passes::Options without(std::string_view pass);

ir::Compiled compiled(const std::string& text, const passes::Options& options = {}, Index max_batch = 256);
std::vector<ir::Program> programs(const std::string& text);
ir::Program inference(const std::string& text, const passes::Options& options = {});
ir::Program fused_training(const std::string& text, const passes::Options& options = {},
                           Index max_batch = 256);

template <class Kind>
Index count_kernels(const ir::Block& block) {
  Index count = 0;
  for_each_kernel(block, [&](const ir::Kernel& kernel) { count += kernel.is<Kind>() ? 1 : 0; });
  return count;
}

Index occurrences(std::string_view text, std::string_view word);

// A chess engine's net: two sparse sides that share a table, and buckets of dense layers.
std::string perspective_net();
// Residual blocks, all alike.
std::string layers(int count);
// A cell with an input, an output and a carry, which a scan runs.
std::string recurrent(Index steps);

}  // namespace ingot::test
