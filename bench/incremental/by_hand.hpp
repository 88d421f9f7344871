// The same net as engines write it: x86 intrinsics, one fused loop for each kind of move, and no checks.
#pragma once

#include <array>
#include <cstdint>

namespace by_hand {

inline constexpr int width = 1024;

struct alignas(64) Row {
  std::array<std::int16_t, width> values;
};

struct Net {
  std::array<Row, 768> table;
  std::array<Row, 2> weights;
  std::int32_t offset;
};

void add_sub(const Net& net, const Row& parent, int added, int removed, Row& child);
void add_sub_sub(const Net& net, const Row& parent, int added, int removed, int captured, Row& child);
void add_add_sub_sub(const Net& net, const Row& parent, const std::array<int, 2>& added,
                     const std::array<int, 2>& removed, Row& child);
std::int32_t evaluate(const Net& net, const Row& ours, const Row& theirs);

}  // namespace by_hand
