#include "compiler/cli/python_ops.hpp"

#include <fmt/ranges.h>

#include "compiler/cli/public_ops.hpp"

namespace ingot::cli {
namespace {

std::string python_name(std::string_view name) {
  constexpr std::array<std::string_view, 6> keywords{"and", "or", "not", "if", "else", "while"};
  return std::string(name) + (ir::contains(keywords, name) ? "_" : "");
}

std::string_view python_type(ir::AttributeRule::Kind kind) {
  using Rule = ir::AttributeRule;
  switch (kind) {
    case Rule::integer:
      return "SizeLike";
    case Rule::integers:
    case Rule::shape:
    case Rule::new_shape:
      return "Sequence[SizeLike]";
    case Rule::per_axis:
      return "int | Sequence[int]";
    case Rule::number:
      return "float | SizeLike";
    case Rule::numbers:
      return "Sequence[float]";
    case Rule::tensor:
      return "ArrayLike";
    case Rule::flag:
      return "bool";
    case Rule::dtype:
      return "DTypeLike";
    case Rule::text:
      return "str";
    case Rule::init:
      return "float | Mapping[str, Any]";
    case Rule::function:
      return "Callable[..., Any]";
  }
  throw std::logic_error("an attribute of no known kind");
}

std::string_view python_default(std::string_view json) {
  return json == "true" ? "True" : json == "false" ? "False" : json;
}

std::string python_function(const ir::Op& op) {
  using Rule = ir::AttributeRule;
  std::vector<std::string> parameters, keywords, arguments, attributes, extras;
  for (const auto& [name, use, count] : op.arguments) {
    const std::string_view star = count == ir::Argument::many ? "*" : "";
    parameters.push_back(
        fmt::format("{}{}: Operand{}", star, name, count == ir::Argument::optional ? " | None = None" : ""));
    arguments.push_back(fmt::format("{}{}", star, name));
  }
  const bool has_fixed_arity = op.arguments.empty() || op.arguments.back().count == ir::Argument::one;
  for (const auto& [key, kind, fallback] : attributes_of(op)) {
    std::string value = python_name(key);
    std::string parameter = fmt::format("{}: {}", value, python_type(kind));
    if (kind == Rule::dtype) value = fmt::format("dtype_name({})", value);
    if (fallback == Rule::optional) {
      parameter += " | None = None";
    } else if (fallback != Rule::required) {
      parameter += fmt::format(" = {}", python_default(fallback));
      value = fmt::format("unless({}, {})", value, python_default(fallback));
    }
    (fallback == Rule::required && has_fixed_arity ? parameters : keywords).push_back(parameter);
    attributes.push_back(fmt::format("\"{}\": {}", key, value));
  }
  if (op.name == "custom") {
    keywords.emplace_back("include: str | os.PathLike[str]");
    extras.emplace_back(", include=include");
  }
  if (op.declares) extras.emplace_back(", declares=True");
  if (!op.results.empty())
    extras.push_back(fmt::format(", results=(\"{}\")", fmt::join(op.results, "\", \"")));
  if (op.arguments.empty() || op.arguments.back().count != ir::Argument::many) parameters.emplace_back("*");
  keywords.emplace_back("name: str | None = None");

  const bool expands = std::ranges::count(op.attributes, Rule::function, &Rule::kind) > 0;
  return fmt::format(R"(

def {}({}, {}) -> {}:
    """{}"""
    return apply("{}", [{}], {{{}}}, name{})
)",
                     python_name(op.name), fmt::join(parameters, ", "), fmt::join(keywords, ", "),
                     expands              ? "Any"
                     : op.results.empty() ? "Tensor"
                                          : "tuple[Tensor, ...]",
                     op.summary, op.name, fmt::join(arguments, ", "), fmt::join(attributes, ", "),
                     fmt::join(extras, ""));
}

}  // namespace

std::string python_ops() {
  std::string text =
      R"("""A function for each op. `name` names the node, and so the parameters that it declares."""

# Written by `ingot ops --python` from the op table in ir/ops. Change the table, and run that again.
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from ._dtypes import dtype_name
from ._nodes import apply, unless
from ._sizes import SizeLike
from ._tensor import Operand, Tensor
)";
  for (const ir::OpGroup& group : ir::op_table()) {
    for (const ir::Op* op : public_ops(group)) text += python_function(*op);
  }
  return text;
}

}  // namespace ingot::cli
