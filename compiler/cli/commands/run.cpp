#include <fmt/ranges.h>

#include "compiler/cli/arguments.hpp"
#include "compiler/cli/blocks.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/comparison.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/native.hpp"
#include "compiler/cli/saturation.hpp"
#include "compiler/cli/text.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::cli {
namespace {

// Nested lists, as NumPy prints them: a large tensor shows only the ends of each axis.
std::string elements_text(const ir::Tensor& tensor, std::size_t axis, Index offset) {
  constexpr Index most_shown_whole = 1000;
  constexpr Index edge = 3;
  const auto& [dtype, shape] = tensor.type;
  if (axis == shape.size()) return ir::to_string(tensor.elements[offset], dtype);
  if (tensor.elements.empty()) return "[]";
  const Index size = shape[axis].fixed();
  const bool elides = std::ssize(tensor.elements) > most_shown_whole && size > 2 * edge;
  const std::string separator = axis + 1 == shape.size() ? ", " : ",\n" + std::string(axis + 3, ' ');
  std::string text = "[";
  for (Index i = 0; i < size; ++i) {
    if (i > 0) text += separator;
    if (elides && i == edge) {
      text += "..." + separator;
      i = size - edge;
    }
    text += elements_text(tensor, axis + 1, offset * size + i);
  }
  return text + ']';
}

void print_results(const Job& job, const std::vector<Tensor>& results) {
  for (std::size_t i = 0; i < results.size(); ++i) {
    const auto tensor = ir::Tensor::from_bytes(results[i].dtype, results[i].shape, results[i].data);
    fmt::print("{}: {}\n  {}\n", printable(job.results[i].stored_name()), ir::to_string(tensor.type),
               elements_text(tensor, 0, 0));
  }
}

void write_results(const Job& job, std::vector<Tensor> results, const std::filesystem::path& path) {
  TensorFile file;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string name = job.results[i].stored_name();
    if (!file.tensors.emplace(name, std::move(results[i])).second) {
      throw ir::Error(fmt::format("two results would be stored as '{}'; rename the output", name),
                      {job.model.file.string()});
    }
  }
  require(write_safetensors(path, file));
}

std::vector<Tensor> results_of(const Job& job, const Arguments& arguments, bool interprets, Index block) {
  if (!job.entry.stream) {
    if (block == 0) return interprets ? interpret(job, arguments) : run_native(job, arguments);
    throw ir::Error("--block needs an entry that streams; choose it with --entry, or add --stream DIM",
                    {job.model.file.string()});
  }
  const std::vector<Arguments> calls = blocks_of(job, arguments, block);
  return joined_outputs(job, interprets ? interpret_in_turn(job, calls) : run_native_in_turn(job, calls));
}

// The options that set a run apart from the plain run, which has the same graph, data, entry, mode and seed.
std::vector<std::string> options_under_test(const RunCommand& command) {
  const passes::Options& passes = command.job.passes;
  std::vector<std::string> words;
  if (command.model.encoding) words.push_back(fmt::format("--weights {}", name_of(*command.model.encoding)));
  if (command.interpret) return command.model.encoding ? words : std::vector<std::string>{"--interpret"};
  if (!passes.optimise) words.emplace_back("-O0");
  for (const passes::Pass* pass : passes::all_passes()) {
    if (passes.disabled.contains(pass)) words.push_back(fmt::format("--disable-pass {}", pass->name));
  }
  if (command.job.threads != 1) words.push_back(fmt::format("--threads {}", command.job.threads));
  return words;
}

void print_comparison(const RunCommand& command, const Job& job, const Arguments& arguments,
                      const std::vector<Tensor>& results) {
  const std::string options = fmt::format("{}", fmt::join(options_under_test(command), " "));
  if (options.empty())
    warn(job.model.file.string(),
         "--compare sets the plain build against itself; add an option, such as --weights i8");
  Model model{job.model.file, job.model.module};
  model.module.encoding.reset();
  const Job plain_job(model,
                      {.entry = job.options.entry, .mode = job.options.mode, .seed = job.options.seed});
  // Whoever interprets narrow weights wants to see what they do, and may have no C++ compiler.
  const bool interprets = command.interpret && command.model.encoding;
  const std::vector<Tensor> plain = results_of(plain_job, arguments, interprets, command.block);

  std::vector<Difference> differences;
  differences.reserve(results.size());
  for (std::size_t i = 0; i < results.size(); ++i)
    differences.push_back(difference_of(job.results[i].stored_name(), plain[i], results[i]));
  if (command.json) {
    fmt::print("{{\"options\": \"{}\", \"outputs\": {}}}\n", options, differences_json(differences));
  } else {
    fmt::print("{} against the plain {}\n{}", options.empty() ? "no option" : options,
               interprets ? "graph, both interpreted" : "build", differences_text(differences));
  }
}

}  // namespace

void execute(const RunCommand& command) {
  Data data = read_data(command.data);
  const Model model = load_model(command.model, data);
  const Job job(model, command.job);
  protect(model.module.files, command.output);
  protect(with_shards(model.module.weights), command.output);
  for (const Source& source : data.sources) protect(with_shards(source.file), command.output);
  const Arguments arguments = arguments_to_run(job, std::move(data));
  if (job.trains()) {
    warn_of_saturation(model, {&job.entry, 1}, arguments.tensors);
  } else {
    refuse_saturation(model, job.entry, arguments.tensors);
  }
  std::vector<Tensor> results = results_of(job, arguments, command.interpret, command.block);
  if (command.compare) print_comparison(command, job, arguments, results);
  if (!command.output.empty()) return write_results(job, std::move(results), command.output);
  if (!command.compare) print_results(job, results);
}

}  // namespace ingot::cli
