#include "ingot/weights.hpp"

#include "files/weights_file.hpp"

namespace ingot::detail {

Result check_checkpoint_version(const std::filesystem::path& path, const TensorFile& file) {
  return files::attempt(path, [&] { files::require_known_checkpoint_version(file.metadata); });
}

bool is_batch_count(std::string_view name) {
  return name == "num_batches_tracked" || name.ends_with(".num_batches_tracked");
}

Result save_members(const std::filesystem::path& path, Contents contents,
                    const std::vector<ConstMembers>& parts) {
  std::vector<TensorView> views;
  Result listed = files::attempt(path, [&] {
    for (const auto& member : files::flatten<const std::byte>(parts))
      views.push_back({member.name, member.info->dtype, member.shape(), member.data()});
  });
  if (!listed) return listed;
  Metadata metadata;
  if (contents == Contents::checkpoint)
    metadata.emplace(files::checkpoint_version_key, files::checkpoint_version);
  return write_safetensors(path, views, metadata);
}

Result load_members(const std::filesystem::path& path, Contents contents, const std::vector<Members>& parts) {
  return files::attempt(path, [&] {
    files::WeightsFile file(path, contents, parts);
    file.read_members();
    file.write_members();
  });
}

}  // namespace ingot::detail
