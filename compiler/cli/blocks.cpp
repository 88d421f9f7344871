#include "compiler/cli/blocks.hpp"

#include <numeric>

#include "ir/error.hpp"

namespace ingot::cli {
namespace {

// A tensor as rows, each of which holds all that lies from `axis` on.
Index row_count(const Tensor& tensor, Index axis) {
  return std::reduce(tensor.shape.begin(), tensor.shape.begin() + axis, Index{1}, std::multiplies{});
}

Index bytes_of_position(const Tensor& tensor, Index axis) {
  return std::reduce(tensor.shape.begin() + axis + 1, tensor.shape.end(), ir::element_bytes(tensor.dtype),
                     std::multiplies{});
}

void append_row(Tensor& to, const Tensor& from, Index axis, Index row, Index first, Index count) {
  const Index bytes = bytes_of_position(from, axis);
  const auto start = from.data.begin() + (row * from.shape[axis] + first) * bytes;
  to.data.insert(to.data.end(), start, start + count * bytes);
}

Tensor part_of(const Tensor& whole, Index axis, Index first, Index count) {
  Tensor part{whole.dtype, whole.shape, {}};
  part.shape[axis] = count;
  for (Index row = 0; row < row_count(whole, axis); ++row) append_row(part, whole, axis, row, first, count);
  return part;
}

}  // namespace

std::vector<Arguments> blocks_of(const Job& job, Arguments whole, Index block) {
  const ir::Module& module = job.model.module;
  const auto range_of = [&](const std::string& name) {
    return *std::ranges::find(module.ranges, name, &ir::Symbol::name);
  };
  const auto refuse = [&](const std::string& message) {
    throw ir::Error(message, {job.model.file.string()});
  };
  const auto [time, period] = job.entry.stream.value_or(ir::Stream{});
  const Index length = whole.dims.at(time), most = range_of(time).max;
  if (block == 0) block = most / period * period;
  if (block > most) refuse(fmt::format("--block is {}, but the max of '{}' is {}", block, time, most));
  if (block % period != 0 || length % period != 0) {
    refuse(fmt::format("strides make '{}' come in multiples of {}, but the {} has {}", time, period,
                       block % period != 0 ? "block" : "data", block % period != 0 ? block : length));
  }

  std::vector<Arguments> calls;
  ir::DimValues dims = whole.dims;
  for (Index done = 0; done < length; done += block) {
    ir::DimValues before = dims;
    before[time] = done;
    dims[time] = std::min(block, length - done);
    Arguments& call = calls.emplace_back(Arguments{.dims = dims});
    for (const ir::Declaration& input : job.inputs) {
      const auto axis = streamed_axis(job.entry, input.type);
      if (!axis) continue;
      const ir::Dim& size = input.type.shape[*axis];
      call.tensors[input.name] = part_of(whole.tensors.at(input.name), *axis, size.at(before), size.at(dims));
    }
    for (const auto& [name, next] : job.entry.next_dims) {
      dims[name] = next.at(call.dims);
      if (dims.at(name) <= range_of(name).max) continue;
      refuse(
          fmt::format("the data is longer than the {0} positions that the stream can remember; raise the max "
                      "of '{1}', as with --dim {1}=1:{2}",
                      most, time, std::max(length, 2 * most)));
    }
  }
  calls[0].tensors.merge(whole.tensors);
  return calls;
}

std::vector<std::vector<Tensor>> interpret_in_turn(const Job& job, const std::vector<Arguments>& calls) {
  std::vector<std::vector<Tensor>> outputs;
  Arguments arguments;
  for (const Arguments& call : calls) {
    for (const auto& [name, tensor] : call.tensors) arguments.tensors[name] = tensor;
    arguments.dims = call.dims;
    std::vector<Tensor>& results = outputs.emplace_back(interpret(job, arguments));
    for (std::size_t i = job.entry.outputs.size(); i < results.size(); ++i)
      arguments.tensors[job.results[i].name] = std::move(results[i]);
    results.resize(job.entry.outputs.size());
  }
  return outputs;
}

std::vector<Tensor> joined_outputs(const Job& job, const std::vector<std::vector<Tensor>>& calls) {
  std::vector<Tensor> outputs = calls.back();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const auto axis = streamed_axis(job.entry, job.entry.outputs[i].type);
    if (!axis) continue;
    Tensor& whole = outputs[i];
    whole.data.clear();
    whole.shape[*axis] = 0;
    for (const std::vector<Tensor>& call : calls) whole.shape[*axis] += call[i].shape[*axis];
    for (Index row = 0; row < row_count(whole, *axis); ++row) {
      for (const std::vector<Tensor>& call : calls)
        append_row(whole, call[i], *axis, row, 0, call[i].shape[*axis]);
    }
  }
  return outputs;
}

}  // namespace ingot::cli
