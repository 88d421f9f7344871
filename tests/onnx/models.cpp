#include "tests/onnx/models.hpp"

#include <onnx/defs/parser.h>

#include <cmath>
#include <fstream>

#include "compiler/onnx/known.hpp"

namespace ingot::onnx_import::testing {

namespace fs = std::filesystem;
namespace proto = ONNX_NAMESPACE;

fs::path save(const std::string& graph, const Edit& edit, const fs::path& folder) {
  proto::ModelProto model;
  const std::string text = "<ir_version: 8, opset_import: [\"\" : 17]> g " + graph;
  const auto status = proto::OnnxParser::Parse(model, text.c_str());
  INFO(status.ErrorMessage());
  REQUIRE(status.IsOK());
  float phase = 0;
  for (auto& tensor : *model.mutable_graph()->mutable_initializer()) {
    if (tensor.data_type() != proto::TensorProto::FLOAT || tensor.float_data_size() > 0) continue;
    const Index count = product(Ints(tensor.dims().begin(), tensor.dims().end()));
    while (tensor.float_data_size() < count) tensor.add_float_data(std::sin(phase += 2.3F));
  }
  if (edit) edit(*model.mutable_graph());
  fs::path path = folder / "model.onnx";
  std::ofstream file(path, std::ios::binary);
  REQUIRE(model.SerializeToOstream(&file));
  return path;
}

Tensor floats(const Ints& shape, const Reals& values) {
  Known elements;
  for (const double x : values) elements.push_back({.real = x});
  return tensor_of(DType::f32, shape, elements);
}

Tensor indices(const Ints& shape, const Ints& values) {
  Known elements;
  for (const Index x : values) elements.push_back(Scalar::of(x));
  return tensor_of(DType::i64, shape, elements);
}

std::string refusal(const fs::path& path, const Options& options) {
  try {
    import_model(path, options);
  } catch (const std::runtime_error& error) {
    return error.what();
  }
  return "accepted";
}

Options with(const std::function<void(Options&)>& set) {
  Options options;
  set(options);
  return options;
}

}  // namespace ingot::onnx_import::testing
