// Finds the nodes whose names nothing mentions. Such a node is most likely a slip in the node that should
// read it.
#include <unordered_set>

#include "compiler/reader/syntax.hpp"

namespace ingot::compiler {
namespace {

class Mentions {
 public:
  // "a.b.c" also mentions the nodes "a" and "a.b", whose result or parameter it may be.
  void add(const Expression& x) {
    for (const Expression& argument : x.arguments) add(argument);
    if (!x.is_name()) return;
    for (std::size_t end = x.name.size(); end != 0 && end != std::string::npos;
         end = x.name.rfind('.', end - 1))
      names_.insert(std::string_view(x.name).substr(0, end));
  }

  void list_unread(const Body& body, std::vector<ir::Error>& unread) {
    for (const Expression& node : body.nodes) add(node);
    for (const Expression& result : body.results) add(result);
    for (const Expression& node : body.nodes) {
      if (!names_.contains(node.name) && !names_.contains(node.share))
        unread.emplace_back(fmt::format("nothing reads the node '{}'", node.name), node.place.location());
    }
  }

 private:
  std::unordered_set<std::string_view> names_;
};

}  // namespace

std::vector<ir::Error> unread_nodes(const GraphSyntax& graph) {
  Mentions top;
  for (const EntrySyntax& entry : graph.entries) {
    for (const Expression& output : entry.outputs) top.add(output);
    for (const Update& update : entry.updates) top.add(update.value);
    if (entry.loss) top.add(*entry.loss);
  }
  std::vector<ir::Error> unread;
  top.list_unread(graph.body, unread);
  for (const auto& [name, function] : graph.functions) Mentions().list_unread(function, unread);
  return unread;
}

}  // namespace ingot::compiler
