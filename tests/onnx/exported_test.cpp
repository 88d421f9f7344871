// Whole models from both of PyTorch's exporters, against PyTorch's results. exported/record.py made them.
#include "tests/onnx/support.hpp"
#include "tests/support/catch.hpp"

namespace ingot::onnx_import::testing {
namespace {

const std::filesystem::path folder = INGOT_SOURCE_DIR "/tests/onnx/exported";

TensorMap recorded(const std::filesystem::path& name) {
  TensorFile file;
  REQUIRE(read_safetensors(folder / name.stem().concat(".safetensors"), file));
  return file.tensors;
}

TEST_CASE("exported models give PyTorch's results in the evaluator") {
  const std::string family =
      GENERATE("mlp", "resnet", "mobilenet", "unet", "bert", "gpt", "lstm", "gru", "picker", "decoder");
  const std::string name = family + GENERATE(".script", ".dynamo");
  INFO(name);
  const TensorMap data = recorded(name);
  const Imported imported = import_model(folder / (name + ".onnx"), {});
  CHECK_THAT(difference(evaluate(imported, data, data.at("x").shape[0]).at("y"), data.at("y")),
             Catch::Matchers::Equals(""));
}

TEST_CASE("exported models give PyTorch's results as generated code") {
  const std::string name =
      GENERATE("resnet.script", "mobilenet.dynamo", "bert.dynamo", "gpt.script", "lstm.script");
  INFO(name);
  const TensorMap data = recorded(name);
  CHECK_THAT(
      difference(run_compiled(import_model(folder / (name + ".onnx"), {}), data).at("y"), data.at("y")),
      Catch::Matchers::Equals(""));
}

}  // namespace
}  // namespace ingot::onnx_import::testing
