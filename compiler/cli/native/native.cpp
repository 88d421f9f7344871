#include "compiler/cli/native/native.hpp"

#include <cstring>
#include <numeric>

#include "codegen/c/emit.hpp"
#include "compiler/cli/data_dims.hpp"
#include "compiler/cli/native/harness.hpp"
#include "compiler/cli/native/process.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/pipeline.hpp"

namespace ingot::cli {
namespace {

// Both ways to train are built together, since they share nearly all of their kernels.
ir::Compiled compile(const Job& job) {
  compiler::CompileOptions options = {.passes = job.options.passes,
                                      .inference = !job.trains(),
                                      .separate = job.trains(),
                                      .fused = job.trains(),
                                      .only_entry = job.entry.name};
  if (!job.options.incremental) std::erase(options.derivations, &passes::derive_accumulators);
  if (job.options.incremental && job.trains()) ir::fail("--incremental goes only with --mode infer");
  ir::Compiled compiled = compiler::compile(job.model.module, options).compiled;
  if (const ir::Accumulators& own = compiled.entries[job.entry_index].accumulators;
      job.options.incremental && own.types.empty()) {
    std::string notes;
    for (const auto& [input, obstacle] : own.obstacles)
      notes += fmt::format("\nnote: '{}': {}", input, obstacle);
    throw ir::Error("--incremental needs an input that has an accumulator" + notes,
                    {job.model.file.string()});
  }
  return compiled;
}

std::filesystem::path build(const ir::Compiled& compiled, const codegen::Probe& probe = {}) {
  return build_program(codegen::emit(compiled, {.probe = probe}), codegen::emit_descriptor(compiled));
}

void write_sized(std::FILE* file, const void* data, std::uint64_t size) {
  std::fwrite(&size, sizeof size, 1, file);
  if (size > 0) std::fwrite(data, 1, size, file);
}

std::string_view take_sized(std::string_view& rest) {
  std::uint64_t size = 0;
  rest.copy(reinterpret_cast<char*>(&size), sizeof size);
  const std::string_view taken = rest.substr(sizeof size, size);
  rest.remove_prefix(sizeof size + taken.size());
  return taken;
}

using Records = std::map<std::string, std::string, std::less<>>;

// State has its axes at their largest in the generated struct.
std::vector<Index> shape_in_memory(const ir::Declaration& state) {
  return sizes_at(capacity_of(state.type.stored().shape), {});
}

std::string prefix_of(ir::Role role) {
  if (role == ir::Role::param_grad) return std::string(harness::param_grad);
  if (role == ir::Role::input_grad) return std::string(harness::input_grad);
  return std::string(role == ir::Role::update ? harness::state : harness::output);
}

void write_arguments(std::FILE* file, const Job& job, const Arguments& arguments) {
  const auto write = [&](std::string_view name, std::span<const std::byte> bytes) {
    write_sized(file, name.data(), name.size());
    write_sized(file, bytes.data(), bytes.size());
  };
  const ir::Module& module = job.model.module;
  std::vector<std::int64_t> dims;
  dims.reserve(module.ranges.size());
  for (const ir::Symbol& range : module.ranges) dims.push_back(arguments.dims.at(range.name));
  write(harness::all_dims, std::as_bytes(std::span(dims)));
  for (const JobResult& result : job.results) {
    if (prefix_of(result.role) == harness::output) write(std::string(harness::wanted) + result.name, {});
  }
  for (const auto& [name, tensor] : arguments.tensors) {
    const ir::Declaration* state = ir::find(module.state, name);
    const std::string record = std::string(harness::given) + name;
    if (state == nullptr) write(record, tensor.data);
    if (state != nullptr) write(record, resized(tensor, shape_in_memory(*state)).data);
  }
  write(harness::end_of_call, {});
}

Records exchange(const std::filesystem::path& program, const Job& job, std::span<const Arguments> calls,
                 double seconds = 0, std::size_t sites = 0) {
  Words command = command_to_run(program);
  command.insert(command.end(),
                 {std::string(job.mode_name()), std::to_string(job.options.threads),
                  std::to_string(job.options.seed), fmt::format("{}", seconds), std::to_string(sites)});
  const File input = temporary_file();
  for (const Arguments& call : calls) write_arguments(input.get(), job, call);
  const Finished finished = run_process(command, Errors::shown, input.get());
  if (finished.status == harness::call_failed) throw ir::Error(finished.output, {job.model.file.string()});
  if (finished.status != 0) {
    ir::fail("the generated program {}\nnote: it is {}, and its source is beside it", finished.ending,
             program.string());
  }
  Records records;
  for (std::string_view rest = finished.output; !rest.empty();) {
    const std::string name(take_sized(rest));
    records[name] += take_sized(rest);
  }
  return records;
}

std::vector<double> numbers(const Records& records, std::string_view name) {
  const std::string& bytes = records.at(std::string(name));
  std::vector<double> values(bytes.size() / sizeof(double));
  std::memcpy(values.data(), bytes.data(), bytes.size());
  return values;
}

Timings timings_in(const Records& records) {
  Timings timings = {numbers(records, harness::group_times), numbers(records, harness::single_times)};
  std::ranges::sort(timings.groups);
  std::ranges::sort(timings.singles);
  return timings;
}

}  // namespace

std::vector<Tensor> run_native(const Job& job, const Arguments& arguments) {
  Records records = exchange(build(compile(job)), job, {&arguments, 1});
  std::vector<Tensor> results;
  for (const JobResult& result : job.results) {
    Tensor& tensor = results.emplace_back(result.zeros(arguments.dims));
    const std::vector<Index> shape = tensor.shape;
    if (result.role == ir::Role::update)
      tensor = resized(tensor, shape_in_memory(*ir::find(job.model.module.state, result.name)));
    // The gradient of an input that nothing reads does not come, and stays zero.
    records[prefix_of(result.role) + result.name].copy(reinterpret_cast<char*>(tensor.data.data()),
                                                       tensor.data.size());
    if (tensor.shape != shape) tensor = resized(tensor, shape);
  }
  return results;
}

std::vector<std::vector<Tensor>> run_native_in_turn(const Job& job, const std::vector<Arguments>& calls) {
  Records records = exchange(build(compile(job)), job, calls);
  std::vector<std::vector<Tensor>> outputs(calls.size());
  for (const JobResult& result : std::span(job.results).first(job.entry.outputs.size())) {
    std::string_view rest = records[prefix_of(result.role) + result.name];
    for (std::size_t call = 0; call < calls.size(); ++call) {
      Tensor& tensor = outputs[call].emplace_back(result.zeros(calls[call].dims));
      rest.remove_prefix(rest.copy(reinterpret_cast<char*>(tensor.data.data()), tensor.data.size()));
    }
  }
  return outputs;
}

Timings time_native(const Job& job, const Arguments& arguments, double seconds) {
  return timings_in(exchange(build(compile(job)), job, {&arguments, 1}, seconds));
}

Profile profile_native(const Job& job, const Arguments& arguments, double seconds) {
  const ir::Compiled compiled = compile(job);
  const auto is_timed = [&](const ir::Function& function) {
    if (job.options.incremental) return function.name == ir::Accumulators::infer;
    return function.kind != ir::Function::prepare &&
           (function.kind == ir::Function::forward_backward) == (job.options.mode == Mode::fused);
  };
  Profile profile;
  std::map<const ir::Kernel*, std::size_t> sites;  // from 1; the rest are harness::InSite::none
  for (const ir::Program& program : compiled.entries[job.entry_index].programs) {
    for (const ir::Function& function : program.functions) {
      if (!is_timed(function)) continue;
      for (const auto& [kernel, summary] : list_kernels(program, function, arguments.dims)) {
        profile.kernels.push_back({function.name, summary});
        sites[kernel] = profile.kernels.size();
      }
    }
  }
  const auto probe = [&](const ir::Kernel& kernel) {
    return fmt::format("const ingot::harness::InSite ingot_site({});", sites[&kernel]);
  };
  const Records records =
      exchange(build(compiled, probe), job, {&arguments, 1}, seconds, profile.kernels.size() + 1);

  const std::vector<double> samples = numbers(records, harness::site_samples);
  const double total = std::max(std::reduce(samples.begin(), samples.end()), 1.0);
  for (std::size_t i = 0; i < profile.kernels.size(); ++i) profile.kernels[i].share = samples[i + 1] / total;
  profile.elsewhere = samples[harness::InSite::none] / total;
  profile.timings = timings_in(records);
  return profile;
}

}  // namespace ingot::cli
