// Walks a model's nodes, translating each and collecting everything that it must refuse.
#pragma once

#include <unordered_map>

#include "compiler/onnx/initializers.hpp"
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {

class Translator {
 public:
  Translator(const Model& model, const Initializers& initializers, Draft& draft)
      : model_(model), initializers_(initializers), draft_(draft) {}

  // An input that is empty was refused already. So are the outputs that depend on anything refused.
  using MaybeValues = std::vector<std::optional<Value>>;
  MaybeValues translate(const ModelGraph& graph, const MaybeValues& inputs);

  void report(std::string problem) { problems_.push_back(std::move(problem)); }
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }
  // Those of them that no sizes would mend.
  [[nodiscard]] const std::vector<std::string>& unsupported() const { return unsupported_; }

 private:
  using Binding = std::variant<std::monostate, Unreadable, Value>;
  static inline const Binding refused{};  // and reported
  using Scope = std::unordered_map<std::string, Binding>;
  struct AlreadyReported {};

  Value look_up(const std::string& name);
  void bind(const std::string& name, const Binding& binding);
  const Operator* find_operator(const ModelNode& node);
  void translate_node(const ModelNode& node);
  Values apply(const Operator& op, const ModelNode& node);
  Values translate_subgraph(const ModelGraph& graph, const Values& inputs);

  const Model& model_;
  const Initializers& initializers_;
  Draft& draft_;
  std::deque<Scope> scopes_;
  std::vector<std::string> problems_;
  std::vector<std::string> unsupported_;
};

}  // namespace ingot::onnx_import
