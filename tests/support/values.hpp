// Seeded data for any graph, and its results in the evaluator.
#pragma once

#include <map>

#include "ir/graph/evaluate.hpp"
#include "ir/graph/module.hpp"

namespace ingot::test {

// An argument or a result. The loss counts as an output, and an update as its state.
using Key = std::pair<ir::Role, std::string>;
using Tensors = std::map<Key, ir::Tensor>;

struct Data {
  Tensors tensors{};
  ir::DimValues dims = 1;
  std::int64_t seed = 0;
};

// Reals lie within ±1.5, and integers from `low` to `high`. A tensor's values depend on its name and the
// seed.
Data random_data(const ir::Module& module, const ir::DimValues& dims, std::int64_t seed, Index low = 0,
                 Index high = 1);

// The terms of a gradient are added up.
Tensors results_of(const ir::Graph& graph, const Data& data, bool training);

// Describes the first of `actual` that is not as expected, or is empty. `tolerance` is relative to 1 plus a
// tensor's largest magnitude. An expected element that is not finite allows anything, since rewrites may skip
// terms that are absent by structure.
std::string difference(const Tensors& expected, const Tensors& actual, double tolerance);

}  // namespace ingot::test
