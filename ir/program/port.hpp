// How a kernel reaches memory.
#pragma once

#include "ir/shape/layout.hpp"

namespace ingot::ir {

using BufferId = std::int32_t;
inline constexpr BufferId no_buffer = -1;

// Where a tensor lies in a buffer.
struct Access {
  BufferId buffer = no_buffer;
  Layout layout{};
  Strides step_strides{};  // one for each enclosing step loop, from the outermost; missing ones are 0

  bool operator==(const Access&) const = default;
};

// A kernel's parameter. The strides of a view follow the kernel's axes.
struct Port {
  enum Kind : std::uint8_t { view, packed, pointer };
  enum Use : std::uint8_t { reads, writes, adds, scratch };

  Access access{};
  Kind kind = view;
  Use use = reads;
  Dim row_stride = 0;  // from one row of the batch to the next
};

using PortId = int;
inline constexpr PortId no_port = -1;

// A port's element at the kernel's position, plus `index_stride` times the element of any `indices`.
struct Element {
  PortId port = no_port;
  PortId indices = no_port;
  Dim index_stride = 0;
};

}  // namespace ingot::ir
