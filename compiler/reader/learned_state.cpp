#include "compiler/reader/learned_state.hpp"

#include <algorithm>
#include <set>

#include "compiler/reader/data_flow.hpp"

namespace ingot::compiler {
namespace {

using ir::Role;
using Names = std::set<std::string>;

bool changes(const DataFlow& flow, const ir::Result& result) {
  return result.role == Role::update && !flow.is_copy_of(result.node, result.name);
}

// The state that inference reads and leaves as it was. `product` is the role of the results that count.
Names only_read(const ir::Graph& graph, const DataFlow& inference, Role product) {
  std::vector<ir::NodeId> roots;
  Names changed;
  for (const ir::Result& result : graph.results) {
    if (changes(inference, result)) {
      changed.insert(result.name);
    } else if (result.role != product) {
      continue;
    }
    roots.push_back(result.node);
  }
  Names read = inference.arguments_behind(roots, Role::state);
  std::erase_if(read, [&](const std::string& name) { return changed.contains(name); });
  return read;
}

// What the entries together do with each piece of state.
struct Uses {
  Names only_read{};
  Names changed_in_training_mode{};  // and not by the same entry's inference, as batch_norm's statistics
  Names changed_by_training{};  // by an entry with a loss, or from the parameters alone, as their average
  Names fed{};                  // from the inputs, by an entry that only infers

  void add(const ir::Entry& entry, Role product) {
    const DataFlow inference(entry.graph, false);
    const DataFlow training(entry.graph, true);
    only_read.merge(compiler::only_read(entry.graph, inference, product));
    for (const ir::Result& result : entry.graph.results) {
      if (!changes(inference, result)) {
        if (changes(training, result)) changed_in_training_mode.insert(result.name);
      } else if (!entry.loss && inference.depends_on_inputs(result.node)) {
        fed.insert(result.name);
      } else if (entry.loss || inference.depends_on_parameters(result.node)) {
        changed_by_training.insert(result.name);
      }
    }
  }
};

}  // namespace

void mark_learned_state(ir::Module& module) {
  if (module.state.empty()) return;
  const auto has_outputs = [](const ir::Entry& entry) { return !entry.outputs.empty(); };
  const auto has_loss = [](const ir::Entry& entry) { return entry.loss.has_value(); };
  const bool trains = std::ranges::any_of(module.entries, has_loss);
  // A graph without outputs trains a net that another graph runs, so its loss stands for them.
  const Role product = std::ranges::any_of(module.entries, has_outputs) ? Role::output : Role::loss;

  Uses uses;
  for (const ir::Entry& entry : module.entries) uses.add(entry, product);
  for (ir::Declaration& state : module.state) {
    const std::string& name = state.name;
    const bool is_trained = uses.changed_in_training_mode.contains(name) ||
                            (trains && uses.changed_by_training.contains(name) && !uses.fed.contains(name));
    // State whose size varies belongs to the data, not to the net.
    state.is_learned = is_trained && uses.only_read.contains(name) && ir::is_fixed(state.type.shape);
  }
}

std::vector<std::string> learned_state_for_inference(const ir::Module& module, const ir::Entry& entry) {
  std::vector<ir::NodeId> roots;
  for (const ir::Result& result : entry.graph.results) {
    const bool is_memory = result.role == Role::update && !ir::find(module.state, result.name)->is_learned;
    if (result.role == Role::output || is_memory) roots.push_back(result.node);
  }
  const Names read = DataFlow(entry.graph, false).arguments_behind(roots, Role::state);
  std::vector<std::string> names;
  for (const ir::Declaration& state : module.state) {
    if (state.is_learned && read.contains(state.name)) names.push_back(state.name);
  }
  return names;
}

}  // namespace ingot::compiler
