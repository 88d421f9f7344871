// A reduction down the columns of a large matrix would walk all its pages for each few columns. In blocks of
// rows, each block is read once, from start to end.
#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

Replacement reduce_in_blocks(Value root, const Readers& readers, const Target& target) {
  if (!root.is(OpId::sum, OpId::max, OpId::min) || root.axes().empty()) return std::nullopt;
  const Value x = root.operand(0);
  const Index axis = root.axes().back(), column = innermost_axis(x.shape());
  const Index block = target.rows_in_block;
  if (axis >= column || !x.size(axis).is_fixed() || likely_layout(x).strides[column] != 1)
    return std::nullopt;
  const Index rows = x.size(axis).fixed();
  const Index row_bytes = likely_layout(x).strides[axis].min() * element_bytes(x.dtype());
  if (rows < block * block || row_bytes < target.wide_row_bytes || rows * row_bytes < 2 * target.cache_bytes)
    return std::nullopt;

  // Work that only this reduction reads is done in the new shape, so that it still fuses.
  const auto reduced = [&](Index first, Index blocks, Index height) {
    Shape shape = with_size(x.shape(), axis, height);
    shape.insert(shape.begin() + axis, blocks);
    const auto part_of = [&](Value y) { return reshape(slice(y, axis, first, blocks * height), shape); };
    const bool fuses = x.form() == Form::elementwise && readers.single(x);
    const Value part = fuses ? Region(x, readers).rebuild(shape, part_of) : part_of(x);
    return squeeze(reduce(root.node().op, part, {axis + 1}), {axis + 1});
  };
  Values parts{reduced(0, rows / block, block)};
  if (rows % block != 0) parts.push_back(reduced(rows / block * block, 1, rows % block));
  return reduce(root.node().op, concat(parts, axis), root.axes());
}

}  // namespace

extern const Pass block_long_columns{
    "block-long-columns",
    "A reduction down the long columns of a wide matrix goes by blocks of rows, and then over the blocks.",
    &sweep_for_target<reduce_in_blocks>};

}  // namespace ingot::passes
