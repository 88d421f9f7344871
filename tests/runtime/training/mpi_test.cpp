// Runs on two ranks. Checks never end a test early, as the other rank would wait for ever.
#include "ingot/mpi.hpp"

#include <cmath>
#include <limits>

#include "ingot/training.hpp"
#include "tests/runtime/training/model.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {
namespace {

using namespace ingot;

const mpi::World& world() {
  static const mpi::World everyone;
  REQUIRE(everyone.size() == 2);
  return everyone;
}

// The mean gradient over rows [first, last), where each row gives a gradient of its own.
void mean_gradient(model::Params& params, model::Grads& grads, int first, int last) {
  grads = {};
  for (int row = first; row < last; ++row) {
    model::Grads one;
    model::set_gradients(params, one, row);
    model::zip(grads, one, [&](auto mean, auto term) {
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] += term[i] / (last - first);
    });
  }
}

TEST_CASE("two ranks match one process on the joined batch") {
  constexpr int batch = 8;
  const int split = GENERATE(4, 5, 8);
  const int first = world().rank() == 0 ? 0 : split;
  const int last = world().rank() == 0 ? split : batch;
  // Unlike Adam, SGD shows a gradient of the wrong scale.
  const Sgd method{.learning_rate = 0.02, .momentum = 0.9};

  model::Params alone;
  model::Grads grads;
  alone.fc_weight.fill(1);
  alone.table = {1, 2, 3, 4};
  model::Params shared = world().rank() == 0 ? alone : model::Params{};
  Optimiser alone_optimiser{alone, grads, method};
  Optimiser shared_optimiser{shared, grads, method};
  CHECK(world().broadcast(shared, shared_optimiser));
  CHECK(shared == alone);

  for (int start = 0; start < 20 * batch; start += batch) {
    mean_gradient(alone, grads, start, start + batch);
    CHECK(alone_optimiser.step());
    mean_gradient(shared, grads, start + first, start + last);
    CHECK(world().average(grads, last - first));
    CHECK(shared_optimiser.step());
  }
  model::zip(shared, alone, [](auto ours, auto theirs) {
    for (std::size_t i = 0; i < ours.size(); ++i) CHECK(std::abs(ours[i] - theirs[i]) < 1e-6);
  });
  model::Params first_ranks = shared;
  CHECK(world().broadcast(first_ranks));
  CHECK(first_ranks == shared);
}

TEST_CASE("numbers are averaged and gradients summed") {
  double loss = world().rank() == 0 ? 1 : 2;
  CHECK(world().average(loss));
  CHECK(loss == 1.5);
  model::Grads grads;
  grads.fc_bias[4] = world().rank() + 1;
  CHECK(world().sum(grads));
  CHECK(grads.fc_bias[4] == 3);
}

TEST_CASE("what goes wrong on one rank fails on all") {
  model::Params params;
  model::Grads grads;
  fails(world().rank() == 0 ? world().broadcast(params) : world().broadcast(grads), "different tensors");
  fails(world().average(grads, world().rank() == 0 ? 4 : -1), "negative");
  fails(world().average(grads, 0), "no rank has any rows");
  fails(world().sum(params), "'table'");

  if (world().rank() == 1) grads.fc_weight[0] = std::numeric_limits<float>::infinity();
  CHECK(world().average(grads));
  fails(Optimiser(params, grads, Sgd{}).step(), "not finite");
}

}  // namespace
}  // namespace training_test
