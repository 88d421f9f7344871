// How the importer says no, and the limits past which it does.
#pragma once

#include "ingot/scalar.hpp"
#include "ir/error.hpp"

namespace ingot::onnx_import {

// Says what is wrong, as the op table does. Whoever catches it knows the node or the file, and adds where.
using Refusal = ir::Error;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  ir::fail(format, std::forward<Args>(args)...);
}

namespace limit {
inline constexpr Index elements = Index{1} << 40;           // in one stored tensor
inline constexpr Index taps = 4096;                         // of a window that takes a node for each
inline constexpr Index known_elements = 256;                // in a tensor whose values the importer follows
inline constexpr Index computed_elements = Index{1} << 20;  // folded during one import
inline constexpr Index written_elements = Index{1} << 19;   // in a model's larger constants
}  // namespace limit

}  // namespace ingot::onnx_import
