// The generated API's names and signatures, which the header and the source share.
#pragma once

#include "codegen/cpp/text.hpp"
#include "codegen/cpu/sizes.hpp"
#include "codegen/emit.hpp"

namespace ingot::codegen {

// One generated struct, and the parameter through which functions reach it.
struct Record {
  std::string type;
  std::string variable;
  std::vector<ir::Declaration> declarations{};
  Members names{};
  std::set<std::string> complex{};        // the members that hold complex numbers
  std::set<std::string> unreached{};      // the gradients that no loss reaches
  std::map<std::string, Index> marked{};  // the rows of each gradient that is an ingot::TableGradient

  // Such as "params.fc1_weight".
  [[nodiscard]] std::string member(const std::string& name) const { return variable + '.' + names.at(name); }
  // The name of the struct's further member that holds dims.
  [[nodiscard]] std::string dims_member() const;
};

struct GraphInterface {
  explicit GraphInterface(const ir::Compiled& compiled);

  const ir::Module& module;
  const ir::Program& preparation;
  const std::vector<ir::WeightCast>& weight_casts;
  SizeSpeller sizes;
  std::string name_space;
  Record params;
  Record grads;
  Record state;
  bool infers = false;
  bool trains = false;
};

struct EntryInterface {
  const GraphInterface& graph;
  const ir::Entry& entry;
  const ir::CompiledEntry& compiled;
  std::string name_space;  // empty for the default entry
  Record inputs;
  Record outputs;
  Record input_grads;
  Record accumulators;  // its shapes are the inputs' without their slots

  [[nodiscard]] bool trains() const { return entry.loss && graph.trains; }
  [[nodiscard]] const Record& record_of(ir::Role role) const;
  [[nodiscard]] bool takes_seed(const ir::Function& function) const;
  [[nodiscard]] std::vector<std::string> parameters(const ir::Function& function) const;
  // The entry's functions that callers see, which are those that take a workspace.
  [[nodiscard]] std::vector<const ir::Function*> public_functions() const;
};

// The interfaces of the entries that have any Program.
std::vector<EntryInterface> entry_interfaces(const ir::Compiled& compiled, const GraphInterface& graph);

// The gradients whose rows the program marks as it adds to them, and how many rows they have.
std::map<std::string, Index> marked_gradients(const ir::Program& program);

bool takes_accumulators(const ir::Function& function);
// The function's name in C++, where both forms of `infer` are overloads of one name.
std::string_view public_name(const ir::Function& function);
// The function's name in C, which has no overloads.
std::string_view name_in_c(const ir::Function& function);
// The variable that a parameter declares.
std::string name_in(const std::string& parameter);

// The name in ingot::Serves and in WorkspaceNeeds for a program's functions.
std::string_view service_of(const ir::Program& program);

// Writes the assignment operator that `object = {}` calls.
void write_reset(Text& text, std::string_view type);
// A statement that returns a failed Status where the condition holds.
void write_refusal(Text& text, const std::string& condition, const std::string& message);

std::string emit_header(const ir::Compiled& compiled, Embeds embeds);
std::string emit_source(const ir::Compiled& compiled, const Options& options);
std::string banner(const ir::Module& module);

}  // namespace ingot::codegen
