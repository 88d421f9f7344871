#include "files/stored.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <limits>
#include <system_error>
#include <utility>

#include "files/failure.hpp"

namespace ingot::files {
namespace {

std::int32_t from_u16(std::uint16_t value) { return value; }
std::int64_t from_u32(std::uint32_t value) { return value; }
bool from_flag(std::uint8_t value) { return value != 0; }

template <class From, auto Function>
void each(std::vector<std::byte>& data) {
  using To = decltype(Function(From{}));
  const std::size_t count = data.size() / sizeof(From);
  std::vector<std::byte> decoded(count * sizeof(To));
  std::transform(reinterpret_cast<const From*>(data.data()),
                 reinterpret_cast<const From*>(data.data()) + count, reinterpret_cast<To*>(decoded.data()),
                 Function);
  data = std::move(decoded);
}

// The first row for a dtype is the one that the writer uses.
constexpr StoredType stored_types[] = {
    {"F32", "f4", DType::f32, 4},
    {"F64", "f8", DType::f64, 8},
    {"I8", "i1", DType::i8, 1},
    {"U8", "u1", DType::u8, 1},
    {"I16", "i2", DType::i16, 2},
    {"I32", "i4", DType::i32, 4},
    {"I64", "i8", DType::i64, 8},
    {"BOOL", "b1", DType::boolean, 1, each<std::uint8_t, from_flag>},
    {"F16", "f2", DType::f16, 2},
    {"BF16", "", DType::bf16, 2},
    {"U16", "u2", DType::i32, 2, each<std::uint16_t, from_u16>},
    {"U32", "u4", DType::i64, 4, each<std::uint32_t, from_u32>},
    {"C64", "c8", DType::f32, 4, nullptr, true},
    {"", "c16", DType::f64, 8, nullptr, true},
};

}  // namespace

const StoredType& stored_type(std::string_view StoredType::*column, std::string_view name) {
  for (const StoredType& type : stored_types) {
    if (!name.empty() && type.*column == name) return type;
  }
  std::string known;
  for (const StoredType& type : stored_types) {
    if (!(type.*column).empty()) known.append(" ").append(type.*column);
  }
  fail("unsupported dtype " + quote(name) + "; save it as one of" + known);
}

std::string_view safetensors_name(DType real) {
  const auto matches = [&](const StoredType& type) { return type.read_as == real; };
  return std::find_if(std::begin(stored_types), std::end(stored_types), matches)->safetensors_name;
}

std::uint64_t byte_count(std::span<const Index> shape, std::size_t element_size) {
  // Empty tensors are held to the limit too, so that no product of extents overflows later.
  auto count = static_cast<Index>(element_size);
  bool empty = false;
  for (const Index extent : shape) {
    if (extent < 0) fail("the shape has a negative extent");
    if (extent > std::numeric_limits<Index>::max() / count) fail("the shape is too large");
    empty = empty || extent == 0;
    count *= std::max<Index>(extent, 1);
  }
  return empty ? 0 : static_cast<std::uint64_t>(count);
}

Tensor decode(const StoredType& type, std::vector<Index> shape, std::vector<std::byte> data) {
  if (type.decode != nullptr) type.decode(data);
  if (type.complex) shape.push_back(2);
  return {type.read_as, std::move(shape), std::move(data)};
}

Tensor as_asked(Tensor tensor, NarrowFloats narrow) {
  const bool is_narrow = tensor.dtype == DType::f16 || tensor.dtype == DType::bf16;
  if (is_narrow && narrow == NarrowFloats::widen) static_cast<void>(convert(tensor, DType::f32));
  return tensor;
}

Input::Input(const std::filesystem::path& path) {
  std::error_code error;
  if (std::filesystem::is_other(path, error)) fail("cannot read: it is a pipe or a device, not a file");
  size_ = std::filesystem::file_size(path, error);
  if (!error) modified_ = std::filesystem::last_write_time(path, error);
  if (error) fail("cannot read: " + error.message());
  stream_.open(path, std::ios::binary);
  if (!stream_) fail("cannot read: " + std::generic_category().message(errno));
  // Measured again through the open file, which an atomic save may have replaced since.
  size_ = static_cast<std::uint64_t>(stream_.seekg(0, std::ios::end).tellg());
  if (!stream_.seekg(0)) fail("cannot read: " + std::generic_category().message(errno));
}

void Input::seek(std::uint64_t position) {
  stream_.seekg(static_cast<std::streamoff>(position));
  position_ = position;
}

std::string Input::peek(std::size_t count) {
  std::string start = text(std::min<std::uint64_t>(count, remaining()), "the start");
  seek(position_ - start.size());
  return start;
}

void Input::require(std::uint64_t count, const std::string& what) const {
  if (count > remaining()) {
    fail("the file is cut short: " + what + " needs " + std::to_string(count) + " bytes, but only " +
         std::to_string(remaining()) + " are left");
  }
}

void Input::skip(std::uint64_t count, const std::string& what) {
  require(count, what);
  seek(position_ + count);
}

std::vector<std::byte> Input::bytes(std::uint64_t count, const std::string& what) {
  require(count, what);
  std::vector<std::byte> data(count);
  if (!stream_.read(reinterpret_cast<char*>(data.data()), static_cast<std::streamsize>(count))) {
    fail("cannot read " + what + ": the disk failed, or the file shrank meanwhile");
  }
  position_ += count;
  return data;
}

std::string Input::text(std::uint64_t count, const std::string& what) {
  const std::vector<std::byte> data = bytes(count, what);
  const auto* start = reinterpret_cast<const char*>(data.data());
  return {start, start + data.size()};
}

std::uint64_t Input::little_endian(std::size_t width, const std::string& what) {
  std::uint64_t value = 0;
  std::memcpy(&value, bytes(width, what).data(), width);
  return value;
}

void fail_as_other_format(std::string_view format, std::string_view start) {
  constexpr std::pair<std::string_view, std::string_view> signatures[] = {
      {"PK\x03\x04", "it is a zip archive, as torch.save and numpy.savez write; save it with safetensors"},
      {"\x93NUMPY", "it is a .npy file"},
      {"\x1F\x8B", "it is compressed with gzip; unpack it first"},
      {"version https://git-lfs", "it is a Git LFS pointer; run 'git lfs pull'"},
  };
  const std::string cause = "not a " + std::string(format) + " file";
  if (start.empty()) fail(cause + ": it is empty");
  for (const auto& [signature, hint] : signatures) {
    if (start.starts_with(signature)) fail(cause + ": " + std::string(hint));
  }
  fail(cause);
}

}  // namespace ingot::files
