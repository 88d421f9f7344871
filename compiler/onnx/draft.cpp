#include "compiler/onnx/draft.hpp"

#include "compiler/onnx/stored.hpp"
#include "ir/graph/build.hpp"
#include "ir/limits.hpp"

namespace ingot::onnx_import {

// What an op sees around its node.
class Draft::Site final : public ir::Surroundings {
 public:
  explicit Site(Draft& draft, std::span<const Body> bodies = {})
      : draft_(draft), outer_(draft.open_site_), bodies_(bodies) {}
  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() { draft_.open_site_ = outer_; }

  [[nodiscard]] ir::Value loop() const override { return outer_ == nullptr ? ir::Value{} : outer_->loop_; }
  void publish(const ir::NamedValue& result) override { published.push_back(result); }

  std::vector<ir::NamedValue> expand(const std::string& /*function*/, const ir::Values& arguments,
                                     ir::Value loop, std::string_view /*part*/) override {
    const Body& source = bodies_[functions.size()];
    Function* body = &draft_.functions_.emplace_back(Function{source.attribute, source.carries});
    functions.push_back(body);
    loop_ = loop;
    // Checks that wait for their branch would not fold, and shapes are computed in branches too.
    draft_.graph_.branch_limit = ir::no_node;
    draft_.open_site_ = this;
    Values inside;
    for (const ir::Value argument : arguments) {
      inside.push_back(
          draft_.add(Node::Kind::argument, inside.size() < body->carries ? "state" : "step", argument));
      body->arguments.push_back(inside.back().node);
    }
    std::vector<ir::NamedValue> results;
    for (Value result : source.step(inside)) {
      // A result must be a node of the function itself, and no other result.
      if (result.node->scope != body || result.node->kind != Node::Kind::op ||
          ir::contains(body->results, result.node))
        result = draft_.op("identity", {result});
      const bool is_carry = results.size() < body->carries;
      for (Index axis = 0; is_carry && axis < std::min(result.rank(), inside[results.size()].rank()); ++axis)
        draft_.equate(result.dim(axis), inside[results.size()].dim(axis));
      result.node->name = is_carry ? "next" : "result";
      body->results.push_back(result.node);
      results.push_back({result.node->name, result.node->built});
    }
    if (results.size() < std::max<std::size_t>(body->carries, 1)) refuse("its body gives too few results");
    draft_.open_site_ = outer_;
    return results;
  }

  ir::Value declare(ir::Role /*role*/, const ir::Declaration& /*declaration*/) override { unexpected(); }
  void update(const std::string& /*state*/, ir::Value /*next*/) override { unexpected(); }
  ir::Value random_stream() override {
    return ir::argument(draft_.graph_, ir::Role::input, draft_.stem_, {DType::i64});
  }
  ir::Value lift(const std::string& /*function*/, const ir::Values& /*arguments*/) override { unexpected(); }

  std::vector<const Function*> functions;
  std::vector<ir::NamedValue> published;

 private:
  [[noreturn]] static void unexpected() {
    throw std::logic_error("the importer wrote an op that it cannot build");
  }

