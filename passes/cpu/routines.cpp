// The kernels of routines, and the scratch memory that each of their threads works in.
#include "ingot/kernel_sizes.hpp"
#include "ir/ops/op.hpp"
#include "passes/cpu/selection.hpp"

namespace ingot::passes {
namespace {

Shape core_of(Value x, Index rank) { return {x.shape().end() - rank, x.shape().end()}; }

Index scratch_bytes(Value x) {
  const Index element = element_bytes(x.operand(0).dtype()), length = x.operand(0).size(-1).max();
  switch (x.node().op) {
    case OpId::cumsum:
      return 0;
    case OpId::argsort:
      return kernel_sizes::ordering_scratch(x.size(-1).max());
    case OpId::solve:
      return kernel_sizes::matrix_scratch(length, length + x.size(-1).fixed(), element);
    case OpId::cholesky:
    case OpId::det:
      return kernel_sizes::matrix_scratch(length, length, element);
    default:
      return kernel_sizes::fourier_scratch(x.operand(1).size(-1).fixed() / (x.is(OpId::fft) ? 1 : 2));
  }
}

}  // namespace

void select(const kernels::Routine& routine, Selection& s) {
  const Value x = routine.result;
  const Target& target = s.draft.target;
  const Index core_rank = x.op().node.core_rank;
  const Shape whole_stack(x.shape().begin(), x.shape().end() - core_rank), stack = without_units(whole_stack);
  KernelBuilder builder(joined(stack, Shape(core_rank, 1)), x.node().origin, s.draft);
  cpu::Routine kernel{{x.operand(0).dtype()}, x.node().op, x.attributes(), {}, no_port, 1};
  const auto add = [&](Value y, const Access& access, Port::Use use) {
    kernel.views.push_back(
        builder.add_port(without_unit_axes(access, joined(whole_stack, Shape(core_rank, 2))), use));
    kernel.shape.cores.push_back(core_of(y, core_rank));
  };
  for (const Value operand : x.operands()) add(operand, s.placement.in_memory(operand), Port::reads);
  const std::optional<Destination>& wanted = s.destinations.of(x);
  add(x, s.placement.settle(x, wanted && !wanted->adds).access, Port::writes);

  // The kernel can be tiled only if each row of the batch has scratch of its own. That pays where one row's
  // stack fills the lanes by itself.
  const Index bytes = scratch_bytes(x);
  const bool needs_scratch = bytes > kernel_sizes::routine_stack;
  const bool has_rows = x.is_batched() && !whole_stack.empty();
  const bool keeps_rows = has_rows && (!needs_scratch || row_size(whole_stack).max() >= target.lanes);
  if (needs_scratch) {
    const Index blocks = (count(stack).max() + target.lanes / 2 - 1) / (target.lanes / 2);
    kernel.slots = keeps_rows ? x.size(0) : std::clamp<Index>(blocks, 1, target.threads_in_routine);
    const Type room{DType::i64, {kernel.slots, bytes / element_bytes(DType::i64)}};
    kernel.scratch = builder.add_pointer(s.draft.new_buffer(room, name_of(x) + ".scratch"), Port::scratch);
  }
  kernel.shape.stack = builder.stack_before(core_rank);
  Kernel finished = builder.finish(std::move(kernel));
  finished.tileable = finished.tileable && keeps_rows;
  s.draft.emit(std::move(finished), x);
}

}  // namespace ingot::passes
