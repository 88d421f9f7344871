#pragma once

#include <filesystem>
#include <string>

#include "compiler/onnx/import.hpp"
#include "tests/support/catch.hpp"

namespace ingot::onnx_import::testing {

// Catch2 2 and 3 name their own matcher differently.
inline auto contains(const std::string& part) {
  return Catch::Matchers::Predicate<std::string>(
      [part](const std::string& text) { return text.find(part) != std::string::npos; }, "contains " + part);
}

// A folder of this process's own, removed when it ends.
const std::filesystem::path& scratch_folder();

// The outputs, and any loss and gradients, from the reference evaluator.
TensorMap evaluate(const Imported& imported, const TensorMap& inputs, const ir::DimValues& dims = 1);

// The loss's gradient for each trained parameter, by its name, from the reference evaluator.
TensorMap gradients(const Imported& imported, const TensorMap& inputs);

// The outputs, from generated code.
TensorMap run_compiled(const Imported& imported, const TensorMap& inputs);

// Empty if the two agree within the tolerance of ONNX's own test runner, or within `slack` near zero.
std::string difference(const Tensor& actual, const Tensor& expected, double slack = 1e-7);

}  // namespace ingot::onnx_import::testing
