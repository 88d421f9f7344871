// `init` on an imported model, which is `restarted` in trained/record.py.
#include <array>
#include <memory>

#include "ingot/training.hpp"
#include "restart.hpp"
#include "tests/onnx/models.hpp"

namespace ingot::onnx_import::testing {
namespace {

TEST_CASE("an imported model learns from init") {
  const auto params = std::make_unique<restart::Params>();
  const auto grads = std::make_unique<restart::Grads>();
  const auto workspace = std::make_unique<restart::Workspace>();
  restart::init(*params, 1);
  CHECK(params->batch_norm_running_var[0] == 1);
  CHECK(params->batch_norm_weight[0] == 1);
  CHECK(params->layer_norm_weight[0] == 1);

  const std::array<float, 12> x{1, 0, -1, 2, 0, 2, 1, -1, -2, 1, 0, 1};
  const std::array<float, 6> target{1, -1, -1, 0, 0, 1};
  std::array<float, 6> y{};
  Optimiser optimiser{*params, *grads, AdamW{.learning_rate = 0.02}};
  for (int step = 0; step < 500; ++step) {
    restart::zero_grads(*grads);
    REQUIRE(restart::forward_backward(*params, {.x = x, .target = target}, {.y = y}, *grads, *workspace));
    REQUIRE(optimiser.step());
  }
  for (std::size_t i = 0; i < y.size(); ++i) CHECK(y[i] == Approx(target[i]).margin(0.05));
}

TEST_CASE("tables, masks and large constants are no parameters, so init cannot reach them") {
  const auto path =
      save(R"((float[2,300] x) => (float y) <int64[4] pads = {0, 1, 0, 1}, float[2,1] mask = {1, 0}> {
    c = Constant<value = float[1] {0}>()  s = Add(x, c)  m = Mul(s, mask)  y = Pad<mode = "reflect">(m, pads) })",
           [](ONNX_NAMESPACE::GraphProto& graph) {
             auto& table = *graph.mutable_node(0)->mutable_attribute(0)->mutable_t();
             table.add_dims(300);
             for (int i = 1; i < 300; ++i) table.add_float_data(static_cast<float>(i));
           });
  const Imported imported = import_model(path, {});
  CHECK(imported.weights.empty());
  const Tensor y = run_compiled(imported, {{"x", floats({2, 300}, Reals(600))}}).at("y");
  CHECK(y.values<float>()[0] == 1);
  CHECK(y.values<float>()[301] == 298);
  CHECK(y.values<float>()[302] == 0);
}

}  // namespace
}  // namespace ingot::onnx_import::testing
