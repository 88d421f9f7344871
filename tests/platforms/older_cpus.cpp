// older_cpus [WORDS]: expects each function of ./model to fail with those words, or else to work. It prints
// what the functions that cannot fail have computed.
#include <cstdio>
#include <string_view>
#include <vector>

#include "model.hpp"

namespace {

model::Prepared prepared;
// A static initialiser may be the first caller.
const ingot::Status first_status = model::prepare(model::embedded_params(), prepared);

std::vector<ingot::Status> call_everything(const model::Params& params, model::State& state,
                                           model::Grads& grads) {
  const std::array<float, 2> x{};
  const std::array features{0, 1, 0, 1};
  model::Workspace workspace;
  model::sparse::Workspace sparse;
  model::sparse::Accumulator sums;
  return {first_status,
          model::prepare(params, prepared),
          model::infer(prepared, state, {x}, {}, workspace),
          model::forward(params, state, {x}, {}, workspace),
          model::backward(params, {x}, grads, workspace),
          model::forward_backward(params, state, {x}, {}, grads, workspace),
          model::sparse::refresh_accumulator(prepared, features, sums),
          model::sparse::update_accumulator(prepared, sums, {features}, sums),
          model::sparse::infer(prepared, state, {{&sums, 1}}, {}, {}, sparse)};
}

}  // namespace

int main(int count, char** words) {
  model::Params params;
  model::State state;
  model::Grads grads{.fc_weight = {1}};
  model::init(params, 1);
  model::load_embedded_state(state);
  model::zero_grads(grads);
  std::printf("%g %g %g %zu\n", params.fc_weight[5], state.norm_running_mean[2], grads.fc_weight[0],
              model::saturated(prepared).size());

  const std::string_view expected = count > 1 ? words[1] : ingot::Status{}.message();
  for (const ingot::Status status : call_everything(params, state, grads)) {
    if (std::string_view(status.message()).starts_with(expected)) continue;
    std::fprintf(stderr, "unexpected: %s\n", status.message());
    return 1;
  }
}
