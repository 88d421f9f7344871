// Writes each group of fused nodes as a step of the Kernels.
#include <set>
#include <tuple>

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"
#include "passes/fuse/fusion.hpp"

namespace ingot::passes {
namespace {

using kernels::without_aliases;

using Operation = Instruction<kernels::Element>;

// What the bodies of all groups need to know about the graph.
struct Survey {
  Fusion fusion;
  std::vector<int> uses;              // how often each node is an operand or a result
  std::map<std::string, int> faults;  // each check's number, by its message
};

class BodyBuilder {
 public:
  BodyBuilder(const Survey& survey, int index, Value starter)
      : survey_(survey), index_(index), group_(survey.fusion.groups[index]), starter_(starter) {
    add_origin(starter);
  }

  // Stores each of the group's values that is needed in memory, after the updates of a scatter.
  kernels::Body build() {
    const bool scatters = starter_.form() == Form::scatter;
    if (starter_.is(OpId::overlap_add)) {
      body_.stores.push_back({value(starter_.operand(0)), {starter_}});
    } else if (scatters) {
      body_.stores.push_back({value(starter_.operand(1)), {starter_, starter_.operand(0), starter_.axis()}});
    }
    for (const NodeId id : group_.nodes) {
      const Value x = starter_.graph()[id];
      if (survey_.fusion.stored[id] && !(scatters && x == starter_)) body_.stores.push_back({value(x), {x}});
    }
    return std::move(body_);
  }

 private:
  Register value(Value x) {
    x = without_aliases(x);
    const std::vector<int>& group_of = survey_.fusion.group_of;
    if (x.is(OpId::broadcast) && group_of[without_aliases(x.operand(0)).id()] == index_)
      return value(x.operand(0));
    if (const auto known = registers_.find(x.id()); known != registers_.end()) return known->second;

    Operation made{Operation::Load{{x}}};
    if (const auto number = splat_of(x)) {
      made = {instruction::Constant{*number}};
    } else if (group_of[x.id()] == index_ || (is_pointwise(x) && group_of[x.id()] == no_group)) {
      made = compute(x);
    }
    made.dtype = x.dtype();
    made.per_row = !group_.reduced.empty() && without_units(x.shape()).size() < group_.shape.size();
    return registers_[x.id()] = body_.add(std::move(made));
  }

  void add_origin(Value x) {
    const Origin& origin = *x.node().origin;
    if (origins_.emplace(origin.name, origin.op, origin.is_gradient).second)
      body_.origins.push_back(x.node().origin);
  }

  Operation compute(Value x) {
    add_origin(x);
    if (x.form() == Form::product) return {instruction::Sum{}};
    if (x.is(OpId::gather)) return {Operation::Load{{x.operand(1), x.operand(0), x.axis()}}};
    Operation made{instruction::Apply{x.node().op}};
    if (x.form() == Form::reduction) made = {instruction::Reduce{x.node().op}};
    if (x.is(OpId::checked)) made = {instruction::Check{survey_.faults.at(x.as<attr::Check>().fault)}};
    const Values operands = x.operands();
    for (const Value operand : operands) made.operands.push_back(value(operand));
    if (x.is(OpId::add, OpId::sub, OpId::sum)) {
      const auto fused = std::ranges::find_if(operands, [&](Value term) { return is_private_product(term); });
      if (fused != operands.end())
        body_.instructions[value(*fused)].kind = instruction::Apply{OpId::mul, true};
    }
    return made;
  }

  // Whether the operand is a product of floats with a single reader, which may fuse it unrounded. Any other
  // product must be rounded, so that all its readers see one value. The answer depends on the graph alone, so
  // all kernels that compute the reader agree.
  [[nodiscard]] bool is_private_product(Value operand) const {
    const Value product = without_aliases(operand);
    while (operand != product && survey_.uses[operand.id()] == 1) operand = operand.operand(0);
    return operand.is(OpId::mul) && is_real(operand.dtype()) && survey_.uses[operand.id()] == 1 &&
           !survey_.fusion.stored[operand.id()];
  }

