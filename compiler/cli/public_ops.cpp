#include "compiler/cli/public_ops.hpp"

namespace ingot::cli {

std::vector<const ir::Op*> public_ops(const ir::OpGroup& group) {
  std::vector<const ir::Op*> ops;
  for (const ir::Op& op : group.ops) {
    if (op.build != nullptr) ops.push_back(&op);
  }
  return ops;
}

std::vector<ir::AttributeRule> attributes_of(const ir::Op& op) {
  std::vector<ir::AttributeRule> rules = op.attributes;
  if (op.declares) rules.push_back({"share", ir::AttributeRule::text, ir::AttributeRule::optional});
  return rules;
}

}  // namespace ingot::cli
