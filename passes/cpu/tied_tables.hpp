// A table that is also a product's weights, as a language model's embedding is, is kept only in packed form.
#pragma once

#include "passes/cpu/packing.hpp"

namespace ingot::passes {

class TiedTables {
 public:
  TiedTables(Draft& draft, Placement& placement, Packer& packer);

  // If the gather's table is tied: emits a kernel that picks its rows from the packed matrix, and gives their
  // place.
  std::optional<Access> pick(const kernels::Element& gather);

 private:
  void find_matrices(const std::vector<kernels::Step>& steps);
  std::optional<Access> pick_from(const Matrix& matrix, const kernels::Element& gather);

  Draft& draft_;
  Placement& placement_;
  Packer& packer_;
  std::multimap<NodeId, Matrix> matrices_;  // by the value under their views
  std::map<std::tuple<NodeId, NodeId, Index, int>, std::optional<Access>> picked_;
};

}  // namespace ingot::passes
