// The op table as a graph file sees it, for the op reference, the schema and the Python package.
#pragma once

#include "ir/ops/op.hpp"

namespace ingot::cli {

// The ops that a graph file can name.
std::vector<const ir::Op*> public_ops(const ir::OpGroup& group);

// The op's own attributes, and `share` if it declares parameters or state.
std::vector<ir::AttributeRule> attributes_of(const ir::Op& op);

}  // namespace ingot::cli
