#include "compiler/cli/schema.hpp"

#include <nlohmann/json.hpp>

#include "compiler/cli/public_ops.hpp"

namespace ingot::cli {
namespace {

using Json = nlohmann::ordered_json;
using Rule = ir::AttributeRule;

// Everything but the ops. An attribute's kind is the definition of the same name.
constexpr std::string_view frame = R"json({
  "$schema": "http://json-schema.org/draft-07/schema#",
  "$comment": "Written by `ingot ops --schema`.",
  "title": "Ingot graph",
  "type": "object",
  "required": ["version"],
  "additionalProperties": false,
  "properties": {
    "$schema": {"type": "string"},
    "doc": {"type": "string"},
    "version": {"const": 1},
    "name": {"type": "string", "description": "Names the generated files and namespace."},
    "max_batch": {"type": ["integer", "string"], "minimum": 1, "default": 256, "description": "The largest run-time batch."},
    "dims": {"type": "object", "additionalProperties": {"$ref": "#/definitions/dim"}},
    "inputs": {"type": "object", "additionalProperties": {"$ref": "#/definitions/input"}},
    "params": {"$ref": "#/definitions/params"},
    "state": {"type": "object", "additionalProperties": {"$ref": "#/definitions/state"}},
    "nodes": {"$ref": "#/definitions/nodes"},
    "functions": {"type": "object", "additionalProperties": {"$ref": "#/definitions/function"}},
    "outputs": {"$ref": "#/definitions/names"},
    "loss": {"$ref": "#/definitions/text"},
    "wrt": {"$ref": "#/definitions/patterns"},
    "updates": {"$ref": "#/definitions/updates"},
    "stream": {"$ref": "#/definitions/text"},
    "entries": {"type": "object", "additionalProperties": {"$ref": "#/definitions/entry"}},
    "weights": {"type": "string", "description": "A safetensors file, relative to this one."},
    "includes": {"$ref": "#/definitions/names"}
  },
  "definitions": {
    "text": {"type": "string", "minLength": 1},
    "names": {"type": "array", "items": {"$ref": "#/definitions/text"}},
    "patterns": {"type": ["string", "array"], "items": {"$ref": "#/definitions/text"}},
    "flag": {"type": "boolean"},
    "integer": {"type": ["integer", "string"], "description": "A string is an expression of dims."},
    "integers": {"type": "array", "items": {"$ref": "#/definitions/integer"}},
    "per_axis": {"anyOf": [{"$ref": "#/definitions/integer"}, {"$ref": "#/definitions/integers"}]},
    "dim": {"anyOf": [{"$ref": "#/definitions/integer"},
                      {"type": "object", "required": ["max"], "additionalProperties": false,
                       "properties": {"doc": {"type": "string"}, "min": {"$ref": "#/definitions/integer"},
                                      "max": {"$ref": "#/definitions/integer"}}}]},
    "number": {"type": ["number", "boolean", "string"], "description": "A string is inf, -inf, nan or an expression of dims."},
    "numbers": {"type": "array", "items": {"$ref": "#/definitions/number"}},
    "tensor": {"anyOf": [{"$ref": "#/definitions/number"},
                         {"type": "array", "items": {"$ref": "#/definitions/tensor"}}]},
    "dtype": {"enum": ["f16", "bf16", "f32", "f64", "i8", "u8", "i16", "i32", "i64", "bool", "c64", "c128",
                       "float16", "bfloat16", "float32", "float64",
                       "int8", "uint8", "int16", "int32", "int64", "complex64", "complex128"]},
    "shape": {"type": "array", "items": {"anyOf": [{"type": "integer", "minimum": 0}, {"type": "string"}]}},
    "new_shape": {"type": "array", "items": {"anyOf": [{"type": "integer", "minimum": -1}, {"type": "string"}]}},
    "init": {"anyOf": [
      {"$ref": "#/definitions/number"},
      {"type": "object", "required": ["type"], "additionalProperties": false,
       "properties": {"type": {"const": "normal"}, "mean": {"type": "number"}, "std": {"type": "number"}}},
      {"type": "object", "required": ["type", "low", "high"], "additionalProperties": false,
       "properties": {"type": {"const": "uniform"}, "low": {"type": "number"}, "high": {"type": "number"}}}]},
    "input": {"type": "object", "required": ["shape"], "additionalProperties": false,
              "properties": {"doc": {"type": "string"}, "shape": {"$ref": "#/definitions/shape"},
                             "dtype": {"$ref": "#/definitions/dtype"}, "grad": {"type": "boolean"}}},
    "params": {"type": "object", "additionalProperties": {
      "type": "object", "required": ["shape"], "additionalProperties": false,
      "properties": {"doc": {"type": "string"}, "shape": {"$ref": "#/definitions/shape"},
                     "dtype": {"$ref": "#/definitions/dtype"}, "grad": {"type": "boolean"},
                     "init": {"$ref": "#/definitions/init"}}}},
    "state": {"type": "object", "required": ["shape"], "additionalProperties": false,
              "properties": {"doc": {"type": "string"}, "shape": {"$ref": "#/definitions/shape"},
                             "dtype": {"$ref": "#/definitions/dtype"}, "init": {"$ref": "#/definitions/tensor"}}},
    "updates": {"type": "object", "additionalProperties": {"$ref": "#/definitions/text"}},
    "entry": {"type": "object", "additionalProperties": false,
              "properties": {"doc": {"type": "string"}, "outputs": {"$ref": "#/definitions/names"},
                             "loss": {"$ref": "#/definitions/text"}, "wrt": {"$ref": "#/definitions/patterns"},
                             "updates": {"$ref": "#/definitions/updates"}, "stream": {"$ref": "#/definitions/text"}}},
    "function": {"type": "object", "required": ["result"], "additionalProperties": false,
                 "properties": {"doc": {"type": "string"}, "args": {"$ref": "#/definitions/names"},
                                "params": {"$ref": "#/definitions/params"}, "nodes": {"$ref": "#/definitions/nodes"},
                                "result": {"anyOf": [{"$ref": "#/definitions/text"}, {"$ref": "#/definitions/names"}]}}},
    "nodes": {"type": "object", "additionalProperties": {"$ref": "#/definitions/node"}},
    "node": {"type": "object", "required": ["op"],
             "properties": {"op": {"enum": []}, "doc": {"type": "string"},
                            "args": {"type": "array", "items": {"$ref": "#/definitions/argument"}}},
             "allOf": []},
    "argument": {"if": {"type": "object"}, "then": {"$ref": "#/definitions/node"},
                 "else": {"type": ["string", "number"]}}
  }
})json";

