#include "passes/lower/lower.hpp"

#include "passes/lower/lowering.hpp"
#include "passes/lower/program_passes.hpp"

namespace ingot::passes {
namespace {

// All that `prepare` touches lies in the snapshot, so it needs no workspace.
void move_to_snapshot(ir::Program& program) {
  ir::for_each_kernel(program.functions[0].body, [&](const ir::Kernel& kernel) {
    for (const ir::Port& port : kernel.ports) {
      ir::Home& home = program.buffers[port.access.buffer].home;
      if (is_arena(home)) home = ir::Home::snapshot;
    }
  });
}

}  // namespace

ir::Program lower(ir::Graph graph, Functions functions, Index max_batch, Manager& manager) {
  const Options& options = manager.options();
  const auto count = [&](const std::string& pass, int rewrites) {
    if (rewrites > 0) manager.counts()[pass] = std::max(manager.counts()[pass], rewrites);
  };

  graph = without_dead_nodes(graph);
  const Phases phases = split_into_phases(graph, functions);
  const Fusion fusion = fuse(graph, phases, options.enabled("fuse-kernels"));
  count("fuse-kernels", fusion.joins);

  ir::Program program = Lowering(graph, phases, fusion, max_batch).run();
  if (functions == Functions::prepare_and_infer) move_to_snapshot(program);
  guard_optional_work(program);
  if (options.enabled("tile-batch")) count("tile-batch", tile_batch(program));
  if (options.enabled("store-state-directly")) count("store-state-directly", store_state_directly(program));
  if (options.enabled("prefetch-steps")) count("prefetch-steps", prefetch_steps(program, max_batch));
  count("reuse-memory", plan_memory(program, max_batch, options.enabled("reuse-memory")));
  verify_memory(program);
  return program;
}

}  // namespace ingot::passes
