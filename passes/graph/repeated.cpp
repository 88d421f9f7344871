#include "passes/graph/repeated.hpp"

#include "ir/graph/build.hpp"

namespace ingot::passes {
namespace {

// Neighbouring positions in row-major order, over which the values either all differ or are all the same.
struct Stretch {
  Dim size;
  bool varies;
};

// The tensor's stretches, innermost first. Empty where the last run of an axis is cut short.
std::optional<std::vector<Stretch>> stretches_of(const Repeated& x, const Shape& shape) {
  std::vector<Stretch> stretches;
  const auto add = [&](const Dim& size, bool varies) {
    if (size == 1) return;
    if (stretches.empty() || stretches.back().varies != varies) stretches.push_back({1, varies});
    stretches.back().size *= size;
  };
  for (Index axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    const Dim run = x.is_constant_along(axis) ? shape[axis] : x.runs[axis];
    if (x.values.size(axis) * run != shape[axis]) return std::nullopt;
    add(run, false);
    add(x.values.size(axis), true);
  }
  return stretches;
}

// Each new axis takes the next stretches, or a part of one. Within an axis, a constant stretch may lie inside
// a varying one, but not outside it.
std::optional<Repeated> reshaped(const Repeated& x, const Shape& from, const Shape& to) {
  std::optional<std::vector<Stretch>> stretches = stretches_of(x, from);
  if (!stretches) return std::nullopt;
  Shape sizes(to.size(), 1);
  std::vector<Index> runs(to.size(), 1);
  auto next = stretches->begin();
  for (Index axis = std::ssize(to) - 1; axis >= 0; --axis) {
    Dim run = 1;
    for (Dim left = to[axis]; left != 1;) {
      if (next == stretches->end() || (!next->varies && sizes[axis] != 1)) return std::nullopt;
      const Dim taken = exact_quotient(next->size, left) ? left : next->size;
      const std::optional<Dim> rest = exact_quotient(left, taken);
      if (!rest) return std::nullopt;
      left = *rest;
      (next->varies ? sizes[axis] : run) *= taken;
      next->size = exact_quotient(next->size, taken).value_or(1);
      if (next->size == 1) ++next;
    }
    if (sizes[axis] == 1) continue;
    if (!run.is_fixed()) return std::nullopt;
    runs[axis] = run.fixed();
  }
  return Repeated{reshape(x.values, sizes), runs};
}

std::optional<Repeated> sliced(Repeated x, Value view) {
  const auto [axis, start, step] = view.as<attr::Slice>();
  if (x.is_constant_along(axis)) return x;
  const Index run = x.runs[axis];
  const std::optional<Dim> first = exact_quotient(start, run);
  if (!first || (run != 1 && step != 1)) return std::nullopt;
  x.values = slice(x.values, axis, *first, (view.size(axis) + (run - 1)) / run, step);
  return x;
}

Repeated find_repeated(Value x, int depth) {
  const bool widens = x.is(OpId::cast) && element_bytes(x.operand(0).dtype()) < 4 &&
                      x.operand(0).dtype() != DType::boolean && element_bytes(x.dtype()) >= 4 &&
                      (is_real(x.dtype()) || is_integer(x.operand(0).dtype()));
  if (const auto number = splat_of(x)) return {splat(x.graph(), {x.dtype(), Shape(x.rank(), 1)}, *number)};
  if (depth == 0 || (!widens && x.form() != Form::view)) return {x};
  const Repeated inner = find_repeated(x.operand(0), depth - 1);
  return widens ? inner : viewed(inner, x).value_or(Repeated{x});
}

}  // namespace

bool Repeated::is_constant_along(const Axes& axes) const {
  return std::ranges::all_of(axes, [this](Index axis) { return is_constant_along(axis); });
}

Repeated Repeated::in_runs_of(Index run, Index axis, const Shape& shape) const {
  const Dim length = (shape[axis] + (run - 1)) / run;
  Repeated result = *this;
  result.runs[axis] = run;
  if (is_constant_along(axis)) {
    result.values = broadcast(values, with_size(values.shape(), axis, length));
  } else if (const Index copies = runs[axis] / run; copies > 1) {
    const Value single = unsqueeze(values, axis + 1);
    const Value merged = reshape(broadcast(single, with_size(single.shape(), axis + 1, copies)),
                                 with_size(values.shape(), axis, values.size(axis) * copies));
    result.values = slice(merged, axis, 0, length);
  }
  return result;
}

Value Repeated::spelled_out(const Shape& shape, DType dtype) const {
  Repeated x{cast(values, dtype), runs};
  for (Index axis = 0; axis < values.rank(); ++axis) {
    if (!is_constant_along(axis)) x = x.in_runs_of(1, axis, shape);
  }
  return x.values;
}

Repeated as_repeated(Value x) {
  constexpr int longest_chain = 32;
  return find_repeated(x, longest_chain);
}

std::optional<Repeated> viewed(const Repeated& x, Value view) {
  if (is_empty(view.shape())) return std::nullopt;
  if (count(x.values.shape()) == 1) return Repeated{reshape(x.values, Shape(view.rank(), 1))};
  if (view.is(OpId::broadcast, OpId::keep)) return x;
  if (view.is(OpId::reshape)) return reshaped(x, view.operand(0).shape(), view.shape());
  if (view.is(OpId::slice)) return sliced(x, view);
  if (view.is(OpId::relabel) && x.is_constant_along(0)) return x;
  if (!view.is(OpId::transpose)) return std::nullopt;
  const Axes& order = view.as<attr::Transpose>().order;
  Repeated result{transpose(x.values, order)};
  std::ranges::transform(order, result.runs.begin(), [&](Index axis) { return x.runs[axis]; });
  return result;
}

}  // namespace ingot::passes
