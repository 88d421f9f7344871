#include "compiler/custom/lifter.hpp"
#include "compiler/custom/verify.hpp"
#include "tests/support/catch.hpp"

TEST_CASE("a build without libTooling says what it lacks") {
  CHECK_THROWS_AS(ingot::custom::make_lifter({}), ingot::ir::Error);
  CHECK_THROWS_AS(ingot::custom::verify_source({}, {}, {}), ingot::ir::Error);
}
