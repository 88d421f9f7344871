// A graph file with its keys, ops and attributes checked, but no name or type resolved yet.
#pragma once

#include <unordered_map>

#include "compiler/reader/dims.hpp"
#include "ir/ops/call.hpp"

namespace ingot::compiler {

// A node, a name or a number.
struct Expression {
  Place place{};
  const ir::Op* op = nullptr;
  std::string name{};  // a node's own, if it has one, or the one referred to
  ir::Literal number{};
  std::vector<Expression> arguments{};
  std::map<std::string_view, ir::Attribute> attributes{};
  std::string share{};

  [[nodiscard]] bool is_name() const { return op == nullptr && !name.empty(); }
  [[nodiscard]] bool is_number() const { return op == nullptr && name.empty(); }
};

struct DeclarationSyntax {
  Place place{};
  ir::Declaration declaration{};
};

// A function, or the top level.
struct Body {
  Place place{};
  std::vector<Expression> arguments{};
  std::vector<DeclarationSyntax> params{};
  std::vector<Expression> nodes{};
  std::vector<Expression> results{};
  bool returns_list = false;
};

struct Update {
  Expression state{};
  Expression value{};
};

struct EntrySyntax {
  std::string name{};
  std::vector<Expression> outputs{};
  std::optional<Expression> loss{};
  std::optional<std::vector<Expression>> wrt{};
  std::vector<Update> updates{};
  std::optional<Expression> stream{};
};

struct GraphSyntax {
  DimTable dims;
  std::string name{};
  Index max_batch = dims.max_batch();
  std::vector<DeclarationSyntax> inputs{};
  std::vector<DeclarationSyntax> state{};
  Body body{};
  std::map<std::string, Body> functions{};
  std::vector<EntrySyntax> entries{};
  std::string weights{};
  std::vector<std::string> includes{};
};

GraphSyntax parse_syntax(const Json& root, const DimOverrides& overrides);

// Refuses a key that is not among those known.
void check_keys(const Json& object, const std::vector<std::string>& known, std::string_view what = "key");
// The members of the object under `key`, if there is one. Their keys are names.
const std::vector<Json>& section(const Json& object, std::string_view key);
// Whether the text is "inf", "-inf" or "nan".
bool is_special_number(std::string_view text);

// An attribute's value, checked against its rule.
ir::Attribute parse_attribute(const Json& json, ir::AttributeRule::Kind kind, const DimTable& dims);

std::vector<ir::Error> unread_nodes(const GraphSyntax& graph);

// Refuses unknown functions, recursion, and calls that would expand past the limits, without expanding any.
void check_calls(const GraphSyntax& graph);

}  // namespace ingot::compiler
