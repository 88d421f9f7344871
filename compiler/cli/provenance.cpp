#include "compiler/cli/provenance.hpp"

#include <fmt/core.h>

#include <fstream>
#include <sstream>

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view weights_key = "ingot.import";

std::string checksum(std::string_view text) {
  return fmt::format("{:016x}", scalar::bits(scalar::hash(text)));
}

Metadata stamp_of(const TensorMap& tensors) {
  std::string summary;
  for (const auto& [name, tensor] : tensors) {
    const std::string_view bytes(reinterpret_cast<const char*>(tensor.data.data()), tensor.data.size());
    summary += fmt::format("{} {} {}\n", name, describe(tensor.dtype, tensor.shape), checksum(bytes));
  }
  return {{std::string(weights_key), checksum(summary)}};
}

// The stamp is the line after the opening brace.
std::size_t second_line(std::string_view text) { return text.find('\n') + 1; }

std::string without_stamp(std::string graph) {
  const std::size_t start = second_line(graph);
  return graph.erase(start, second_line(std::string_view(graph).substr(start)));
}

// A device, a pipe and an empty file hold nothing.
bool holds_data(const fs::path& path) {
  std::error_code unknown;
  return fs::is_regular_file(path, unknown) && !fs::is_empty(path, unknown);
}

}  // namespace

std::string stamped_graph(std::string graph) {
  const std::string stamp =
      fmt::format("  \"doc\": \"Written by ingot import, with checksum {}.\",\n", checksum(graph));
  return graph.insert(second_line(graph), stamp);
}

TensorFile stamped_weights(TensorMap tensors) {
  Metadata stamp = stamp_of(tensors);
  return {std::move(tensors), std::move(stamp)};
}

bool would_lose_work(const fs::path& path, const std::string& graph) {
  if (!holds_data(path)) return false;
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string old = contents.str();
  return old != graph && old != stamped_graph(without_stamp(old));
}

bool would_lose_work(const fs::path& path, const TensorMap& tensors) {
  if (!holds_data(path)) return false;
  TensorFile old;
  return !read_safetensors(path, old, NarrowFloats::keep) ||
         (old.tensors != tensors && old.metadata != stamp_of(old.tensors));
}

}  // namespace ingot::cli
