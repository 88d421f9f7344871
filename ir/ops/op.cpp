#include "ir/ops/op.hpp"

#include <unordered_map>

#include "ir/ops/groups.hpp"

namespace ingot::ir {

const std::vector<OpGroup>& op_table() {
  static const std::vector<OpGroup> table = {
      {"Sources", source_ops()},
      {"Unary", unary_ops()},
      {"Activations", activation_ops()},
      {"Arithmetic", arithmetic_ops()},
      {"Comparison and logic", logic_ops()},
      {"Complex", complex_ops()},
      {"Layout", layout_ops()},
      {"Indexing", indexing_ops()},
      {"Sparse nets", sparse_ops()},
      {"Reductions", reduction_ops()},
      {"Ordering", ordering_ops()},
      {"Products", product_ops()},
      {"Matrices", matrix_ops()},
      {"Fourier transforms", fourier_ops()},
      {"Windows", window_ops()},
      {"Normalising", normalising_ops()},
      {"Attention", attention_ops()},
      {"Losses", loss_ops()},
      {"Gradients", gradient_ops()},
      {"Structure", structure_ops()},
  };
  return table;
}

const Op* find_op(std::string_view name) {
  static const auto by_name = [] {
    std::unordered_map<std::string_view, const Op*> index;
    for (const OpGroup& group : op_table()) {
      for (const Op& op : group.ops) index.emplace(op.name, &op);
    }
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

const Op& row_of(OpId op) {
  static const auto by_id = [] {
    std::array<const Op*, 256> index{};
    for (const OpGroup& group : op_table()) {
      for (const Op& row : group.ops) index[static_cast<std::size_t>(row.node.id)] = &row;
    }
    return index;
  }();
  return *by_id[static_cast<std::size_t>(op)];
}

Form form_of(OpId op) { return row_of(op).node.form; }

std::optional<Layout> layout_of_view(Value view, const Layout& operand) {
  return view.op().view({view.attributes(), view.operand(0).shape(), view.shape(), operand});
}

Value without_views(Value x) {
  while (x.form() == Form::view) x = x.operand(0);
  return x;
}

bool only_moves_units(Value view) {
  return without_units(view.shape()) == without_units(view.operand(0).shape());
}

Kinds kind_of(DType dtype) {
  if (is_real(dtype)) return reals;
  if (is_narrow_float(dtype)) return narrow_floats;
  if (is_integer(dtype)) return integers;
  return is_complex(dtype) ? complexes : bools;
}

std::string to_string(Kinds kinds) {
  std::string text;
  for (const auto& [kind, name] :
       {std::pair{reals, "float"}, {integers, "integer"}, {complexes, "complex"}, {bools, "bool"}}) {
    if ((kinds & kind) != 0) text += (text.empty() ? "" : " or ") + std::string(name);
  }
  return text;
}

}  // namespace ingot::ir
