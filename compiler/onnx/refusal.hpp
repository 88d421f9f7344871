// How the importer says no, and the limits past which it does.
#pragma once

#include <fmt/core.h>

#include <stdexcept>
#include <utility>

#include "ingot/scalar.hpp"

namespace ingot::onnx_import {

// Says what is wrong. Whoever catches it knows the node or the file, and adds where.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw Refusal(fmt::format(format, std::forward<Args>(args)...));
}

namespace limit {
inline constexpr Index elements = Index{1} << 40;           // in one tensor
inline constexpr Index nodes = 250'000;                     // in the translated graph
inline constexpr Index taps = 4096;                         // of a window that takes a node for each
inline constexpr Index known_elements = 256;                // in a tensor whose values the importer follows
inline constexpr Index computed_elements = Index{1} << 23;  // folded or tabulated during one import
inline constexpr Index written_elements = Index{1} << 19;  // in a model's larger constants; as many in tables
}  // namespace limit

}  // namespace ingot::onnx_import
