// `einsum`, as sums, diagonals and contractions of two operands at a time.
#include <cmath>
#include <map>

#include "ir/graph/build.hpp"
#include "ir/ops/call.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

constexpr std::size_t most_einsum_operands = 32;

// A label for each axis. The axes that "..." stands for have digits, counted from their end.
using Labels = std::string;

// An operand or a partial result. A complex one has two parts.
struct Labelled {
  Values parts;
  Labels labels;

  [[nodiscard]] const Shape& shape() const { return parts[0].shape(); }
  void change(const std::function<Value(Value)>& each) { std::ranges::transform(parts, parts.begin(), each); }
};

Labels labels_of(std::string term, Index unnamed) {
  if (const std::size_t dots = term.find("..."); dots != std::string::npos) term.replace(dots, 3, 1, '*');
  const auto is_letter = [](char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); };
  if (std::ssize(term) - std::ranges::count_if(term, is_letter) >
      std::min<Index>(std::ranges::count(term, '*'), 1))
    fail("each term of the equation must be letters, with '...' at most once");
  if (const std::size_t dots = term.find('*'); dots != std::string::npos)
    term.replace(dots, 1, std::string("76543210").substr(8 - std::clamp<Index>(unnamed, 0, 8)));
  return term;
}

// Gives x one axis for each of `labels`, in that order. They must include all of x's own labels.
Labelled aligned(Labelled x, const Labels& labels) {
  Axes order;
  Shape shape;
  for (const char label : labels) {
    const std::size_t axis = x.labels.find(label);
    if (axis != Labels::npos) order.push_back(static_cast<Index>(axis));
    shape.push_back(axis == Labels::npos ? 1 : x.shape()[axis]);
  }
  x.change([&](Value part) { return reshape(transpose(part, order), shape); });
  return {x.parts, labels};
}

Value diagonal(Value x, Index first, Index second) {
  const Dim& side = x.size(first);
  if (x.size(second) != side) fail("a repeated label needs equal sizes, but {}", describe(x));
  const Value places = indices_along(x.graph(), with_size(x.shape(), second, 1), first);
  return squeeze(gather(x, places, second), {second});
}

void take_diagonals(Labelled& x) {
  for (Index axis = std::ssize(x.labels) - 1; axis >= 0; --axis) {
    const auto first = static_cast<Index>(x.labels.find(x.labels[axis]));
    if (first == axis) continue;
    x.change([&](Value part) { return diagonal(part, first, axis); });
    x.labels.erase(axis, 1);
  }
}

Labels among(Labels labels, const Labels& others) {
  std::erase_if(labels, [&](char label) { return !contains(others, label); });
  return labels;
}

void sum_all_but(Labelled& x, const Labels& kept) {
  Axes axes = all_axes(std::ssize(x.labels));
  std::erase_if(axes, [&](Index axis) { return contains(kept, x.labels[axis]); });
  x.change([&](Value part) { return squeeze(sum(part, axes), axes); });
  x.labels = among(x.labels, kept);
}

class Einsum {
 public:
  explicit Einsum(const Call& call) {
    std::string equation = call.text("equation");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    if (arrow == std::string::npos) fail("the equation must name its result's axes after '->'");
    const auto terms = std::count(equation.begin(), equation.begin() + static_cast<Index>(arrow), ',') + 1;
    if (terms != std::ssize(call.arguments))
      fail("the equation has {} term(s), for {} argument(s)", terms, call.arguments.size());
    if (call.arguments.size() > most_einsum_operands)
      fail("einsum takes at most {} arguments", most_einsum_operands);

    Index most_unnamed = 0;
    for (std::size_t start = 0; const Value x : call.arguments) {
      const std::size_t end = std::min(equation.find(',', start), arrow);
      const std::string term = equation.substr(start, end - start);
      start = end + 1;
      const Index unnamed = x.rank() - std::ssize(labels_of(term, 0));
      most_unnamed = std::max(most_unnamed, unnamed);
      add(x, labels_of(term, unnamed), term);
    }
    const std::string result = equation.substr(arrow + 2);
    if (most_unnamed > 0 && result.find("...") == std::string::npos) fail("the result needs '...' too");
    result_ = labels_of(result, most_unnamed);
    for (const char label : result_) {
      if (!sizes_.contains(label) || std::ranges::count(result_, label) > 1)
        fail("the result's label '{}' must be among the arguments', and may stand only once", label);
    }
  }

