// Causal attention masks half of its scores. In blocks of queries, most of that half is never computed.
#include <cmath>

#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// Whether each element of x is its own index along `axis`.
bool counts_along(Value x, Index axis) {
  if (x.dtype() != DType::i32 || !x.is(OpId::broadcast) || !x.operand(0).is(OpId::positions)) return false;
  const Value line = x.operand(0);
  return line.rank() == x.rank() && line.size(axis) == x.size(axis) && count(line.shape()) == x.size(axis);
}

// Of the masks on some scores, the one that keeps a query from later keys, if there is one.
Value causal_mask(Value scores) {
  const auto counts = [](Index axis) { return [axis](Value x) { return counts_along(x, axis); }; };
  for (Value mask, inner; match(scores, is::where(mask, inner, -HUGE_VAL)); scores = inner) {
    if (match(mask, is::le(counts(-1), counts(-2)))) return mask;
  }
  return {};
}

Replacement attend_by_blocks(Value root, const Readers& readers, const Target& target) {
  Value scores, values;
  if (!match(root, is::matmul(readers.only(is::softmax(readers.only(scores))), values)) ||
      scores.rank() < 2 || !scores.size(-1).is_fixed() || values.rank() < 2 ||
      root.operand(0).axis() != scores.rank() - 1) {
    return std::nullopt;
  }
  const Index length = scores.size(-1).fixed();
  const Index shortest = target.causal_blocks * target.lanes;  // a block's height is whole vectors
  const Value mask = causal_mask(scores);
  if (!mask || scores.size(-2) != length || length < shortest) return std::nullopt;

  const Region region(scores, readers);
  const auto is_product = [&](Value leaf) {
    return leaf.is(OpId::matmul) && region.is_only_reader_of(leaf) && leaf.operand(0).rank() > 1 &&
           leaf.operand(1).rank() > 1;
  };
  if (std::ranges::none_of(region.leaves(), is_product)) return std::nullopt;

  const Index height = ((length - 1) / shortest + 1) * target.lanes;
  Values blocks;
  for (Index first = 0; first < length; first += height) {
    const Index end = std::min(first + height, length);
    const auto queries = [&](Value x) { return slice(x, x.rank() - 2, first, end - first); };
    const auto keys = [&](Value x) { return slice(x, x.rank() - 1, 0, end); };
    Shape shape = scores.shape();
    shape.end()[-2] = end - first;
    shape.back() = end;
    const Value block = region.rebuild(shape, [&](Value leaf) {
      if (is_product(leaf)) return matmul(queries(leaf.operand(0)), keys(leaf.operand(1)));
      // Other layers share the mask, and a slice of it would have it stored.
      if (leaf == mask) return keys(queries(mask.operand(0))) <= keys(queries(mask.operand(1)));
      return keys(queries(leaf));
    });
    blocks.push_back(matmul(softmax(block, block.rank() - 1), slice(values, values.rank() - 2, 0, end)));
  }
  return concat(blocks, root.rank() - 2);
}

}  // namespace

extern const Pass skip_causal_half{
    "skip-causal-half",
    "Causal attention goes by up to four blocks of queries, each with only the keys up to its last.",
    &sweep_for_target<attend_by_blocks>};

}  // namespace ingot::passes
