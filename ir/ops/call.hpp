// One node of a graph file, as its op's `build` sees it.
#pragma once

#include <map>

#include "ir/graph/module.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {

// An attribute that the reader has checked against its rule.
struct Attribute {
  std::vector<Literal> numbers{};  // flags are 0 or 1
  Shape shape{};                   // the value of a shape; of a tensor, how its lists nest
  std::string text{};
  std::map<std::size_t, Dim> varying{};  // by position, the sizes that stand in the place of `numbers`
  Init init{};
};

struct NamedValue {
  std::string name;  // empty for a function's only result
  Value value;
};

// What an op can ask of the file around its node. Names are relative to the node.
class Surroundings {
 public:
  virtual Value declare(Role role, const Declaration& declaration) = 0;
  virtual void update(const std::string& state, Value next) = 0;
  virtual void publish(const NamedValue& result) = 0;
  // An i64 scalar that is particular to the call's seed, this node and the steps of the loops around it.
  virtual Value random_stream() = 0;
  // The innermost open loop, if any.
  [[nodiscard]] virtual Value loop() const = 0;
  // Expands one of the file's functions, as the body of `loop` if that is given. Where the node expands
  // several, `part` tells their names apart.
  virtual std::vector<NamedValue> expand(const std::string& function, const Values& arguments, Value loop,
                                         std::string_view part) = 0;
  // Expands a C++ function from the file's headers.
  virtual Value lift(const std::string& function, const Values& arguments) = 0;

 protected:
  ~Surroundings() = default;
};

class Call {
 public:
  const Op& op;
  Graph& graph;
  Surroundings& surroundings;
  Values arguments;
  std::map<std::string_view, Attribute> attributes;

  // Checks the arguments' dtypes and builds the op. Gives no value where it published several.
  Value build();

  Value operator[](Index i) const { return arguments[i]; }
  // No value where an optional argument was left out.
  [[nodiscard]] Value optional(Index i) const { return i < std::ssize(arguments) ? arguments[i] : Value{}; }

  [[nodiscard]] bool has(std::string_view key) const { return attributes.contains(key); }
  [[nodiscard]] bool varies(std::string_view key) const { return !attributes.at(key).varying.empty(); }
  [[nodiscard]] std::vector<Dim> dims(std::string_view key) const;
  [[nodiscard]] Dim dim(std::string_view key) const { return dims(key).front(); }
  // `literals`, and the getters of numbers after it, refuse a size that varies.
  [[nodiscard]] const std::vector<Literal>& literals(std::string_view key) const;
  [[nodiscard]] Literal literal(std::string_view key) const { return literals(key).front(); }
  [[nodiscard]] double number(std::string_view key) const { return literal(key).real; }
  [[nodiscard]] bool flag(std::string_view key) const { return number(key) != 0; }
  [[nodiscard]] Index integer(std::string_view key) const { return integers(key).front(); }
  [[nodiscard]] Index size(std::string_view key, Index least) const;
  [[nodiscard]] std::vector<Index> integers(std::string_view key) const;
  [[nodiscard]] Axes axes(std::string_view key) const;
  [[nodiscard]] const Shape& shape(std::string_view key) const { return attributes.at(key).shape; }
  [[nodiscard]] const std::string& text(std::string_view key) const { return attributes.at(key).text; }
  [[nodiscard]] DType dtype() const;
  // The attribute "axis", counted from the front of `x`.
  [[nodiscard]] Index axis_of(Value x) const;
};

// The rule for argument number `position`. The op's last rule also covers any further arguments.
const Argument& argument_rule(const Op& op, Index position);

}  // namespace ingot::ir
