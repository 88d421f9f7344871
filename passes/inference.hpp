// The graphs of the functions that stand beside `infer`, and share its snapshot.
#pragma once

#include "ir/program.hpp"

namespace ingot::passes {

struct Incremental {
  ir::Graph graph{};
  std::vector<ir::AccumulatorType> types{};  // none where no input feeds a table
};

// accumulators.cpp
// The same results, with each product of an input and a table read from an accumulator. After them come, for
// each table of each type, the table and the sums of no features. `graph` is as written, so that the types do
// not depend on any optional pass.
Incremental start_from_accumulators(ir::Graph graph, const std::vector<ir::Declaration>& inputs);

struct SaturationCounts {
  ir::Graph graph{};  // with a result for each cast
  std::vector<ir::WeightCast> casts{};
};

// saturation.cpp
// For each cast of parameters from floats to integers, how many elements the integer type cannot hold.
SaturationCounts count_saturation(ir::Graph graph);

// join.cpp
// Adds the results of `other` to `graph`. They share what depends on parameters alone, and nothing else.
void join(ir::Graph& graph, const ir::Graph& other);

}  // namespace ingot::passes
