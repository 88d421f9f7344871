// Prunes and names a draft, and writes it as JSON with one node a line.
#pragma once

#include "compiler/onnx/draft.hpp"
#include "compiler/onnx/import.hpp"

namespace ingot::onnx_import {

struct NamedValue {
  std::string name;
  Value value;
};

struct Interface {
  std::string name;
  std::vector<ir::Symbol> ranges{};
  std::vector<NamedValue> outputs{};
  std::map<std::string, NamedValue> updates{};  // by the name of their state
  std::optional<NamedValue> loss{};
};

// Moves the parameters' values out of the draft.
Imported print(Draft& draft, const Interface& interface, const Options& options);

}  // namespace ingot::onnx_import
