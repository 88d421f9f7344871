#include "compiler/reader/syntax.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "compiler/reader/reader.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

using Rule = ir::AttributeRule;

constexpr Index format_version = 1;

Expression reference(const Json& json) { return {.place = json.place, .name = json.name()}; }

std::vector<Expression> references(const Json* list) {
  std::vector<Expression> names;
  if (list == nullptr) return names;
  for (const Json& item : list->elements()) names.push_back(reference(item));
  return names;
}

const ir::Op& parse_op(const Json& json) {
  const ir::Op* op = ir::find_op(ir::lowercase(json.name()));
  if (op != nullptr && op->build != nullptr) return *op;
  fail_at(json.place, "{}", unknown_op(json.text));
}

void check_arity(const Expression& node) {
  const auto& rules = node.op->arguments;
  const auto least =
      std::ranges::count_if(rules, [](const auto& rule) { return rule.count != ir::Argument::optional; });
  const bool unbounded = !rules.empty() && rules.back().count == ir::Argument::many;
  const Index given = std::ssize(node.arguments);
  // What a function takes is checked against that function.
  const bool expands = std::ranges::count(node.op->attributes, Rule::function, &Rule::kind) > 0;
  if (given >= least - (expands ? 1 : 0) && (unbounded || given <= std::ssize(rules))) return;
  std::vector<std::string_view> names;
  names.reserve(rules.size());
  for (const ir::Argument& rule : rules) names.push_back(rule.name);
  const std::string more = unbounded                   ? " or more"
                           : least < std::ssize(rules) ? fmt::format(" to {}", rules.size())
                                                       : "";
  fail_at(node.place, "{}({}) takes {}{} argument(s) in 'args', but has {}", node.op->name,
          fmt::join(names, ", "), least, more, given);
}

Expression parse_expression(const Json& json, const DimTable& dims) {
  if (json.kind == Json::string) return reference(json);
  if (json.kind == Json::number) return {.place = json.place, .number = json.literal};
  if (json.kind != Json::object) json.must_be("a name, a node or a number");

  Expression node{.place = json.place, .op = &parse_op(json.required("op")), .name = json.key};
  std::vector<std::string> keys;
  keys.reserve(node.op->attributes.size());
  for (const Rule& rule : node.op->attributes) keys.emplace_back(rule.name);
  keys.insert(keys.end(), {"op", "args", "doc"});
  if (node.op->declares) keys.emplace_back("share");
  check_keys(json, keys, "attribute");

  static const std::string built_in = "the op table";
  for (const Rule& rule : node.op->attributes) {
    if (const Json* given = json.find(rule.name)) {
      node.attributes[rule.name] = parse_attribute(*given, rule.kind, dims);
    } else if (rule.fallback == Rule::required) {
      fail_at(json.place, "{} needs the attribute '{}'", node.op->name, rule.name);
    } else if (rule.fallback != Rule::optional) {
      node.attributes[rule.name] = parse_attribute(parse_json(rule.fallback, built_in), rule.kind, dims);
    }
  }
  if (const Json* share = json.find("share")) node.share = share->name();
  if (const Json* arguments = json.find("args")) {
    for (const Json& argument : arguments->elements())
      node.arguments.push_back(parse_expression(argument, dims));
  }
  check_arity(node);
  return node;
}

std::vector<Expression> parse_nodes(const Json& object, const DimTable& dims) {
  std::vector<Expression> nodes;
  for (const Json& member : section(object, "nodes")) {
    try {
      if (member.kind != Json::object) member.must_be(R"(a node, such as {"op": "identity", "args": ["x"]})");
      nodes.push_back(parse_expression(member, dims));
    } catch (const ir::Error& error) {
      throw ir::Error(fmt::format("node '{}': {}", member.key, error.what()), error.location());
    }
  }
  return nodes;
}

// The lists of a state's `init` give its last axes, and repeat along the others.
ir::Init parse_state_init(const Json& json, const ir::Type& type, const DimTable& dims) {
  if (json.kind == Json::object) json.must_be("a number, or lists of numbers");
  if (json.kind != Json::array) return parse_attribute(json, Rule::init, dims).init;
  const ir::Attribute lists = parse_attribute(json, Rule::tensor, dims);
  if (lists.shape.size() > type.shape.size() ||
      !std::equal(lists.shape.rbegin(), lists.shape.rend(), type.shape.rbegin()))
    fail_at(json.place, "'init' is {}, which the shape {} does not end in", to_string(lists.shape),
            to_string(type.shape));
  return {.pattern = lists.numbers};
}

void check_fit(const ir::Init& init, DType dtype, const Place& place) {
  try {
    for (const ir::Literal& value :
         init.kind == ir::Init::constant ? init.repeated() : std::vector<ir::Literal>{})
      static_cast<void>(value.as(ir::part_of(dtype)));
  } catch (const ir::Error& error) {
    throw ir::Error(error.what(), place.location());
  }
}

