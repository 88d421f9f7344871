// Incremental inference: the sums of an index input's sparse products, which the caller keeps between calls.
#pragma once

#include "ir/type.hpp"

namespace ingot::ir {

// One generated type. It is a run of bytes, with a row of sums for each table.
struct AccumulatorType {
  std::vector<std::string> inputs{};  // those that feed just these tables, in the file's order
  std::vector<Index> offsets{};       // of each table's sums
  Index bytes = 0;
  Index features = 0;  // of the shortest table
};

// A graph sees an input's accumulators as one argument for each dtype in them.
inline std::string accumulator_argument(const std::string& input, DType dtype) {
  return input + '.' + std::string(name_of(dtype));
}

inline std::string input_of_accumulator(const std::string& argument) {
  return argument.substr(0, argument.rfind('.'));
}

}  // namespace ingot::ir
