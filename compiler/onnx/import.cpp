#include "compiler/onnx/import.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "compiler/onnx/batch_first.hpp"
#include "compiler/onnx/dynamic_axes.hpp"
#include "compiler/onnx/edits.hpp"
#include "compiler/onnx/json_text.hpp"
#include "compiler/onnx/loss.hpp"
#include "compiler/onnx/printer.hpp"
#include "compiler/onnx/torch_export.hpp"
#include "compiler/onnx/torch_script.hpp"
#include "compiler/onnx/translator.hpp"

namespace ingot::onnx_import {
namespace {

// The model, with its tensors as near to those of the exported module as the file allows.
Model read_as_exported(const std::filesystem::path& path, const Options& options) {
  // Inference loses nothing where equal tensors stay one, so a small file need not become a huge one.
  constexpr std::size_t most_bytes_to_infer = std::size_t{1} << 28;
  Model model = read_model(path);
  separate_equal_tensors(
      model, options.loss == Loss::none ? most_bytes_to_infer : std::numeric_limits<std::size_t>::max());
  restore_transposed_parameters(model);
  return model;
}

// One translation of the model, with the sizes that its dynamic axes have for now.
class Attempt {
 public:
  Attempt(const Model& model, const Initializers& initializers, const DynamicAxes& axes,
          const StatePairs& state, const Options& options)
      : translator_(model, initializers, draft_), interface_{.name = {}, .ranges = axes.ranges()} {
    Translator::MaybeValues inputs;
    for (const ModelInput& input : model.graph.inputs) {
      auto& value = inputs.emplace_back();
      try {
        value = declare(input, axes.shape_of(input), state.contains(input.name), options);
      } catch (const Refusal& refusal) {
        translator_.report(fmt::format("input '{}': {}", input.name, refusal.what()));
      }
    }
    const auto values = translator_.translate(model.graph, inputs);
    std::map<std::string, Value> outputs;
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::string& name = model.graph.outputs[i];
      const bool is_update = std::ranges::count(state, name, &StatePairs::value_type::second) > 0;
      if (values[i] && outputs.emplace(name, *values[i]).second &&
          (!is_update || ir::contains(options.outputs, name)))
        interface_.outputs.push_back({name, *values[i]});
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const auto pair = state.find(model.graph.inputs[i].name);
      if (pair != state.end() && inputs[i] && outputs.contains(pair->second))
        add_update(*inputs[i], {pair->second, outputs.at(pair->second)}, axes);
    }
    if (values.empty()) translator_.report("the model has no outputs");
    for (const std::string& problem : initializers.selection().problems()) translator_.report(problem);
  }

  [[nodiscard]] const Translator& translator() const { return translator_; }
  [[nodiscard]] const std::vector<Equation>& equations() const { return draft_.equations(); }
  [[nodiscard]] const NextSizes& growing_ranges() const { return growing_ranges_; }

  Imported finish(const std::string& name, const Options& options) {
    interface_.name = name;
    if (options.loss != Loss::none) {
      if (interface_.outputs.empty()) refuse("--loss needs an output that is not state");
      interface_.loss = {"loss", append_loss(options.loss, interface_.outputs.front())};
    }
    keep_batch_first(draft_, interface_);
    return print(draft_, interface_, options);
  }

 private:
  Value declare(const ModelInput& input, const Shape& shape, bool is_state, const Options& options) {
    if (const auto* unreadable = std::get_if<Unreadable>(&input.dtype)) refuse("{}", unreadable->reason);
    const ir::Type type{std::get<DType>(input.dtype), shape};
    const Value value = draft_.declare(is_state ? Node::Kind::state : Node::Kind::input, input.name, type);
    if (const auto given = options.constants.find(input.name); given != options.constants.end()) {
      if (ir::Type{given->second.dtype, shape_of(given->second.shape)} != type)
        refuse("the constant given for it is not {}", to_string(type));
      draft_.assume(value, given->second);
    }
    return value;
  }

  void add_update(const Value& state, const NamedValue& next, const DynamicAxes& axes) {
    interface_.updates[state.node->name] = next;
    bool fits = state.dtype() == next.value.dtype() && state.rank() == next.value.rank();
    std::string advice;
    for (Index axis = 0; fits && axis < state.rank(); ++axis) {
      const Dim& size = state.dim(axis);
      if (size == next.value.dim(axis)) continue;
      draft_.equate(size, next.value.dim(axis), false);
      fits = size.symbol() != nullptr && !size.is_batch();
      if (fits) growing_ranges_.emplace(size.symbol()->name, next.value.dim(axis));
      const std::string name = axes.option_name(state.node->name, axis);
      if (!name.empty())
        advice = fmt::format("; give the axis that grows a range, as with --dim {}=0:1024", name);
    }
    if (fits) return;
    translator_.report(fmt::format("--state: '{}' is {}, but its next value '{}' is {}{}", state.node->name,
                                   to_string(state.node->built.type()), next.name,
                                   to_string(next.value.node->built.type()), advice));
  }

  Draft draft_;
  Translator translator_;
  Interface interface_;
  NextSizes growing_ranges_;
};

// Returns nothing if there are `problems`. Each attempt but the last teaches something about one dynamic
// axis.
std::optional<Imported> import_file(const std::filesystem::path& path, const Options& options,
                                    std::vector<std::string>& problems) {
  Model model = read_as_exported(path, options);
  const StatePairs state = pair_state(model.graph, options.state);
  DynamicAxes axes(model.graph.inputs, state, options);
  for (const auto& [name, number] : options.scalars) set_scalar(model.graph, name, number);
  if (!options.outputs.empty()) cut_at(model.graph, options.outputs, state);
  axes.keep_those_of(model.graph.inputs);
  const Initializers initializers(model, options);
  while (true) {
    Attempt attempt(model, initializers, axes, state, options);
    if (axes.tie(attempt.equations()) || axes.settle_one(attempt.growing_ranges()) ||
        axes.start_empty(attempt.growing_ranges()))
      continue;
    problems = axes.problems();
    const auto& of_nodes =
        problems.empty() ? attempt.translator().problems() : attempt.translator().unsupported();
    problems.insert(problems.end(), of_nodes.begin(), of_nodes.end());
    if (!problems.empty()) return std::nullopt;

    model.graph = {};  // so that the weights can be moved out, not copied
    Imported imported = attempt.finish(path.stem().string(), options);
    imported.files_read = model.files_read;
    imported.unsettled = initializers.selection().unsettled();
    return imported;
  }
}

}  // namespace

Imported import_model(const std::filesystem::path& path, const Options& options) {
  std::vector<std::string> problems;
  try {
    if (auto imported = import_file(path, options, problems)) return std::move(*imported);
  } catch (const Refusal& refusal) {
    problems = {refusal.what()};
  }
  for (std::string& problem : problems) problem = fmt::format("{}: error: {}", path.string(), problem);
  throw std::runtime_error(joined(problems, "\n"));
}

}  // namespace ingot::onnx_import
