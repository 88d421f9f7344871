#include "compiler/cli/own_weights.hpp"

#include <fmt/ranges.h>

#include "compiler/cli/data_checks.hpp"
#include "compiler/cli/diagnostics.hpp"

namespace ingot::cli {

TensorMap own_weights(const Model& model) {
  const ir::Module& module = model.module;
  Data data;
  add_weights(data, model);
  std::vector<std::string> missing;
  for (const ir::Declaration& param : module.params) {
    if (!data.tensors.contains(param.name)) missing.push_back(param.name);
  }
  for (const ir::Declaration& state : module.state) {
    if (state.is_learned && !data.tensors.contains(state.name)) missing.push_back(state.name);
  }
  if (!missing.empty() && module.weights.empty())
    refuse(model.file.string(),
           "there are no weights to embed; name a safetensors file in the graph's 'weights'");
  if (!missing.empty())
    refuse(module.weights.string(),
           "the graph's weights lack '{}'; save every parameter and running statistic in them",
           fmt::join(missing, "', '"));

  TensorMap weights;
  for (auto& [name, given] : data.tensors) {
    const ir::Declaration* param = ir::find(module.params, name);
    const ir::Declaration& declared = param != nullptr ? *param : *ir::find(module.state, name);
    conform(given, param != nullptr ? "parameter" : "state", declared);
    if (ir::is_batched(declared.type.shape) && given.tensor.shape[0] > module.max_batch)
      refuse(given.file, "state '{}' has more rows than max_batch, which is {}", name, module.max_batch);
    const bool is_whole_rows =
        ir::is_batched(declared.type.shape) && row_size(declared.type.shape).is_fixed();
    if (!is_fixed(declared.type.shape) && !is_whole_rows)
      refuse(given.file, "state '{}' has a size that varies, so it cannot be embedded; load it at run time",
             name);
    weights[name] = std::move(given.tensor);
  }
  return weights;
}

void check_own_weights(const Model& model) {
  const ir::Module& module = model.module;
  if (module.weights.empty()) return;
  if (!std::filesystem::exists(module.weights))
    return warn(module.weights.string(), "the graph's 'weights' file does not exist");
  Data data;
  add_weights(data, model);
  std::vector<std::string> missing;
  for (const Declarations* group : {&module.params, &module.state}) {
    for (const ir::Declaration& declared : *group) {
      const auto found = data.tensors.find(declared.name);
      if (found != data.tensors.end()) {
        conform(found->second, group == &module.params ? "parameter" : "state", declared);
      } else if (group == &module.params || declared.is_learned) {
        missing.push_back(declared.name);
      }
    }
  }
  if (!missing.empty()) warn(module.weights.string(), "the graph's weights lack " + quoted_names(missing));
}

}  // namespace ingot::cli
