// What the values of a graph depend on, in training or in inference. It sees through what the mode switches
// off: a branch of `where` that is not taken, or a term with a factor of zero.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "ir/graph/graph.hpp"

namespace ingot::compiler {

class DataFlow {
 public:
  DataFlow(const ir::Graph& graph, bool training);

  [[nodiscard]] bool depends_on_inputs(ir::NodeId id) const { return facts_[id].from_inputs; }
  [[nodiscard]] bool depends_on_parameters(ir::NodeId id) const { return facts_[id].from_parameters; }
  // Whether the node holds nothing but the elements of that argument.
  [[nodiscard]] bool is_copy_of(ir::NodeId id, const std::string& argument) const;
  [[nodiscard]] std::set<std::string> arguments_behind(const std::vector<ir::NodeId>& roots,
                                                       ir::Role role) const;

 private:
  struct Facts {
    std::optional<ir::Number> constant{};   // the number that all its elements hold
    std::span<const ir::NodeId> sources{};  // the operands that matter
    ir::NodeId copy_of = ir::no_node;       // the argument that it only repeats
    bool from_inputs = false;
    bool from_parameters = false;
  };

  [[nodiscard]] bool holds(ir::NodeId id, double number) const;
  [[nodiscard]] const ir::NodeId* operand_passed_on(const ir::Node& node) const;
  [[nodiscard]] std::optional<ir::Number> constant_of(const ir::Node& node) const;
  [[nodiscard]] Facts facts_of(ir::NodeId id) const;

  const ir::Graph& graph_;
  bool training_;
  std::vector<Facts> facts_;
};

}  // namespace ingot::compiler
