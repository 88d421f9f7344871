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

// Whether the store may go to the memory of `operand`: if the kernel reads that at all, it does so element
// for element as it stores.
bool may_overwrite(const Kernel& kernel, const Body<Element>::Store& store, BufferId operand);

// An estimate for one run of the kernel.
Dim bytes_touched(const Program& program, const Kernel& kernel);
Index kernel_count(const Function& function);
// Whether any of its kernels has a check.
bool may_fail(const Function& function);

}  // namespace ingot::ir
