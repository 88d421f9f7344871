#include <fmt/ranges.h>

#include "compiler/reader/reader.hpp"
#include "compiler/reader/syntax.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

// The size of a node or a function once its calls are expanded.
struct Extent {
  Index nodes = 0;
  Index list_items = 0;
  Index name_bytes = 0;
  Index depth = 0;

  // The counts stop just past their limits, so that they cannot overflow.
  void include(const Extent& part) {
    nodes = std::min(nodes + part.nodes, ir::limits::nodes + 1);
    list_items = std::min(list_items + part.list_items, ir::limits::list_items + 1);
    name_bytes = std::min(name_bytes + part.name_bytes, ir::limits::all_name_bytes + 1);
    depth = std::max(depth, part.depth);
  }
};

Extent of_name(const std::string& name) { return {.nodes = 1, .name_bytes = std::ssize(name)}; }

const std::vector<ir::AttributeRule> no_rules;

class CallChecker {
 public:
  explicit CallChecker(const GraphSyntax& graph) : graph_(graph) {}

  Extent of_body(const Body& body, int level) {
    Extent extent;
    for (const DeclarationSyntax& param : body.params) extent.include(of_name(param.declaration.name));
    for (const Expression& argument : body.arguments) extent.include(of_name(argument.name));
    for (const Expression& result : body.results) extent.include(of_name(result.name));
    for (const Expression& node : body.nodes) {
      Extent own = of_expression(node, level);
      // All within a named node, and within the functions that it calls, is named after it.
      own.name_bytes += own.nodes * (std::ssize(node.name) + std::ssize(node.share) + 1);
      extent.include(own);
    }
    return extent;
  }

  Extent of_function(const std::string& name, const Place& place, int level) {
    if (const auto known = extents_.find(name); known != extents_.end()) return known->second;
    const auto function = graph_.functions.find(name);
    if (function == graph_.functions.end()) {
      std::vector<std::string> names;
      names.reserve(graph_.functions.size());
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
    if (node.is_name()) return {.name_bytes = std::ssize(node.name), .depth = 1};
    Extent extent{.nodes = 1, .list_items = std::ssize(node.arguments)};
    for (const auto& [key, attribute] : node.attributes) extent.list_items += std::ssize(attribute.numbers);
    if (level <= ir::limits::nesting) {
      for (const Expression& argument : node.arguments) extent.include(of_expression(argument, level + 1));
      for (const ir::AttributeRule& rule : node.op != nullptr ? node.op->attributes : no_rules) {
        if (rule.kind == ir::AttributeRule::function)
          extent.include(of_function(node.attributes.at(rule.name).text, node.place, level + 1));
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
  const Extent extent = checker.of_body(graph.body, 0);
  const auto check = [&](Index count, Index limit, std::string_view what) {
    if (count <= limit) return;
    fail_at(graph.body.place, "with its calls expanded, the graph has more than the limit of {} {}", limit,
            what);
  };
  check(extent.nodes, ir::limits::nodes, "nodes; a scan repeats a function without expanding it");
  check(extent.list_items, ir::limits::list_items,
        "arguments and listed numbers; pass a big constant to a function as an argument");
  check(extent.name_bytes, ir::limits::all_name_bytes, "bytes of names; give the calls shorter names");
  for (const auto& [name, function] : graph.functions) checker.of_function(name, function.place, 0);
}

}  // namespace ingot::compiler
