// Made-up inputs that pass the graph's run-time checks.
#pragma once

#include <limits>

#include "compiler/cli/job.hpp"

namespace ingot::cli {

// An interval that includes both its ends.
struct Range {
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();

  bool operator==(const Range&) const = default;
};

// For each argument, the values that its checks let through, as far as they can be traced back to it.
std::map<std::string, Range> valid_ranges(ir::Graph graph, const ir::DimValues& dims = {});

// Fills in the inputs that `arguments` lacks: floats in [0, 1), and integers evenly over their valid range.
void add_random_inputs(const Job& job, Arguments& arguments);

}  // namespace ingot::cli
