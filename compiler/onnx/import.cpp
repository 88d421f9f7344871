#include "compiler/onnx/import.hpp"

#include <algorithm>
#include <limits>
#include <set>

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

class Importer {
 public:
  Importer(Model model, const Options& options)
      : model_(std::move(model)),
        options_(options),
        initializers_(model_, options),
        translator_(model_, initializers_, draft_) {}

  // Empty if there are problems.
  std::optional<Imported> run(const std::string& name) {
    Interface interface {
      .name = name, .outputs = {}, .loss = {}
    };
    const auto outputs = translator_.translate(model_.graph, declare_inputs());
    if (outputs.empty()) translator_.report("the model has no outputs");
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (outputs[i]) add_output(interface, {model_.graph.outputs[i], *outputs[i]});
    }
    for (const std::string& problem : initializers_.selection().problems()) translator_.report(problem);
    if (!problems().empty()) return std::nullopt;

    if (options_.loss != Loss::none)
      interface.loss = {"loss", append_loss(options_.loss, interface.outputs.front())};
    model_.graph = {};  // so that the weights can be moved out, not copied
    Imported imported = print(draft_, interface, options_);
    imported.files_read = model_.files_read;
    imported.unsettled = initializers_.selection().unsettled();
    return imported;
  }

  [[nodiscard]] const std::vector<std::string>& problems() const { return translator_.problems(); }

 private:
  // What --dim may call an axis, the most particular first.
  static std::vector<std::string> names_of(const ModelInput& input, std::size_t axis) {
    std::vector<std::string> names{fmt::format("{}.{}", input.name, axis)};
    if (!input.axes[axis].name.empty()) names.push_back(input.axes[axis].name);
    return names;
  }

  [[nodiscard]] std::optional<Index> size_given(const std::vector<std::string>& names) const {
    for (const std::string& name : names) {
      if (const auto found = options_.dims.find(name); found != options_.dims.end()) return found->second;
    }
    return std::nullopt;
  }

  Dim input_dim(const ModelInput& input, std::size_t axis) const {
    const ModelAxis& declared = input.axes[axis];
    if (declared.size) return *declared.size;
    auto names = names_of(input, axis);
    const std::string usual_name = names.back();
    if (axis == 0 || first_axes_.contains(declared.name)) names.emplace_back("batch");
    if (const auto size = size_given(names)) return *size;
    if (axis == 0) return batch_dim;
    refuse("axis {} is dynamic, and only the first may be; give its size with --dim {}=N", axis, usual_name);
  }

  void survey_dynamic_axes() {
    std::set<std::string> accepted;
    std::set<std::string> usual_names;
    for (const ModelInput& input : model_.graph.inputs) {
      for (std::size_t axis = 0; axis < input.axes.size(); ++axis) {
        if (input.axes[axis].size) continue;
        const auto names = names_of(input, axis);
        accepted.insert(names.begin(), names.end());
        usual_names.insert(names.back());
        if (axis == 0) accepted.insert("batch");
        if (axis == 0) first_axes_.insert(names.back());
      }
    }
    for (const auto& [name, size] : options_.dims) {
      if (accepted.contains(name)) continue;
      const auto others = joined({usual_names.begin(), usual_names.end()}, ", ");
      translator_.report(fmt::format("--dim {}: the model has no such dynamic axis; it has {}", name,
                                     others.empty() ? "none" : others));
    }
  }

  Value declare_input(const ModelInput& input) {
    if (const auto* unreadable = std::get_if<Unreadable>(&input.dtype)) refuse("{}", unreadable->reason);
    Shape shape;
    while (shape.size() < input.axes.size()) shape.push_back(input_dim(input, shape.size()));
    Value value = draft_.input(input.name, std::get<DType>(input.dtype), shape);
    if (const auto given = options_.constants.find(input.name); given != options_.constants.end()) {
      if (given->second.dtype != value.dtype() || shape_of(given->second.shape) != shape) {
        refuse("the constant given for it is not {}{}", name_of(value.dtype()), describe(shape));
      }
      value.node->known = known_elements(given->second);
    }
    return value;
  }

  Translator::MaybeValues declare_inputs() {
    survey_dynamic_axes();
    Translator::MaybeValues values;
    for (const ModelInput& input : model_.graph.inputs) {
      auto& value = values.emplace_back();
      try {
        value = declare_input(input);
      } catch (const Refusal& refusal) {
        translator_.report(fmt::format("input '{}': {}", input.name, refusal.what()));
      }
    }
    return values;
  }

  void add_output(Interface& interface, NamedValue output) {
    if (output.value.shape != output.value.node->stored_shape) {
      translator_.report(fmt::format(
          "output '{}' is {}, but a dynamic batch must be alone on the first axis; export it so, or fix its "
          "size, as with --dim batch=1",
          output.name, describe(output.value.shape)));
    }
    if (output_names_.insert(output.name).second) interface.outputs.push_back(std::move(output));
  }

  Model model_;
  const Options& options_;
  Initializers initializers_;
  Draft draft_;
  Translator translator_;
  std::set<std::string> first_axes_;  // the model's names for the batch
  std::set<std::string> output_names_;
};

}  // namespace

Imported import_model(const std::filesystem::path& path, const Options& options) {
  std::vector<std::string> problems;
  try {
    Importer importer(read_as_exported(path, options), options);
    if (auto imported = importer.run(path.stem().string())) return std::move(*imported);
    problems = importer.problems();
  } catch (const Refusal& refusal) {
    problems = {refusal.what()};
  }
  for (std::string& problem : problems) problem = fmt::format("{}: error: {}", path.string(), problem);
  throw std::runtime_error(joined(problems, "\n"));
}

}  // namespace ingot::onnx_import
