#include "codegen/api/interface.hpp"

namespace ingot::codegen {
namespace {

Record record(std::string type, std::string variable, const std::vector<ir::Declaration>& declarations) {
  Record made{std::move(type), std::move(variable), declarations, members(declarations)};
  for (const ir::Declaration& member : declarations) {
    if (ir::is_complex(member.type.dtype)) made.complex.insert(member.name);
  }
  return made;
}

// A gradient's member has the name of the value's.
Record gradients_of(const Record& values, std::string type, std::string variable) {
  Record gradients{std::move(type), std::move(variable), values.declarations, values.names, values.complex};
  std::erase_if(gradients.declarations, [](const ir::Declaration& value) { return !value.has_gradient; });
  return gradients;
}

Record accumulators_of(const Record& inputs, const std::vector<ir::AccumulatorType>& types) {
  Record accumulators{"Accumulators", "accumulators", {}, inputs.names};
  for (const ir::Declaration& input : inputs.declarations) {
    const auto serves = [&](const ir::AccumulatorType& type) {
      return ir::contains(type.inputs, input.name);
    };
    if (std::ranges::any_of(types, serves))
      accumulators.declarations.emplace_back(input).type.shape.pop_back();
  }
  return accumulators;
}

}  // namespace

std::string Record::dims_member() const {
  std::set<std::string> taken;
  for (const auto& [name, identifier] : names) taken.insert(identifier);
  return Scope(taken).claim("dims");
}

GraphInterface::GraphInterface(const ir::Compiled& compiled)
    : module(compiled.module),
      preparation(compiled.preparation),
      weight_casts(compiled.weight_casts),
      sizes(compiled),
      name_space(graph_namespace(compiled.module.name)),
      params(record("Params", "params", compiled.module.params)),
      grads(gradients_of(params, "Grads", "grads")),
      state(record("State", "state", compiled.module.state)) {
  for (const ir::Declaration& gradient : grads.declarations) grads.unreached.insert(gradient.name);
  for (const ir::Entry& entry : compiled.module.entries) {
    for (const std::string& name : entry.trained) grads.unreached.erase(name);
  }
  for (const ir::CompiledEntry& entry : compiled.entries) {
    for (const ir::Program& program : entry.programs) {
      (service_of(program) == "infer" ? infers : trains) = true;
      grads.marked.merge(marked_gradients(program));
    }
  }
}

std::vector<EntryInterface> entry_interfaces(const ir::Compiled& compiled, const GraphInterface& graph) {
  const std::vector<std::string> namespaces = entry_namespaces(compiled.module);
  std::vector<EntryInterface> interfaces;
  for (std::size_t i = 0; i < compiled.entries.size(); ++i) {
    if (compiled.entries[i].programs.empty()) continue;
    const ir::Entry& entry = compiled.module.entries[i];
    std::vector<ir::Declaration> outputs = entry.outputs;
    if (entry.loss && find(outputs, entry.loss->name) == nullptr) outputs.push_back(*entry.loss);
    const Record inputs = record("Inputs", "in", compiled.entries[i].inputs);
    Record input_grads = gradients_of(inputs, "InputGrads", "input_grads");
    if (!entry.loss || !graph.trains) input_grads.declarations.clear();
    interfaces.push_back({graph, entry, compiled.entries[i], namespaces[i], inputs,
                          record("Outputs", "out", outputs), input_grads,
                          accumulators_of(inputs, compiled.entries[i].accumulators.types)});
  }
  return interfaces;
}

const Record& EntryInterface::record_of(ir::Role role) const {
  switch (role) {
    case ir::Role::input:
      return inputs;
    case ir::Role::param:
      return graph.params;
    case ir::Role::state:
      return graph.state;
    case ir::Role::param_grad:
    case ir::Role::row_marks:
      return graph.grads;
    case ir::Role::input_grad:
      return input_grads;
    default:
      return outputs;
  }
}

bool EntryInterface::takes_seed(const ir::Function& function) const {
  return function.kind == ir::Function::infer
             ? compiled.takes_seed_in_inference
             : function.kind != ir::Function::backward && compiled.takes_seed_in_training;
}

std::vector<std::string> EntryInterface::parameters(const ir::Function& function) const {
  const bool goes_forward = function.kind != ir::Function::backward;
  const bool goes_backward = function.gives_gradients();
  std::vector<std::string> list{function.kind == ir::Function::infer ? "const Prepared& prepared"
                                                                     : "const Params& params"};
  if (goes_forward && !graph.state.declarations.empty()) list.emplace_back("State& state");
  if (takes_accumulators(function)) list.emplace_back("const Accumulators& accumulators");
  list.emplace_back("const Inputs& in");
  if (goes_forward) list.emplace_back("const Outputs& out");
  if (goes_backward) list.emplace_back("Grads& grads");
  if (goes_backward && !input_grads.declarations.empty()) list.emplace_back("const InputGrads& input_grads");
  list.emplace_back("Workspace& workspace");
  if (takes_seed(function)) list.emplace_back("std::uint64_t seed");
  return list;
}

std::vector<const ir::Function*> EntryInterface::public_functions() const {
  std::vector<const ir::Function*> functions;
  for (const ir::Program& program : compiled.programs) {
    for (const ir::Function& function : program.functions) {
      if (function.takes_workspace && !function.is_shortcut) functions.push_back(&function);
    }
  }
  return functions;
}

std::map<std::string, Index> marked_gradients(const ir::Program& program) {
  std::map<std::string, Index> rows;
  for (const ir::Buffer& buffer : program.buffers) {
    if (buffer.role == ir::Role::row_marks) rows[buffer.name] = buffer.type.shape[0].fixed() - 1;
  }
  return rows;
}

bool takes_accumulators(const ir::Function& function) { return function.name == ir::Accumulators::infer; }

std::string_view public_name(const ir::Function& function) {
  return function.kind == ir::Function::infer ? "infer" : std::string_view(function.name);
}

std::string_view name_in_c(const ir::Function& function) {
  return takes_accumulators(function) ? ir::Accumulators::infer : public_name(function);
}

std::string name_in(const std::string& parameter) { return parameter.substr(parameter.rfind(' ') + 1); }

std::string_view service_of(const ir::Program& program) {
  const ir::Function::Kind first = program.functions[0].kind;
  if (first == ir::Function::prepare) return "infer";
  return first == ir::Function::forward ? "forward_and_backward" : "forward_backward";
}

void write_reset(Text& text, std::string_view type) {
  text.line("{0}& operator=(ingot::EmptyBraces) {{ return *::new (this) {0}; }}", type);
}

void write_refusal(Text& text, const std::string& condition, const std::string& message) {
  text.open("if ({}) {{", condition);
  text.line("return ingot::Status::failure({});", string_literal(message));
  text.close();
}

std::string banner(const ir::Module& module) {
  return fmt::format("// {} from the graph '{}'. Do not edit.", generated_mark, comment_text(module.name));
}

}  // namespace ingot::codegen
