// What statements touch and do, which the passes on a Program and the emitter both ask.
#pragma once

#include <span>

#include "ir/program/program.hpp"

namespace ingot::ir {

// The buffers that statements touch, themselves or within their loops.
struct Footprint {
  std::set<BufferId> read;
  std::set<BufferId> written;
  std::set<BufferId> added;
  bool tileable = true;

  explicit Footprint(std::span<const Statement> statements);
  explicit Footprint(const Statement& statement) : Footprint({&statement, 1}) {}
  [[nodiscard]] std::set<BufferId> all() const;
};

// Whether the store may go to the memory of `operand`. That is safe if the kernel reads each element of
// `operand` only where it stores that same element.
bool may_overwrite(const Kernel& kernel, const Body<Element>::Store& store, BufferId operand);

// Estimates the memory that one run of the kernel touches.
Dim bytes_touched(const Program& program, const Kernel& kernel);
Index kernel_count(const Function& function);
// Whether any of the function's kernels has a run-time check.
bool may_fail(const Function& function);

}  // namespace ingot::ir
