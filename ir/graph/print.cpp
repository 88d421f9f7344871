#include <fmt/ranges.h>

#include "ir/graph/schedule.hpp"
#include "ir/graph/text.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

// Spells the value of a field. Numbers have the node's dtype.
struct Speller {
  DType dtype = DType::f32;

  std::string operator()(Index number) const { return std::to_string(number); }
  std::string operator()(const Dim& size) const { return to_string(size); }
  std::string operator()(bool flag) const { return flag ? "true" : "false"; }
  std::string operator()(Role role) const { return std::string(to_string(role)); }
  std::string operator()(Number number) const { return to_string(number, dtype); }
  std::string operator()(const Window& w) const {
    return fmt::format("{}:{}:{}", w.size, w.stride, w.dilation);
  }

  std::string operator()(const std::string& text) const {
    std::string quoted = "\"";
    for (const unsigned char c : text) {
      const bool is_plain = c >= ' ' && c != 0x7F && c != '"' && c != '\\';
      quoted += is_plain ? std::string(1, c) : fmt::format("\\{:02x}", c);
    }
    return quoted + '"';
  }

  template <class T>
  std::string operator()(const std::vector<T>& items) const {
    std::string list;
    for (const T& item : items) list += (list.empty() ? "" : ",") + (*this)(item);
    return '[' + list + ']';
  }
};

}  // namespace

std::string to_string(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  std::string text = fmt::format("%{}: {} = {}({}{})", id, to_string(node.type), row_of(node.op).name,
                                 node.operands.empty() ? "" : "%", fmt::join(node.operands, ", %"));
  for_each_field(node.attributes, [&](std::string_view name, const auto& field) {
    text += fmt::format(" {}={}", name, Speller{node.type.dtype}(field));
  });
  return text;
}

std::string to_string(const Result& result) {
  return fmt::format("{} {} = %{}", to_string(result.role), Speller{}(result.name), result.node);
}

std::string to_string(const Graph& graph) {
  const Graph live = without_dead_nodes(graph);
  std::string text;
  std::string stand_in;  // comes last, as it may name another range
  for (const Symbol& range : symbols_of(live)) {
    if (range.stands_for) {
      stand_in = fmt::format("dim {} for {}\n", range.name, to_string(*range.stands_for));
    } else if (!range.is_batch() || range.max != default_max_batch) {
      text += fmt::format("dim {} = {}:{}\n", range.name, range.min, range.max);
    }
  }
  text += stand_in;
  for (NodeId id = 0; id < live.size(); ++id) {
    const Origin& origin = *live.node(id).origin;
    text += to_string(live, id);
    if (!live.node(id).operands.empty())
      text += fmt::format("  ; {}{}", origin.is_gradient ? "grad " : "", Speller{}(origin.name));
    text += '\n';
  }
  for (const Result& result : live.results) text += to_string(result) + '\n';
  return text;
}

}  // namespace ingot::ir
