// A file of weights, matched by its headers alone with the members that it is to fill.
#pragma once

#include <set>

#include "files/failure.hpp"
#include "files/safetensors.hpp"
#include "ingot/weights.hpp"

namespace ingot::files {

inline constexpr std::string_view checkpoint_version_key = "ingot.checkpoint";
inline constexpr std::string_view checkpoint_version = "1";

void require_known_checkpoint_version(const Metadata& metadata);

// One tensor of a struct, under its name in files.
template <class Byte>
struct Member {
  std::string name;
  const TensorInfo* info;
  Byte* base;  // of the struct, or null where that is not in memory

  [[nodiscard]] std::vector<Index> shape() const {
    return {info->shape.begin(), info->shape.begin() + info->rank};
  }
  [[nodiscard]] std::span<Byte> data() const { return BasicMembers<Byte>{.base = base}.bytes(*info); }
};

template <class Byte>
std::vector<Member<Byte>> flatten(std::span<const BasicMembers<Byte>> parts) {
  std::vector<Member<Byte>> members;
  std::set<std::string> names;
  for (const auto& part : parts) {
    for (const TensorInfo& info : part.table) {
      const std::string name = std::string(part.prefix).append(info.name);
      if (!names.insert(name).second) {
        fail("two parts hold " + quote(name) + "; give each optimiser its own name, or use ingot::prefixed");
      }
      members.push_back({name, &info, part.base});
    }
  }
  return members;
}

class WeightsFile {
 public:
  // Fails with every missing, unexpected or misshapen tensor.
  WeightsFile(const std::filesystem::path& path, detail::Contents contents, std::span<const Members> parts);

  // In the member's dtype.
  std::vector<std::byte> read(const TensorInfo& info, const std::string& name);
  // The members that are in memory are read together, so that a failure changes none of them.
  void read_members();
  void write_members() const noexcept;

  [[nodiscard]] const Safetensors& source() const { return source_; }

 private:
  struct Location {
    Safetensors::File* file;
    const StoredTensor* tensor;
  };

  void leave_out_absent_memory(std::span<const Members> parts);
  [[nodiscard]] std::string misfits() const;
  [[nodiscard]] std::string left_over(detail::Contents contents, std::span<const Members> parts) const;

  Safetensors source_;
  std::map<std::string, Location> stored_;
  std::vector<Member<std::byte>> members_;
  std::vector<std::pair<std::byte*, std::vector<std::byte>>> pending_;
};

}  // namespace ingot::files
