// A factorised table is the sum of a large one and of a small one that repeats. Inference adds them once, in
// `prepare`. Training would add them at each step, so it looks rows up in both instead.
#include "passes/cpu/target.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// A small table, and the rows of it that stand for those which are looked up in a larger one.
struct Lookup {
  Value table;
  Value rows;
};

// Finds the small table that `repeating` repeats. The last axis of `repeating` holds the columns, and `rows`
// count along all its other axes.
std::optional<Lookup> look_through(Value repeating, Value rows) {
  const Index last = repeating.rank() - 1;
  if (repeating.is(OpId::broadcast) && repeating.operand(0).size(last) == repeating.size(last)) {
    Value own = full_like(rows, 0);
    double outer_step = 1, own_step = 1;
    for (Index axis = last - 1; axis >= 0; --axis) {
      const auto size = static_cast<double>(repeating.size(axis).fixed());
      if (repeating.operand(0).size(axis) != 1) {
        own = own + binary(OpId::rem, rows / outer_step, size) * own_step;
        own_step *= size;
      }
      outer_step *= size;
    }
    return Lookup{repeating.operand(0), own};
  }
  if (repeating.is(OpId::concat) && repeating.axis() == 0 && last > 0 &&
      std::ranges::count(repeating.operands(), repeating.operand(0)) == repeating.arity()) {
    const Dim period = count(repeating.operand(0).shape()) / repeating.size(last).fixed();
    return Lookup{repeating.operand(0), binary(OpId::rem, rows, static_cast<double>(period.fixed()))};
  }
  Value map, source;
  if (!match(repeating, is::gather(is::broadcast(map), source)) || repeating.axis() == last ||
      count(map.shape()) * repeating.size(last) != count(repeating.shape()) || map.size(last) != 1 ||
      count(source.shape()) != source.size(repeating.axis()) * repeating.size(last) || !source.is_fixed())
    return std::nullopt;
  const Index axis = rows.rank() - 1;
  return Lookup{source, gather(unsqueeze(reshape(map, {count(map.shape())}), 0, axis), rows, axis)};
}

Replacement look_up_in_parts(Value root, const Target& target) {
  if (!root.is(OpId::sparse_product) || !is_real(root.dtype()) || root.operand(1).dtype() != root.dtype() ||
      root.operand(1).type().bytes().fixed() < target.large_table)
    return std::nullopt;
  const Value indices = root.operand(0), table = root.operand(1);
  const Value whole = table.is(OpId::reshape) ? table.operand(0) : table;
  if (whole.size(-1) != table.size(1)) return std::nullopt;
  const auto product = [&](Value own_indices, Value part) {
    const Value matrix = reshape(part, {count(part.shape()) / table.size(1).fixed(), table.size(1)});
    return sparse_product(own_indices, matrix, root.arity() > 2 ? root.operand(2) : Value{}, root.dtype());
  };
  if (whole.is(OpId::add) && !splat_of(whole.operand(0)) && !splat_of(whole.operand(1))) {
    const Value first = product(indices, whole.operand(0));
    return first + product(indices, whole.operand(1));
  }
  const std::optional<Lookup> found = look_through(whole, elementwise(OpId::relu, {indices}));
  return found ? product(where(indices < 0, indices, found->rows), found->table) : Replacement();
}

int split_tables(Graph& graph, const Target& target) {
  return has_loss(graph) ? rewrite(graph, {[&](Value root) { return look_up_in_parts(root, target); }}) : 0;
}

}  // namespace

extern const Pass split_summed_tables{
    "split-summed-tables",
    "In training, a large table that is a sum, or that repeats a smaller one, is looked up in its parts.",
    split_tables};

}  // namespace ingot::passes
