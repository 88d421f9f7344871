// The op table and OpId agree.
#include <set>

#include "ir/ops/op.hpp"
#include "tests/support/catch.hpp"

namespace ingot::ir {
namespace {

TEST_CASE("each op has one row, and each id one op") {
  std::set<std::string_view> names;
  std::set<OpId> ids;
  for (const OpGroup& group : op_table()) {
    for (const Op& op : group.ops) {
      CAPTURE(op.name);
      CHECK(names.insert(op.name).second);
      CHECK((op.build != nullptr || op.node.id != OpId::none));
      if (op.node.id == OpId::none) continue;
      CHECK(ids.insert(op.node.id).second);
      CHECK(&row_of(op.node.id) == &op);
    }
  }
  CHECK(ids.size() == static_cast<std::size_t>(OpId::total));  // the last id
}

}  // namespace
}  // namespace ingot::ir