  Value build() {
    for (std::size_t i = 0; i < operands_.size(); ++i) sum_all_but(operands_[i], needed_beside(i, i));
    while (operands_.size() > 1) {
      const auto [i, j] = smallest_pair();
      operands_[i] = product(i, j);
      operands_.erase(operands_.begin() + static_cast<Index>(j));
    }
    const Values parts = aligned(operands_[0], result_).parts;
    return parts.size() == 1 ? parts[0] : make_complex(parts[0], parts[1]);
  }

 private:
  void add(Value x, const Labels& labels, const std::string& term) {
    if (std::ssize(labels) != x.rank())
      fail("the term '{}' has {} axes, but {}", term, labels.size(), describe(x));
    for (Index axis = 0; axis < x.rank(); ++axis) {
      Dim& size = sizes_.emplace(labels[axis], 1).first->second;
      if (size != 1 && x.size(axis) != 1 && x.size(axis) != size)
        fail("axis {} of the term '{}' must have size {}, but {}", axis, term, to_string(size), describe(x));
      if (size == 1) size = x.size(axis);
    }
    take_diagonals(
        operands_.emplace_back(Labelled{is_complex(x.dtype()) ? x.operands() : Values{x}, labels}));
  }

  // The labels that must outlast the product of operands i and j, each once: the result's in their order, and
  // then those of the other operands.
  [[nodiscard]] Labels needed_beside(std::size_t i, std::size_t j) const {
    Labels needed;
    for (std::size_t k = 0; k < operands_.size(); ++k) {
      for (const char label : k == i || k == j ? Labels{} : operands_[k].labels) {
        if (!contains(needed, label) && !contains(result_, label)) needed += label;
      }
    }
    return result_ + needed;
  }

  [[nodiscard]] Labels kept_of(std::size_t i, std::size_t j) const {
    return among(needed_beside(i, j), operands_[i].labels + operands_[j].labels);
  }

  [[nodiscard]] std::pair<std::size_t, std::size_t> smallest_pair() const {
    std::tuple<double, std::size_t, std::size_t> best{HUGE_VAL, 0, 1};
    for (std::size_t j = 1; j < operands_.size(); ++j) {
      for (std::size_t i = 0; i < j; ++i) {
        double elements = 1;
        for (const char label : kept_of(i, j)) elements *= static_cast<double>(sizes_.at(label).max());
        best = std::min(best, {elements, i, j});
      }
    }
    return {std::get<1>(best), std::get<2>(best)};
  }

  [[nodiscard]] Labelled product(std::size_t i, std::size_t j) const {
    const Labels kept = kept_of(i, j);
    Labels summed = operands_[i].labels;
    std::erase_if(summed, [&](char label) { return contains(kept, label); });
    // As in a matrix product, the summed axes go before the last kept axis. A single kept axis stays first,
    // as it may be the batch.
    const std::size_t place = kept.size() < 2 ? kept.size() : kept.size() - 1;
    const Labels all = Labels(kept).insert(place, summed);
    Axes axes = all_axes(std::ssize(summed));
    for (Index& axis : axes) axis += static_cast<Index>(place);

    const Values a = aligned(operands_[i], all).parts, b = aligned(operands_[j], all).parts;
    const auto times = [&](std::size_t x, std::size_t y) {
      const auto for_sums = [&](Value part, Value other) {
        Shape shape = part.shape();
        for (const Index axis : axes) shape[axis] = shape[axis] == 1 ? other.size(axis) : shape[axis];
        return broadcast(part, shape);
      };
      const Value left = for_sums(a[x], b[y]);
      return squeeze(contract(left, for_sums(b[y], a[x]), axes, left.dtype()), axes);
    };
    if (a.size() == 1) return {{times(0, 0)}, kept};
    const Values terms{times(0, 0), times(1, 1), times(0, 1), times(1, 0)};
    return {{terms[0] - terms[1], terms[2] + terms[3]}, kept};
  }

  std::vector<Labelled> operands_;
  std::map<char, Dim> sizes_;
  Labels result_;
};

}  // namespace

Value build_einsum(Call& call) { return Einsum(call).build(); }

}  // namespace ingot::ir
