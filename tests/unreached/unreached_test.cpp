// Parameters that the loss does not reach: an unused one, a head that is only an output, and one behind
// stop_gradient.
#include "ingot/training.hpp"
#include "net.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {
namespace {

using namespace ingot;

TEST_CASE("an optimiser leaves alone what the loss does not reach") {
  STATIC_REQUIRE(net::trained == std::array<std::string_view, 1>{"body.weight"});
  net::Params params;
  net::Grads grads;
  net::Workspace workspace;
  net::init(params, 1);
  const net::Params before = params;
  const float x[] = {1, 2};
  REQUIRE(net::forward_backward(params, {.x = x}, {}, grads, workspace));
  REQUIRE(Optimiser(params, grads, AdamW{.learning_rate = 0.1, .weight_decay = 0.5}).step());
  CHECK(params.body_weight != before.body_weight);
  CHECK(params.head_weight == before.head_weight);
  CHECK(params.spare == before.spare);
  CHECK(params.teacher == before.teacher);
}

TEST_CASE("a checkpoint that has moments for unreached parameters still opens") {
  constexpr std::array<std::string_view, 4> all{"spare", "teacher", "body.weight", "head.weight"};
  const Folder folder;
  net::Params params;
  net::Grads grads;
  Optimiser of_all(params, grads, Ranger{}, {.trained = all});
  REQUIRE(of_all.step());
  REQUIRE(save_checkpoint(folder / "file", params, of_all));
  for (const OptimiserOptions& options : {OptimiserOptions{}, OptimiserOptions{.trained = net::trained}}) {
    Optimiser resumed(params, grads, Ranger{}, options);
    CHECK(load_checkpoint(folder / "file", params, resumed));
    CHECK(resumed.steps() == 1);
  }
}

}  // namespace
}  // namespace training_test
