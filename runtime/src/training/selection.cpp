#include "training/selection.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string>

#include "files/failure.hpp"
#include "ingot/pattern.hpp"

namespace ingot::training {
namespace {

using files::quote;
using Table = std::map<std::string_view, const TensorInfo*>;

Table by_name(std::span<const TensorInfo> tensors) {
  Table table;
  for (const TensorInfo& info : tensors) table.emplace(info.name, &info);
  return table;
}

Result check_patterns(std::span<const ParameterSetting> settings, std::span<const TensorInfo> params) {
  for (const ParameterSetting& setting : settings) {
    const auto is_matched = [&](const TensorInfo& info) {
      return ingot::detail::matches(setting.pattern, info.name);
    };
    if (std::any_of(params.begin(), params.end(), is_matched)) continue;
    return Result::failure("the pattern " + quote(setting.pattern) +
                           " matches no parameter; use the graph's names" +
                           (params.empty() ? "" : ", such as " + quote(params.front().name)));
  }
  return {};
}

// Returns whether the parameter is still trained.
bool apply_settings(std::span<const ParameterSetting> settings, Parameter& parameter) {
  bool frozen = false;
  for (const ParameterSetting& setting : settings) {
    if (!ingot::detail::matches(setting.pattern, parameter.info->name)) continue;
    parameter.learning_rate_scale = setting.learning_rate_scale.value_or(parameter.learning_rate_scale);
    parameter.weight_decay = setting.weight_decay.value_or(parameter.weight_decay);
    parameter.min = setting.min.value_or(parameter.min);
    parameter.max = setting.max.value_or(parameter.max);
    parameter.is_sparse = setting.sparse.value_or(parameter.is_sparse);
    frozen = setting.frozen.value_or(frozen);
  }
  return !frozen;
}

const char* problem_with(const Parameter& parameter) {
  const auto is_amount = [](double value) { return value >= 0 && std::isfinite(value); };
  const DType dtype = parameter.info->dtype;
  if (dtype != DType::f32 && dtype != DType::f64 && dtype != DType::c64 && dtype != DType::c128) {
    return "only floating-point and complex parameters can be trained";
  }
  if (!is_amount(parameter.weight_decay)) return "weight_decay must be finite and at least 0";
  if (!is_amount(parameter.learning_rate_scale)) return "learning_rate_scale must be finite and at least 0";
  if (!(parameter.min <= parameter.max)) return "min must be at most max";
  return nullptr;
}

bool same_type(const TensorInfo& a, const TensorInfo& b) {
  return a.dtype == b.dtype &&
         std::equal(a.shape.begin(), a.shape.begin() + a.rank, b.shape.begin(), b.shape.begin() + b.rank);
}

}  // namespace

Result select(Members params, ConstMembers grads, const OptimiserOptions& options, double weight_decay,
              Selection& selected) {
  if (!grads.table.empty() && params.base == grads.base)
    return Result::failure("Params was also passed as Grads");
  if (Result patterns = check_patterns(options.settings, params.table); !patterns) return patterns;
  const Table params_by_name = by_name(params.table);
  const Table grads_by_name = by_name(grads.table);
  std::set<std::string_view> trained;
  if (options.trained) trained.insert(options.trained->begin(), options.trained->end());
  for (const std::string_view name : trained) {
    if (!grads_by_name.contains(name))
      return Result::failure("'trained' names " + quote(name) + ", which has no gradient");
  }

  for (const TensorInfo& grad : grads.table) {
    const auto found = params_by_name.find(grad.name);
    if (found == params_by_name.end() || !same_type(*found->second, grad)) {
      return Result::failure("the gradient " + quote(grad.name) +
                             " fits no parameter; pass Params and then Grads, of one graph");
    }
    if (options.trained ? !trained.contains(grad.name) : grad.unreached) {
      selected.idle.push_back(grad.name);
      continue;
    }
    Parameter parameter{found->second, params.bytes(*found->second).data(), grads.bytes(grad).data(),
                        grads.marks(grad), weight_decay};
    if (!apply_settings(options.settings, parameter)) continue;
    if (const char* problem = problem_with(parameter)) {
      return Result::failure("parameter " + quote(grad.name) + ": " + problem);
    }
    selected.parameters.push_back(parameter);
  }
  return {};
}

}  // namespace ingot::training
