// Decides which of a model's tensors are trained. ONNX stores weights, buffers and constants alike.
#pragma once

#include "compiler/onnx/import.hpp"
#include "compiler/onnx/uses.hpp"

namespace ingot::onnx_import {

// What the file says of a tensor, before --freeze and --train.
enum class Nature : std::uint8_t { learned, fixed, unknown };

class Selection {
 public:
  Selection(const Model& model, const Uses& uses, const Options& options);

  [[nodiscard]] Nature nature(const std::string& name) const { return natures_.at(name); }
  [[nodiscard]] bool is_trained(const std::string& name) const { return trained_.contains(name); }
  // The tensors of unknown nature that no option names. They are frozen.
  [[nodiscard]] const std::set<std::string>& unsettled() const { return unsettled_; }
  // Bad patterns and, with --loss, whatever would train another model than the one that was exported.
  [[nodiscard]] const std::vector<std::string>& problems() const { return problems_; }

 private:
  [[nodiscard]] std::vector<std::string> matching(std::string_view option, const std::string& pattern);
  void freeze(const std::string& pattern);
  void train(const std::string& pattern);
  void check_training();

  const Model& model_;
  std::map<std::string, Nature> natures_;  // of the initializers, and of the module's absent tensors
  std::set<std::string> floats_;           // the initializers that can have a gradient
  std::set<std::string> absent_;
  std::set<std::string> trained_;
  std::set<std::string> unsettled_;
  std::vector<std::string> problems_;
};

}  // namespace ingot::onnx_import
