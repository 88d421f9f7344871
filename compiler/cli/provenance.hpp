// Tells the files that `ingot import` wrote, and that nobody has changed since, from a user's own.
// Each carries a checksum of the rest of itself.
#pragma once

#include "ingot/tensor_file.hpp"

namespace ingot::cli {

std::string stamped_graph(std::string graph);
TensorFile stamped_weights(TensorMap tensors);

// Whether writing the second argument at `path` would lose something that no import can write again.
bool would_lose_work(const std::filesystem::path& path, const std::string& graph);
bool would_lose_work(const std::filesystem::path& path, const TensorMap& tensors);

}  // namespace ingot::cli
