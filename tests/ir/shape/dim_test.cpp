// Sizes are exact, and the lists over axes do not mix.
#include <limits>
#include <random>

#include "ir/shape/shape.hpp"
#include "tests/support/catch.hpp"

namespace ingot::ir {
namespace {

static_assert(!std::is_convertible_v<Dim, Index>);
static_assert(!std::is_convertible_v<Strides, Axes> && !std::is_convertible_v<Axes, Strides>);
static_assert(!std::is_convertible_v<Axes, Shape> && !std::is_convertible_v<Shape, Strides>);

const Dim rows = batch_up_to(8);
const Dim past{Symbol{"past", 0, 9}};
const Dim tokens{Symbol{"tokens", 2, 7}};

Dim size_in(std::string_view text) {
  return parse_dim(text, [](std::string_view name) { return name == "past" ? past : tokens; });
}

TEST_CASE("a size that depends on the batch is a number only for a given batch") {
  const Dim elements = count({rows, 3, 4});
  CHECK(elements == rows * 12);
  CHECK(to_string(elements) == "batch*12");
  CHECK((elements + 5).at(2) == 29);
  CHECK_THROWS_AS(elements.fixed(), std::logic_error);
  CHECK(count({rows, 0}).fixed() == 0);
}

TEST_CASE("a size that overflows stays huge") {
  constexpr Index largest = std::numeric_limits<Index>::max();
  CHECK((rows * (largest / 2)).at(3) == largest);
}

TEST_CASE("sizes that are the same by algebra are equal") {
  CHECK(size_in("(past + tokens) * 2") == size_in("tokens*2 + 2*past"));
  CHECK(size_in("(tokens + 1) * (tokens - 1) + 1") == tokens * tokens);
  CHECK(size_in("(tokens*4 + 6) / 2") == size_in("2*tokens + 3"));
  CHECK(size_in("past/2/3") == past / 6);
  CHECK(size_in("past*tokens / tokens") == past);
  CHECK(size_in("tokens/2*2") != tokens);
  CHECK(size_in("-7 / 2") == -4);
}

TEST_CASE("a malformed size, or a division that may be by zero, is an error") {
  const std::string text = GENERATE("", "tokens +", "(past", "past past", "1.5", "4 / past", "1/0",
                                    "99999999999999999999", "4000000000*4000000000");
  CAPTURE(text);
  CHECK_THROWS_AS(size_in(text), Error);
}

// An expression, and its value as plain integers give it.
std::pair<Dim, Index> random_size(std::mt19937& dice, const DimValues& values, int depth) {
  if (depth == 0) {
    const Dim leaves[] = {past, tokens, static_cast<Index>(dice() % 7)};
    const Dim& leaf = leaves[dice() % 3];
    return {leaf, leaf.at(values)};
  }
  const auto [a, x] = random_size(dice, values, depth - 1);
  const auto [b, y] = random_size(dice, values, static_cast<int>(dice() % depth));
  switch (dice() % 4) {
    case 0:
      return {a - b, x - y};
    case 1:
      return {a * b, x * y};
    case 2:
      if (b.min() > 0 && (b.is_fixed() || a.min() >= 0)) return {a / b, x / y - (x % y < 0 ? 1 : 0)};
      [[fallthrough]];
    default:
      return {a + b, x + y};
  }
}

TEST_CASE("the canonical form keeps an expression's value, bounds it, and reads back") {
  std::mt19937 dice(1);
  for (int trial = 0; trial < 3000; ++trial) {
    DimValues values;
    values["past"] = static_cast<Index>(dice() % 10);
    values["tokens"] = 2 + static_cast<Index>(dice() % 6);
    const auto [size, value] = random_size(dice, values, 3);
    INFO(to_string(size));
    REQUIRE(size.at(values) == value);
    REQUIRE(size.min() <= value);
    REQUIRE(size.max() >= value);
    REQUIRE(growing_bound(size).at(values) >= value);
    REQUIRE(size_in(to_string(size)) == size);
  }
}

}  // namespace
}  // namespace ingot::ir
