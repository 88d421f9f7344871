#include "compiler/cli/job.hpp"

#include "compiler/cli/diagnostics.hpp"
#include "compiler/pipeline.hpp"
#include "ingot/kernels/denormals.hpp"
#include "ir/graph/evaluate.hpp"

namespace ingot::cli {
namespace {

using ir::Role;

std::vector<JobResult> results_of(const Job& job) {
  const ir::Module& module = job.model.module;
  std::vector<JobResult> results;
  const auto add = [&](Role role, const ir::Declaration& value) {
    results.push_back({role, value.name, value.type});
  };
  for (const ir::Declaration& output : job.entry.outputs) add(Role::output, output);
  if (job.trains()) {
    if (ir::find(job.entry.outputs, job.entry.loss->name) == nullptr) add(Role::loss, *job.entry.loss);
    const std::set<std::string_view> wrt(job.entry.wrt.begin(), job.entry.wrt.end());
    for (const ir::Declaration& param : module.params) {
      if (param.has_gradient && wrt.contains(param.name)) add(Role::param_grad, param);
    }
    for (const ir::Declaration& input : module.inputs) {
      if (input.has_gradient) add(Role::input_grad, input);
    }
  }
  for (const ir::Result& result : job.graph.results) {
    if (result.role != Role::update) continue;
    ir::Declaration next = *ir::find(module.state, result.name);
    std::copy_n(job.graph.node(result.node).type.shape.begin(), next.type.shape.size(),
                next.type.shape.begin());
    add(Role::update, next);
  }
  return results;
}

ir::Tensor initial_state(const ir::Declaration& state, const ir::DimValues& dims) {
  const ir::Type stored = state.type.stored();
  ir::Tensor tensor = ir::Tensor::zeros({stored.dtype, ir::shape_at(stored.shape, dims)});
  const std::size_t parts = ir::is_complex(state.type.dtype) ? 2 : 1;
  const std::vector<ir::Literal> pattern = state.init.repeated();
  for (std::size_t i = 0; i < tensor.elements.size(); i += parts)
    tensor.elements[i] = pattern[i / parts % pattern.size()].as(stored.dtype);
  return tensor;
}

}  // namespace

std::string JobResult::stored_name() const {
  if (role == Role::param_grad || role == Role::input_grad) return "grad." + name;
  return role == Role::update ? "next." + name : name;
}

Tensor JobResult::zeros(const ir::DimValues& dims) const {
  const ir::Type stored = type.stored();
  return {stored.dtype, sizes_at(stored.shape, dims), std::vector<std::byte>(type.bytes().at(dims))};
}

Job::Job(const Model& model, JobOptions options)
    : model(model),
      options(std::move(options)),
      entry_index(find_entry(model, this->options.entry)),
      entry(model.module.entries[entry_index]) {
  if (trains() && !entry.loss) {
    throw ir::Error("there is no 'loss' to train on; name one, or use --mode infer", {model.file.string()});
  }
  if (trains() && model.module.encoding)
    warn(model.file.string(), "training keeps the float weights, so --weights changes only --mode infer");
  graph = compiler::reference_graph(model.module, entry, trains());
  for (const std::string& name : compiler::reached_inputs(model.module, graph)) {
    inputs.push_back(*ir::find(model.module.inputs, name));
  }
  results = results_of(*this);
}

std::vector<Tensor> interpret(const Job& job, const Arguments& arguments) {
  const auto argument = [&](Role role, const std::string& name) {
    if (role == Role::state && !arguments.tensors.contains(name)) {
      return initial_state(*ir::find(job.model.module.state, name), arguments.dims);
    }
    const Tensor& given = arguments.tensors.at(name);
    return ir::Tensor::from_bytes(given.dtype, given.shape, given.data);
  };
  std::vector<ir::Tensor> values;
  try {
    const rt::FlushDenormals as_generated_code_does;
    values = ir::evaluate(
        job.graph, {argument, arguments.dims, static_cast<std::int64_t>(job.options.seed), job.trains()});
  } catch (const ir::Error& error) {
    throw ir::Error(error.what(), {job.model.file.string()});
  }

  std::map<std::pair<Role, std::string_view>, const ir::Tensor*> computed;
  for (std::size_t i = 0; i < values.size(); ++i) {
    computed[{job.graph.results[i].role, job.graph.results[i].name}] = &values[i];
  }
  std::vector<Tensor> results;
  for (const JobResult& result : job.results) {
    Tensor& tensor = results.emplace_back(result.zeros(arguments.dims));
    // A gradient that the loss does not reach stays zero.
    if (const ir::Tensor* value = computed[{result.role, result.name}]) tensor.data = value->to_bytes();
  }
  return results;
}

}  // namespace ingot::cli
