#pragma once

#include <set>
#include <span>

#include "ir/program.hpp"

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
bool may_overwrite(const Kernel& kernel, const Store& store, BufferId operand);

}  // namespace ingot::ir
