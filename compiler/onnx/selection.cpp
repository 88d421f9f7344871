#include "compiler/onnx/selection.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/torch_export.hpp"
#include "compiler/onnx/torch_script.hpp"
#include "ingot/pattern.hpp"

namespace ingot::onnx_import {
namespace {

Nature nature_of(const std::string& name, const Model& model, const Uses& uses) {
  if (model.has_marks) {
    const ModuleTensor* tensor = model.module_tensor(name);
    return tensor != nullptr && tensor->is_parameter ? Nature::learned : Nature::fixed;
  }
  if (uses.is_layer_parameter(name))
    return uses.is_statistic_or_range(name) ? Nature::unknown : Nature::learned;
  return uses.has(name, Use::other) && !uses.is_statistic_or_range(name) ? Nature::unknown : Nature::fixed;
}

}  // namespace

Selection::Selection(const Model& model, const Uses& uses, const Options& options) : model_(model) {
  for (const ModelGraph* graph : graphs_within(model.graph)) {
    for (const Initializer& each : graph->initializers) {
      const bool has_floats = each.values() != nullptr && ir::is_real(each.values()->dtype);
      natures_[each.name] = has_floats ? nature_of(each.name, model, uses) : Nature::fixed;
      if (has_floats) floats_.insert(each.name);
    }
  }
  for (const ModuleTensor& tensor : model.module_tensors) {
    if (natures_.emplace(tensor.name, nature_of(tensor.name, model, uses)).second)
      absent_.insert(tensor.name);
  }
  for (const auto& [name, nature] : natures_) {
    if (nature == Nature::learned) trained_.insert(name);
    if (nature == Nature::unknown) unsettled_.insert(name);
  }
  for (const std::string& pattern : options.freeze) freeze(pattern);
  for (const std::string& pattern : options.train) train(pattern);
  if (options.loss != Loss::none) check_training();
}

std::vector<std::string> Selection::matching(std::string_view option, const std::string& pattern) {
  std::vector<std::string> names;
  for (const auto& [name, nature] : natures_) {
    if (ingot::detail::matches(pattern, name)) names.push_back(name);
  }
  const auto is_absent = [&](const std::string& name) { return absent_.contains(name); };
  if (names.empty()) {
    problems_.push_back(fmt::format("{} '{}' matches no parameter", option, pattern));
  } else if (std::ranges::all_of(names, is_absent) && is_unoptimised(model_)) {
    problems_.push_back(fmt::format(
        "{} '{}' matches only {}, which the file lacks as unused or tied; for a tied one, give the name that "
        "'ingot check' lists",
        option, pattern, quoted_names(names)));
  }
  return names;
}

void Selection::freeze(const std::string& pattern) {
  for (const std::string& name : matching("--freeze", pattern)) {
    trained_.erase(name);
    unsettled_.erase(name);
  }
}

// 'head.*' means the head's parameters, and not its running statistics. A pattern reaches fixed tensors
// only if it can mean nothing else.
void Selection::train(const std::string& pattern) {
  std::vector<std::string> names = matching("--train", pattern);
  if (names.empty()) return;
  std::erase_if(names,
                [&](const std::string& name) { return !floats_.contains(name) && !absent_.contains(name); });
  if (names.empty())
    problems_.push_back(fmt::format("--train '{}' matches no tensor of floats of 32 or 64 bits", pattern));
  const auto is_fixed = [&](const std::string& name) { return nature(name) == Nature::fixed; };
  if (!std::ranges::all_of(names, is_fixed)) std::erase_if(names, is_fixed);
  for (const std::string& name : names) {
    trained_.insert(name);
    unsettled_.erase(name);
  }
}

void Selection::check_training() {
  if (model_.has_marks) {
    const std::vector<std::string> spoilt = spoilt_parameters(model_, trained_);
    if (spoilt.empty()) return;
    problems_.push_back(fmt::format(
        "cannot train what the exporter's optimiser has merged, folded or dropped: {}; export with "
        "optimize=False, or name with --freeze those that are not to be trained",
        quoted_names(spoilt)));
    return;
  }
  for (const auto& [first, second] : folded_twins(model_.graph)) {
    if (!is_trained(first) && !is_trained(second)) continue;
    problems_.push_back(fmt::format(
        "'{}' and '{}' hold the same numbers, so constant folding may have untied one parameter; export with "
        "do_constant_folding=False (or optimize=False, for the default exporter)",
        first, second));
  }
  if (unsettled_.empty()) return;
  problems_.push_back(
      fmt::format("the model does not say whether to train {}, which no layer reads as just a weight or a "
                  "bias; name each with --train or --freeze",
                  quoted_names({unsettled_.begin(), unsettled_.end()})));
}

}  // namespace ingot::onnx_import
