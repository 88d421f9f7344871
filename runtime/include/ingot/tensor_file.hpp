// Tensors in files: safetensors, and NumPy's .npy.
#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/result.hpp"
#include "ingot/scalar.hpp"

namespace ingot {

// Row-major, in the machine's byte order.
struct Tensor {
  DType dtype = DType::f32;
  std::vector<Index> shape;
  std::vector<std::byte> data;

  // T must be the type that `dtype` names.
  template <class T>
  [[nodiscard]] std::span<T> values() {
    return {reinterpret_cast<T*>(data.data()), data.size() / sizeof(T)};
  }
  template <class T>
  [[nodiscard]] std::span<const T> values() const {
    return {reinterpret_cast<const T*>(data.data()), data.size() / sizeof(T)};
  }

  bool operator==(const Tensor&) const = default;
};

// A named tensor in someone else's memory, to be written without a copy.
struct TensorView {
  std::string name;
  DType dtype = DType::f32;
  std::vector<Index> shape;
  std::span<const std::byte> data;
};

using TensorMap = std::map<std::string, Tensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

struct TensorFile {
  TensorMap tensors;
  Metadata metadata;
};

// What a reader makes of F16 and BF16: f32, or f16 and bf16.
enum class NarrowFloats : std::uint8_t { widen, keep };

// The readers widen what DType lacks (U16 to i32, U32 to i64), and give complex numbers as real ones with a
// last axis of 2. They replace their second argument, or on failure leave it alone.
Result read_npy(const std::filesystem::path& path, Tensor& tensor, NarrowFloats narrow = NarrowFloats::widen);
// `path` may also be an index of shards, such as Hugging Face's model.safetensors.index.json.
Result read_safetensors(const std::filesystem::path& path, TensorFile& file,
                        NarrowFloats narrow = NarrowFloats::widen);

// The further files that `read_safetensors` reads for `path`: none, unless it is an index.
Result list_shards(const std::filesystem::path& path, std::vector<std::filesystem::path>& shards);

// Atomic. Complex tensors are stored as real ones with a last axis of 2.
Result write_safetensors(const std::filesystem::path& path, const TensorFile& file);
Result write_safetensors(const std::filesystem::path& path, std::span<const TensorView> tensors,
                         const Metadata& metadata = {});

// Converts among f16, bf16, f32 and f64, between c64 and c128, or from real pairs (a last axis of 2) to
// complex. Any other change of dtype fails, and leaves the tensor alone.
Result convert(Tensor& tensor, DType dtype);

// As in "f32[3,4]".
std::string describe(DType dtype, std::span<const Index> shape);

namespace detail {

// Fails for a checkpoint in a format that this release does not know. `path` is for the message.
Result check_checkpoint_version(const std::filesystem::path& path, const TensorFile& file);
// Whether a name is that of PyTorch's count of a batch norm's batches, which matters only without momentum.
bool is_batch_count(std::string_view name);

}  // namespace detail

}  // namespace ingot
