#include "compiler/cli/native/native.hpp"

#include <cstring>

#include "compiler/cli/native/driver.hpp"
#include "compiler/cli/native/harness.hpp"
#include "compiler/cli/native/process.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "compiler/pipeline.hpp"

namespace ingot::cli {
namespace {

std::filesystem::path build(const Job& job) {
  const Mode mode = job.options.mode;
  const auto compilation = compiler::compile(job.model.module, {.passes = job.options.passes,
                                                                .inference = mode == Mode::infer,
                                                                .separate = mode == Mode::train,
                                                                .fused = mode == Mode::fused,
                                                                .only_entry = job.entry.name});
  return build_program(codegen::emit(compilation.compiled),
                       driver_source(job, compilation.compiled.entries[job.entry_index]));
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

Records exchange(const Job& job, const Arguments& arguments, double seconds) {
  const Words command = {build(job), std::to_string(arguments.batch), std::to_string(job.options.threads),
                         std::to_string(job.options.seed), fmt::format("{}", seconds)};
  const File input = temporary_file();
  for (const auto& [name, tensor] : arguments.tensors) {
    write_sized(input.get(), name.data(), name.size());
    write_sized(input.get(), tensor.data.data(), tensor.data.size());
  }
  const Finished finished = run_process(command, Errors::shown, input.get());
  if (finished.status == harness::call_failed) throw ir::Error(finished.output, {job.model.file.string()});
  if (finished.status != 0) {
    ir::fail("the generated program {}\nnote: it is {}, and its source is beside it", finished.ending,
             command[0]);
  }
  Records records;
  for (std::string_view rest = finished.output; !rest.empty();) {
    const std::string name(take_sized(rest));
    records[name] = take_sized(rest);
  }
  return records;
}

std::vector<double> sorted_times(const Records& records, std::string_view name) {
  const std::string& bytes = records.at(std::string(name));
  std::vector<double> times(bytes.size() / sizeof(double));
  std::memcpy(times.data(), bytes.data(), bytes.size());
  std::ranges::sort(times);
  return times;
}

}  // namespace

std::vector<Tensor> run_native(const Job& job, const Arguments& arguments) {
  Records records = exchange(job, arguments, 0);
  std::vector<Tensor> results;
  for (const JobResult& result : job.results) {
    // Batched state comes with max_batch rows, and the gradient of an input that nothing reads does not come.
    Tensor& tensor = results.emplace_back(result.zeros(arguments.batch));
    records[record_name(result.role, result.name)].copy(reinterpret_cast<char*>(tensor.data.data()),
                                                        tensor.data.size());
  }
  return results;
}

Timings time_native(const Job& job, const Arguments& arguments, double seconds) {
  const Records records = exchange(job, arguments, seconds);
  return {sorted_times(records, harness::group_times), sorted_times(records, harness::single_times)};
}

}  // namespace ingot::cli
