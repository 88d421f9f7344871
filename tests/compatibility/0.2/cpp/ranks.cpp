// Training on several machines: docs/training.md. It holds for any number of ranks, and the test is a world
// of one.
#include "check.hpp"
#include "ingot/mpi.hpp"
#include "ingot/training.hpp"
#include "table.hpp"

int main() {
  const ingot::mpi::World world;
  const auto params = std::make_unique<table::Params>();
  const auto grads = std::make_unique<table::Grads>();
  ingot::Optimiser optimiser{*params, *grads, ingot::Sgd{}};
  const auto own = static_cast<float>(world.rank() + 1), size = static_cast<float>(world.size());
  params->table[0] = own;
  if (!world.broadcast(*params, optimiser)) world.abort(1);
  CHECK(params->table[0] == 1);

  grads->table[0] = own;
  CHECK(world.sum(*grads) && is_near(grads->table[0], size * (size + 1) / 2));
  grads->table[0] = own;
  CHECK(world.average(*grads) && is_near(grads->table[0], (size + 1) / 2));
  grads->table[0] = own;
  CHECK(world.average(*grads, world.rank() + 1) && is_near(grads->table[0], (2 * size + 1) / 3));
}
