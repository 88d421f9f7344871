#include "passes/cpu/draft.hpp"

#include "ir/limits.hpp"

namespace ingot::passes {

std::string name_of(Value x) {
  const Origin& origin = *x.node().origin;
  return (origin.stem.empty() ? origin.name : origin.stem) + (origin.is_gradient ? ".grad" : "");
}

Draft::Draft(const Kernels& kernels, const Target& target)
    : kernels(kernels),
      target(target),
      program{.faults = kernels.faults, .batch = kernels.batch, .symbols = symbols_of(*kernels.graph)} {
  if (const auto& size = program.batch.symbol()->stands_for) program.memory.rows = *size;
  for (const Signature& signature : kernels.functions) program.functions.push_back({signature});
}

Access Draft::new_buffer(const Type& type, const std::string& name) {
  if (type.bytes().at(program.max_batch) > limits::tensor_bytes) {
    fail("the intermediate '{}' is {}, which is more than the limit of {} GiB", name, to_string(type),
         limits::tensor_bytes >> 30);
  }
  program.buffers.push_back({is_batched(type.shape) ? Home::batch : Home::call, type, name});
  return {static_cast<BufferId>(program.buffers.size() - 1), Layout::dense(type.shape)};
}

Access Draft::caller_buffer(Role role, const std::string& name, Type type, int function) {
  // State is laid out for its largest sizes, so that it can grow in place.
  if (role == Role::state) type.shape = capacity_of(type.shape);
  const auto [found, is_new] = caller_buffers_.emplace(
      std::tuple(role, name, role == Role::output ? function : 0), program.buffers.size());
  if (is_new)
    program.buffers.push_back({Home::caller, type, name, role, kernels.functions[function].may_omit(role)});
  return {found->second, Layout::dense(type.shape)};
}

Block& Draft::block_of(Value x) {
  if (const auto loop = open_loops.find(x.node().loop); loop != open_loops.end()) return *loop->second;
  return program.functions[kernels.starts_with_prepare() ? function_of(x) : present_function].body;
}

}  // namespace ingot::passes
