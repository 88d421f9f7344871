// Large tables, whose gradients threads share, and which know the rows that a batch has touched.
#include "tables.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "ingot/training.hpp"
#include "tests/runtime/training/support.hpp"

namespace {

constexpr std::size_t rows = 600, width = 136, table_rows = 16384;

// The weights are whole numbers, so that sums are exact in any order.
struct Tables {
  Tables() {
    tables::init(*params, 0);
    for (std::size_t i = 0; i < features.size(); ++i)
      features[i] = i % 7 == 0 ? -1 : static_cast<std::int32_t>(i * i % 997 * 16 + 1);
    for (std::size_t i = 0; i < rows; ++i) token[i] = static_cast<std::int32_t>(i * 37 % 500 * 2 + 1);
    for (std::size_t i = 0; i < weight.size(); ++i) weight[i] = static_cast<float>(1 + i % 5);
  }

  void add_gradients(int threads = 1) {
    tables::Workspace workspace{ingot::Threads{threads}};
    REQUIRE(
        tables::forward_backward(*params, {features, std::span(token), weight}, {.y = y}, *grads, workspace));
  }

  // The gradient of a table of `size` rows, in which each row of the batch names some.
  [[nodiscard]] std::vector<float> expected(const std::vector<std::int32_t>& indices,
                                            std::size_t size) const {
    std::vector<float> sums(size * width);
    for (std::size_t i = 0; i < indices.size(); ++i) {
      for (std::size_t column = 0; indices[i] >= 0 && column < width; ++column)
        sums[indices[i] % size * width + column] += weight[i * rows / indices.size() * width + column];
    }
    return sums;
  }

  [[nodiscard]] bool are_clear() const {
    const auto is_zero = [](float x) { return x == 0; };
    return std::ranges::all_of(seen.table, is_zero) && std::ranges::all_of(seen.embedding, is_zero);
  }

  std::vector<std::int32_t> features = std::vector<std::int32_t>(3 * rows),
                            token = std::vector<std::int32_t>(rows);
  std::vector<float> weight = std::vector<float>(rows * width), y = weight;
  std::unique_ptr<tables::Params> params = std::make_unique<tables::Params>();
  std::unique_ptr<tables::Grads> grads = std::make_unique<tables::Grads>();
  const tables::Grads& seen = *grads;
};

TEST_CASE_METHOD(Tables, "any number of threads share a table's gradient, and zero_grads finds its rows") {
  add_gradients(GENERATE(1, 2, 5));
  CHECK(y[0] == 2 * (1 + 2) + 4);
  CHECK(std::ranges::equal(seen.table, expected(features, table_rows)));
  CHECK(std::ranges::equal(seen.factor, expected(features, 512)));
  CHECK(std::ranges::equal(seen.embedding, expected(token, table_rows)));
  tables::zero_grads(*grads);
  CHECK(are_clear());
}

TEST_CASE("no thread has a copy of a table, and a factorised one is never added up") {
  CHECK(tables::Workspace::bytes({.threads = {8}, .serves = ingot::Serves::forward_backward}) <
        sizeof tables::Params::table);
}

TEST_CASE_METHOD(Tables, "zero_grads passes over the rows that nothing has touched") {
  grads->table.unmarked_data()[0] = 1;
  grads->embedding.unmarked_data()[0] = 1;
  add_gradients();
  tables::zero_grads(*grads);
  CHECK(seen.table[0] + seen.embedding[0] == 2);
}

TEST_CASE_METHOD(Tables, "what others write is counted and cleared, however old their reference is") {
  const std::span<float> kept = grads->table;
  std::array<float, table_rows* width>& array = grads->embedding;
  tables::zero_grads(*grads);
  kept[0] = 3;
  array[2 * width] = 4;
  ingot::Optimiser optimiser{
      *params, *grads, ingot::Sgd{1}, {.settings = {{.pattern = "*", .sparse = true}}}};
  REQUIRE(optimiser.step());
  CHECK(optimiser.grad_norm() == 5);
  CHECK(params->table[0] == 1 - 3);
  tables::zero_grads(*grads);
  CHECK(are_clear());
}

TEST_CASE_METHOD(Tables, "no assignment makes an old reference go unseen") {
  float* const kept = grads->table.data();
  const auto fresh = std::make_unique<tables::Grads>();
  add_gradients();
  const int way = GENERATE(0, 1, 2);
  if (way == 0) *grads = {};
  if (way == 1) *grads = *fresh;
  if (way == 2) {
    grads->table = {};
    grads->embedding = {};
  }
  CHECK(are_clear());
  kept[5] = 1;
  tables::zero_grads(*grads);
  CHECK(are_clear());
}

TEST_CASE_METHOD(Tables, "gradients that were loaded are cleared") {
  const training_test::Folder folder;
  add_gradients();
  REQUIRE(ingot::save(folder / "grads.safetensors", seen));
  *grads = {};
  REQUIRE(ingot::load(folder / "grads.safetensors", *grads));
  CHECK(!are_clear());
  tables::zero_grads(*grads);
  CHECK(are_clear());
}

TEST_CASE_METHOD(Tables, "an entry that reaches a whole table leaves it all to be cleared") {
  tables::tied::Workspace workspace;
  REQUIRE(tables::tied::forward_backward(*params, {}, {}, *grads, workspace));
  CHECK(seen.embedding[0] == 1);
  tables::zero_grads(*grads);
  CHECK(are_clear());
}

TEST_CASE_METHOD(Tables,
                 "the sparse setting follows SparseAdam, and leaves a row alone while it has no gradient") {
  constexpr double rate = 0.1, epsilon = 0.5;
  ingot::Optimiser optimiser{*params,
                             *grads,
                             ingot::AdamW{.learning_rate = rate, .weight_decay = 0, .epsilon = epsilon},
                             {.settings = {{.pattern = "embedding", .sparse = true}}, .threads = {2}}};
  std::vector<double> weights(table_rows * width, 4), first(weights.size()), second(weights.size());
  for (int step = 1; step <= 3; ++step) {
    for (std::int32_t& index : token) index = (index + 300) % 1200;
    tables::zero_grads(*grads);
    add_gradients();
    REQUIRE(optimiser.step());
    const std::vector<float> gradient = expected(token, table_rows);
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (gradient[i] == 0) continue;
      first[i] += 0.1 * (gradient[i] - first[i]);
      second[i] += 0.001 * (gradient[i] * gradient[i] - second[i]);
      weights[i] -= rate * std::sqrt(1 - std::pow(0.999, step)) / (1 - std::pow(0.9, step)) * first[i] /
                    (std::sqrt(second[i]) + epsilon);
    }
  }
  CHECK(std::ranges::equal(params->embedding, weights,
                           [](double a, double b) { return std::abs(a - b) < 2e-6; }));
}

TEST_CASE_METHOD(Tables, "Ranger refuses the sparse setting") {
  CHECK(!ingot::Optimiser(*params, *grads, ingot::Ranger{},
                          {
                              .settings = {{.pattern = "table", .sparse = true}},
                          })
             .status());
}

}  // namespace
