#include "compiler/cli/data_dims.hpp"

#include <cstring>

#include "codegen/api/dims.hpp"
#include "compiler/cli/text.hpp"
#include "ir/shape/layout.hpp"

namespace ingot::cli {
namespace {

// A dim's value, and the tensor that says so.
struct Witness {
  Index value = 0;
  std::string name{};
  std::string file{};
};

class DimReader {
 public:
  DimReader(const Job& job, const Data& data, Cutting cutting)
      : job_(job), module_(job.model.module), data_(data), cutting_(cutting) {}

  ir::DimValues read(const std::vector<Bound>& bound, const ir::DimValues& wanted) {
    for (const auto& [name, value] : wanted) {
      if (std::ranges::count(module_.ranges, name, &ir::Symbol::name) == 0)
        ir::fail("--at: the graph has no range '{}'", name);
      witnesses_[name] = {value, "", job_.model.file.string()};
    }
    for (const ir::Symbol& range : codegen::state_ranges(module_)) read_saved(range);
    for (const Bound& item : bound) read_axes(*item.declared, item.given, item.is_state);
    for (const ir::Declaration& input : module_.inputs) {
      const auto found = data_.tensors.find(input.name);
      if (found != data_.tensors.end()) read_axes(input, found->second, true);
    }
    ir::DimValues values;
    for (const ir::Symbol& range : module_.ranges) values[range.name] = value_of(range);
    if (comes_in_blocks()) return values;
    for (const auto& [name, next] : job_.entry.next_dims) {
      const ir::Symbol& range = *std::ranges::find(module_.ranges, name, &ir::Symbol::name);
      if (next.at(values) >= range.min && next.at(values) <= range.max) continue;
      throw ir::Error(fmt::format("the update would make the dim '{}' {}, but it must be from {} to {}", name,
                                  next.at(values), range.min, range.max),
                      {job_.model.file.string()});
    }
    return values;
  }

  // A saved State has each axis at its largest, of which a call uses the first part.
  [[nodiscard]] bool may_be_cut(const Bound& item, const ir::Dim& size) const {
    const auto is_saved = [&](const ir::Symbol& range) {
      return range.is_batch() || data_.tensors.contains(codegen::stored_dim_name(range.name));
    };
    return cutting_ == Cutting::any_data || (item.is_state && std::ranges::all_of(size.symbols(), is_saved));
  }

  [[nodiscard]] std::string witness_of(const ir::Dim& size) const {
    const auto found = size.symbol() == nullptr ? witnesses_.end() : witnesses_.find(size.symbol()->name);
    return found == witnesses_.end() ? "" : found->second.name;
  }

 private:
  [[nodiscard]] bool comes_in_blocks() const { return job_.entry.stream && cutting_ != Cutting::any_data; }

  void read_saved(const ir::Symbol& range) {
    const auto found = data_.tensors.find(codegen::stored_dim_name(range.name));
    if (found == data_.tensors.end()) return;
    const auto& [tensor, file] = found->second;
    if (tensor.dtype != DType::i64 || !tensor.shape.empty())
      throw ir::Error(fmt::format("'{}' must be one i64", found->first), {file});
    Index value = 0;
    std::memcpy(&value, tensor.data.data(), sizeof value);
    witnesses_.emplace(range.name, Witness{value, found->first, file});
  }

  void read_axes(const ir::Declaration& declared, const Given& given, bool yields) {
    for (std::size_t axis = 0; axis < std::min(declared.type.shape.size(), given.tensor.shape.size());
         ++axis) {
      const ir::Symbol* range = declared.type.shape[axis].symbol();
      if (range == nullptr) continue;
      const Index size = cutting_ == Cutting::any_data ? std::min(given.tensor.shape[axis], range->max)
                                                       : given.tensor.shape[axis];
      Witness& witness =
          witnesses_.emplace(range->name, Witness{size, declared.name, given.file}).first->second;
      if (cutting_ == Cutting::any_data && !witness.name.empty() && (!yields || range->is_batch()))
        witness.value = std::min(witness.value, size);
    }
  }

