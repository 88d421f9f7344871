// The format: a little-endian u64, a JSON header of that length, then the tensors' bytes with no gaps.
#include "files/safetensors.hpp"

#include <algorithm>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "files/failure.hpp"
#include "ingot/atomic_file.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::files {
namespace {

using Json = nlohmann::json;

constexpr std::string_view metadata_key = "__metadata__";
constexpr std::uint64_t max_header_bytes = 100'000'000;  // the format's own limit

struct Entry {
  std::string name;
  const StoredType* type = nullptr;
  std::vector<Index> shape{};
  std::vector<Index> offsets{};
};

// Takes the header as events, not as a tree, so that it sees repeated keys and stops at the first surprise.
class SafetensorsHeader final : public Json::json_sax_t {
 public:
  std::vector<Entry> entries;
  Metadata metadata;

  bool start_object(std::size_t /*size*/) override {
    expect(depth_ < 2, "an object");
    fields_.clear();
    ++depth_;
    return true;
  }
  bool key(std::string& key) override {
    if (depth_ == 1) {
      name_ = key;
      field_.clear();
      if (!names_.insert(key).second) reject("it appears twice");
      if (!in_metadata()) entries.push_back({key});
    } else {
      field_ = key;
      if (!fields_.insert(key).second) reject(quote(key) + " appears twice");
    }
    return true;
  }
  bool end_object() override {
    if (--depth_ == 1 && !in_metadata()) check(entries.back());
    return true;
  }
  bool start_array(std::size_t /*size*/) override {
    expect(depth_ == 2 && !in_metadata() && (field_ == "shape" || field_ == "data_offsets"), "a list");
    ++depth_;
    return true;
  }
  bool end_array() override {
    --depth_;
    return true;
  }
  bool string(std::string& text) override {
    expect(depth_ == 2 && (in_metadata() || field_ == "dtype"), "a string");
    if (in_metadata()) {
      metadata[field_] = text;
    } else {
      in_context([&] { entries.back().type = &stored_type(&StoredType::safetensors_name, text); });
    }
    return true;
  }
  bool number_unsigned(std::uint64_t value) override {
    expect(depth_ == 3, "a number");
    expect(value <= static_cast<std::uint64_t>(std::numeric_limits<Index>::max()), "so large a number");
    std::vector<Index>& list = field_ == "shape" ? entries.back().shape : entries.back().offsets;
    expect(list.size() < max_stored_rank, "so long a list");
    list.push_back(static_cast<Index>(value));
    return true;
  }
  bool null() override { return expect(depth_ == 1 && in_metadata(), "null"); }
  bool boolean(bool /*value*/) override { return expect(false, "true or false"); }
  bool number_integer(std::int64_t /*value*/) override { return expect(false, "a negative number"); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return expect(false, "a float");
  }
  bool binary(Json::binary_t& /*value*/) override { return expect(false, "binary data"); }
  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& /*error*/) override {
    fail("the header is not valid JSON, at its byte " + std::to_string(position));
  }

 private:
  [[nodiscard]] bool in_metadata() const { return name_ == metadata_key; }

  [[noreturn]] void reject(const std::string& cause) const {
    fail((in_metadata() ? "the metadata" : "tensor " + quote(name_)) + ": " + cause);
  }

  bool expect(bool allowed, const char* found) const {
    if (!allowed) reject((depth_ < 2 ? "its entry" : quote(field_)) + " cannot hold " + found);
    return true;
  }

  template <class Work>
  auto in_context(Work work) const -> decltype(work()) {
    try {
      return work();
    } catch (const std::runtime_error& error) {
      reject(error.what());
    }
  }

  void check(const Entry& entry) const {
    for (const char* field : {"dtype", "shape", "data_offsets"}) {
      if (!fields_.contains(field)) reject(quote(field) + " is missing");
    }
    if (entry.offsets.size() != 2 || entry.offsets[0] > entry.offsets[1]) {
      reject("'data_offsets' must be a start and an end");
    }
    const auto given = static_cast<std::uint64_t>(entry.offsets[1] - entry.offsets[0]);
    const auto needed = in_context([&] { return byte_count(entry.shape, element_size(*entry.type)); });
    if (given != needed) {
      reject("its dtype and shape need " + std::to_string(needed) + " bytes, but it has " +
             std::to_string(given));
    }
  }

