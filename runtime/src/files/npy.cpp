// The format: a magic string, a version, a header that is a Python dict literal, then the elements.
#include <algorithm>
#include <charconv>
#include <cstring>
#include <optional>
#include <utility>

#include "files/failure.hpp"
#include "files/stored.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::files {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

struct NpyHeader {
  std::string descr;
  bool column_major = false;
  std::vector<Index> shape;
};

class NpyHeaderParser {
 public:
  explicit NpyHeaderParser(std::string_view text) : rest_(text) {}

  NpyHeader parse() {
    std::optional<std::string> descr;
    std::optional<bool> column_major;
    std::optional<std::vector<Index>> shape;
    expect("{");
    items("}", [&] {
      const std::string key = string();
      expect(":");
      if (key == "descr" && !descr) {
        if (accept("[")) fail("structured arrays are not supported; save each field on its own");
        descr = string();
      } else if (key == "fortran_order" && !column_major) {
        column_major = accept("True");
        if (!*column_major) expect("False");
      } else if (key == "shape" && !shape) {
        shape = tuple();
      } else {
        fail("the header has an unknown or repeated key " + quote(key));
      }
    });
    skip_space();
    if (!rest_.empty()) malformed("its end");
    if (!descr || !column_major || !shape) fail("the header needs 'descr', 'fortran_order' and 'shape'");
    return {*descr, *column_major, *shape};
  }

 private:
  [[noreturn]] void malformed(const std::string& expected) const {
    fail("the header is malformed: expected " + expected + " at " + quote(rest_.substr(0, 16)));
  }

  void skip_space() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_space();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!accept(token)) malformed(quote(token));
  }

  template <class Item>
  void items(std::string_view closer, Item item) {
    while (!accept(closer)) {
      item();
      if (!accept(",")) return expect(closer);
    }
  }

  std::string string() {
    const bool single = accept("'");
    if (!single && !accept("\"")) malformed("a string");
    const std::size_t end = rest_.find(single ? '\'' : '"');
    if (end == std::string_view::npos) malformed("a closing quote");
    std::string text(rest_.substr(0, end));
    rest_.remove_prefix(end + 1);
    return text;
  }

  std::vector<Index> tuple() {
    std::vector<Index> extents;
    expect("(");
    items(")", [&] {
      if (extents.size() == max_stored_rank) fail("the shape has too many axes");
      const auto [end, error] =
          std::from_chars(rest_.data(), rest_.data() + rest_.size(), extents.emplace_back());
      if (error != std::errc{}) malformed("an extent");
      rest_.remove_prefix(static_cast<std::size_t>(end - rest_.data()));
      accept("L");  // Python 2's long integers
    });
    return extents;
  }

  std::string_view rest_;
};

std::vector<std::byte> to_row_major(const std::vector<std::byte>& data, std::span<const Index> shape,
                                    std::size_t element) {
  std::vector<Index> strides(shape.size());
  auto stride = static_cast<Index>(element);
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) strides[axis] = stride;

  std::vector<std::byte> ordered(data.size());
  std::vector<Index> index(shape.size());
  Index to = 0;
  for (std::size_t from = 0; from < data.size(); from += element) {
    std::memcpy(ordered.data() + to, data.data() + from, element);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      to += strides[axis];
      if (++index[axis] < shape[axis]) break;
      to -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return ordered;
}

Tensor read(const std::filesystem::path& path) {
  Input input(path);
  if (const std::string start = input.peek(32); !start.starts_with(magic))
    fail_as_other_format(".npy", start);
  input.bytes(magic.size(), "the magic string");
  const std::uint64_t major = input.little_endian(2, "the version") & 0xFFU;
  if (major < 1 || major > 3) fail("unsupported .npy version " + std::to_string(major));
  const std::uint64_t length = input.little_endian(major == 1 ? 2 : 4, "the header's length");
  NpyHeader header = NpyHeaderParser(input.text(length, "the header")).parse();

  const bool has_byte_order = header.descr.find_first_of("<>|=") == 0;
  const StoredType& type = stored_type(&StoredType::npy_name, header.descr.substr(has_byte_order ? 1 : 0));
  std::vector<std::byte> data = input.bytes(byte_count(header.shape, element_size(type)), "the array");
  if (input.remaining() > 0) fail(std::to_string(input.remaining()) + " bytes follow the array");

  if (header.descr.starts_with('>')) {
    for (std::size_t at = 0; at < data.size(); at += type.width)
      std::reverse(&data[at], &data[at] + type.width);
  }
  if (header.column_major) data = to_row_major(data, header.shape, element_size(type));
  return decode(type, std::move(header.shape), std::move(data));
}

}  // namespace
}  // namespace ingot::files

namespace ingot {

Result read_npy(const std::filesystem::path& path, Tensor& tensor, NarrowFloats narrow) {
  return files::attempt(path, [&] { tensor = files::as_asked(files::read(path), narrow); });
}

}  // namespace ingot
