// Causal attention masks half of its scores. In blocks of queries, most of that half is never computed.
#include <cmath>

#include "passes/rewrite.hpp"
#include "passes/rewrites.hpp"

namespace ingot::passes {
namespace {

constexpr Index most_blocks = 4;  // each has kernels of its own, and further ones save little
constexpr Index block_step = 16;  // a whole vector

// Whether each element of x is its own index along `axis`.
bool counts_along(Value x, Index axis) {
  if (x.dtype() != DType::i32 || !x.is("broadcast") || !x.operand(0).is("positions")) return false;
  const Value line = x.operand(0);
  return line.rank() == x.rank() && line.size(axis) == x.size(axis) &&
         ir::count(line.shape()) == x.size(axis);
}

// Of the masks on some scores, the one that keeps a query from later keys, if there is one.
Value causal_mask(Value scores) {
  for (; scores.is("where") && is_splat_of(scores.operand(2), -HUGE_VAL); scores = scores.operand(1)) {
    const Value mask = scores.operand(0);
    if (mask.is("le") && counts_along(mask.operand(0), -1) && counts_along(mask.operand(1), -2)) return mask;
  }
  return {};
}

Replacement attend_by_blocks(Value root, const Readers& readers) {
  if (!root.is("matmul") || !root.operand(0).is("softmax") || !readers.single(root.operand(0)))
    return std::nullopt;
  const Value scores = root.operand(0).operand(0);
  const Value values = root.operand(1);
  if (scores.rank() < 2 || values.rank() < 2 || root.operand(0).axes()[0] != scores.rank() - 1)
    return std::nullopt;
  const Index length = scores.size(-1);
  const Value mask = causal_mask(scores);
  if (!mask || !readers.single(scores) || scores.size(-2) != length || length < most_blocks * block_step)
    return std::nullopt;

  const Region region(scores, readers);
  const auto is_product = [&](Value leaf) {
    return leaf.is("matmul") && region.is_only_reader_of(leaf) && leaf.operand(0).rank() > 1 &&
           leaf.operand(1).rank() > 1;
  };
  if (std::ranges::none_of(region.leaves(), is_product)) return std::nullopt;

  const Index height = ((length - 1) / (most_blocks * block_step) + 1) * block_step;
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

int skip_causal_half(Graph& graph) { return rewrite(graph, {attend_by_blocks}); }

}  // namespace ingot::passes
