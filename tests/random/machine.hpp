// Runs a Program as its generated code would, on real arenas, with every access checked against its buffer.
// That tries fusion, tiling and the memory plan at a hundredth of the cost of a C++ compiler.
#pragma once

#include "ir/program/program.hpp"
#include "tests/support/values.hpp"

namespace ingot::hunt {

// The caller's tensors. An output that is missing is not wanted.
using Memory = std::map<test::Key, std::vector<std::byte>>;

// Runs the functions in turn, with `preparation` in place of any `prepare`. Gives the message of a run-time
// error, or nothing.
std::string run_program(const ir::Program& preparation, const ir::Program& program, Memory& memory,
                        const ir::DimValues& dims, std::int64_t seed);

}  // namespace ingot::hunt