  const Survey& survey_;
  int index_;
  const Group& group_;
  Value starter_;
  kernels::Body body_;
  std::map<NodeId, Register> registers_;
  std::set<std::tuple<std::string_view, std::string_view, bool>> origins_;
};

// The kernel of the group that starts at x.
decltype(kernels::Step::kind) kernel_at(Value x, const Survey& survey) {
  namespace k = kernels;
  const int index = survey.fusion.group_of[x.id()];
  const Group& group = survey.fusion.groups[index];
  const auto body = [&] { return BodyBuilder(survey, index, x).build(); };
  const auto at = [&](Index i) { return i < x.arity() ? x.operand(i) : Value{}; };
  switch (x.node().op) {
    case OpId::contract:
      return k::Contraction{x, at(0), at(1), x.axes(), body()};
    case OpId::decoding_product:
      return k::DecodingProduct{x, at(0), at(1), at(2), at(3), x.as<attr::Decoding>(), body()};
    case OpId::convolution:
      return k::Convolution{x, at(0), at(1), body()};
    case OpId::depthwise:
      return k::Depthwise{x, at(0), at(1), body()};
    case OpId::convolution_outer:
      return k::ConvolutionOuter{x, at(0), at(1)};
    case OpId::attention:
      return k::Attention{x, AttentionOperands::of(x)};
    case OpId::routed_product:
      return k::RoutedProduct{x, at(0), at(1), at(2), body()};
    case OpId::routed_outer:
      return k::RoutedOuter{x, at(0), at(1), at(2)};
    case OpId::sparse_product:
      return k::SparseProduct{x, at(0), at(1), at(2), body()};
    case OpId::sparse_outer:
      return k::SparseOuter{x, at(0), at(1), at(2)};
    case OpId::feature_sums:
      return k::FeatureSums{x, at(1), at(2)};
    case OpId::overlap_add:
      return k::Scatter{.result = x, .updates = at(0), .body = body()};
    case OpId::scatter:
    case OpId::scatter_add:
      return k::Scatter{x, at(1), at(2), x.is(OpId::scatter), x.as<attr::Scatter>().in_place, body()};
    default:
      return k::Map{group.shape, group.reduced, body(), contains(group.reduced, 0) && !k::accumulates(x)};
  }
}

// The gradients of one attention have the same operands, so all can be computed where the first is.
void append_attention_gradient(Value x, std::vector<kernels::Step>& steps) {
  const auto& [rules, operand] = x.as<attr::AttentionGradient>();
  const auto place_in = [operand = operand](kernels::Step& step) -> Value& {
    AttentionOperands& of = std::get<kernels::AttentionGradient>(step.kind).results;
    return operand == 0 ? of.q : operand == 1 ? of.k : operand == 2 ? of.v : of.bias;
  };
  auto shared = std::find_if(steps.rbegin(), steps.rend(), [&, &rules = rules](kernels::Step& step) {
    const auto* other = std::get_if<kernels::AttentionGradient>(&step.kind);
    return other != nullptr && step.node.operands() == x.operands() && other->rules == rules &&
           !place_in(step);
  });
  if (shared == steps.rend()) {
    const Value attended = x.operand(x.arity() - 2), upstream = x.operand(x.arity() - 1);
    steps.push_back({kernels::AttentionGradient{{}, AttentionOperands::of(x), rules, attended, upstream}, x});
    shared = steps.rbegin();
  }
  place_in(*shared) = x;
}

void append_step(const Item& item, Graph& graph, const Survey& survey, std::vector<kernels::Step>& steps) {
  const Value x = graph[item.node];
  const int group = survey.fusion.group_of[item.node];
  if (item.is_loop()) {
    kernels::Loop loop{x, {}, {}};
    for (const Item& inner : item.body) append_step(inner, graph, survey, loop.steps);
    for (const NodeId exit : item.exits) loop.exits.push_back(graph[exit]);
    steps.push_back({std::move(loop), x});
  } else if (x.is(OpId::attention_gradient)) {
    append_attention_gradient(x, steps);
  } else if (group != no_group && survey.fusion.groups[group].starter == item.node) {
    steps.push_back({kernel_at(x, survey), x});
  } else if (x.form() == Form::routine) {
    steps.push_back({kernels::Routine{x}, x});
  } else if (x.is(OpId::concat)) {
    steps.push_back({kernels::Concat{x}, x});
  } else if (x.form() == Form::view) {
    steps.push_back({kernels::View{x}, x});
  }
}

template <bool Fused>
int make_steps(Kernels& kernels) {
  Graph& graph = *kernels.graph;
  const Schedule items = split_into_functions(kernels);
  Survey survey{fuse(kernels, items, Fused), std::vector<int>(graph.size()), {}};
  for (NodeId id = 0; id < graph.size(); ++id) {
    for (const NodeId operand : graph.node(id).operands) ++survey.uses[operand];
    const auto* check = std::get_if<attr::Check>(&graph.node(id).attributes);
    if (check != nullptr && survey.faults.emplace(check->fault, kernels.faults.size()).second)
      kernels.faults.push_back(check->fault);
  }
  for (const Result& result : graph.results) ++survey.uses[result.node];

  kernels.steps.resize(kernels.functions.size());
  for (const Item& item : items)
    append_step(item, graph, survey, kernels.steps[kernels.function_of[item.node]]);
  return survey.fusion.joins;
}

}  // namespace

extern const Pass fuse_kernels{"fuse-kernels",
                               "Joins elementwise work, row reductions and epilogues into one kernel.",
                               &make_steps<true>, Pass::optional, &make_steps<false>};

}  // namespace ingot::passes
