#include "compiler/onnx/functions.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "compiler/onnx/fields.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

namespace proto = ONNX_NAMESPACE;
using NodeList = google::protobuf::RepeatedPtrField<proto::NodeProto>;

constexpr int overload_of_node = 8, overload_of_function = 13, defaults_of_function = 11;  // field numbers

std::string overload_in(const google::protobuf::MessageLite& message, int field) {
  const auto values = field_of(message, field);
  return values.empty() ? "" : values.back();
}

// Turns the nodes of a function into those of one call.
class Invocation {
 public:
  Invocation(const proto::FunctionProto& function, const proto::NodeProto& call) {
    if (call.input_size() > function.input_size() || call.output_size() > function.output_size())
      refuse("a call of the function '{}' has more inputs or outputs than that", function.name());
    for (int i = 0; i < call.output_size(); ++i) {
      if (!call.output(i).empty()) names_[function.output(i)] = call.output(i);
    }
    prefix_ = names_.empty() ? call.name() : names_.begin()->second;
    for (int i = 0; i < function.input_size(); ++i)
      names_[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    for (const std::string& bytes : field_of(function, defaults_of_function)) {
      if (proto::AttributeProto fallback; fallback.ParseFromString(bytes))
        attributes_[fallback.name()] = fallback;
    }
    for (const proto::AttributeProto& given : call.attribute()) attributes_[given.name()] = given;
  }

  void bind(proto::NodeProto& node) const {
    if (!node.name().empty()) node.set_name(prefix_ + "/" + node.name());
    for (std::string& name : *node.mutable_input()) rename(name);
    for (std::string& name : *node.mutable_output()) rename(name);
    auto written = std::exchange(*node.mutable_attribute(), {});
    for (proto::AttributeProto& attribute : written) {
      if (attribute.has_g()) bind(*attribute.mutable_g());
      const auto given = attributes_.find(attribute.ref_attr_name());
      if (!attribute.ref_attr_name().empty() && given == attributes_.end()) continue;
      proto::AttributeProto& bound = *node.add_attribute();
      bound = attribute.ref_attr_name().empty() ? attribute : given->second;
      bound.set_name(attribute.name());
    }
  }

 private:
  void rename(std::string& name) const {
    if (!name.empty()) name = names_.contains(name) ? names_.at(name) : prefix_ + "/" + name;
  }

  void bind(proto::GraphProto& graph) const {
    for (auto& input : *graph.mutable_input()) rename(*input.mutable_name());
    for (auto& output : *graph.mutable_output()) rename(*output.mutable_name());
    for (auto& initializer : *graph.mutable_initializer()) rename(*initializer.mutable_name());
    for (proto::NodeProto& node : *graph.mutable_node()) bind(node);
  }

  std::string prefix_;
  std::map<std::string, std::string> names_;
  std::map<std::string, proto::AttributeProto> attributes_;
};

class Expander {
 public:
  explicit Expander(const proto::ModelProto& model) {
    for (const proto::FunctionProto& function : model.functions())
      functions_[{function.domain(), function.name(), overload_in(function, overload_of_function)}] =
          &function;
  }

  void expand(proto::GraphProto& graph, int depth) {
    auto written = std::exchange(*graph.mutable_node(), {});
    for (proto::NodeProto& node : written) append(std::move(node), *graph.mutable_node(), depth);
  }

 private:
  void append(proto::NodeProto node, NodeList& nodes, int depth) {
    constexpr int deepest = 64;
    if (depth > deepest) refuse("its functions call themselves, or are nested over {} deep", deepest);
    const auto found = functions_.find({node.domain(), node.op_type(), overload_in(node, overload_of_node)});
    if (found == functions_.end()) {
      for (proto::AttributeProto& attribute : *node.mutable_attribute()) {
        if (attribute.has_g()) expand(*attribute.mutable_g(), depth + 1);
      }
      *nodes.Add() = std::move(node);
      return;
    }
    const Invocation invocation(*found->second, node);
    for (proto::NodeProto inner : found->second->node()) {
      invocation.bind(inner);
      // A node takes some hundred bytes in memory, however short it is in the file.
      constexpr std::size_t overhead = 512, most_mebibytes = 256;
      bytes_ += inner.ByteSizeLong() + overhead;
      if (bytes_ > most_mebibytes << 20) refuse("its functions expand to more than {} MiB", most_mebibytes);
      append(std::move(inner), nodes, depth + 1);
    }
  }

  std::map<std::tuple<std::string, std::string, std::string>, const proto::FunctionProto*> functions_;
  std::size_t bytes_ = 0;
};

}  // namespace

void expand_functions(proto::ModelProto& model) {
  if (model.functions().empty()) return;
  Expander(model).expand(*model.mutable_graph(), 0);
  // The graph need not import the domains that only its functions use.
  for (const proto::FunctionProto& function : model.functions()) {
    for (const auto& opset : function.opset_import()) {
      if (std::ranges::count(model.opset_import(), opset.domain(), &proto::OperatorSetIdProto::domain) == 0)
        *model.add_opset_import() = opset;
    }
  }
}

}  // namespace ingot::onnx_import
