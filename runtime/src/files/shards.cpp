// An index is the JSON that Hugging Face writes as model.safetensors.index.json. Its "weight_map" gives the
// file of each tensor.
#include <nlohmann/json.hpp>
#include <set>
#include <utility>

#include "files/failure.hpp"
#include "files/safetensors.hpp"

namespace ingot::files {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;
using namespace std::string_view_literals;

constexpr std::uint64_t max_index_bytes = 100'000'000;  // as for a header

// A safetensors file may start with '{' too, but the high bytes of its header's length are zero.
bool is_index(Input& input) {
  const std::string start = input.peek(32);
  const std::size_t first = start.find_first_not_of(" \t\r\n");
  return first != start.npos && start[first] == '{' && start.find('\0') == start.npos;
}

// An index comes with a download, so it must not reach into other folders, on any system.
bool is_plain_file_name(std::string_view name) {
  return !name.empty() && name != "." && name != ".." && name.find_first_of("/\\:\0"sv) == name.npos;
}

Json parse_index(Input& input) {
  if (input.remaining() > max_index_bytes)
    fail("not a safetensors file, and too large for an index of shards");
  try {
    return Json::parse(input.text(input.remaining(), "the index"));
  } catch (const Json::parse_error& error) {
    fail("the index of shards is not valid JSON, at its byte " + std::to_string(error.byte));
  }
}

// The names of the tensors in each shard.
std::map<fs::path, std::set<std::string>> read_index(const fs::path& path, Input& input) {
  const Json index = parse_index(input);
  const auto weight_map = index.find("weight_map");
  if (weight_map == index.end() || !weight_map->is_object())
    fail("not a safetensors file, nor an index of shards: it is JSON without a 'weight_map' object");
  std::map<fs::path, std::set<std::string>> shards;
  for (const auto& [tensor, file] : weight_map->get_ref<const Json::object_t&>()) {
    const std::string name = file.is_string() ? file.get<std::string>() : "";
    if (!is_plain_file_name(name))
      fail("tensor " + quote(tensor) + ": its shard must be the name of a file beside the index");
    // Links are not resolved: Hugging Face's cache links each file to a blob of another name.
    shards[path.parent_path() / std::u8string(name.begin(), name.end())].insert(tensor);
  }
  return shards;
}

void keep_only(std::set<std::string> names, std::vector<StoredTensor>& tensors) {
  std::erase_if(tensors, [&](const StoredTensor& tensor) { return !names.contains(tensor.name); });
  for (const StoredTensor& tensor : tensors) names.erase(tensor.name);
  if (!names.empty()) fail("it lacks tensor " + quote(*names.begin()) + ", which the index puts there");
}

template <class Work>
auto naming_shard(const fs::path& shard, Work work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    fail("shard " + quote(text_of(shard.filename())) + ": " + error.what());
  }
}

}  // namespace

Safetensors::Safetensors(const fs::path& path) {
  Input input(path);
  is_sharded_ = is_index(input);
  if (!is_sharded_) {
    add(path, std::move(input));
    return;
  }
  for (const auto& shard : read_index(path, input)) {
    const fs::path& file = shard.first;
    naming_shard(file, [&] { keep_only(shard.second, add(file, Input(file)).tensors); });
  }
}

Safetensors::File& Safetensors::add(const fs::path& path, Input input) {
  Contents contents = read_header(input);
  metadata_.merge(contents.metadata);
  return files_.emplace_back(File{path, std::move(input), std::move(contents.tensors)});
}

Tensor Safetensors::read(File& file, const StoredTensor& tensor) const {
  const auto read_it = [&] {
    file.input.seek(tensor.start);
    return decode(*tensor.type, tensor.shape, file.input.bytes(tensor.bytes, "tensor " + quote(tensor.name)));
  };
  return is_sharded_ ? naming_shard(file.path, read_it) : read_it();
}

}  // namespace ingot::files

namespace ingot {

Result read_safetensors(const std::filesystem::path& path, TensorFile& file, NarrowFloats narrow) {
  return files::attempt(path, [&] {
    files::Safetensors source(path);
    TensorFile whole{{}, source.metadata()};
    for (files::Safetensors::File& part : source.files()) {
      for (const files::StoredTensor& tensor : part.tensors)
        whole.tensors[tensor.name] = files::as_asked(source.read(part, tensor), narrow);
    }
    file = std::move(whole);
  });
}

Result list_shards(const std::filesystem::path& path, std::vector<std::filesystem::path>& shards) {
  return files::attempt(path, [&] {
    files::Input input(path);
    std::vector<std::filesystem::path> found;
    if (files::is_index(input)) {
      for (const auto& [file, tensors] : files::read_index(path, input)) found.push_back(file);
    }
    shards = std::move(found);
  });
}

}  // namespace ingot
