#include "compiler/cli/explain/drawing.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <map>
#include <set>
#include <utility>

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/explain/markup.hpp"
#include "compiler/cli/native/process.hpp"
#include "compiler/cli/text.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/graph/text.hpp"
#include "ir/ops/op.hpp"

namespace ingot::cli {
namespace {

using ir::NodeId;

constexpr std::string_view argument_colour = "#e4efdc";
constexpr std::string_view plain_colour = "#dceaf7";
constexpr std::string_view result_colour = "#e9e1f3";

// Graphviz's HTML-like labels have no escapes but entities, except that \N and the like still name the node.
std::string label_text(std::string_view text) {
  constexpr std::size_t longest = 60;
  std::string result = text.size() > longest ? "…" : "";
  text.remove_prefix(text.size() - std::min(text.size(), longest));
  for (const char c : markup_text(text)) result.append(c == '\\' ? 2 : 1, c);
  return result.empty() ? " " : result;
}

std::string_view colour_of(ir::Form form) {
  if (form == ir::Form::product) return "#f8d9ae";
  return form == ir::Form::elementwise ? plain_colour : "#f7e0e0";
}

// The scalar that a node merely repeats, or no_node.
NodeId repeated_constant(const ir::Graph& graph, NodeId id) {
  while (form_of(graph.node(id).op) == ir::Form::view) id = graph.node(id).operands[0];
  const auto* table = std::get_if<ir::attr::Constant>(&graph.node(id).attributes);
  return table != nullptr && table->elements.size() == 1 ? id : ir::no_node;
}

struct Box {
  std::string heading{};
  std::string detail{};
  std::string_view colour{};
  const ir::Origin* origin = nullptr;
};

// A box has its node's number, and the results' boxes come after those. Edges lead to higher numbers, except
// around a loop.
using Boxes = std::map<NodeId, Box>;
using Edges = std::set<std::pair<NodeId, NodeId>>;

Box box_of(const ir::Node& node, std::string heading, std::string_view colour) {
  const std::string type = "  " + ir::to_string(node.type);
  const auto* argument = std::get_if<ir::attr::Argument>(&node.attributes);
  if (argument == nullptr) return {std::move(heading), node.origin->name + type, colour, node.origin.get()};
  return {argument->name, std::string(ir::to_string(argument->role)) + type, argument_colour,
          node.origin.get()};
}

// About the row in which each box will stand: below its operands, and right above its first reader.
std::map<NodeId, int> rows_of(const Edges& edges) {
  std::map<NodeId, int> rows;
  for (const auto& [from, to] : edges) {
    if (from < to) rows[to] = std::max(rows[to], rows[from] + 1);
  }
  NodeId moved = ir::no_node;
  for (auto edge = edges.rbegin(); edge != edges.rend(); ++edge) {
    const auto [from, to] = *edge;
    if (from < to)
      rows[from] = std::exchange(moved, from) == from ? std::min(rows[from], rows[to] - 1) : rows[to] - 1;
  }
  return rows;
}

std::string box_statement(const std::string& name, const Box& box, bool is_reminder) {
  const bool is_gradient = box.origin != nullptr && box.origin->is_gradient;
  return fmt::format(R"(  {} [label=<<b>{}</b><br/><font point-size="8">{}</font>> fillcolor="{}"{}{}{}])"
                     "\n",
                     name, label_text(box.heading), label_text(box.detail),
                     is_reminder ? "white" : box.colour,
                     box.origin != nullptr ? fmt::format(R"( class="{}")", origin_class(*box.origin)) : "",
                     is_gradient ? R"( style="filled,rounded,dashed")" : "",
                     is_reminder ? R"( color=transparent fontcolor="#6b6b66")" : "");
}

// `shown_as` gives the box that stands for each node, or no_node.
Drawing draw(Drawing drawing, const ir::Graph& graph, Boxes boxes, const std::vector<NodeId>& shown_as) {
  drawing.nodes = std::ssize(boxes);
  Edges edges;
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph.node(id).operands) edges.emplace(shown_as[operand], shown_as[id]);
  }
  for (NodeId number = graph.size(); const ir::Result& result : graph.results) {
    boxes[number] = {result.name, std::string(ir::to_string(result.role)), result_colour};
    edges.emplace(shown_as[result.node], number++);
  }
  std::erase_if(edges, [](const auto& edge) {
    return edge.first == ir::no_node || edge.second == ir::no_node || edge.first == edge.second;
  });

