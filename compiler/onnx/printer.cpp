#include "compiler/onnx/printer.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/refusal.hpp"

namespace ingot::onnx_import {
namespace {

using Lines = std::vector<std::string>;
using Members = std::vector<std::pair<std::string_view, std::string>>;  // each value is JSON

// Whether the node is written as its value. A long list that an op computes is written as that op instead.
bool is_literal(const Node& node) {
  constexpr std::size_t short_list = 16;
  if (node.known == nullptr) return node.op == "constant";
  if (node.varies) return false;
  if (follows_from_dims(*node.known)) return node.known->size() == 1 && !is_float(node.dtype());
  return node.op == "constant" || node.known->size() <= short_list;
}

// A bare number takes the dtype of the other value operands, so one of those must be written out.
bool is_bare_number(const Node& user, std::size_t position) {
  static const std::set<std::string_view> ops = {"add",     "sub",     "mul",   "div",  "rem", "pow",
                                                 "maximum", "minimum", "eq",    "ne",   "lt",  "le",
                                                 "gt",      "ge",      "clamp", "where"};
  const auto is_number = [](const Node* node) {
    return is_literal(*node) && node->shape().empty() && node->dtype() != DType::boolean &&
           std::isfinite(node->known->front().real) && !follows_from_dims(*node->known);
  };
  return ops.contains(user.op) && is_number(user.args[position]) &&
         !std::all_of(user.args.begin() + (user.op == "where" ? 1 : 0), user.args.end(), is_number);
}

std::string nested_lists(std::span<const Scalar> elements, std::span<const Dim> shape, DType dtype) {
  if (shape.empty()) return json(elements.front(), dtype);
  Lines items;
  const std::size_t step = elements.size() / shape.front().fixed();
  for (std::size_t first = 0; first < elements.size(); first += step) {
    items.push_back(nested_lists(elements.subspan(first, step), shape.subspan(1), dtype));
  }
  return json_list(items);
}

std::string member(std::string_view key, std::string_view value) {
  return fmt::format("{}: {}", json(key), value);
}

std::string object(const Members& attributes) {
  Lines members;
  for (const auto& [key, value] : attributes) members.push_back(member(key, value));
  return "{" + joined(members, ", ") + "}";
}

std::string block(const Lines& members, int depth) {
  if (members.empty()) return "{}";
  const std::string margin = "\n" + std::string(2 * depth, ' ');
  return "{" + margin + "  " + joined(members, "," + margin + "  ") + margin + "}";
}

Members with_dtype(Members attributes, DType dtype) {
  if (dtype != DType::f32) attributes.emplace_back("dtype", json(dtype));
  return attributes;
}

std::string literal(const Node& node) {
  const Known elements = node.known != nullptr ? *node.known : elements_of(*node.weights);
  const auto is_first = [&](const Scalar& x) {
    return json(x, node.dtype()) == json(elements[0], node.dtype());
  };
  if (elements.size() == 1 ? follows_from_dims(elements) : std::ranges::all_of(elements, is_first)) {
    const auto value = json(elements.empty() ? Scalar{} : elements[0], node.dtype());
    return object(
        with_dtype({{"op", json("full")}, {"shape", json(node.shape())}, {"value", value}}, node.dtype()));
  }
  const auto value = nested_lists(elements, node.shape(), node.dtype());
  return object(with_dtype({{"op", json("constant")}, {"value", value}}, node.dtype()));
}

class Printer {
 public:
  Printer(Draft& draft, const Interface& interface) : draft_(draft), interface_(interface) {
    std::vector<NamedValue> results = interface.outputs;
    for (const auto& [state, next] : interface.updates) results.push_back(next);
    if (interface.loss) results.push_back(*interface.loss);
    std::vector<const Node*> roots;
    roots.reserve(results.size());
    for (const auto& [name, value] : results) roots.push_back(name_result(name, value));
    for (Node& node : draft_.nodes()) order_.push_back(&node);
    std::ranges::stable_sort(order_, {}, &Node::place);
    find_needed(roots);
    name_nodes();
  }