  int depth_ = 0;  // 1: among the tensors; 2: among one's fields; 3: in a list
  std::string name_;
  std::string field_;
  std::set<std::string> names_;
  std::set<std::string> fields_;
};

std::string header_for(std::span<const TensorView* const> tensors, const Metadata& metadata) {
  Json header = Json::object();
  for (const auto& [key, value] : metadata) header[std::string(metadata_key)][key] = value;
  std::uint64_t position = 0;
  for (const TensorView* tensor : tensors) {
    const std::string what = "tensor " + quote(tensor->name);
    if (tensor->name == metadata_key) fail(what + ": safetensors reserves that name");
    if (header.contains(tensor->name)) fail(what + " appears twice");
    if (byte_count(tensor->shape, size_of(tensor->dtype)) != tensor->data.size()) {
      fail(what + " is " + describe(tensor->dtype, tensor->shape) + ", but has " +
           std::to_string(tensor->data.size()) + " bytes");
    }
    std::vector<Index> shape = tensor->shape;
    if (is_complex(tensor->dtype)) shape.push_back(2);
    Json& entry = header[tensor->name];
    entry["dtype"] = safetensors_name(real_part(tensor->dtype));
    entry["shape"] = shape;
    entry["data_offsets"] = Json::array({position, position + tensor->data.size()});
    position += tensor->data.size();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  if (text.size() > max_header_bytes) fail("the header would exceed the format's limit of 100 MB");
  return text;
}

}  // namespace

Contents read_header(Input& input) {
  const std::string start = input.peek(32);
  if (start.size() <= 8 || start[8] != '{') fail_as_other_format("safetensors", start);
  const std::uint64_t length = input.little_endian(8, "the header's length");
  if (length > max_header_bytes) fail_as_other_format("safetensors", start);
  SafetensorsHeader header;
  Json::sax_parse(input.text(length, "the header"), &header);

  // Tensors may not share bytes, so a small file cannot ask for much memory.
  std::sort(header.entries.begin(), header.entries.end(),
            [](const Entry& a, const Entry& b) { return a.offsets < b.offsets; });
  Contents contents{{}, std::move(header.metadata)};
  Index position = 0;
  for (Entry& entry : header.entries) {
    const std::string what = "tensor " + quote(entry.name);
    if (entry.offsets[0] < position) fail(what + " overlaps another");
    if (entry.offsets[0] > position) fail(what + " follows bytes that belong to no tensor");
    const auto bytes = static_cast<std::uint64_t>(entry.offsets[1] - position);
    contents.tensors.push_back({entry.name, entry.type, std::move(entry.shape), input.position(), bytes});
    input.skip(bytes, what);
    position = entry.offsets[1];
  }
  if (input.remaining() > 0)
    fail(std::to_string(input.remaining()) + " bytes at the end belong to no tensor");
  return contents;
}

}  // namespace ingot::files

namespace ingot {

Result write_safetensors(const std::filesystem::path& path, std::span<const TensorView> tensors,
                         const Metadata& metadata) {
  // Widest first, which aligns every tensor for readers that map the file.
  std::vector<const TensorView*> order;
  for (const TensorView& tensor : tensors) order.push_back(&tensor);
  std::stable_sort(order.begin(), order.end(), [](const TensorView* a, const TensorView* b) {
    return size_of(a->dtype) > size_of(b->dtype);
  });

  std::string header;
  if (Result made = files::attempt(path, [&] { header = files::header_for(order, metadata); }); !made)
    return made;
  const std::uint64_t length[] = {header.size()};
  std::vector<std::span<const std::byte>> parts{std::as_bytes(std::span(length)),
                                                std::as_bytes(std::span(header))};
  for (const TensorView* tensor : order) parts.push_back(tensor->data);
  return write_atomically(path, parts);
}

Result write_safetensors(const std::filesystem::path& path, const TensorFile& file) {
  std::vector<TensorView> views;
  views.reserve(file.tensors.size());
  for (const auto& [name, tensor] : file.tensors)
    views.push_back({name, tensor.dtype, tensor.shape, tensor.data});
  return write_safetensors(path, views, file.metadata);
}

}  // namespace ingot
