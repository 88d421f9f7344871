#include "compiler/cli/data.hpp"

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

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

}  // namespace ingot::cli
