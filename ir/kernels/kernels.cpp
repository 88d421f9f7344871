#include "ir/kernels/kernels.hpp"

#include <fmt/ranges.h>

#include "ir/graph/text.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {

bool kernels::accumulates(Value x) {
  if (x.is(OpId::scatter_add, OpId::overlap_add, OpId::sparse_outer, OpId::routed_outer,
           OpId::convolution_outer))
    return true;
  return x.is(OpId::sum, OpId::contract) && contains(x.axes(), 0) &&
         std::ranges::any_of(x.operands(), &Value::is_batched);
}

Value kernels::without_aliases(Value x) {
  while (x.is(OpId::keep) || (x.is(OpId::reshape) && only_moves_units(x))) x = x.operand(0);
  return x;
}

namespace {

using kernels::Step;

// Null where the step has no body.
const kernels::Body* body_of(const Step& step) {
  return std::visit(
      [](const auto& kind) -> const kernels::Body* {
        if constexpr (requires { kind.body; }) return &kind.body;
        return nullptr;
      },
      step.kind);
}

std::string to_string(const kernels::Element& x) {
  return x.indices ? fmt::format("%{}[%{} along {}]", x.tensor.id(), x.indices.id(), x.axis)
                   : fmt::format("%{}", x.tensor.id());
}

std::string to_string(const Instruction<kernels::Element>& x) {
  const auto call = [&](std::string_view name) {
    return fmt::format("{}(v{})", name, fmt::join(x.operands, ", v"));
  };
  return std::visit(
      Overloaded{
          [&](instruction::Constant c) { return to_string(c.number, x.dtype); },
          [](const instruction::Load<kernels::Element>& load) { return to_string(load.from); },
          [](instruction::Sum /*sum*/) { return std::string("the sum"); },
          [&](instruction::Apply f) { return (f.unrounded ? "unrounded " : "") + call(row_of(f.op).name); },
          [&](instruction::Reduce f) { return call(row_of(f.op).name); },
          [&](instruction::Check c) { return call("check") + fmt::format(" fault={}", c.fault); }},
      x.kind);
}

void print(const std::vector<Step>& steps, const std::string& indent, std::string& text) {
  for (const Step& step : steps) {
    const auto* map = std::get_if<kernels::Map>(&step.kind);
    text += indent + (map != nullptr ? fmt::format("map {} reduced=[{}]\n", to_string(map->shape),
                                                   fmt::join(map->reduced, ","))
                                     : to_string(step.node.graph(), step.node.id()) + '\n');
    if (const auto* loop = std::get_if<kernels::Loop>(&step.kind)) {
      print(loop->steps, indent + "  ", text);
      for (const Value exit : loop->exits) text += indent + to_string(exit.graph(), exit.id()) + '\n';
    }
    if (const auto* gradient = std::get_if<kernels::AttentionGradient>(&step.kind)) {
      for (const Value x : gradient->results.list())
        text += x == step.node ? "" : indent + "  " + to_string(x.graph(), x.id()) + '\n';
    }
    const kernels::Body* body = body_of(step);
    if (body == nullptr) continue;
    for (Register i = 0; const auto& x : body->instructions)
      text += fmt::format("{}  v{} = {}\n", indent, i++, to_string(x));
    for (const auto& [value, to] : body->stores)
      text += fmt::format("{}  {} = v{}\n", indent, to_string(to), value);
  }
}

class Verifier {
 public:
  explicit Verifier(const Graph& graph) : stored_(graph.size()) {}

  void run(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      std::visit(Overloaded{[](const kernels::Map& /*map*/) {}, [](const kernels::View& /*view*/) {},
                            [&](const kernels::Scatter& scatter) { read(scatter.base); },
                            [&](const kernels::Loop& loop) {
                              run(loop.steps);
                              for (const Value x : loop.scan.operands()) read(x);
                              for (const Value exit : loop.exits)
                                read(exit.operand(1)), stored_[exit.id()] = true;
                            },
                            [&](const kernels::AttentionGradient& gradient) {
                              for (const Value x : step.node.operands()) read(x);
                              for (const Value x : gradient.results.list()) stored_[x.id()] = true;
                            },
                            [&](const auto& other) {
                              for (const Value x : other.result.operands()) read(x);
                              if (body_of(step) == nullptr) stored_[other.result.id()] = true;
                            }},
                 step.kind);
      if (const kernels::Body* body = body_of(step)) run(*body);
    }
  }

  void read(Value x) const {
    if (!x) return;
    x = without_views(x);
    if (x.is(OpId::step, OpId::carry)) return read(x.operand(1));
    if (stored_[x.id()] || x.is(OpId::loop) || x.form() == Form::source) return;
    throw std::logic_error(fmt::format("{} is read before it is stored", to_string(x.graph(), x.id())));
  }

 private:
  void run(const kernels::Body& body) {
    if (!body.is_ordered() || body.stores.empty())
      throw std::logic_error("a kernel's body is out of order, or idle");
    for (const auto& x : body.instructions) {
      if (const kernels::Element* source = x.source()) read(source->tensor), read(source->indices);
    }
    for (const auto& store : body.stores) read(store.to.indices), stored_[store.to.tensor.id()] = true;
  }

  std::vector<bool> stored_;
};

}  // namespace

std::string to_string(const Kernels& kernels) {
  const Graph& graph = *kernels.graph;
  std::string text;
  for (NodeId id = 0; id < graph.size(); ++id) {
    if (form_of(graph.node(id).op) == Form::source) text += to_string(graph, id) + '\n';
  }
  for (int function = 0; function < std::ssize(kernels.functions); ++function) {
    text += kernels.functions[function].name + ":\n";
    print(kernels.steps[function], "  ", text);
    for (const Result& result : graph.results) {
      if (result.function == function) text += "  " + to_string(result) + '\n';
    }
  }
  return text;
}

void verify(const Kernels& kernels) {
  Verifier verifier(*kernels.graph);
  for (int function = 0; function < std::ssize(kernels.functions); ++function) {
    verifier.run(kernels.steps[function]);
    for (const Result& result : kernels.graph->results) {
      if (result.function == function) verifier.read((*kernels.graph)[result.node]);
    }
  }
}

}  // namespace ingot::ir
