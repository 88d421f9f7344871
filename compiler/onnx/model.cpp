#include "compiler/onnx/model.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>
#include <set>

#include "compiler/onnx/functions.hpp"
#include "compiler/onnx/notes.hpp"
#include "compiler/onnx/order.hpp"
#include "compiler/onnx/refusal.hpp"
#include "compiler/onnx/shape.hpp"
#include "compiler/reader/scanning.hpp"

namespace ingot::onnx_import {
namespace {

namespace fs = std::filesystem;
namespace proto = ONNX_NAMESPACE;

static_assert(std::endian::native == std::endian::little, "ONNX stores raw data little-endian");

std::uintmax_t size_of_file(const fs::path& path) {
  std::error_code error;
  const auto size = fs::file_size(path, error);
  if (error) refuse("cannot read '{}': {}", path.string(), error.message());
  return size;
}

void parse(const fs::path& path, google::protobuf::MessageLite& message) {
  if (size_of_file(path) >= std::uintmax_t{1} << 31) {
    refuse("an ONNX file must be under 2 GiB; save the model with external data");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) refuse("cannot read '{}': {}", path.string(), std::generic_category().message(errno));
  if (!message.ParseFromIstream(&file)) {
    refuse("not an ONNX file, or one that was cut short; export or download it again");
  }
}

bool is_standard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

std::string qualified(const std::string& domain, const std::string& op) {
  return is_standard(domain) ? op : domain + "." + op;
}

bool is_inside(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

std::uintmax_t parse_count(const std::string& text) {
  const auto count = compiler::number_from<std::uintmax_t>(text);
  if (!count) refuse("'{}' is not a number of bytes", text);
  return *count;
}

template <class T, class Field>
void copy_field(const Field& field, Index count, Tensor& tensor) {
  if (field.size() != count) refuse("it holds {} values, but its shape needs {}", field.size(), count);
  tensor.data.resize(count * sizeof(T));
  std::transform(field.begin(), field.end(), tensor.values<T>().begin(),
                 [](auto x) { return static_cast<T>(x); });
}

void copy_typed_field(const proto::TensorProto& source, Index count, Tensor& tensor) {
  switch (tensor.dtype) {
    case DType::f32:
      return copy_field<float>(source.float_data(), count, tensor);
    case DType::f64:
      return copy_field<double>(source.double_data(), count, tensor);
    case DType::i64:
      return copy_field<std::int64_t>(source.int64_data(), count, tensor);
    case DType::i32:
      return copy_field<std::int32_t>(source.int32_data(), count, tensor);
    case DType::f16:
    case DType::bf16:
    case DType::i16:
      return copy_field<std::int16_t>(source.int32_data(), count, tensor);
    default:
      return copy_field<std::uint8_t>(source.int32_data(), count, tensor);
  }
}

// The bytes that hold elements of 4 bits. A row of odd length shares a byte with the next.
Ints packed_shape(Ints shape) {
  const Index count = product(shape);
  if (shape.empty() || shape.back() % 2 != 0) return {(count + 1) / 2};
  shape.back() /= 2;
  return shape;
}

// From the bits of uint16 to i32.
SharedTensor zero_extended(const Tensor& narrow) {
  auto wide = std::make_shared<Tensor>(
      Tensor{DType::i32, narrow.shape, std::vector<std::byte>(2 * narrow.data.size())});
  std::ranges::copy(narrow.values<std::uint16_t>(), wide->values<std::int32_t>().begin());
  return wide;
}

// Runs `read`, and keeps a refusal for later in place of its result.
template <class Result, class Read>
Result deferring_refusal(Read read) {
  try {
    return read();
  } catch (const Refusal& refusal) {
    return Unreadable{refusal.what()};
  }
}

class Reader {
 public:
  explicit Reader(fs::path path) : path_(std::move(path)) {}

  ModelGraph graph(const proto::GraphProto& source) {
    ModelGraph graph;
    std::set<std::string> inputs;
    for (const auto& info : source.input()) inputs.insert(info.name());
    std::set<std::string> initialized;
    for (const auto& each : source.initializer()) {
      graph.initializers.push_back(initializer(each));
      graph.initializers.back().is_input = inputs.contains(each.name());
      initialized.insert(each.name());
    }
    for (const auto& sparse : source.sparse_initializer()) {
      graph.initializers.push_back({sparse.values().name(), Unreadable{"sparse tensors are not supported"}});
    }
    for (const auto& info : source.input()) {
      if (!initialized.contains(info.name())) graph.inputs.push_back(input(info));
    }
    for (const auto& each : source.node()) graph.nodes.push_back(node(each));
    for (const auto& info : source.output()) {
      graph.outputs.push_back(info.name());
      const int code = info.type().tensor_type().elem_type();
      if (code == proto::TensorProto::FLOAT16 || code == proto::TensorProto::BFLOAT16)
        graph.narrow_outputs[info.name()] = dtype_from_onnx(code);
    }
    return graph;
  }

  SharedTensor tensor(const proto::TensorProto& source) {
    return tensor(source, dtype_from_onnx(source.data_type()), {source.dims().begin(), source.dims().end()});
  }

  // Its data, read as this dtype and shape.
  SharedTensor tensor(const proto::TensorProto& source, DType dtype, Ints shape) {
    auto tensor = std::make_shared<Tensor>(Tensor{dtype, std::move(shape), {}});
    const Index count = product(tensor->shape);
    const std::size_t bytes = count * size_of(tensor->dtype);
    if (source.data_location() == proto::TensorProto::EXTERNAL) {
      tensor->data = external_data(source, bytes);
    } else if (source.has_raw_data()) {
      const auto raw = std::as_bytes(std::span(source.raw_data()));
      if (raw.size() != bytes) refuse("it holds {} bytes, but its shape needs {}", raw.size(), bytes);
      tensor->data.assign(raw.begin(), raw.end());
    } else {
      copy_typed_field(source, count, *tensor);
    }
    if (tensor->dtype == DType::boolean) {
      for (auto& flag : tensor->values<std::uint8_t>()) flag = flag != 0;
    }
    return tensor;
  }

  [[nodiscard]] std::vector<fs::path> files_read() const {
    std::vector<fs::path> files{path_};
    for (const auto& [file, bytes] : bytes_read_) files.push_back(file);
    return files;
  }

 private:
  Initializer initializer(const proto::TensorProto& source) {
    Initializer result{.name = source.name(), .shape = {source.dims().begin(), source.dims().end()}};
    result.tensor = deferring_refusal<decltype(result.tensor)>([&] {
      const auto [dtype, bits] = element_type_from_onnx(source.data_type());
      result.bits = bits;
      if (bits == 16) return zero_extended(*tensor(source, DType::i16, result.shape));
      return tensor(source, dtype, bits == 4 ? packed_shape(result.shape) : result.shape);
    });
    return result;
  }

  static ModelInput input(const proto::ValueInfoProto& info) {
    const auto& type = info.type().tensor_type();
    ModelInput input{.name = info.name(), .dtype = {}, .axes = {}};
    input.dtype = deferring_refusal<decltype(input.dtype)>([&] {
      if (!info.type().has_tensor_type()) refuse("sequences, maps and optionals are not supported");
      if (!type.has_shape()) refuse("the model does not give its rank");
      return dtype_from_onnx(type.elem_type());
    });
    for (const auto& dim : type.shape().dim()) {
      const bool fixed = dim.has_dim_value() && dim.dim_value() >= 0;
      input.axes.push_back({fixed ? std::optional<Index>(dim.dim_value()) : std::nullopt, dim.dim_param()});
    }
    return input;
  }

  ModelNode node(const proto::NodeProto& source) {
    ModelNode node{.name = source.name(),
                   .op = qualified(source.domain(), source.op_type()),
                   .inputs = {source.input().begin(), source.input().end()},
                   .outputs = {source.output().begin(), source.output().end()},
                   .attributes = {}};
    for (const auto& each : source.attribute()) {
      node.attributes[each.name()] = deferring_refusal<Attribute>([&] { return attribute(each); });
    }
    return node;
  }

  Attribute attribute(const proto::AttributeProto& source) {
    switch (source.type()) {
      case proto::AttributeProto::INT:
        return Index{source.i()};
      case proto::AttributeProto::FLOAT:
        return double{source.f()};
      case proto::AttributeProto::STRING:
        return source.s();
      case proto::AttributeProto::INTS:
        return Ints(source.ints().begin(), source.ints().end());
      case proto::AttributeProto::FLOATS:
        return Reals(source.floats().begin(), source.floats().end());
      case proto::AttributeProto::STRINGS:
        return std::vector<std::string>(source.strings().begin(), source.strings().end());
      case proto::AttributeProto::TENSOR:
        return tensor(source.t());
      case proto::AttributeProto::GRAPH:
        return std::make_shared<ModelGraph>(graph(source.g()));
      default:
        refuse("its kind of value is not supported");
    }
  }

  // A model may itself be a link, as in Hugging Face's cache, so the folder it leads to counts as its own.
  [[nodiscard]] fs::path external_file(const fs::path& location) const {
    const fs::path folder = fs::canonical(fs::absolute(path_).parent_path());
    if (is_inside((folder / location).lexically_normal(), folder)) {
      std::error_code error;
      fs::path file = fs::canonical(folder / location, error);
      if (error) refuse("cannot read its external data '{}': {}", location.string(), error.message());
      if (is_inside(file, folder) || file.parent_path() == fs::canonical(path_).parent_path()) return file;
    }
    refuse("its external data '{}' lies outside the model's folder", location.string());
  }

  std::vector<std::byte> external_data(const proto::TensorProto& source, std::size_t bytes) {
    std::string location;
    std::uintmax_t offset = 0;
    for (const auto& entry : source.external_data()) {
      if (entry.key() == "location") location = entry.value();
      if (entry.key() == "offset") offset = parse_count(entry.value());
      if (entry.key() == "length" && parse_count(entry.value()) != bytes) {
        refuse("it holds {} bytes, but its shape needs {}", entry.value(), bytes);
      }
    }
    const fs::path path = external_file(location);
    const auto available = size_of_file(path);
    if (offset > available || bytes > available - offset) {
      refuse("its external data '{}' is cut short; export or download it again", location);
    }
    // Tied weights may share bytes, but a small file must not ask for unbounded memory.
    constexpr std::uintmax_t most_readings = 4;
    bytes_read_[path] += bytes;
    if (bytes_read_[path] > most_readings * available) {
      refuse("the tensors in '{}' come to over {} times its size", location, most_readings);
    }
    std::vector<std::byte> data(bytes);
    std::ifstream file(path, std::ios::binary);
    file.seekg(static_cast<std::streamoff>(offset));
    if (!file.read(reinterpret_cast<char*>(data.data()), static_cast<std::streamsize>(bytes))) {
      refuse("cannot read its external data '{}': {}", location, std::generic_category().message(errno));
    }
    return data;
  }

  fs::path path_;
  std::map<fs::path, std::uintmax_t> bytes_read_;
};

}  // namespace

const Tensor* Initializer::values() const {
  const auto* shared = std::get_if<SharedTensor>(&tensor);
  return shared == nullptr ? nullptr : shared->get();
}

std::vector<ModelGraph*> graphs_of(const ModelNode& node) {
  std::vector<ModelGraph*> graphs;
  for (const auto& [name, attribute] : node.attributes) {
    if (const auto* graph = std::get_if<std::shared_ptr<ModelGraph>>(&attribute))
      graphs.push_back(graph->get());
  }
  return graphs;
}

std::vector<const ModelGraph*> graphs_within(const ModelGraph& graph) {
  std::vector<const ModelGraph*> graphs{&graph};
  for (std::size_t next = 0; next < graphs.size(); ++next) {
    for (const ModelNode& node : graphs[next]->nodes)
      std::ranges::copy(graphs_of(node), std::back_inserter(graphs));
  }
  return graphs;
}

void Model::add_module_tensor(ModuleTensor tensor) {
  if (module_tensor_positions.emplace(tensor.name, module_tensors.size()).second)
    module_tensors.push_back(std::move(tensor));
}

const ModuleTensor* Model::module_tensor(const std::string& name) const {
  const auto found = module_tensor_positions.find(name);
  return found == module_tensor_positions.end() ? nullptr : &module_tensors[found->second];
}

Model read_model(const fs::path& path) {
  proto::ModelProto source;
  parse(path, source);
  if (!source.has_graph()) refuse("not an ONNX model: it holds no graph");
  expand_functions(source);
  Model model;
  for (const auto& opset : source.opset_import()) {
    if (is_standard(opset.domain())) model.opset = opset.version();
  }
  Reader reader(path);
  model.graph = reader.graph(source.graph());
  model.files_read = reader.files_read();
  model.is_from_pytorch = source.producer_name() == "pytorch";
  read_notes(*source.mutable_graph(), model);
  put_in_order(model.graph);
  return model;
}

Tensor read_tensor(const fs::path& path) {
  proto::TensorProto source;
  parse(path, source);
  return std::move(*Reader(path).tensor(source));
}

}  // namespace ingot::onnx_import
