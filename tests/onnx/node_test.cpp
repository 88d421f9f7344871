// ONNX's own test cases: each gives the right answer, or is refused by name.
#include <fmt/core.h>

#include <fstream>
#include <optional>
#include <regex>
#include <set>
#include <sstream>

#include "compiler/onnx/model.hpp"
#include "compiler/onnx/operators.hpp"
#include "tests/onnx/support.hpp"
#include "tests/support/catch.hpp"

namespace ingot::onnx_import::testing {
namespace {

namespace fs = std::filesystem;

// The environment may name another release's cases.
const char* const other_data = std::getenv("INGOT_ONNX_TEST_DATA");
const fs::path data_folder = other_data != nullptr ? other_data : INGOT_ONNX_TEST_DATA;

struct Case {
  explicit Case(const fs::path& folder) : folder(folder), graph(read_model(folder / "model.onnx").graph) {
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      if (std::holds_alternative<DType>(graph.inputs[i].dtype))
        inputs[graph.inputs[i].name] = tensor("input", i);
    }
  }

  [[nodiscard]] Tensor tensor(std::string_view kind, std::size_t number) const {
    return read_tensor(folder / "test_data_set_0" / fmt::format("{}_{}.pb", kind, number));
  }

  // The cases pass shapes and axes as inputs, where a real model has constants.
  [[nodiscard]] Imported import() const {
    Options options;
    options.constants = inputs;
    return import_model(folder / "model.onnx", options);
  }

  void check(const TensorMap& results) const {
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      INFO("output " << graph.outputs[i]);
      CHECK_THAT(difference(results.at(graph.outputs[i]), tensor("output", i)), Catch::Matchers::Equals(""));
    }
  }

  fs::path folder;
  ModelGraph graph;
  TensorMap inputs;
};

// Whether no right implementation gives what the case expects.
bool is_unfair(const std::string& name) {
  static const std::regex unfair(
      "test_cast(like)?_(FLOAT_to_BFLOAT16|BFLOAT16_to_FLOAT).*"  // 1.12 stores these as uint16, and
                                                                  // truncates
      "|test_bernoulli.*"                                         // the very numbers that NumPy once drew
      "|test_dft_inverse(_opset19)?"   // NumPy's own rounding error, where the answer is 0
      "|test_qlinearmatmul_.._int8.*"  // results that wrap, where the specification saturates
  );
  return std::regex_match(name, unfair);
}

// How many of a suite's cases are not refused.
int run_suite(const std::string& suite) {
  int accepted = 0;
  const std::set<fs::path> folders(fs::directory_iterator(data_folder / suite), {});
  for (const fs::path& folder : folders) {
    INFO(folder.filename().string());
    if (is_unfair(folder.filename().string())) continue;
    const Case each(folder);
    std::optional<Imported> imported;
    try {
      imported = each.import();
    } catch (const std::runtime_error& refusal) {
      CHECK_THAT(std::string(refusal.what()), contains("error: node '") || contains("error: input '"));
      continue;
    }
    CHECK_NOTHROW(each.check(evaluate(*imported, each.inputs)));
    ++accepted;
  }
  fmt::print("{}: {} of {} cases accepted\n", suite, accepted, folders.size());
  return accepted;
}

TEST_CASE("ONNX's node tests pass in the evaluator") { CHECK(run_suite("node") >= 814); }

TEST_CASE("ONNX's tests of PyTorch layers pass in the evaluator") {
  CHECK(run_suite("pytorch-converted") >= 75);
  CHECK(run_suite("pytorch-operator") >= 30);
}

TEST_CASE("a spread of ONNX's node tests pass as generated code") {
  const std::string name = GENERATE(
      "argmin_keepdims_random_select_last_index", "averagepool_2d_pads", "batchnorm_epsilon",
      "conv_with_strides_and_asymmetric_padding", "convtranspose_pads", "cumsum_2d_axis_1", "det_nd",
      "dynamicquantizelinear", "gridsample_bicubic", "top_k_smallest", "einsum_batch_matmul",
      "gathernd_example_int32_batch_dim1", "gemm_all_attributes", "gru_batchwise",
      "layer_normalization_3d_axis1_epsilon", "lstm_with_peepholes", "maxpool_2d_ceil", "mod_mixed_sign_int8",
      "resize_upsample_scales_cubic", "scatternd", "sce_mean_weight_ii_3d", "slice_neg_steps");
  INFO(name);
  const Case each(data_folder / "node" / ("test_" + name));
  each.check(run_compiled(each.import(), each.inputs));
}

TEST_CASE("the manual lists every op") {
  std::ostringstream manual;
  manual << std::ifstream(INGOT_SOURCE_DIR "/docs/onnx.md").rdbuf();
  for (const auto& [name, op] : operators()) {
    INFO(name);
    CHECK(manual.str().find(fmt::format("`{}`", name.substr(name.rfind('.') + 1))) != std::string::npos);
  }
}

}  // namespace
}  // namespace ingot::onnx_import::testing
