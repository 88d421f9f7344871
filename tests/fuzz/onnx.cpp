#include <onnx/onnx_pb.h>

#include <algorithm>
#include <array>
#include <random>

#include "compiler/onnx/import.hpp"
#include "compiler/onnx/operators.hpp"
#include "compiler/reader/reader.hpp"
#include "ir/graph/verify.hpp"
#include "tests/fuzz/support.hpp"

namespace {

namespace proto = ONNX_NAMESPACE;

// Changes one thing in a model, and leaves it well-formed protobuf, so that the mapping sees it.
class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  void change(proto::GraphProto& graph) {
    const auto choice = random_() % 4;
    if (choice == 0 && graph.initializer_size() > 0) return change(one_of(*graph.mutable_initializer()));
    if (choice == 1 && graph.input_size() > 0) return change(one_of(*graph.mutable_input()));
    if (graph.node_size() > 0) change(one_of(*graph.mutable_node()), one_of(*graph.mutable_node()));
  }

 private:
  template <class List>
  auto one_of(List& list) -> decltype(list[0]) {
    return list[static_cast<int>(random_() % list.size())];
  }

  std::int64_t number() {
    static constexpr std::array<std::int64_t, 8> edges{
        -100, 300, 1 << 16, INT32_MAX, INT32_MIN, std::int64_t{1} << 40, INT64_MAX, INT64_MIN};
    return random_() % 3 == 0 ? one_of(edges) : static_cast<std::int64_t>(random_() % 9) - 2;
  }

  void change(google::protobuf::RepeatedField<std::int64_t>& numbers) {
    if (numbers.empty() || random_() % 6 == 0) return numbers.Add(number());
    if (random_() % 6 == 0) return numbers.RemoveLast();
    one_of(numbers) = number();
  }

  void change(proto::TensorProto& tensor) {
    if (tensor.data_type() != proto::TensorProto::INT64 || random_() % 4 == 0) {
      return change(*tensor.mutable_dims());
    }
    const std::int64_t value = number();
    const std::size_t count = tensor.raw_data().size() / sizeof value;
    if (count == 0) return change(*tensor.mutable_int64_data());
    tensor.mutable_raw_data()->replace(random_() % count * sizeof value, sizeof value,
                                       reinterpret_cast<const char*>(&value), sizeof value);
  }

  void change(proto::ValueInfoProto& input) {
    auto& type = *input.mutable_type()->mutable_tensor_type();
    auto& axes = *type.mutable_shape()->mutable_dim();
    if (random_() % 6 == 0) return type.set_elem_type(static_cast<int>(random_() % 12));
    if (axes.empty() || random_() % 6 == 0) return axes.Add()->set_dim_value(number());
    if (random_() % 6 == 0) return axes.RemoveLast();
    one_of(axes).set_dim_value(number());
  }

  void change(proto::AttributeProto& attribute) {
    if (attribute.has_g()) return change(*attribute.mutable_g());
    if (attribute.has_t()) return change(*attribute.mutable_t());
    if (attribute.has_f())
      return attribute.set_f(static_cast<float>(number()) / static_cast<float>(number()));
    if (attribute.has_i()) return attribute.set_i(number());
    change(*attribute.mutable_ints());
  }

  void change(proto::NodeProto& node, const proto::NodeProto& other) {
    const auto choice = random_() % 8;
    if (choice < 4 && node.attribute_size() > 0) return change(one_of(*node.mutable_attribute()));
    if (choice == 4 && node.input_size() > 0) return node.mutable_input()->RemoveLast();
    if (choice < 7 && other.input_size() > 0) {
      const std::string name = one_of(other.input());
      (node.input_size() == 0 || choice == 5 ? *node.add_input() : one_of(*node.mutable_input())) = name;
      return;
    }
    const auto& operators = ingot::onnx_import::operators();
    const auto chosen = static_cast<std::ptrdiff_t>(random_() % operators.size());
    node.set_op_type(std::string(std::next(operators.begin(), chosen)->first));
  }

  std::mt19937 random_;
};

}  // namespace

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t capacity);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t capacity,
                                               unsigned seed) {
  proto::ModelProto model;
  if (seed % 4 == 0 || !model.ParseFromArray(data, static_cast<int>(size))) {
    return LLVMFuzzerMutate(data, size, capacity);
  }
  Mutator(seed).change(*model.mutable_graph());
  return model.SerializeToArray(data, static_cast<int>(capacity)) ? model.ByteSizeLong() : size;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ingot;
  const auto file = fuzz::saved_as("input.onnx", fuzz::text_of(data, size));
  ir::Module module;
  try {
    module = compiler::parse_graph(onnx_import::import_model(file, {}).graph, file);
  } catch (const std::runtime_error&) {
    return 0;  // a refusal
  }
  for (const ir::Entry& entry : module.entries) verify(entry.graph, "reading");
  return 0;
}