  Imported print(const Options& options) {
    Imported imported;
    Lines inputs;
    Lines params;
    Lines state;
    for (Node* each : order_) {
      Node& node = *each;
      if (node.kind == Node::Kind::input) inputs.push_back(declaration(node));
      if (node.kind == Node::Kind::state) state.push_back(declaration(node));
      if (!needed_[node.index]) continue;
      if (node.kind == Node::Kind::parameter) {
        params.push_back(declaration(node));
        const bool is_last_owner = node.weights.use_count() == 1;
        imported.weights[node.name] = is_last_owner ? std::move(*node.weights) : Tensor(*node.weights);
      }
      if (node.kind == Node::Kind::op)
        definitions_[node.scope].push_back(member(names_[&node], definition(node)));
    }

    Lines outputs;
    for (const auto& output : interface_.outputs) outputs.push_back(json(output.name));
    Lines top{member("version", "1"), member("name", json(interface_.name))};
    add_ranges(top, options.max_batch);
    if (!options.weights_file.empty()) top.push_back(member("weights", json(options.weights_file)));
    top.push_back(member("inputs", block(inputs, 1)));
    if (!params.empty()) top.push_back(member("params", block(params, 1)));
    if (!state.empty()) top.push_back(member("state", block(state, 1)));
    if (!functions_.empty()) top.push_back(member("functions", block(functions_, 1)));
    top.push_back(member("nodes", block(definitions_[nullptr], 1)));
    top.push_back(member("outputs", json_list(outputs)));
    if (!options.stream.empty()) top.push_back(member("stream", json(options.stream)));
    Lines updates;
    for (const auto& [name, next] : interface_.updates) updates.push_back(member(name, json(next.name)));
    if (!updates.empty()) top.push_back(member("updates", block(updates, 1)));
    if (interface_.loss) top.push_back(member("loss", json(interface_.loss->name)));
    imported.graph = block(top, 0) + "\n";
    return imported;
  }

 private:
  void add_ranges(Lines& top, Index max_batch) const {
    Lines dims;
    for (const ir::Symbol& range : interface_.ranges) {
      if (!range.is_batch()) {
        dims.push_back(member(range.name, object({{"min", json(range.min)}, {"max", json(range.max)}})));
      } else if (max_batch != 0 || range.max != ir::default_max_batch) {
        max_batch = range.max;
      }
    }
    if (max_batch != 0) top.push_back(member("max_batch", json(max_batch)));
    if (!dims.empty()) top.push_back(member("dims", block(dims, 1)));
  }

  // A result has its name exactly. A value that already has another gets it through a copy.
  const Node* name_result(const std::string& name, Value value) {
    if (value.node->is_declared() && value.node->name == name) return value.node;
    if (const auto named = names_.find(value.node); named != names_.end() && named->second == name)
      return value.node;
    if (value.node->kind != Node::Kind::op || names_.contains(value.node)) {
      value = draft_.op("identity", {value});
    }
    claim(*value.node, name);
    return value.node;
  }

  void claim(const Node& node, const std::string& name) {
    if (!taken_.insert(name).second) refuse("the name '{}' is given to two values", name);
    names_[&node] = name;
  }

  // Operands come before their readers, so one backward sweep finds all that is needed.
  void find_needed(const std::vector<const Node*>& roots) {
    needed_.assign(draft_.nodes().size(), false);
    for (const Node* root : roots) needed_[root->index] = true;
    for (auto each = order_.rbegin(); each != order_.rend(); ++each) {
      const Node& node = **each;
      const std::size_t index = node.index;
      if (node.is_overridden) needed_[index] = true;
      if (!needed_[index] || is_literal(node)) continue;
      for (std::size_t position = 0; position < node.args.size(); ++position) {
        if (!is_bare_number(node, position)) needed_[node.args[position]->index] = true;
      }
      for (const Function* function : node.functions) {
        for (const Node* argument : function->arguments) needed_[argument->index] = true;
        for (const Node* result : function->results) needed_[result->index] = true;
      }
    }
  }

