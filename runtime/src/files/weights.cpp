#include "ingot/weights.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "files/failure.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::detail {
namespace {

using files::fail;
using files::quote;

constexpr std::string_view version_key = "ingot.checkpoint";
constexpr std::string_view version = "1";
constexpr std::string_view training_prefix = "ingot/";  // of what a checkpoint holds beside the weights

template <class Byte>
struct Member {
  std::string name;
  DType dtype;
  std::vector<Index> shape;
  std::span<Byte> data;
  bool is_learned;
};

template <class Byte>
std::vector<Member<Byte>> flatten(std::initializer_list<BasicMembers<Byte>> parts) {
  std::vector<Member<Byte>> members;
  std::set<std::string> names;
  for (const auto& part : parts) {
    for (const TensorInfo& info : part.table) {
      const std::string name = std::string(part.prefix).append(info.name);
      if (!names.insert(name).second) {
        fail("two parts hold " + quote(name) + "; give each optimiser its own name, or use ingot::prefixed");
      }
      members.push_back({name,
                         info.dtype,
                         {info.shape.begin(), info.shape.begin() + info.rank},
                         part.bytes(info),
                         info.learned});
    }
  }
  return members;
}

// A State that is passed for its learned members may also hold a stream's memory, which a file of weights
// need not have. It must have all of that or none.
std::set<std::string> memory_left_out(std::initializer_list<Members> parts, const TensorFile& file) {
  std::set<std::string> names;
  for (const Members& part : parts) {
    if (std::ranges::none_of(part.table, &TensorInfo::learned)) continue;
    std::set<std::string> memory;
    for (const TensorInfo& info : part.table) {
      if (!info.learned) memory.insert(std::string(part.prefix).append(info.name));
    }
    const auto is_stored = [&](const std::string& name) { return file.tensors.contains(name); };
    if (std::ranges::none_of(memory, is_stored)) names.merge(memory);
  }
  return names;
}

// Brings `tensor` to the member's dtype. Returns what is wrong with it, if anything.
std::string fit(Tensor& tensor, const Member<std::byte>& member) {
  const std::string stored = describe(tensor.dtype, tensor.shape);
  if (convert(tensor, member.dtype) && tensor.shape == member.shape) return {};
  return "\n  misshapen " + quote(member.name) + ": the file has " + stored + ", but the model has " +
         describe(member.dtype, member.shape);
}

}  // namespace

Result check_checkpoint_version(const std::filesystem::path& path, const TensorFile& file) {
  const auto found = file.metadata.find(version_key);
  if (found == file.metadata.end() || found->second == version) return {};
  return files::failure(path, "the checkpoint has format version " + quote(found->second) +
                                  ", but this Ingot reads " + quote(version) + "; use a newer Ingot");
}

bool is_batch_count(std::string_view name) {
  return name == "num_batches_tracked" || name.ends_with(".num_batches_tracked");
}

Result save_members(const std::filesystem::path& path, Contents contents,
                    std::initializer_list<ConstMembers> parts) {
  std::vector<TensorView> views;
  Result listed = files::attempt(path, [&] {
    for (const auto& member : flatten(parts))
      views.push_back({member.name, member.dtype, member.shape, member.data});
  });
  if (!listed) return listed;
  Metadata metadata;
  if (contents == Contents::checkpoint) metadata.emplace(version_key, version);
  return write_safetensors(path, views, metadata);
}

Result load_members(const std::filesystem::path& path, Contents contents,
                    std::initializer_list<Members> parts) {
  TensorFile file;
  if (Result read = read_safetensors(path, file, NarrowFloats::keep); !read) return read;
  if (Result known = check_checkpoint_version(path, file); !known) return known;
  return files::attempt(path, [&] {
    const bool checkpoint = file.metadata.contains(version_key);
    if (contents == Contents::checkpoint && !checkpoint) {
      fail("not a checkpoint, as it has no format version; read plain weights with ingot::load");
    }
    auto members = flatten(parts);
    if (contents != Contents::checkpoint) {
      const std::set<std::string> left_out = memory_left_out(parts, file);
      std::erase_if(members, [&](const auto& member) { return left_out.contains(member.name); });
    }
    for (const Members& part : parts) {
      for (const std::string& name : part.spare) file.tensors.erase(name);
    }
    TensorMap wanted;
    std::string problems;
    for (const auto& member : members) {
      if (auto node = file.tensors.extract(member.name)) {
        problems += fit(node.mapped(), member);
        wanted.insert(std::move(node));
      } else {
        problems += "\n  missing " + quote(member.name) + ", " + describe(member.dtype, member.shape);
        if (member.is_learned)
          problems += ", a running statistic; ingot::load_subset without the State leaves it out";
      }
    }
    const auto may_be_left_over = [&](const std::string& name) {
      if (contents != Contents::weights) return contents == Contents::some_weights;
      return checkpoint ? name.starts_with(training_prefix) : is_batch_count(name);
    };
    for (const auto& [name, tensor] : file.tensors) {
      if (may_be_left_over(name)) continue;
      problems += "\n  unexpected " + quote(name) + ", " + describe(tensor.dtype, tensor.shape);
    }
    if (!problems.empty()) fail("its tensors do not fit, so nothing was loaded:" + problems);

    for (const auto& member : members) {
      const std::vector<std::byte>& data = wanted.at(member.name).data;
      std::copy(data.begin(), data.end(), member.data.begin());
    }
  });
}

}  // namespace ingot::detail
