// A Program while it is being written: its buffers, and the blocks that kernels go into.
#pragma once

#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {

// A name for x's buffer.
std::string name_of(Value x);

class Draft {
 public:
  Draft(const Kernels& kernels, const Target& target);

  Access new_buffer(const Type& type, const std::string& name);
  Access new_buffer(Value x) { return new_buffer(x.type(), name_of(x)); }
  // The caller's own memory. Each function has outputs of its own, and all share the rest.
  Access caller_buffer(Role role, const std::string& name, Type type, int function = 0);
  [[nodiscard]] const Buffer& buffer_of(const Access& access) const { return program.buffers[access.buffer]; }

  Function& function() { return program.functions[present_function]; }
  [[nodiscard]] int function_of(Value x) const { return kernels.function_of[x.id()]; }
  // Whether the present function finds x in the snapshot.
  [[nodiscard]] bool is_prepared(Value x) const {
    return kernels.starts_with_prepare() && function_of(x) < present_function;
  }
  // The open block in which x is computed.
  Block& block_of(Value x);
  void emit(Kernel kernel, Value beside) { block_of(beside).push_back({std::move(kernel)}); }

  const Kernels& kernels;
  const Target& target;
  Program program;
  int present_function = 0;
  // The body of each loop that is being written, by its `loop` node.
  std::map<NodeId, Block*> open_loops;

 private:
  std::map<std::tuple<Role, std::string, int>, BufferId> caller_buffers_;
};

}  // namespace ingot::passes
