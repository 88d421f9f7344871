// `scatter` on state, which it changes in place.
#include <algorithm>
#include <memory>
#include <numeric>

#include "overwrite.hpp"
#include "tests/support/catch.hpp"

namespace {

struct Overwrite {
  Overwrite() {
    std::iota(rows.begin(), rows.end(), 0.0F);
    state->flagged[999] = true;
    REQUIRE(overwrite::prepare({}, prepared));
  }

  ingot::Status write(std::array<int, 3> at, int from) {
    return overwrite::infer(prepared, *state, {at, from, rows, columns, flags}, {row}, workspace);
  }

  [[nodiscard]] bool state_is(const overwrite::State& other) const {
    return state->by_row == other.by_row && state->by_column == other.by_column &&
           state->flagged == other.flagged;
  }

  static constexpr std::ptrdiff_t width = 19;
  std::array<float, 3 * width> rows{};
  std::array<std::int8_t, 6> columns{2, 3, 4, 5, 6, 7};
  std::array<bool, 3> flags{false, false, true};
  std::array<float, width> row{};
  std::unique_ptr<overwrite::State> state = std::make_unique<overwrite::State>();
  overwrite::Prepared prepared;
  overwrite::Workspace workspace;
};

TEST_CASE_METHOD(Overwrite, "a scatter replaces just its places in the state, and the last repeat wins") {
  const auto expected = std::make_unique<overwrite::State>();
  std::copy_n(&rows[width], width, &expected->by_row[999 * width]);
  std::copy_n(&rows[2 * width], width, &expected->by_row[7 * width]);
  expected->by_column[999] = 3;
  expected->by_column[7] = 4;
  expected->by_column[1999] = 6;
  expected->by_column[1007] = 7;
  expected->flagged[7] = true;

  REQUIRE(write({7, -1, 7}, 7));
  CHECK(state_is(*expected));
  CHECK(std::ranges::equal(row, std::span(rows).last(width)));
  CHECK(overwrite::Workspace::bytes({}) < sizeof state->by_row / 10);  // so it holds no copy
}

TEST_CASE_METHOD(Overwrite, "a failed call puts back what a scatter has replaced") {
  const auto before = std::make_unique<overwrite::State>(*state);
  CHECK(!write({7, -1, 7}, 1000));
  CHECK(state_is(*before));
  CHECK(!write({7, -1, 1000}, 7));
  CHECK(state_is(*before));
}

}  // namespace
