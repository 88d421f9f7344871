#include "passes/memory/regions.hpp"

namespace ingot::passes {
namespace {

// The size that a block's bytes are a multiple of. `size` is always a multiple of `step`. A region is planned
// as if `size` were `step`, so its alignment then holds for every value of `size`.
struct Unit {
  Dim size = 0;  // 0 for the plain blocks
  Index step = 1;

  friend bool operator==(const Unit&, const Unit&) = default;
};

// A block that is not aligned at every size has its unit rounded up. With a batch, each row is rounded up by
// itself.
Unit unit_of(const Dim& bytes, const Dim& rows) {
  constexpr Index floats_in_alignment = WorkspaceNeeds::alignment / sizeof(float);
  const Index step = bytes.common_factor() % WorkspaceNeeds::alignment == 0 ? 1 : floats_in_alignment;
  const Dim core = bytes.without_factor() * (bytes.common_factor() < 0 ? -1 : 1);
  const std::optional<Dim> each_row = exact_quotient(core, rows);
  return {rounded_up(growing_bound(each_row.value_or(core)), step) * (each_row ? rows : 1), step};
}

struct LikeBlocks {
  Unit unit{};
  std::vector<std::size_t> members{};
  std::vector<Lifetime> lifetimes{};
};

}  // namespace

Regions lay_out_regions(const std::vector<SizedBlock>& blocks, const Dim& rows, Index most_rows) {
  std::vector<LikeBlocks> groups(1);
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto& [bytes, first, last] = blocks[i];
    const bool is_plain = bytes.is_fixed() || bytes.without_factor() == rows;
    const Unit unit = is_plain ? Unit{} : unit_of(bytes, rows);
    auto group = std::ranges::find(groups, unit, &LikeBlocks::unit);
    if (group == groups.end()) group = groups.insert(group, {unit});
    const Index factor = std::abs(bytes.common_factor());
    const Line size = !is_plain          ? Line{factor * unit.step}
                      : bytes.is_fixed() ? Line{factor}
                                         : Line{0, factor};
    group->members.push_back(i);
    group->lifetimes.push_back({aligned_size(size), first, last});
  }
  std::rotate(groups.begin(), groups.begin() + 1, groups.end());

  Regions regions{std::vector<BlockPlace>(blocks.size())};
  for (const auto& [unit, members, lifetimes] : groups) {
    const bool is_plain = unit == Unit{};
    const Arena arena = lay_out(lifetimes, is_plain ? most_rows : 1);
    const auto in_bytes = [&, &unit = unit](Line x) {
      return is_plain ? x.constant + x.per_row * rows : x.constant / unit.step * unit.size;
    };
    for (std::size_t i = 0; i < members.size(); ++i)
      regions.places[members[i]] = {regions.varying_bytes, regions.varying_bytes + in_bytes(arena.offsets[i]),
                                    in_bytes(lifetimes[i].bytes)};
    regions.reused += arena.reused;
    if (is_plain) regions.plain_bytes = arena.bytes;
    if (!is_plain) regions.varying_bytes += in_bytes(arena.bytes);
  }
  return regions;
}

}  // namespace ingot::passes