  Index value_of(const ir::Symbol& range) {
    const auto found = witnesses_.find(range.name);
    if (found == witnesses_.end()) {
      const bool is_used = std::ranges::count(symbols_of(job_.graph), range.name, &ir::Symbol::name) > 0;
      if (!is_used || module_.is_held_by_state(range)) return range.min;
      if (cutting_ == Cutting::any_data) return range.max;
      if (range.is_batch()) return 1;
      throw ir::Error(
          fmt::format("no data gives the dim '{0}'; give an input that has it, or fix it with --dim {0}=N",
                      range.name),
          {job_.model.file.string()});
    }
    const auto& [value, name, file] = found->second;
    const bool is_streamed = job_.entry.stream && job_.entry.stream->range == range.name;
    if (value >= (is_streamed ? 1 : range.min) && (value <= range.max || (is_streamed && comes_in_blocks())))
      return value;
    if (range.is_batch()) {
      throw ir::Error(fmt::format("a batch of {} is outside 1 to max_batch, which is {}{}", value, range.max,
                                  value > range.max ? "; raise 'max_batch', or give fewer rows" : ""),
                      {job_.model.file.string()});
    }
    throw ir::Error(
        fmt::format("the dim '{}' is {}{}, but it must be from {} to {}; widen it with --dim {}={}:{}",
                    range.name, value, name.empty() ? "" : fmt::format(" in '{}'", name), range.min,
                    range.max, range.name, std::clamp<Index>(value, 0, range.min),
                    std::max(value, range.max)),
        {file});
  }

  const Job& job_;
  const ir::Module& module_;
  const Data& data_;
  Cutting cutting_;
  std::map<std::string, Witness> witnesses_;
};

[[noreturn]] void refuse_axis(const Bound& item, std::size_t axis, Index wanted, const DimReader& reader) {
  const ir::Dim& size = item.declared->type.shape[axis];
  const std::string& name = item.declared->name;
  const Index given = item.given.tensor.shape[axis];
  const std::string witness = reader.witness_of(size);
  std::string message =
      fmt::format("'{}' has {} along axis {}, but that is {}, which is {}{}", name, given, axis,
                  to_string(size), wanted, witness.empty() ? "" : fmt::format(" in '{}'", witness));
  if (size.is_batch()) {
    message = reader.may_be_cut(item, size)
                  ? fmt::format("'{}' has {}, too few for a batch of {}", name, counted(given, "row"), wanted)
                  : fmt::format("'{}' has {}, but '{}' has {}; all inputs share one batch size", name,
                                counted(given, "row"), witness, wanted);
  }
  throw ir::Error(message, {item.given.file});
}

}  // namespace

Arguments sized_arguments(const Job& job, std::vector<Bound> bound, const Data& data, Cutting cutting,
                          const ir::DimValues& wanted) {
  DimReader reader(job, data, cutting);
  Arguments arguments{.dims = reader.read(bound, wanted)};
  for (Bound& item : bound) {
    Tensor& tensor = item.given.tensor;
    const std::vector<Index> shape = sizes_at(item.declared->type.stored().shape, arguments.dims);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (tensor.shape[axis] < shape[axis] ||
          (tensor.shape[axis] > shape[axis] && !reader.may_be_cut(item, item.declared->type.shape[axis])))
        refuse_axis(item, axis, shape[axis], reader);
    }
    arguments.tensors[item.declared->name] =
        tensor.shape == shape ? std::move(tensor) : resized(tensor, shape);
  }
  return arguments;
}

Tensor resized(const Tensor& tensor, const std::vector<Index>& shape) {
  const ir::Shape from(tensor.shape.begin(), tensor.shape.end());
  const ir::Shape to(shape.begin(), shape.end());
  ir::Shape common;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    common.emplace_back(std::min(shape[axis], tensor.shape[axis]));
  const Index element = ir::element_bytes(tensor.dtype);
  Tensor result{tensor.dtype, shape, std::vector<std::byte>(count(to).fixed() * element)};
  for_each_position(common, {ir::Layout::dense(to), ir::Layout::dense(from)}, [&](const Index* at) {
    std::memcpy(&result.data[at[0] * element], &tensor.data[at[1] * element], element);
  });
  return result;
}

}  // namespace ingot::cli
