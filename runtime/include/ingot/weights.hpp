// Saves and loads any generated Params and State, as safetensors under their names in the graph.
#pragma once

#include <filesystem>
#include <initializer_list>

#include "ingot/members.hpp"
#include "ingot/result.hpp"

namespace ingot {
namespace detail {

enum class Contents { weights, some_weights, checkpoint };

Result save_members(const std::filesystem::path& path, Contents contents,
                    std::initializer_list<ConstMembers> parts);
Result load_members(const std::filesystem::path& path, Contents contents,
                    std::initializer_list<Members> parts);

}  // namespace detail

template <class T>
concept Weights = TensorStruct<std::remove_reference_t<T>> || std::convertible_to<T, ConstMembers>;

// Atomic: `ingot::save("model.safetensors", params, state)`.
template <Weights... Parts>
Result save(const std::filesystem::path& path, const Parts&... parts) {
  return detail::save_members(path, detail::Contents::weights, {members_of(parts)...});
}

// Reads weights, a PyTorch state_dict or the weights in a checkpoint, and converts between float types.
// A failure names every missing, unexpected or misshapen tensor, and changes nothing.
template <Weights... Parts>
Result load(const std::filesystem::path& path, Parts&&... parts) {
  return detail::load_members(path, detail::Contents::weights, {members_of(parts)...});
}

// As `load`, but the file may hold other tensors too.
template <Weights... Parts>
Result load_subset(const std::filesystem::path& path, Parts&&... parts) {
  return detail::load_members(path, detail::Contents::some_weights, {members_of(parts)...});
}

}  // namespace ingot
