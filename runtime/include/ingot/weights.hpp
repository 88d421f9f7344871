// Saves and loads any generated Params and State, as safetensors under their names in the graph.
#pragma once

#include <filesystem>
#include <type_traits>
#include <vector>

#include "ingot/members.hpp"
#include "ingot/result.hpp"

namespace ingot {
namespace detail {

enum class Contents { weights, some_weights, checkpoint };

Result save_members(const std::filesystem::path& path, Contents contents,
                    const std::vector<ConstMembers>& parts);
Result load_members(const std::filesystem::path& path, Contents contents, const std::vector<Members>& parts);

// An optimiser with bad settings has no state to save or load, and must say why.
template <class... Parts>
Result first_failure(const Parts&... parts) {
  Result result;
  [[maybe_unused]] const auto check = [&](const auto& part) {
    if constexpr (requires { part.status(); }) {
      if (result) result = part.status();
    }
  };
  (check(parts), ...);
  return result;
}

template <class Part>
struct Unprefixed : std::type_identity<Part> {};
template <class T>
struct Unprefixed<Prefixed<T>> : std::remove_const<T> {};
template <class Part>
using StructIn = typename Unprefixed<std::remove_cvref_t<Part>>::type;

template <class Wanted, class... Parts>
inline constexpr bool is_among = (std::is_void_v<Wanted> || ... || std::is_same_v<Wanted, StructIn<Parts>>);

// Whether each Params comes with the State that its net needs, if it needs one.
template <class... Parts>
inline constexpr bool has_needed_state = (is_among<typename StateNeededBy<StructIn<Parts>>::Type, Parts...> &&
                                          ...);

}  // namespace detail

template <class T>
concept Weights = TensorStruct<std::remove_reference_t<T>> || std::convertible_to<T, ConstMembers>;

// As `save`, but the parts need not be a whole net.
template <Weights... Parts>
Result save_subset(const std::filesystem::path& path, const Parts&... parts) {
  return detail::save_members(path, detail::Contents::weights, {members_of(parts)...});
}

// Atomic: `ingot::save("model.safetensors", params, state)`.
template <Weights... Parts>
Result save(const std::filesystem::path& path, const Parts&... parts) {
  static_assert(detail::has_needed_state<Parts...>,
                "this net keeps running statistics in its State, and infers wrongly without them: "
                "call ingot::save(path, params, state), or ingot::save_subset to leave them out");
  return save_subset(path, parts...);
}

// Reads weights, a PyTorch state_dict or the weights in a checkpoint, and converts between float types.
// A failure names every missing, unexpected or misshapen tensor, and changes nothing.
template <Weights... Parts>
Result load(const std::filesystem::path& path, Parts&&... parts) {
  static_assert(detail::has_needed_state<Parts...>,
                "this net keeps running statistics in its State, and infers wrongly without them: "
                "call ingot::load(path, params, state), or ingot::load_subset to leave them out");
  return detail::load_members(path, detail::Contents::weights, {members_of(parts)...});
}

// As `load`, but the file may hold other tensors too, and the parts need not be a whole net. From a
// checkpoint, it also takes optimisers and counters.
template <class... Parts>
Result load_subset(const std::filesystem::path& path, Parts&&... parts) {
  if (Result ready = detail::first_failure(parts...); !ready) return ready;
  return detail::load_members(path, detail::Contents::some_weights, {members_of(parts)...});
}

}  // namespace ingot
