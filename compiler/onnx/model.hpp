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

#include "compiler/onnx/element_type.hpp"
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

// Whether a value's description says which kind of PyTorch tensor it is.
enum class Mark : std::uint8_t { undescribed, missing, present };

struct Initializer {
  std::string name{};
  std::variant<Unreadable, SharedTensor> tensor{};
  bool is_input = false;     // then the tensor is only a default
  bool is_restored = false;  // from the transpose that the file has in its place
  Mark mark = Mark::undescribed;
  std::vector<std::string> folded_from{};  // every value that PyTorch's optimiser computed it from
  // As in ElementType. Elements of 4 bits stay two to a byte, so `tensor` has a last axis of half the size
  // or, if that is odd, just one axis.
  int bits = 0;
  Ints shape{};  // of the elements

  [[nodiscard]] const Tensor* values() const;  // null if unreadable
  [[nodiscard]] bool is_folded() const { return !folded_from.empty() && mark != Mark::present; }
};

struct ModelGraph {
  std::vector<ModelInput> inputs;  // without those that have an initializer
  std::vector<Initializer> initializers;
  std::vector<ModelNode> nodes;
  std::vector<std::string> outputs;
  std::map<std::string, DType> narrow_outputs;  // those that are declared as narrow floats
};

// The graphs in a node's attributes, such as a loop's body.
std::vector<ModelGraph*> graphs_of(const ModelNode& node);
// The graph, and then those that its nodes hold, each after the one that holds it.
std::vector<const ModelGraph*> graphs_within(const ModelGraph& graph);

// A tensor of the PyTorch module that was exported. The file may lack it.
struct ModuleTensor {
  std::string name;
  bool is_parameter = false;
  bool is_persistent = false;  // part of the state_dict
};

struct Model {
  Index opset = 0;
  ModelGraph graph;
  std::vector<std::filesystem::path> files_read;

  bool is_from_pytorch = false;
  bool has_marks = false;  // as PyTorch's default exporter leaves, even for a module without tensors
  bool has_restored_parameters = false;
  // In the module's order, parameters first. Only PyTorch's default exporter lists them.
  std::vector<ModuleTensor> module_tensors;
  std::map<std::string, std::size_t> module_tensor_positions;

  void add_module_tensor(ModuleTensor tensor);                                     // unless its name is there
  [[nodiscard]] const ModuleTensor* module_tensor(const std::string& name) const;  // null if there is none
};

// These throw Refusal.
Model read_model(const std::filesystem::path& path);
Tensor read_tensor(const std::filesystem::path& path);  // a file that holds one TensorProto

}  // namespace ingot::onnx_import
