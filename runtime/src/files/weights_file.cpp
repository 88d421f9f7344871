#include "files/weights_file.hpp"

#include <algorithm>

namespace ingot::files {
namespace {

constexpr std::string_view training_prefix = "ingot/";  // of what a checkpoint holds beside the weights

// With the dtype and shape that reading it would give, and no data.
Tensor outline_of(const StoredTensor& stored) { return decode(*stored.type, stored.shape, {}); }

std::string describe(const Tensor& tensor) { return ingot::describe(tensor.dtype, tensor.shape); }

}  // namespace

void require_known_checkpoint_version(const Metadata& metadata) {
  const auto found = metadata.find(checkpoint_version_key);
  if (found == metadata.end() || found->second == checkpoint_version) return;
  fail("the checkpoint has format version " + quote(found->second) + ", but this Ingot reads " +
       quote(checkpoint_version) + "; use a newer Ingot");
}

WeightsFile::WeightsFile(const std::filesystem::path& path, detail::Contents contents,
                         std::span<const Members> parts)
    : source_(path) {
  require_known_checkpoint_version(source_.metadata());
  if (contents == detail::Contents::checkpoint && !source_.metadata().contains(checkpoint_version_key))
    fail("not a checkpoint, as it has no format version; read plain weights with ingot::load");
  for (Safetensors::File& file : source_.files()) {
    for (const StoredTensor& tensor : file.tensors) stored_[tensor.name] = {&file, &tensor};
  }
  members_ = flatten(parts);
  if (contents != detail::Contents::checkpoint) leave_out_absent_memory(parts);
  const std::string problems = misfits() + left_over(contents, parts);
  if (!problems.empty()) fail("its tensors do not fit, so nothing was loaded:" + problems);
}

// A State that is passed for its learned members may also hold a stream's memory, which a file of weights
// need not have. It must have all of that or none.
void WeightsFile::leave_out_absent_memory(std::span<const Members> parts) {
  for (const Members& part : parts) {
    if (std::ranges::none_of(part.table, &TensorInfo::learned)) continue;
    std::set<std::string> memory;
    for (const TensorInfo& info : part.table) {
      if (!info.learned) memory.insert(std::string(part.prefix).append(info.name));
    }
    if (std::ranges::none_of(memory, [&](const std::string& name) { return stored_.contains(name); }))
      std::erase_if(members_, [&](const auto& member) { return memory.contains(member.name); });
  }
}

std::string WeightsFile::misfits() const {
  std::string problems;
  for (const auto& member : members_) {
    const std::string wanted = ingot::describe(member.info->dtype, member.shape());
    const auto found = stored_.find(member.name);
    if (found == stored_.end()) {
      problems += "\n  missing " + quote(member.name) + ", " + wanted;
      if (member.info->learned)
        problems += ", a running statistic; ingot::load_subset without the State leaves it out";
      continue;
    }
    const Tensor stored = outline_of(*found->second.tensor);
    if (Tensor converted = stored;
        convert(converted, member.info->dtype) && converted.shape == member.shape())
      continue;
    problems += "\n  misshapen " + quote(member.name) + ": the file has " + describe(stored) +
                ", but the model has " + wanted;
  }
  return problems;
}

std::string WeightsFile::left_over(detail::Contents contents, std::span<const Members> parts) const {
  if (contents == detail::Contents::some_weights) return {};
  std::set<std::string_view> expected;
  for (const auto& member : members_) expected.insert(member.name);
  for (const Members& part : parts) expected.insert(part.spare.begin(), part.spare.end());
  const bool is_checkpoint = source_.metadata().contains(checkpoint_version_key);
  std::string problems;
  for (const auto& [name, location] : stored_) {
    const bool is_no_weight =
        is_checkpoint ? name.starts_with(training_prefix) : detail::is_batch_count(name);
    if (expected.contains(name) || (contents == detail::Contents::weights && is_no_weight)) continue;
    problems += "\n  unexpected " + quote(name) + ", " + describe(outline_of(*location.tensor));
  }
  return problems;
}

std::vector<std::byte> WeightsFile::read(const TensorInfo& info, const std::string& name) {
  const auto [file, stored] = stored_.at(name);
  Tensor tensor = source_.read(*file, *stored);
  if (const Result converted = convert(tensor, info.dtype); !converted) fail(converted.message());
  return std::move(tensor.data);
}

void WeightsFile::read_members() {
  for (const auto& member : members_) {
    if (member.base != nullptr) pending_.emplace_back(member.data().data(), read(*member.info, member.name));
  }
}

void WeightsFile::write_members() const noexcept {
  for (const auto& [member, data] : pending_) std::ranges::copy(data, member);
}

}  // namespace ingot::files
