#include "passes/manager.hpp"

#include "ir/graph/schedule.hpp"
#include "ir/graph/verify.hpp"
#include "ir/program/footprint.hpp"

namespace ingot::passes {
namespace {

template <class Subject>
int apply(const Pass& pass, const Run& run, Subject& subject, const Target& target) {
  return std::visit(
      [&]<class Function>(Function function) -> int {
        if constexpr (std::is_invocable_r_v<int, Function, Subject&>) return function(subject);
        if constexpr (std::is_invocable_r_v<int, Function, Subject&, Target>)
          return function(subject, target);
        throw std::logic_error(fmt::format("the pass {} works on another level", pass.name));
      },
      run);
}

}  // namespace

int Manager::run(const Pass& pass, Graph& graph) {
  constexpr int most_sweeps = 100'000;
  if (!options_.enabled(pass)) return 0;
  int total = 0;
  for (int sweep = 0, rewrites = 0; (rewrites = apply(pass, pass.run, graph, options_.target)) > 0; ++sweep) {
    if (sweep == most_sweeps) throw std::logic_error(fmt::format("the pass {} does not settle", pass.name));
    total += rewrites;
    remove_dead_nodes(graph);
  }
  if (total == 0) return 0;
  verify(graph, pass.name);
  counts_[&pass] += total;
  if (options_.observe) options_.observe(pass, total, graph);
  return total;
}

void Manager::run(const std::vector<Round>& rounds, Graph& graph) {
  std::set<const Pass*> settled;  // the passes that have run since the graph last changed
  const auto is_settled = [&](const Pass* pass) { return settled.contains(pass); };
  for (const Round& round : rounds) {
    for (std::size_t turn = 0; !std::ranges::all_of(round, is_settled); ++turn) {
      const Pass* pass = round[turn % round.size()];
      if (!is_settled(pass) && run(*pass, graph) > 0) settled.clear();
      settled.insert(pass);
    }
  }
}

std::vector<DerivedEntry> Manager::derive(const Pass& pass, const Graph& as_written, CompiledEntry& entry) {
  std::vector<DerivedEntry> derived = std::get<Derivation>(pass.run)(as_written, entry);
  for (const DerivedEntry& made : derived) verify(made.graph, pass.name);
  counts_[&pass] += static_cast<int>(derived.size());
  return derived;
}

void Manager::run_once(const Pass& pass, auto& subject) {
  if (options_.enabled(pass)) {
    counts_[&pass] = std::max(counts_[&pass], apply(pass, pass.run, subject, options_.target));
  } else if (pass.instead) {
    apply(pass, *pass.instead, subject, options_.target);
  }
}

void Manager::fuse(Kernels& kernels) {
  remove_dead_nodes(*kernels.graph);  // a rule that gives up may leave some, which look like readers
  for (const Pass* pass : pipeline().to_kernels) run_once(*pass, kernels);
  verify(kernels);
}

Program Manager::lower(const Kernels& kernels) {
  Program program;
  for (const Pass* pass : pipeline().to_program) {
    if (const Selecting* select = std::get_if<Selecting>(&pass->run)) {
      program = (*select)(kernels, options_.target);
      counts_[pass] = std::max(counts_[pass], static_cast<int>(kernel_count(program.functions.back())));
    } else {
      run_once(*pass, program);
    }
  }
  verify(program);
  return program;
}

void Manager::plan(Program& program) {
  run_once(reuse_memory, program);
  verify(program);
}

}  // namespace ingot::passes
