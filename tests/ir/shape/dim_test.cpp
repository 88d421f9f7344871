// Sizes are exact, and the lists over axes do not mix.
#include <limits>

#include "ir/shape/shape.hpp"
#include "tests/support/catch.hpp"

namespace ingot::ir {
namespace {

static_assert(!std::is_convertible_v<Dim, Index>);
static_assert(!std::is_convertible_v<Strides, Axes> && !std::is_convertible_v<Axes, Strides>);
static_assert(!std::is_convertible_v<Axes, Shape> && !std::is_convertible_v<Shape, Strides>);

TEST_CASE("a size that depends on the batch is a number only for a given batch") {
  const Dim elements = count({batch, 3, 4});
  CHECK(elements == batch * 12);
  CHECK(to_string(elements) == "batch*12");
  CHECK((elements + 5).at(2) == 29);
  CHECK_THROWS_AS(elements.fixed(), std::logic_error);
  CHECK(count({batch, 0}).fixed() == 0);
}

TEST_CASE("a size that overflows stays huge") {
  constexpr Index largest = std::numeric_limits<Index>::max();
  CHECK((batch * (largest / 2)).at(3) == largest);
}

}  // namespace
}  // namespace ingot::ir
