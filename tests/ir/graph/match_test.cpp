#include "ir/graph/match.hpp"

#include "tests/support/catch.hpp"

namespace ingot::ir {
namespace {

TEST_CASE("a pattern takes the values at its places, and refuses other ops and numbers") {
  Graph graph;
  const Value x = argument(graph, Role::input, "x", {DType::f32, {4}});
  const Value y = argument(graph, Role::input, "y", {DType::f32, {4}});
  Value a;
  Value b;
  REQUIRE(match(x + -y, is::add(a, is::neg(b))));
  CHECK((a == x && b == y));
  CHECK(!match(-y + x, is::add(a, is::neg(b))));
  CHECK(match(-y + x, is::add.either_way(a, is::neg(b))));
  CHECK(!match(x - -y, is::add(a, is::neg(b))));
  CHECK(match(x * 2, is::mul(a, 2)));
  CHECK(!match(x * 3, is::mul(a, 2)));
  CHECK(!match(x * y, is::mul(a, 2)));
}

}  // namespace
}  // namespace ingot::ir
