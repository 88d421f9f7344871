// A large table, with narrow weights and without OpenMP: docs/training.md and narrow-weights.md.
#include "table.hpp"

#include <utility>

#include "check.hpp"
#include "ingot/training.hpp"

static_assert(std::is_same_v<decltype(table::Grads::table), ingot::TableGradient<float, 32768, 64>>);
static_assert(sizeof(table::Prepared) < sizeof(table::Params) * 3 / 4);

int main() {
  const auto params = std::make_unique<table::Params>();
  const auto grads = std::make_unique<table::Grads>();
  const auto prepared = std::make_unique<table::Prepared>();
  constexpr ingot::WorkspaceOptions one_row{.batch = 1};
  table::Workspace workspace{one_row};
  table::init(*params, 0);
  std::int32_t word = 1;
  std::array<float, 64> row{};
  table::prepare(*params, *prepared).or_exit();
  table::infer(*prepared, {.word = word}, {.row = row}, workspace).or_exit();
  CHECK(row[0] == float(ingot::f16(0.1)) && row[0] != 0.1F);

  ingot::Optimiser optimiser{*params,
                             *grads,
                             ingot::Sgd{.learning_rate = 0.5, .weight_decay = 1},
                             {.settings = {{.pattern = "table", .sparse = true}}}};
  table::zero_grads(*grads);
  table::forward_backward(*params, {.word = word}, {}, *grads, workspace).or_exit();
  CHECK(std::as_const(grads->table)[64] == 1 && std::as_const(grads->table)[0] == 0);
  optimiser.step().or_exit();
  CHECK(is_near(params->table[64], -0.45) && params->table[0] == 0.1F);

  *grads->table.data() = 1;
  table::zero_grads(*grads);
  CHECK(grads->table[0] == 0 && grads->table[64] == 0);
}
