// What the fuzz targets share. Any exception that leaves a target is a finding.
#pragma once

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string_view>

#include "ingot/tensor_file.hpp"

namespace ingot::fuzz {

inline std::string_view text_of(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

// For the readers that take a path. The file is in the working directory.
inline std::filesystem::path saved_as(const char* name, std::string_view bytes) {
  std::filesystem::remove(name);  // some file systems flush a file that is overwritten
  std::ofstream(name, std::ios::binary) << bytes;
  return name;
}

inline void require(bool holds, const char* claim) {
  if (!holds) throw std::logic_error(claim);
}

inline void check_whole(const Tensor& tensor) {
  std::size_t bytes = size_of(tensor.dtype);
  for (const Index extent : tensor.shape) bytes *= static_cast<std::size_t>(extent);
  require(bytes == tensor.data.size(), "a tensor has the bytes that its shape needs");
}

}  // namespace ingot::fuzz
