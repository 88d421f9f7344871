// A tensor that repeats a few values in runs, as the scales of quantised weights do, followed through views.
#pragma once

#include "passes/pass.hpp"

namespace ingot::passes {

// Element i is values[i / runs], axis by axis. Along an axis where `values` has size 1, all are the same.
struct Repeated {
  Value values;
  std::vector<Index> runs = std::vector<Index>(values.rank(), 1);

  [[nodiscard]] bool is_constant_along(Index axis) const { return values.size(axis) == 1; }
  [[nodiscard]] bool is_constant_along(const Axes& axes) const;
  // The same tensor, whose shape is `shape`, in runs of `run` along one axis. `run` must divide the present
  // length of the runs.
  [[nodiscard]] Repeated in_runs_of(Index run, Index axis, const Shape& shape) const;
  // A value of `dtype` that broadcasts to the tensor.
  [[nodiscard]] Value spelled_out(const Shape& shape, DType dtype) const;
};

// Looks through the views, and the exact casts from narrow dtypes, that x is made with.
Repeated as_repeated(Value x);

// Applies `view` to the tensor instead of to its own operand. Empty where the result does not repeat in runs.
std::optional<Repeated> viewed(const Repeated& x, Value view);

}  // namespace ingot::passes