DeclarationSyntax parse_declaration(const Json& json, ir::Role role, const DimTable& dims) {
  std::vector<std::string> keys{"shape", "dtype", "doc"};
  if (role != ir::Role::state) keys.emplace_back("grad");
  if (role != ir::Role::input) keys.emplace_back("init");
  check_keys(json, keys);

  ir::Declaration declaration{json.key};
  auto& [dtype, shape] = declaration.type;
  shape = parse_attribute(json.required("shape"), Rule::shape, dims).shape;
  if (const Json* given = json.find("dtype")) {
    dtype = ir::parse_dtype(parse_attribute(*given, Rule::dtype, dims).text).value_or(dtype);
  }
  if (role == ir::Role::param && !ir::is_fixed(shape)) {
    fail_at(
        json.place,
        "the parameter '{}' is {}, but it cannot have a batch axis or another that varies; use a fixed size",
        json.key, to_string(shape));
  }

  const bool differentiable = (ir::kind_of(dtype) & ir::inexact) != 0;
  const Json* grad = json.find("grad");
  declaration.has_gradient = grad == nullptr ? role == ir::Role::param && differentiable : grad->flag();
  if (declaration.has_gradient && !differentiable) {
    fail_at(json.place, "'{}' is {}, which has no gradient; remove 'grad'", json.key, name_of(dtype));
  }

  if (const Json* init = json.find("init")) {
    declaration.init = role == ir::Role::state ? parse_state_init(*init, declaration.type, dims)
                                               : parse_attribute(*init, Rule::init, dims).init;
    check_fit(declaration.init, dtype, init->place);
  } else if (role == ir::Role::param && shape.size() > 1) {
    double fan_in = shape.size() == 2 ? static_cast<double>(shape[0].fixed()) : 1;
    for (std::size_t axis = 1; shape.size() > 2 && axis < shape.size(); ++axis)
      fan_in *= static_cast<double>(shape[axis].fixed());
    declaration.init = ir::Init::for_fan_in(scalar::cast<Index>(fan_in));
  }
  return {json.place, declaration};
}

std::vector<DeclarationSyntax> parse_declarations(const Json& object, std::string_view key, ir::Role role,
                                                  const DimTable& dims) {
  std::vector<DeclarationSyntax> declarations;
  for (const Json& member : section(object, key))
    declarations.push_back(parse_declaration(member, role, dims));
  return declarations;
}

Body parse_body(const Json& json, const DimTable& dims) {
  return {.place = json.place,
          .params = parse_declarations(json, "params", ir::Role::param, dims),
          .nodes = parse_nodes(json, dims)};
}

Body parse_function(const Json& json, const DimTable& dims) {
  check_keys(json, {"args", "params", "nodes", "result", "doc"});
  Body body = parse_body(json, dims);
  body.arguments = references(json.find("args"));
  const Json& result = json.required("result");
  body.returns_list = result.kind == Json::array;
  body.results = body.returns_list ? references(&result) : std::vector{reference(result)};
  if (body.results.empty()) result.must_be("a name, or a list of at least one");
  return body;
}

EntrySyntax parse_entry(const Json& json) {
  EntrySyntax entry{json.key, references(json.find("outputs"))};
  if (const Json* loss = json.find("loss")) entry.loss = reference(*loss);
  if (const Json* wrt = json.find("wrt")) {
    if (!entry.loss) fail_at(wrt->place, "'wrt' needs a 'loss' beside it");
    entry.wrt = wrt->kind == Json::string ? std::vector{reference(*wrt)} : references(wrt);
  }
  for (const Json& update : section(json, "updates")) {
    entry.updates.push_back({{.place = update.place, .name = update.key}, reference(update)});
  }
  if (const Json* stream = json.find("stream")) {
    entry.stream = reference(*stream);
    if (entry.loss || !entry.updates.empty())
      fail_at(stream->place,
              "an entry with 'stream' has only 'outputs'; give the loss or the updates to another");
  }
  return entry;
}

void check_version(const Json& root) {
  const Json* version = root.find("version");
  if (version == nullptr)
    fail_at(root.place, "the key 'version' is missing; add \"version\": {}", format_version);
  if (version->integer() > format_version) {
    fail_at(version->place,
            "this graph has format version {}, which is newer than version {}, the last that this "
            "ingot knows; upgrade ingot",
            version->integer(), format_version);
  }
  if (version->integer() < 1) version->must_be("1");
}

}  // namespace

void check_keys(const Json& object, const std::vector<std::string>& known, std::string_view what) {
  for (const Json& member : object.members()) {
    if (ir::contains(known, member.key)) continue;
    const std::string hint = suggestion(member.key, known);
    fail_at(member.place, "unknown {} '{}'{}", what, member.key,
            hint.empty() ? fmt::format("; the keys here are {}", fmt::join(known, ", ")) : hint);
  }
}

const std::vector<Json>& section(const Json& object, std::string_view key) {
  static const std::vector<Json> none;
  const Json* found = object.find(key);
  if (found == nullptr) return none;
  for (const Json& member : found->members()) {
    if (member.key.empty()) fail_at(member.place, "a name must not be empty");
  }
  return found->items;
}

GraphSyntax parse_syntax(const Json& root, const DimOverrides& overrides) {
  check_version(root);
  check_keys(root, {"version", "name", "max_batch", "dims", "inputs", "params", "state", "nodes", "functions",
                    "outputs", "loss", "wrt", "updates", "stream", "entries", "weights", "includes", "doc",
                    "$schema"});
  GraphSyntax graph{{root, overrides}};
  const DimTable& dims = graph.dims;
  if (const Json* name = root.find("name")) graph.name = name->name();
  if (const Json* weights = root.find("weights")) graph.weights = weights->name();
  for (const Expression& header : references(root.find("includes"))) graph.includes.push_back(header.name);
  graph.inputs = parse_declarations(root, "inputs", ir::Role::input, dims);
  graph.state = parse_declarations(root, "state", ir::Role::state, dims);
  graph.body = parse_body(root, dims);
  for (const Json& function : section(root, "functions"))
    graph.functions[function.key] = parse_function(function, dims);
  graph.entries.push_back(parse_entry(root));
  for (const Json& entry : section(root, "entries")) {
    if (std::ssize(graph.entries) > ir::limits::entries) {
      fail_at(entry.place, "the graph has more than the limit of {} entries", ir::limits::entries);
    }
    check_keys(entry, {"outputs", "loss", "wrt", "updates", "stream", "doc"});
    graph.entries.push_back(parse_entry(entry));
  }
  return graph;
}

}  // namespace ingot::compiler
