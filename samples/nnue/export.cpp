// The export reads the model's descriptor, so it needs no change when the graph lists other tensors.
#include "export.hpp"

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "ingot/atomic_file.hpp"
#include "nnue_c.h"

namespace chess {

void export_weights(const nnue::Prepared& net, const std::string& path) {
  const std::span entries(nnue_model()->entries, nnue_model()->entry_count);
  const auto entry = std::ranges::find(entries, std::string_view("weights"), &ingot_entry::name);
  if (entry == entries.end()) throw std::runtime_error("the graph has no entry 'weights' to export");

  std::vector<std::vector<std::byte>> tensors;
  std::vector<ingot_output_span> outputs;
  std::size_t offset = 0;
  for (const ingot_tensor& tensor : std::span(entry->outputs.items, entry->outputs.count)) {
    const auto dtype = static_cast<ingot::DType>(tensor.dtype);
    std::size_t size = 1;
    std::string shape;
    for (const std::ptrdiff_t extent : std::span(tensor.largest_shape, tensor.rank)) {
      size *= extent;
      shape += '[' + std::to_string(extent) + ']';
    }
    std::printf("%10zu  %s %s%s\n", offset, std::string(name_of(dtype)).c_str(), tensor.name, shape.c_str());
    constexpr std::size_t alignment = 64;
    tensors.emplace_back((size * size_of(dtype) + alignment - 1) / alignment * alignment);
    outputs.push_back({tensors.back().data(), size});
    offset += tensors.back().size();
  }

  std::vector<std::byte> scratch(entry->workspace_bytes(nullptr, nullptr));
  ingot_call call{};
  call.prepared = &net;
  call.outputs = outputs.data();
  call.workspace = entry->make_workspace(scratch.data(), scratch.size(), nullptr, nullptr);
  if (const ingot_status status = entry->infer(&call); status.code != INGOT_OK)
    throw std::runtime_error(status.message);
  const std::vector<std::span<const std::byte>> parts(tensors.begin(), tensors.end());
  if (const ingot::Result written = ingot::write_atomically(path, parts); !written)
    throw std::runtime_error(written.message());
}

}  // namespace chess
