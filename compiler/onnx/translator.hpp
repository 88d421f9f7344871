// Walks a model's nodes, translating each and collecting everything that it must refuse.
#pragma once

#include <deque>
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

  void report(std::string problem) { problems_.push_back({std::move(problem)}); }
  [[nodiscard]] std::vector<std::string> problems() const { return messages(false); }
  // The problems that no other sizes would mend.
  [[nodiscard]] std::vector<std::string> unsupported() const { return messages(true); }

 private:
  using Binding = std::variant<std::monostate, Unreadable, Value>;
  static inline const Binding refused{};  // and reported
  using Scope = std::unordered_map<std::string, Binding>;
  struct AlreadyReported {};
  struct Problem {
    std::string message;
    bool is_unsupported = false;
    std::size_t further_nodes = 0;  // that have it too
  };

  void report(const ModelNode& node, const std::string& problem, bool is_unsupported);
  [[nodiscard]] std::vector<std::string> messages(bool only_unsupported) const;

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
  std::vector<Problem> problems_;
  std::map<std::pair<std::string, std::string>, std::size_t>
      causes_;  // from an op and its problem, into problems_
};

}  // namespace ingot::onnx_import
