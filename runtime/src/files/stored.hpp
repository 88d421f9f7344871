// What the readers share: the element types that files hold, and input that is checked against the file's
// size.
#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/tensor_file.hpp"

namespace ingot::files {

static_assert(std::endian::native == std::endian::little, "tensor files need a little-endian machine");

// NumPy's own limit.
inline constexpr std::size_t max_stored_rank = 64;

struct StoredType {
  std::string_view safetensors_name;
  std::string_view npy_name;
  DType read_as = DType::f32;
  std::size_t width = 0;                              // of one real number, in bytes
  void (*decode)(std::vector<std::byte>&) = nullptr;  // null where the bytes are right as they are
  bool complex = false;
};

// The type whose `column` is `name`. Fails with a list of the known names.
const StoredType& stored_type(std::string_view StoredType::*column, std::string_view name);
std::string_view safetensors_name(DType real);

constexpr bool is_complex(DType dtype) { return dtype == DType::c64 || dtype == DType::c128; }
constexpr DType real_part(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::c64 ? DType::f32 : DType::f64;
}

// Fails on a negative extent or an overflow.
std::uint64_t byte_count(std::span<const Index> shape, std::size_t element_size);
inline std::size_t element_size(const StoredType& type) { return type.complex ? 2 * type.width : type.width; }

Tensor decode(const StoredType& type, std::vector<Index> shape, std::vector<std::byte> data);
// The tensor in f32, if it holds narrow floats that are to be widened.
Tensor as_asked(Tensor tensor, NarrowFloats narrow);

class Input {
 public:
  explicit Input(const std::filesystem::path& path);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  // The time is read before the file is opened, so a change during or after opening gives the file another
  // time.
  [[nodiscard]] std::filesystem::file_time_type modified() const { return modified_; }
  [[nodiscard]] std::uint64_t position() const { return position_; }
  [[nodiscard]] std::uint64_t remaining() const { return size_ - position_; }
  void seek(std::uint64_t position);
  // Up to `count` bytes, which stay unread.
  std::string peek(std::size_t count);
  // `what` names the part for the message, should the file be too short for it.
  std::vector<std::byte> bytes(std::uint64_t count, const std::string& what);
  void skip(std::uint64_t count, const std::string& what);
  std::string text(std::uint64_t count, const std::string& what);
  std::uint64_t little_endian(std::size_t width, const std::string& what);

 private:
  void require(std::uint64_t count, const std::string& what) const;

  std::ifstream stream_;
  std::filesystem::file_time_type modified_;
  std::uint64_t size_ = 0;
  std::uint64_t position_ = 0;
};

// Fails with "not a `format` file", and what the file is instead, where its first bytes tell.
[[noreturn]] void fail_as_other_format(std::string_view format, std::string_view start);

}  // namespace ingot::files
