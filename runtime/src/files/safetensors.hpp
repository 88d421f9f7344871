// Reads safetensors a tensor at a time, from one file or from the shards that an index names.
#pragma once

#include "files/stored.hpp"

namespace ingot::files {

// What a header says of one tensor.
struct StoredTensor {
  std::string name;
  const StoredType* type = nullptr;
  std::vector<Index> shape{};
  std::uint64_t start = 0;  // in bytes, from the start of its file
  std::uint64_t bytes = 0;
};

struct Contents {
  std::vector<StoredTensor> tensors;  // in the file's order
  Metadata metadata;
};

// Reads the header of one file, and checks that its tensors fill the rest exactly.
Contents read_header(Input& input);

// Every file is open, and every header checked, before any tensor is read.
class Safetensors {
 public:
  struct File {
    std::filesystem::path path;
    Input input;
    std::vector<StoredTensor> tensors;  // of a shard, those that the index assigns to it
  };

  // `path` is a safetensors file or an index, whatever it is called.
  explicit Safetensors(const std::filesystem::path& path);

  [[nodiscard]] std::span<File> files() { return files_; }
  [[nodiscard]] std::span<const File> files() const { return files_; }
  // The metadata of all files together.
  [[nodiscard]] const Metadata& metadata() const { return metadata_; }
  Tensor read(File& file, const StoredTensor& tensor) const;

 private:
  File& add(const std::filesystem::path& path, Input input);

  std::vector<File> files_;
  Metadata metadata_;
  bool is_sharded_ = false;
};

}  // namespace ingot::files
