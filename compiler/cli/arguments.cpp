#include "compiler/cli/arguments.hpp"

#include "compiler/cli/data_checks.hpp"
#include "compiler/cli/data_dims.hpp"
#include "compiler/cli/random_inputs.hpp"
#include "compiler/cli/text.hpp"

namespace ingot::cli {
namespace {

// The inputs and then the state, whose shapes tell the dims.
std::vector<Bound> bind(const Job& job, const Data& data) {
  std::vector<Bound> bound;
  for (const Declarations* group : {&job.inputs, &job.model.module.state}) {
    for (const ir::Declaration& declared : *group) {
      const auto found = data.tensors.find(declared.name);
      if (found == data.tensors.end()) continue;
      Bound& item = bound.emplace_back(Bound{&declared, found->second, group != &job.inputs});
      conform(item.given, item.is_state ? "state" : "input", declared);
    }
  }
  return bound;
}

void add_params(const Job& job, Data data, Arguments& arguments) {
  check_unused_tensors(job.model.module, data);
  check_statistics(job, data);
  for (const ir::Declaration& param : job.model.module.params) {
    if (auto found = data.tensors.extract(param.name)) {
      conform(found.mapped(), "parameter", param);
      arguments.tensors[param.name] = std::move(found.mapped().tensor);
    }
  }
}

void require_all(const Job& job, const Data& data, const Declarations& group, std::string_view kind) {
  std::vector<std::string> missing;
  for (const ir::Declaration& declared : group) {
    if (!data.tensors.contains(declared.name)) missing.push_back(declared.name);
  }
  if (missing.empty()) return;

  const ir::Module& module = job.model.module;
  std::vector<std::string> strangers;
  for (const auto& [name, given] : data.tensors) {
    if (!ir::find(module.inputs, name) && !ir::find(module.params, name)) strangers.push_back(name);
  }
  std::string message = fmt::format("{} '{}' has no value; give it as {} with --data{}", kind, missing[0],
                                    ir::to_string(ir::find(group, missing[0])->type),
                                    &group == &module.params ? ", or in the graph's 'weights' file" : "");
  const auto note = [&](std::string_view title, const std::vector<std::string>& names) {
    if (!names.empty()) message += fmt::format("\nnote: {} {}", title, quoted_names(names));
  };
  note("also missing:", {missing.begin() + 1, missing.end()});
  note("the data also has", strangers);
  throw ir::Error(message, {job.model.file.string()});
}

}  // namespace

Arguments arguments_to_run(const Job& job, Data data) {
  check_named_sources(job.model.module, data);
  add_weights(data, job.model);
  require_all(job, data, job.inputs, "input");
  Arguments arguments = sized_arguments(job, bind(job, data), data, Cutting::only_saved_state);
  require_all(job, data, job.model.module.params, "parameter");
  add_params(job, std::move(data), arguments);
  return arguments;
}

Arguments arguments_to_time(const Job& job, Data data, const ir::DimValues& wanted) {
  check_named_sources(job.model.module, data);
  add_weights(data, job.model);
  Arguments arguments = sized_arguments(job, bind(job, data), data, Cutting::any_data, wanted);
  add_params(job, std::move(data), arguments);
  add_random_inputs(job, arguments);
  return arguments;
}

}  // namespace ingot::cli