  Draft& draft_;
  const Site* outer_;
  std::span<const Body> bodies_;
  ir::Value loop_;
};

Ints Node::integers(std::string_view attribute) const {
  Ints numbers;
  for (const auto& [key, setting] : attributes) {
    if (key != attribute) continue;
    for (const ir::Literal& number : setting.value.numbers)
      numbers.push_back(number.as(DType::i64).integer());
  }
  return numbers;
}

Index Value::size(Index axis) const {
  if (dim(axis).is_fixed()) return dim(axis).fixed();
  return fixed(dim(axis), fmt::format("axis {} of {}", axis, to_string(shape())));
}

std::optional<Scalar> Value::literal() const {
  if (node->varies || node->known == nullptr || node->known->size() != 1 || node->known->front().varying)
    return {};
  return node->known->front();
}

Value Draft::add(Node::Kind kind, std::string name, ir::Value built) {
  if (std::ssize(nodes_) >= ir::limits::nodes)
    refuse("the graph would have more than {} nodes", ir::limits::nodes);
  if (built.rank() > max_rank)
    refuse("a tensor would have {} axes, and the limit is {}", built.rank(), max_rank);
  if (count(built.shape()).min() > limit::elements ||
      std::ranges::any_of(built.shape(), [](const Dim& size) { return size.min() > ir::limits::axis; })) {
    refuse("{} has more than {} elements, or {} along an axis", to_string(built.shape()), limit::elements,
           ir::limits::axis);
  }
  Node& node = nodes_.emplace_back();
  node.draft = this;
  node.index = node.place = nodes_.size() - 1;
  node.kind = kind;
  node.scope = open_site_ == nullptr || node.is_declared() ? nullptr : open_site_->functions.back();
  node.name = std::move(name);
  node.built = built;
  node.known = folder_.elements(built);
  node.varies = kind != Node::Kind::op;
  return {&node};
}

Value Draft::add_op(std::string_view op, const Values& args, Attributes attributes, ir::Value built) {
  const Value value = add(Node::Kind::op, fmt::format("{}_{}", stem_, op), built);
  value.node->op = op;
  value.node->attributes = std::move(attributes);
  for (const Value& arg : args) {
    value.node->args.push_back(arg.node);
    value.node->varies = value.node->varies || arg.node->varies;
  }
  return value;
}

Value Draft::declare(Node::Kind kind, const std::string& name, const ir::Type& type) {
  return add(kind, name, ir::argument(graph_, ir::Role::input, name, type));
}

Value Draft::parameter(const std::string& name, const SharedTensor& weights, bool trainable,
                       std::string init) {
  const Value value = declare(Node::Kind::parameter, name, {weights->dtype, shape_of(weights->shape)});
  value.node->weights = weights;
  value.node->trainable = trainable;
  value.node->init = std::move(init);
  assume(value, *weights);
  return value;
}

void Draft::assume(const Value& declared, const Tensor& tensor) {
  if (product(tensor.shape) > limit::known_elements) return;
  folder_.assume(declared.node->built, elements_of(tensor));
  declared.node->known = folder_.elements(declared.node->built);
}

Value Draft::constant(const SharedTensor& tensor) {
  const Index size = product(tensor->shape);
  const bool is_large = size > limit::known_elements;
  if (is_large && !has_room_for_constant(size))
    return parameter(fmt::format("{}.constant{}", stem_, nodes_.size()), tensor, false, init_like(*tensor));
  // A large constant is written as a flat list, which has far fewer JSON values.
  const Shape shape = is_large ? Shape{size} : shape_of(tensor->shape);
  const Value value =
      add_op("constant", {}, {}, ir::argument(graph_, ir::Role::param, stem_, {tensor->dtype, shape}));
  assume(value, *tensor);
  if (!is_large) return value;
  room_for_constants_ -= size;
  value.node->weights = tensor;
  return tensor->shape.size() == 1 ? value : op("reshape", {value}, {{"shape", tensor->shape}});
}

Value Draft::constant(DType dtype, const Ints& sizes, const Known& elements) {
  return constant(std::make_shared<Tensor>(tensor_of(dtype, sizes, elements)));
}

ir::Value Draft::build(std::string_view op, const Values& args, const Attributes& attributes, Site& site) {
  const ir::Op& row = *ir::find_op(op);
  ir::Call call{row, graph_, site, {}, attributes_for(row, attributes)};
  for (const Value& arg : args) call.arguments.push_back(arg.node->built);
  graph_.origin = std::make_shared<ir::Origin>(ir::Origin{stem_});
  return call.build();
}

Value Draft::op(std::string_view op, const Values& args, Attributes attributes) {
  Site site(*this);
  const ir::Value built = build(op, args, attributes, site);
  return add_op(op, args, std::move(attributes), built);
}

Values Draft::scan(const Values& carries, const Values& sequences, Index axis, bool reverse,
                   const Step& step) {
  Values args = carries;
  for (const Value& sequence : sequences) {
    equate(sequences.front().dim(axis), sequence.dim(axis));
    args.push_back(sequence);
  }
  Attributes attributes{
      {"carries", std::ssize(carries)}, {"sequences", std::ssize(sequences)}, {"axis", axis}};
  if (reverse) attributes.emplace_back("reverse", Setting::yes());
  return call("scan", args, attributes, {{"function", carries.size(), step}});
}

Values Draft::repeat(const Values& carries, Index max_steps, const Step& step) {
  Values results = call("while", carries, {{"carries", std::ssize(carries)}, {"max_steps", max_steps}},
                        {{"function", carries.size(), step}});
  results.pop_back();
  return results;
}

Values Draft::branch(const Value& condition, const Step& then, const Step& otherwise) {
  return call("if", {condition}, {}, {{"then", 0, then}, {"else", 0, otherwise}});
}

Values Draft::call(std::string_view op, const Values& args, Attributes attributes,
                   const std::vector<Body>& bodies) {
  Site site(*this, bodies);
  build(op, args, attributes, site);
  // The op has only its results, so its own node is built as a dummy input, whose value is never known.
  const Value whole =
      add_op(op, args, std::move(attributes), ir::argument(graph_, ir::Role::input, stem_, {}));
  whole.node->functions = site.functions;
  Values results;
  for (const auto& [name, built] : site.published) {
    Node& result = *results.emplace_back(add(Node::Kind::result, name, built)).node;
    result.args = {whole.node};
    result.result = results.size() - 1;
  }
  return results;
}

void Draft::equate(const Dim& a, const Dim& b, bool is_required) {
  if (!(a - b).is_fixed()) equations_.push_back({a, b, is_required});
}

}  // namespace ingot::onnx_import
