// A child of `fork` has none of its parent's threads.
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <memory>
#include <vector>

#include "ingot/optimiser.hpp"
#include "tests/support/catch.hpp"
#include "wide.hpp"

namespace {

bool holds_in_a_child(const auto& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);  // ends a child that hangs
    _exit(claim() ? 0 : 1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

// Empty on a failure.
std::vector<float> weights_after_a_step(int graph_threads, int optimiser_threads) {
  const auto params = std::make_unique<wide::Params>();
  const auto grads = std::make_unique<wide::Grads>();
  wide::init(*params, 1);
  std::vector<float> x(wide::max_batch * 256);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = std::sin(static_cast<float>(i));
  wide::Workspace workspace{ingot::Threads{graph_threads}};
  ingot::Optimiser optimiser{*params, *grads, ingot::AdamW{}, {.threads = {optimiser_threads}}};
  if (!wide::forward_backward(*params, {x}, {}, *grads, workspace) || !optimiser.step()) return {};
  return {params->layer_weight.begin(), params->layer_weight.end()};
}

TEST_CASE("children and grandchildren of fork compute on threads what their parent does") {
  const int graph_threads = GENERATE(1, 2);
  const std::vector<float> expected = weights_after_a_step(graph_threads, 3 - graph_threads);
  REQUIRE(!expected.empty());
  const auto agrees = [&] { return weights_after_a_step(graph_threads, 3 - graph_threads) == expected; };
  CHECK(holds_in_a_child([&] { return agrees() && holds_in_a_child(agrees); }));
  CHECK(agrees());
}

}  // namespace
