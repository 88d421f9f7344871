// Resolves names and builds nodes: from the syntax to one Graph for the whole file.
#pragma once

#include "compiler/custom/lifter.hpp"
#include "compiler/reader/syntax.hpp"

namespace ingot::compiler {

// An input, parameter or piece of state, wherever it was declared.
struct Declared {
  ir::Role role = ir::Role::input;
  ir::Declaration declaration{};
  ir::Value value{};
  std::vector<std::size_t> order{};  // sorts declarations in the file's order
  bool by_node = false;
  bool shared = false;
};

// An update that a node such as batch_norm makes, in each entry that reaches `cause`.
struct ImpliedUpdate {
  std::string state;
  ir::Value next;
  ir::Value cause;
};

// What all scopes of one file have in common.
struct Elaboration {
  const GraphSyntax& syntax;
  custom::Headers headers;
  ir::Graph graph{};
  std::unordered_map<std::string, Declared> declared{};
  Index declared_bytes = 0;
  Index entry_primitives = 0;
  std::vector<ImpliedUpdate> updates{};
  std::unique_ptr<custom::Lifter> lifter{};  // made on first use
};

// The top level, or one expansion of a function.
class Scope {
 public:
  explicit Scope(Elaboration& file);

  // The value that a name stands for.
  [[nodiscard]] ir::Value resolve(const Expression& name) const;
  [[nodiscard]] const std::unordered_map<std::string, ir::Value>& values() const { return values_; }

 private:
  class Site;

  // Where a scope lies among the calls that led to it.
  struct Position {
    const Scope* caller = nullptr;
    std::string path{};    // of node names, such as "block1."
    std::string prefix{};  // for what it declares: the path, with `share` applied
    bool shared = false;
    bool unnamed = false;
    std::vector<std::size_t> order{};
    ir::Values loops{};
  };

  Scope(Elaboration& file, const Body& body, Position position, const ir::Values& arguments);

  void define(const std::string& name, ir::Value value, const Place& place);
  ir::Value declare(Declared declared);
  [[nodiscard]] std::optional<std::size_t> provider_of(const std::string& name) const;
  void collect_providers(const Expression& node, std::vector<std::size_t>& found) const;
  void build_nodes();
  void build_named(std::size_t index);
  ir::Value build(const Expression& node, std::size_t named, int& inline_count);

  Elaboration& file_;
  const Body& body_;
  Position position_;
  std::unordered_map<std::string, std::size_t> nodes_;
  std::unordered_map<std::string, std::size_t> sharers_;
  std::unordered_map<std::string, ir::Value> values_;
};

}  // namespace ingot::compiler
