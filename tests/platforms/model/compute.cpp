// Compares each kind of generated function with plain loops.
#include <vector>

#include "expect.hpp"
#include "model.hpp"

namespace {

constexpr std::size_t rows = model::max_batch;
constexpr std::array weight{-1.0, -0.75, -0.5, -0.25, 0.0, 0.25};
constexpr double bias = 0.5;
constexpr std::array mean{1.0, -2.0, 3.0};

void check_dense(const model::Prepared& prepared, model::State& state) {
  std::vector<float> x(rows * 2);
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<float>(i % 37) / 8;
  std::vector<float> y(rows * 3);
  model::Grads grads;
  model::Workspace workspace{ingot::Threads{2}};
  model::infer(prepared, state, {.x = x}, {.y = y}, workspace).or_exit();
  model::forward_backward(model::embedded_params(), state, {.x = x}, {}, grads, workspace).or_exit();

  for (std::size_t unit = 0; unit < 3; ++unit) {
    double slope = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      const double angle =
          x[row * 2] * weight[unit * 2] + x[row * 2 + 1] * weight[unit * 2 + 1] + bias - mean[unit];
      expect_near(y[row * 3 + unit], std::sin(angle), "the output is right");
      slope += std::cos(angle) * x[row * 2];
    }
    expect_near(grads.fc_weight[unit * 2], slope, "the gradient is right");
  }
}

void check_sparse(const model::Prepared& prepared, model::State& state) {
  namespace sparse = model::sparse;
  sparse::Accumulator accumulator;
  sparse::refresh_accumulator(prepared, std::array{0, 0, 1}, accumulator).or_exit();
  sparse::update_accumulator(prepared, accumulator, {std::array{1, 1}, std::array{0}}, accumulator).or_exit();
  std::array<float, 3> incremental{};
  std::array<float, 3> full{};
  sparse::Workspace workspace;
  sparse::infer(prepared, state, {.features = {&accumulator, 1}}, {}, {incremental}, workspace).or_exit();
  sparse::infer(prepared, state, {std::array{1, 0, 1, 1}}, {full}, workspace).or_exit();

  for (std::size_t unit = 0; unit < 3; ++unit)
    expect_near(full[unit], weight[unit * 2] + 3 * weight[unit * 2 + 1] + bias, "the sums are right");
  expect(incremental == full, "the accumulator has the same sums");
  expect(state.calls[0] == 2, "the state counts the calls");
  expect(!sparse::infer(prepared, state, {std::array{1, 0, 2, 1}}, {full}, workspace),
         "a bad index is refused");
}

}  // namespace

int main() {
  model::State state;
  model::load_embedded_state(state);
  model::Prepared prepared;
  model::prepare(model::embedded_params(), prepared).or_exit();
  check_dense(prepared, state);
  check_sparse(prepared, state);
}