  void name_nodes() {
    for (const Node& node : draft_.nodes()) {
      if (node.is_declared() && (node.kind != Node::Kind::parameter || needed_[node.index])) {
        claim(node, node.name);
      }
    }
    std::unordered_map<std::string, int> repeats;
    for (const Node& node : draft_.nodes()) {
      if (!needed_[node.index] || names_.contains(&node)) continue;
      if (node.kind == Node::Kind::result) {
        const Node* op = node.args.front();
        claim(node,
              names_[op] + "." +
                  (op->functions.empty() ? node.name : names_[op->functions.front()->results[node.result]]));
        continue;
      }
      std::string name = node.name;
      while (taken_.contains(name)) name = fmt::format("{}_{}", node.name, ++repeats[node.name] + 1);
      claim(node, name);
    }
  }

  // Spells a node for a reader in `scope`, which must be handed whatever lies outside it.
  std::string reference(const Node* node, const Function* scope) {
    if (node->scope != scope) captures_[scope].insert(node->index);
    return json(names_[node]);
  }

  static std::string declaration(const Node& node) {
    Members attributes = with_dtype({{"shape", json(node.shape())}}, node.dtype());
    if (node.kind == Node::Kind::parameter && ir::is_real(node.dtype()) && !node.trainable) {
      attributes.emplace_back("grad", "false");
    }
    if (!node.init.empty()) attributes.emplace_back("init", node.init);
    return member(node.name, object(attributes));
  }

  std::string definition(const Node& node) {
    if (is_literal(node)) return literal(node);
    Lines args;
    for (std::size_t position = 0; position < node.args.size(); ++position) {
      const Node* arg = node.args[position];
      args.push_back(is_bare_number(node, position) ? json(arg->known->front(), arg->dtype())
                                                    : reference(arg, node.scope));
    }
    Members attributes;
    for (const auto& [key, setting] : node.attributes) attributes.emplace_back(key, setting.text);
    // Both branches of an `if` take the same arguments.
    std::set<std::size_t> captured;
    for (const Function* body : node.functions) captured.merge(captures_[body]);
    for (const auto index : captured) args.push_back(reference(&draft_.nodes()[index], node.scope));
    for (auto place = attributes.begin(); const Function* body : node.functions) {
      const std::string name =
          fmt::format("{}_{}", names_[&node], node.functions.size() == 1 ? "step" : body->attribute);
      functions_.push_back(member(name, function(*body, captured)));
      place = attributes.insert(place, {body->attribute, json(name)}) + 1;
    }
    if (!args.empty()) attributes.insert(attributes.begin(), {"args", json_list(args)});
    attributes.insert(attributes.begin(), {"op", json(node.op)});
    return object(attributes);
  }

  std::string function(const Function& body, const std::set<std::size_t>& captured) {
    Lines args;
    Lines results;
    for (const Node* argument : body.arguments) args.push_back(json(names_[argument]));
    for (const auto index : captured) args.push_back(json(names_[&draft_.nodes()[index]]));
    for (const Node* result : body.results) results.push_back(json(names_[result]));
    return block({member("args", json_list(args)), member("nodes", block(definitions_[&body], 3)),
                  member("result", json_list(results))},
                 2);
  }

  Draft& draft_;
  const Interface& interface_;
  std::vector<Node*> order_;
  std::vector<bool> needed_;
  std::unordered_map<const Node*, std::string> names_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<const Function*, Lines> definitions_;
  std::unordered_map<const Function*, std::set<std::size_t>> captures_;
  Lines functions_;
};

}  // namespace

Imported print(Draft& draft, const Interface& interface, const Options& options) {
  return Printer(draft, interface).print(options);
}

}  // namespace ingot::onnx_import
