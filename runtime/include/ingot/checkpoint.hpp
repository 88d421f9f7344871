// Everything that a run needs to continue bit for bit, in one safetensors file.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "ingot/members.hpp"
#include "ingot/result.hpp"
#include "ingot/weights.hpp"

namespace ingot {

// A number of the caller's to keep in a checkpoint, such as the epoch or a position in the data.
class Counter {
 public:
  Counter(std::string_view name, std::int64_t& value) : info_{name, DType::i64}, value_(&value) {}

  [[nodiscard]] Members members() const {
    return {{&info_, 1}, reinterpret_cast<std::byte*>(value_), "ingot/counter/"};
  }

 private:
  TensorInfo info_;
  std::int64_t* value_;
};

// Atomic. The parts are Params, State, optimisers and counters, in any order and number.
template <class... Parts>
Result save_checkpoint(const std::filesystem::path& path, const Parts&... parts) {
  static_assert(detail::has_needed_state<Parts...>,
                "this net keeps running statistics in its State, and infers wrongly without them: "
                "pass the State to ingot::save_checkpoint too");
  if (Result ready = detail::first_failure(parts...); !ready) return ready;
  return detail::save_members(path, detail::Contents::checkpoint, {members_of(parts)...});
}

// Takes the parts that were saved. A failure names every tensor that does not fit, and changes nothing.
template <class... Parts>
Result load_checkpoint(const std::filesystem::path& path, Parts&&... parts) {
  static_assert(detail::has_needed_state<Parts...>,
                "this net keeps running statistics in its State, and infers wrongly without them: "
                "pass the State to ingot::load_checkpoint too, or call ingot::load_subset to leave them out");
  if (Result ready = detail::first_failure(parts...); !ready) return ready;
  return detail::load_members(path, detail::Contents::checkpoint, {members_of(parts)...});
}

}  // namespace ingot
