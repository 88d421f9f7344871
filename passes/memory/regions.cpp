#include "passes/memory/regions.hpp"

namespace ingot::passes {
namespace {

// Each unit is a multiple of this. A region is planned for the least unit, and then its alignment holds for
// all.
constexpr Index unit_step = 16;

// What `bytes` is a multiple of, rounded so that all regions stay aligned. Each row of a batch is rounded by
// itself.
Dim unit_of(const Dim& bytes, const Dim& rows) {
  const Dim core = bytes.without_factor() * (bytes.common_factor() < 0 ? -1 : 1);
  const std::optional<Dim> each_row = exact_quotient(core, rows);
  return rounded_up(growing_bound(each_row.value_or(core)), unit_step) * (each_row ? rows : 1);
}

struct LikeBlocks {
  Dim unit;  // 0 for the plain blocks
  std::vector<std::size_t> members{};
  std::vector<Lifetime> lifetimes{};
};

}  // namespace

Regions lay_out_regions(const std::vector<SizedBlock>& blocks, const Dim& rows, Index most_rows) {
  std::vector<LikeBlocks> groups{{0}};
  for (std::size_t i = 0; i < blocks.size(); ++i) {
    const auto& [bytes, first, last] = blocks[i];
    const bool is_plain = bytes.is_fixed() || bytes.without_factor() == rows;
    const Dim unit = is_plain ? 0 : unit_of(bytes, rows);
    auto group = std::ranges::find(groups, unit, &LikeBlocks::unit);
    if (group == groups.end()) group = groups.insert(group, {unit});
    const Index factor = std::abs(bytes.common_factor());
    const Line size = !is_plain          ? Line{factor * unit_step}
                      : bytes.is_fixed() ? Line{factor}
                                         : Line{0, factor};
    group->members.push_back(i);
    group->lifetimes.push_back({aligned_size(size), first, last});
  }
  std::rotate(groups.begin(), groups.begin() + 1, groups.end());

  Regions regions{std::vector<BlockPlace>(blocks.size())};
  for (const auto& [unit, members, lifetimes] : groups) {
    const Arena arena = lay_out(lifetimes, unit == 0 ? most_rows : 1);
    const auto in_bytes = [&, &unit = unit](Line x) {
      return unit == 0 ? x.constant + x.per_row * rows : x.constant / unit_step * unit;
    };
    for (std::size_t i = 0; i < members.size(); ++i)
      regions.places[members[i]] = {regions.varying_bytes, regions.varying_bytes + in_bytes(arena.offsets[i]),
                                    in_bytes(lifetimes[i].bytes)};
    regions.reused += arena.reused;
    if (unit == 0) regions.plain_bytes = arena.bytes;
    if (unit != 0) regions.varying_bytes += in_bytes(arena.bytes);
  }
  return regions;
}

}  // namespace ingot::passes