  // Edges from the forward pass to the backward one would make the picture, and dot's time, grow as a square.
  // So a long edge starts at a pale copy of its box, a reminder, instead.
  constexpr int longest_edge = 10;
  std::map<NodeId, int> rows = rows_of(edges);
  const auto name_of = [&](NodeId number) { return drawing.id + std::to_string(number); };
  for (const auto& [number, box] : boxes) drawing.statements += box_statement(name_of(number), box, false);
  for (const auto& [from, to] : edges) {
    std::string start = name_of(from);
    if (rows[to] - rows[from] > longest_edge) {
      start += fmt::format("_for_{}", to);
      drawing.statements += box_statement(start, boxes[from], true);
    }
    drawing.statements += fmt::format("  {} -> {}\n", start, name_of(to));
  }
  return drawing;
}

// Each node stands for itself, except the dead ones and repeated constants.
std::vector<NodeId> own_boxes(const ir::Graph& graph) {
  const std::vector<bool> live = ancestors(graph, result_nodes(graph));
  std::vector<NodeId> shown_as(graph.size(), ir::no_node);
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (live[id] && repeated_constant(graph, id) == ir::no_node) shown_as[id] = id;
  }
  return shown_as;
}

// As in "add", or "add(·, 1)" with a constant.
std::string call_text(const ir::Graph& graph, const ir::Node& node) {
  std::vector<std::string> operands(node.operands.size(), "·");
  bool has_constant = false;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const NodeId id = repeated_constant(graph, node.operands[i]);
    if (id == ir::no_node) continue;
    operands[i] = ir::to_string(std::get<ir::attr::Constant>(graph.node(id).attributes).elements[0],
                                graph.node(id).type.dtype);
    has_constant = true;
  }
  return has_constant ? fmt::format("{}({})", row_of(node.op).name, fmt::join(operands, ", "))
                      : std::string(row_of(node.op).name);
}

std::string digraph(std::string_view id, std::string_view statements) {
  return fmt::format(R"(digraph {0} {{
  graph [id={0} bgcolor=transparent fontname=Helvetica nodesep=0.15 ranksep=0.2]
  node [shape=box style="filled,rounded" color="#8a8a85" fontname=Helvetica fontsize=10 margin="0.08,0.04" height=0]
  edge [color="#8a8a85" arrowsize=0.5]
{1}}}
)",
                     id, statements);
}

}  // namespace

Drawing draw_as_written(const ir::Graph& graph) {
  std::vector<NodeId> shown_as = own_boxes(graph);
  std::map<const ir::Origin*, NodeId> last_of;
  Boxes boxes;
  for (NodeId id = graph.size(); id-- > 0;) {
    if (shown_as[id] == ir::no_node) continue;
    const ir::Node& node = graph.node(id);
    if (node.op != ir::OpId::argument)
      shown_as[id] = last_of.try_emplace(node.origin.get(), id).first->second;
    if (shown_as[id] == id) boxes[id] = box_of(node, node.origin->op, plain_colour);
  }
  return draw({"As written", "written"}, graph, std::move(boxes), shown_as);
}

Drawing draw_primitives(const ir::Graph& graph, std::string title, std::string id) {
  std::vector<NodeId> shown_as = own_boxes(graph);
  Boxes boxes;
  for (NodeId number = 0; number < graph.size(); ++number) {
    if (shown_as[number] == ir::no_node) continue;
    const ir::Node& node = graph.node(number);
    if (form_of(node.op) == ir::Form::view) {
      shown_as[number] = shown_as[node.operands[0]];
    } else {
      boxes[number] = box_of(node, call_text(graph, node), colour_of(form_of(node.op)));
    }
  }
  return draw({std::move(title), std::move(id)}, graph, std::move(boxes), shown_as);
}

std::string dot_source(const std::vector<Drawing>& drawings) {
  std::string clusters;
  for (const Drawing& drawing : drawings) {
    clusters += fmt::format("subgraph cluster_{} {{\n  label=<{}>\n{}}}\n", drawing.id,
                            label_text(drawing.title), drawing.statements);
  }
  return digraph("ingot", clusters);
}

std::string laid_out(const Drawing& drawing) {
  report_progress(fmt::format("laying out {} with Graphviz", counted(drawing.nodes, "node")));
  const File source = temporary_file();
  fmt::print(source.get(), "{}", digraph(drawing.id, drawing.statements));
  Finished dot;
  try {
    dot = run_process({"dot", "-q", "-Tsvg"}, Errors::shown, source.get());
  } catch (const std::system_error& error) {
    ir::fail("{}; --html needs Graphviz to lay the graphs out", error.what());
  }
  const std::size_t start = dot.output.find("<svg");
  if (dot.status != 0 || start == std::string::npos) ir::fail("Graphviz's dot {}", dot.ending);
  return dot.output.substr(start);
}

}  // namespace ingot::cli
