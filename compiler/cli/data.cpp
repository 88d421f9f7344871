#include "compiler/cli/data.hpp"

#include <fmt/ranges.h>

#include "compiler/cli/data_checks.hpp"
#include "compiler/cli/data_dims.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/random_inputs.hpp"
#include "compiler/cli/text.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;
using Declarations = std::vector<ir::Declaration>;

template <class... Args>
[[noreturn]] void refuse(const std::string& file, fmt::format_string<Args...> format, Args&&... args) {
  throw ir::Error(fmt::format(format, std::forward<Args>(args)...), {file});
}

TensorMap read_tensors(const fs::path& path) {
  TensorFile file;
  require(read_safetensors(path, file, NarrowFloats::keep));
  require(detail::check_checkpoint_version(path, file));
  return std::move(file.tensors);
}

void add_source(Data& data, const std::string& source) {
  std::error_code ignored;
  const std::size_t equals = fs::exists(source, ignored) ? std::string::npos : source.find('=');
  const bool is_named = equals != std::string::npos;
  const fs::path file = is_named ? source.substr(equals + 1) : source;
  TensorMap tensors;
  if (is_named || ir::lowercase(file.extension().string()) == ".npy") {
    require(read_npy(file, tensors[is_named ? source.substr(0, equals) : file.stem().string()],
                     NarrowFloats::keep));
  } else {
    tensors = read_tensors(file);
  }
  Source& added = data.sources.emplace_back(Source{.file = file, .is_named = is_named});
  for (auto& [name, tensor] : tensors) {
    added.names.push_back(name);
    data.tensors[name] = {std::move(tensor), file.string()};
  }
}

// Takes the parameters and state that the data lacks from the graph's weights, if it has any.
void add_weights(Data& data, const Model& model) {
  std::vector<std::string> missing;
  for (const Declarations* group : {&model.module.params, &model.module.state}) {
    for (const ir::Declaration& declared : *group) {
      if (!data.tensors.contains(declared.name)) missing.push_back(declared.name);
    }
  }
  const fs::path& path = model.module.weights;
  if (missing.empty()) return;
  TensorMap weights = path.empty() ? model.weights : read_tensors(path);
  for (const std::string& name : missing) {
    if (auto found = weights.extract(name)) {
      data.tensors[name] = {std::move(found.mapped()), (path.empty() ? model.file : path).string()};
    }
  }
}

// NumPy makes 64-bit numbers unasked, so a dtype may change within its kind, if no integer changes its value.
void convert_within_kind(Given& given, const std::string& what, DType dtype) {
  Tensor& tensor = given.tensor;
  if (tensor.dtype == dtype) return;
  if (ir::is_float(dtype) && ir::is_float(tensor.dtype)) return require(convert(tensor, dtype));
  if (!ir::is_integer(dtype) || !ir::is_integer(tensor.dtype)) {
    refuse(given.file, "{} must hold {}, but it holds {}; convert it", what, name_of(dtype),
           name_of(tensor.dtype));
  }
  ir::Tensor numbers = ir::Tensor::from_bytes(tensor.dtype, tensor.shape, tensor.data);
  for (const ir::Number number : numbers.elements) {
    if (ir::Number::from_integer(number.integer(), dtype) != number) {
      refuse(given.file, "{} holds {}, which does not fit its dtype {}", what, number.integer(),
             name_of(dtype));
    }
  }
  numbers.type.dtype = tensor.dtype = dtype;
  tensor.data = numbers.to_bytes();
}

void conform(Given& given, std::string_view kind, const ir::Declaration& declared) {
  const std::string what = fmt::format("{} '{}'", kind, declared.name);
  const ir::Type stored = declared.type.stored();
  const ir::Shape shape(given.tensor.shape.begin(), given.tensor.shape.end());
  const auto fits = [&](const ir::Shape& other) {
    return std::ranges::equal(stored.shape, other, [](const ir::Dim& own, const ir::Dim& size) {
      return !own.is_fixed() || own == size;
    });
  };
  if (!fits(shape)) {
    std::string_view advice;
    if (shape.size() == 2 && fits({shape[1], shape[0]})) advice = "; is it transposed?";
    if (ir::is_batched(stored.shape) && shape == ir::Shape(stored.shape.begin() + 1, stored.shape.end())) {
      advice = "; a single row needs a first axis of 1";
    }
    if (stored != declared.type) advice = "; complex numbers are stored as floats with a last axis of 2";
    refuse(given.file, "{} is {} here, but the graph declares {}{}", what,
           describe(given.tensor.dtype, given.tensor.shape), ir::to_string(declared.type), advice);
  }
  convert_within_kind(given, what, stored.dtype);
}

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

Data read_data(const std::vector<std::string>& sources) {
  Data data;
  for (const std::string& source : sources) add_source(data, source);
  return data;
}

std::vector<fs::path> with_shards(const fs::path& file) {
  std::vector<fs::path> files;
  // A file that is no sound index has no shards. Whoever needs its tensors reports what is wrong with it.
  static_cast<void>(list_shards(file, files));
  files.insert(files.begin(), file);
  return files;
}

Arguments arguments_to_run(const Job& job, Data data) {
  check_named_sources(job.model.module, data);
  add_weights(data, job.model);
  require_all(job, data, job.inputs, "input");
  Arguments arguments = sized_arguments(job, bind(job, data), data, Cutting::only_saved_state);
  require_all(job, data, job.model.module.params, "parameter");
  add_params(job, std::move(data), arguments);
  return arguments;
}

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
  if (!fs::exists(module.weights))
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

Arguments arguments_to_time(const Job& job, Data data, const ir::DimValues& wanted) {
  check_named_sources(job.model.module, data);
  add_weights(data, job.model);
  Arguments arguments = sized_arguments(job, bind(job, data), data, Cutting::any_data, wanted);
  add_params(job, std::move(data), arguments);
  add_random_inputs(job, arguments);
  return arguments;
}

}  // namespace ingot::cli
