// An ONNX model as plain data, so that only its reader sees protobuf.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "compiler/onnx/shape.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot::onnx_import {

using Reals = std::vector<double>;

// What could not be read, and why. It is an error only once something needs it.
struct Unreadable {
  std::string reason;
};

struct ModelGraph;
using SharedTensor = std::shared_ptr<Tensor>;
using Attribute = std::variant<Unreadable, Index, double, std::string, Ints, Reals, std::vector<std::string>,
                               SharedTensor, std::shared_ptr<ModelGraph>>;

struct ModelNode {
  std::string name;
  std::string op;                   // outside the standard domain, "DOMAIN.OP"
  std::vector<std::string> inputs;  // an empty name is an optional input or output left out
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct ModelAxis {
  std::optional<Index> size;
  std::string name;
};

struct ModelInput {
  std::string name;
  std::variant<Unreadable, DType> dtype;
  std::vector<ModelAxis> axes;
};

struct Initializer {
  std::string name;
  std::variant<Unreadable, SharedTensor> tensor;
};

struct ModelGraph {
  std::vector<ModelInput> inputs;  // without those that have an initializer
  std::vector<Initializer> initializers;
  std::vector<ModelNode> nodes;
  std::vector<std::string> outputs;
};

struct Model {
  Index opset = 0;
  ModelGraph graph;
  std::set<std::string> local_functions;  // named as ModelNode::op names them
  std::vector<std::filesystem::path> files_read;
};

// These throw Refusal.
Model read_model(const std::filesystem::path& path);
Tensor read_tensor(const std::filesystem::path& path);  // a file that holds one TensorProto
DType dtype_from_onnx(Index code);

}  // namespace ingot::onnx_import
