#include <fmt/ranges.h>

#include "compiler/reader/reader.hpp"
#include "compiler/reader/syntax.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

// What something comes to once its calls are expanded.
struct Extent {
  Index nodes = 0;
  Index depth = 0;

  void include(const Extent& part) {
    nodes = std::min(nodes + part.nodes, ir::limits::nodes + 1);
    depth = std::max(depth, part.depth);
  }
};

class CallChecker {
 public:
  explicit CallChecker(const GraphSyntax& graph) : graph_(graph) {}

  Extent of_body(const Body& body, int level) {
    Extent extent{std::ssize(body.params) + std::ssize(body.arguments) + std::ssize(body.results)};
    for (const Expression& node : body.nodes) extent.include(of_expression(node, level));
    return extent;
  }

  Extent of_function(const std::string& name, const Place& place, int level) {
    if (const auto known = extents_.find(name); known != extents_.end()) return known->second;
    const auto function = graph_.functions.find(name);
    if (function == graph_.functions.end()) {
      std::vector<std::string> names;
      for (const auto& entry : graph_.functions) names.push_back(entry.first);
      fail_at(place, "there is no function '{}' under 'functions'{}", name, suggestion(name, names));
    }
    if (ir::contains(path_, name)) {
      fail_at(place, "recursion is not allowed, but these functions form a cycle: {} -> {}",
              fmt::join(path_, " -> "), name);
    }
    path_.push_back(name);
    const Extent extent = of_body(function->second, level);
    path_.pop_back();
    return extents_[name] = extent;
  }

 private:
  Extent of_expression(const Expression& node, int level) {
    Extent extent{node.is_name() ? 0 : 1};
    if (level <= ir::limits::nesting) {
      for (const Expression& argument : node.arguments) extent.include(of_expression(argument, level + 1));
      if (node.attributes.contains("function") && node.op->declares) {
        extent.include(of_function(node.attributes.at("function").text, node.place, level + 1));
      }
    }
    if (level + extent.depth++ > ir::limits::nesting) {
      fail_at(node.place, "calls and inline nodes nest more than {} deep", ir::limits::nesting);
    }
    return extent;
  }

  const GraphSyntax& graph_;
  std::map<std::string, Extent> extents_;
  std::vector<std::string> path_;
};

}  // namespace

void check_calls(const GraphSyntax& graph) {
  CallChecker checker(graph);
  if (checker.of_body(graph.body, 0).nodes > ir::limits::nodes) {
    fail_at(graph.body.place,
            "with its calls expanded, the graph has more than the limit of {} nodes; a scan repeats "
            "a function without expanding it",
            ir::limits::nodes);
  }
  for (const auto& [name, function] : graph.functions) checker.of_function(name, function.place, 0);
}

}  // namespace ingot::compiler