std::string_view definition_of(Rule::Kind kind) {
  constexpr std::array names = {"integer", "integers", "per_axis",  "number", "numbers", "tensor", "flag",
                                "dtype",   "shape",    "new_shape", "text",   "init",    "text"};
  static_assert(names.size() == Rule::function + 1);
  return names.at(kind);
}

// Draft 7 ignores whatever stands beside a "$ref".
Json attribute_schema(const Rule& rule) {
  Json reference = {{"$ref", fmt::format("#/definitions/{}", definition_of(rule.kind))}};
  if (rule.fallback == Rule::required || rule.fallback == Rule::optional) return reference;
  return {{"allOf", Json::array({reference})}, {"default", Json::parse(rule.fallback)}};
}

Json op_schema(const ir::Op& op) {
  const auto count = [&](ir::Argument::Count kind) {
    return std::ranges::count(op.arguments, kind, &ir::Argument::count);
  };
  Json arguments = {{"minItems", std::ssize(op.arguments) - count(ir::Argument::optional)}};
  if (count(ir::Argument::many) == 0) arguments["maxItems"] = op.arguments.size();
  Json properties = {{"op", {{"description", op.summary}}}, {"doc", true}, {"args", arguments}};
  Json required = Json::array();
  if (arguments["minItems"] != 0) required.push_back("args");
  for (const Rule& rule : attributes_of(op)) {
    properties[std::string(rule.name)] = attribute_schema(rule);
    if (rule.fallback == Rule::required) required.push_back(rule.name);
  }
  return {{"if", {{"properties", {{"op", {{"const", op.name}}}}}}},
          {"then", {{"properties", properties}, {"required", required}, {"additionalProperties", false}}}};
}

// What lies below the first few levels goes on one line, so that an op is one line.
std::string layout(const Json& value, std::size_t depth) {
  constexpr std::size_t deepest = 4;
  constexpr std::size_t short_enough = 80;
  std::string flat = value.dump();
  if (!value.is_structured() || depth == deepest || flat.size() <= short_enough) return flat;
  std::string text;
  for (const auto& item : value.items()) {
    text += fmt::format("{}\n{:{}}", text.empty() ? "" : ",", "", 2 * depth + 2);
    if (value.is_object()) text += Json(item.key()).dump() + ": ";
    text += layout(item.value(), depth + 1);
  }
  return fmt::format("{}{}\n{}{}", flat.front(), text, std::string(2 * depth, ' '), flat.back());
}

}  // namespace

std::string graph_schema() {
  Json schema = Json::parse(frame);
  Json& node = schema["definitions"]["node"];
  for (const ir::OpGroup& group : ir::op_table()) {
    for (const ir::Op* op : public_ops(group)) {
      node["properties"]["op"]["enum"].push_back(op->name);
      node["allOf"].push_back(op_schema(*op));
    }
  }
  return layout(schema, 0) + '\n';
}

}  // namespace ingot::cli
