#include "narrow_tables.hpp"

#include <memory>

#include "tests/support/catch.hpp"

namespace {

constexpr int table_rows = 200;
constexpr int table_columns = 150;

// Two tables of bytes and one of bf16, and a little padding.
static_assert(sizeof(narrow_tables::Prepared) < 1.1 * 4 * table_rows * table_columns);

struct TableSums {
  narrow_tables::Outputs outputs() { return {shorts, reals, words, halves}; }
  bool operator==(const TableSums&) const = default;

  std::array<std::int16_t, table_columns> shorts{};
  std::array<float, table_columns> reals{};
  std::array<std::int32_t, table_columns> words{};
  std::array<float, table_columns> halves{};
};

}  // namespace

TEST_CASE("narrow tables are widened as they are summed, in a batch and in an accumulator") {
  const auto params = std::make_unique<narrow_tables::Params>();
  narrow_tables::init(*params, 1);
  // CMake narrows these to bf16, whose eight digits lose the quarter.
  for (std::size_t i = 0; i < params->weight.size(); ++i)
    params->weight[i] = 128.25F + static_cast<float>(i % 101);
  const auto net = std::make_unique<narrow_tables::Prepared>();
  REQUIRE(narrow_tables::prepare(*params, *net));

  const std::array features{199, -1, 0, 7, 7};
  TableSums expected;
  for (int column = 0; column < table_columns; ++column) {
    for (const int row : {199, 0, 7, 7}) {
      expected.shorts[column] += params->bytes[row * table_columns + column];
      expected.words[column] += params->turned[column * table_rows + row];
      expected.halves[column] += params->weight[column * table_rows + row] - 0.25F;
    }
    expected.reals[column] = expected.shorts[column];
  }

  narrow_tables::Workspace workspace;
  TableSums in_batch;
  REQUIRE(narrow_tables::infer(*net, {features}, in_batch.outputs(), workspace));
  CHECK(in_batch == expected);

  narrow_tables::Accumulator sums;
  REQUIRE(narrow_tables::refresh_accumulator(*net, std::array{7, 50, 0}, sums));
  REQUIRE(narrow_tables::update_accumulator(*net, sums, {std::array{199, 7}, std::array{50}}, sums));
  TableSums incremental;
  REQUIRE(narrow_tables::infer(*net, {.features = {&sums, 1}}, {}, incremental.outputs(), workspace));
  CHECK(incremental == expected);
}
