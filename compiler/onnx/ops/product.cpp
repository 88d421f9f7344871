// Matrix products and Einsum.
#include <algorithm>
#include <cctype>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

Value gemm(const Operation& o) {
  const Value a = o.input(0);
  const Value b = o.input(1);
  if (a.rank() != 2 || b.rank() != 2)
    refuse("{} and {} are not both matrices", to_string(a.shape()), to_string(b.shape()));
  const auto scaled = [](const Value& x, double factor) { return factor == 1 ? x : x * factor; };
  const Value left = o.flag("transA") ? transpose(a, {1, 0}) : a;
  const Value right = o.flag("transB") ? transpose(b, {1, 0}) : b;
  Value product = scaled(matmul(left, right), o.real("alpha", 1));
  if (!o.has_input(2) || o.real("beta", 1) == 0) return product;
  return product + scaled(o.input(2), o.real("beta", 1));
}

// An operand of Einsum, with a letter for each axis. The axes of an ellipsis have digits, 0 for the last.
struct Term {
  Value value;
  std::string labels;

  [[nodiscard]] Index axis(char label) const { return static_cast<Index>(labels.find(label)); }
};

bool contains(std::string_view labels, char label) { return labels.find(label) != std::string_view::npos; }

template <class Predicate>
std::string those(std::string_view labels, Predicate keep) {
  std::string kept;
  for (const char label : labels) {
    if (keep(label) && !contains(kept, label)) kept += label;
  }
  return kept;
}

std::string with_ellipsis_spelled_out(std::string labels, Index ellipsis_rank) {
  if (const auto dots = labels.find("..."); dots != std::string::npos) {
    std::string digits;
    for (Index i = ellipsis_rank - 1; i >= 0; --i) digits += static_cast<char>('0' + i);
    labels.replace(dots, 3, digits);
  }
  return labels;
}

Value arranged(const Term& term, std::string_view order) {
  Ints permutation;
  for (const char label : order) permutation.push_back(term.axis(label));
  return transpose(term.value, permutation);
}

// A label that a term repeats asks for the diagonal.
Term with_distinct_labels(Term term) {
  for (Index second = term.value.rank() - 1; second > 0; --second) {
    const Index first = term.axis(term.labels[second]);
    if (first == second) continue;
    const Index size = term.value.size(first);
    if (term.value.size(second) != size) refuse("the two axes '{}' differ in size", term.labels[first]);
    const Value square = flatten(move_axis(term.value, second, first), first, first + 2);
    term.value = slice(square, first, 0, size, size + 1);
    term.labels.erase(second, 1);
  }
  return term;
}

Term summed_down_to(const Term& term, std::string_view needed) {
  Ints axes;
  for (const char label : term.labels) {
    if (!contains(needed, label)) axes.push_back(term.axis(label));
  }
  return {reduce("sum", term.value, axes, false),
          those(term.labels, [&](char c) { return contains(needed, c); })};
}

// One stack of matrix products: [stack, rows, inner] by [stack, inner, columns].
Term contract(Term a, Term b, const std::string& needed) {
  a = summed_down_to(a, needed + b.labels);
  b = summed_down_to(b, needed + a.labels);
  const auto stack = those(a.labels, [&](char c) { return contains(b.labels, c) && contains(needed, c); });
  const auto inner = those(a.labels, [&](char c) { return contains(b.labels, c) && !contains(needed, c); });
  const auto rows = those(a.labels, [&](char c) { return !contains(b.labels, c); });
  const auto columns = those(b.labels, [&](char c) { return !contains(a.labels, c); });
  const Index depth = std::ssize(stack);
  const auto as_matrices = [&](const Value& x, Index split) {
    return flatten(flatten(x, split, x.rank()), depth, split);
  };

  const Value left = arranged(a, stack + rows + inner);
  const Value right = arranged(b, stack + inner + columns);
  const Index end_of_rows = depth + std::ssize(rows);
  const Index end_of_inner = depth + std::ssize(inner);
  const Value matrices = as_matrices(left, end_of_rows);
  const Value product = matmul(matrices, as_matrices(right, end_of_inner));
  const Shape shape = part(product.shape(), 0, depth) + part(left.shape(), depth, end_of_rows) +
                      part(right.shape(), end_of_inner, right.rank());
  return {reshape(product, shape), stack + rows + columns};
}

// Without an arrow, the result has the ellipsis and then the letters that occur once, in order.
std::string implicit_result(std::string_view operands) {
  auto letters =
      those(operands, [&](char c) { return std::isalpha(c) != 0 && std::ranges::count(operands, c) == 1; });
  std::ranges::sort(letters);
  return "..." + letters;
}

Value einsum(const Operation& o) {
  std::string equation = o.attribute<std::string>("equation");
  std::erase(equation, ' ');
  const auto misfit = [&] { refuse("the equation '{}' does not fit its inputs", equation); };
  const auto is_valid = [](unsigned char c) {
    return (c < 0x80 && std::isalpha(c) != 0) || contains(".,->", static_cast<char>(c));
  };
  constexpr std::size_t longest_equation = 1000;
  if (equation.size() > longest_equation || !std::ranges::all_of(equation, is_valid)) misfit();
  const auto arrow = equation.find("->");
  const std::string operands = equation.substr(0, arrow);
  if (std::ranges::count(operands, ',') + 1 != std::ssize(o.operands)) misfit();

  std::vector<Term> terms;
  Index ellipsis_rank = 0;
  std::size_t start = 0;
  for (const Value& x : o.inputs()) {
    const std::string written = operands.substr(start, operands.find(',', start) - start);
    start += written.size() + 1;
    const Index unnamed = x.rank() - (std::ssize(written) - std::ranges::count(written, '.'));
    const std::string labels = with_ellipsis_spelled_out(written, unnamed);
    if (std::ssize(labels) != x.rank() || contains(labels, '.')) misfit();
    ellipsis_rank = std::max(ellipsis_rank, unnamed);
    terms.push_back(with_distinct_labels({x, labels}));
  }
  const std::string result = with_ellipsis_spelled_out(
      arrow == std::string::npos ? implicit_result(operands) : equation.substr(arrow + 2), ellipsis_rank);

  Term product = terms.front();
  for (std::size_t i = 1; i < terms.size(); ++i) {
    std::string needed = result;
    for (const Term& later : std::span(terms).subspan(i + 1)) needed += later.labels;
    product = contract(product, terms[i], needed);
  }
  product = summed_down_to(product, result);
  if (product.labels.size() != result.size()) misfit();
  return arranged(product, result);
}

}  // namespace

Operators product_operators() {
  return {
      {"Det", 1, "", [](const Operation& o) { return o.draft.op("det", {o.input(0)}); }},
      {"Einsum", any_number, "equation", einsum},
      {"Gemm", 3, "alpha beta transA transB broadcast", gemm},
      {"MatMul", 2, "", [](const Operation& o) { return matmul(o.input(0), o.input(1)); }},
  };
}

}  // namespace ingot::onnx_import
