#include "compiler/reader/scope.hpp"

#include <set>

#include "compiler/reader/reader.hpp"
#include "ir/graph/build.hpp"
#include "ir/graph/loop.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

using ir::Value;
using ir::Values;

void check_limits(const ir::Type& type, Index max_batch) {
  const ir::Shape& shape = type.shape;
  if (std::ssize(type.stored().shape) > ir::limits::rank) {
    ir::fail("{} has more than the limit of {} axes", to_string(type), ir::limits::rank);
  }
  if (type.bytes().at(max_batch) > ir::limits::tensor_bytes ||
      std::ranges::any_of(shape, [](const ir::Dim& size) { return size.at(1) > ir::limits::axis; })) {
    ir::fail("{} is too large: the limits are {} elements along an axis and {} GiB in all", to_string(type),
             ir::limits::axis, ir::limits::tensor_bytes >> 30);
  }
}

// A node of its own, so that `grad` can tell a named value from an equal one.
Value distinct(Value x) {
  if (!ir::is_complex(x.dtype())) return identity(x);
  const Value re = identity(real_part(x));
  return make_complex(re, identity(imaginary_part(x)));
}

std::string stem_of(const Expression& node, const std::string& path) {
  const Expression* subject = &node;
  while (subject->name.empty() && !subject->arguments.empty()) subject = subject->arguments.data();
  return subject == &node || subject->name.empty()
             ? ""
             : fmt::format("{}{}.{}", path, subject->name, node.op->name);
}

// Gives the faults of `action` a place, unless they have one.
template <class Action>
auto at(const Place& place, const std::string& subject, Action action) {
  try {
    return action();
  } catch (const ir::Error& error) {
    if (!error.location().file.empty()) throw;
    fail_at(place, "{}: {}", subject, error.what());
  }
}

}  // namespace

// One node, while its op builds it.
class Scope::Site final : public ir::Surroundings {
 public:
  Site(Scope& scope, const Expression& node, std::size_t named, int inline_number)
      : scope_(scope), file_(scope.file_), node_(node), named_(named), inline_number_(inline_number) {}

  Value declare(ir::Role role, const ir::Declaration& declaration) override {
    const Position inner = inner_position();
    Declared declared{role, declaration, {}, inner.order, true, inner.shared};
    declared.declaration.name = inner.prefix + declaration.name;
    declared.order.push_back(declarations_++);
    if (inner.unnamed) refuse_unnamed();
    return scope_.declare(std::move(declared));
  }

  void update(const std::string& state, Value next) override {
    if (loop())
      ir::fail("{} updates state, which cannot be done inside a scan, a while or an if", node_.op->name);
    file_.updates.push_back({inner_position().prefix + state, next, {}});
  }

  void publish(const ir::NamedValue& result) override {
    if (node_.name.empty())
      ir::fail("this {} has several results, so it must be a named node", node_.op->name);
    const std::string name = node_.name + '.' + result.name;
    const auto origin = file_.graph.origin;
    file_.graph.origin =
        std::make_shared<ir::Origin>(ir::Origin{scope_.position_.path + name, origin->op, origin->location});
    check_limits(result.value.type(), file_.syntax.max_batch);
    if (published_.insert(result.name).second) scope_.define(name, distinct(result.value), node_.place);
    file_.graph.origin = origin;
  }

  Value random_stream() override {
    ir::Graph& graph = file_.graph;
    const ir::Type type{DType::i64};
    const std::int64_t key = scalar::hash(inner_position().path);
    Value stream = graph.add(ir::OpId::seed, {}, type);
    stream = ir::elementwise(ir::OpId::random_bits,
                             {stream, splat(graph, type, ir::Number::from_integer(key, type.dtype))});
    for (const Value loop : scope_.position_.loops)
      stream = ir::elementwise(ir::OpId::random_bits, {stream, step_number(loop, type.dtype)});
    return stream;
  }

  [[nodiscard]] Value loop() const override {
    return scope_.position_.loops.empty() ? Value{} : scope_.position_.loops.back();
  }

  std::vector<ir::NamedValue> expand(const std::string& function, const Values& arguments, Value loop,
                                     std::string_view part) override {
    const Body& body = file_.syntax.functions.at(function);
    if (arguments.size() != body.arguments.size()) {
      ir::fail("function '{}' takes {} argument(s), but has {}", function, body.arguments.size(),
               arguments.size());
    }
    if (std::ranges::any_of(node_.arguments, &Expression::is_number)) {
      ir::fail("{} takes no bare numbers; use a constant node", node_.op->name);
    }
    Position position = inner_position();
    if (!part.empty()) {
      position.path.append(part).push_back('.');
      position.prefix.append(part).push_back('.');
      position.order.push_back(declarations_++);
    }
    if (loop) position.loops.push_back(loop);
    if (position.unnamed && !body.params.empty()) refuse_unnamed();

    const auto origin = file_.graph.origin;
    const Scope inner(file_, body, std::move(position), arguments);
    file_.graph.origin = origin;
    std::vector<ir::NamedValue> results;
    results.reserve(body.results.size());
    for (const Expression& name : body.results)
      results.push_back({body.returns_list ? name.name : "", inner.resolve(name)});
    return results;
  }

  Value lift(const std::string& function, const Values& arguments) override {
    if (file_.headers.files.empty()) ir::fail("list the header that defines '{}' under 'includes'", function);
    if (!file_.lifter) file_.lifter = custom::make_lifter(file_.headers);
    return file_.lifter->lift(function, arguments);
  }

 private:
  [[noreturn]] static void refuse_unnamed() {
    ir::fail(
        "a node that declares parameters must be named, as must the calls around it; move it out of 'args'");
  }

  [[nodiscard]] Position inner_position() const {
    Position inner = scope_.position_;
    inner.caller = &scope_;
    inner.path += scope_.body_.nodes[named_].name +
                  (inline_number_ == 0 ? "" : fmt::format("#{}", inline_number_)) + '.';
    inner.prefix += (node_.share.empty() ? node_.name : node_.share) + '.';
    inner.shared = inner.shared || !node_.share.empty();
    inner.unnamed = inner.unnamed || node_.name.empty();
    inner.order.push_back(scope_.body_.params.size() + named_);
    return inner;
  }

  Scope& scope_;
  Elaboration& file_;
  const Expression& node_;
  std::size_t named_;
  int inline_number_;
  std::size_t declarations_ = 0;
  std::set<std::string> published_;
};

Scope::Scope(Elaboration& file) : Scope(file, file.syntax.body, Position{}, {}) {}

Scope::Scope(Elaboration& file, const Body& body, Position position, const Values& arguments)
    : file_(file), body_(body), position_(std::move(position)) {
  for (std::size_t i = 0; i < body.nodes.size(); ++i) {
    nodes_[body.nodes[i].name] = i;
    if (!body.nodes[i].share.empty()) sharers_.emplace(body.nodes[i].share, i);
  }
  for (std::size_t i = 0; i < arguments.size(); ++i)
    define(body.arguments[i].name, arguments[i], body.arguments[i].place);

  const auto declare_all = [&](ir::Role role, const std::vector<DeclarationSyntax>& declarations) {
    for (std::size_t i = 0; i < declarations.size(); ++i) {
      const auto& [place, declaration] = declarations[i];
      Declared declared{
          role, declaration, {}, position_.order, position_.caller != nullptr, position_.shared};
      declared.declaration.name = position_.prefix + declaration.name;
      declared.order.push_back(role == ir::Role::param ? i : 0);
      declared.order.insert(declared.order.end(), {0, i});
      file.graph.origin =
          std::make_shared<ir::Origin>(ir::Origin{declared.declaration.name, "", place.location()});
      define(declaration.name, at(place, "'" + declaration.name + "'", [&] { return declare(declared); }),
             place);
    }
  };
  if (position_.caller == nullptr) declare_all(ir::Role::input, file.syntax.inputs);
  declare_all(ir::Role::param, body.params);
  if (position_.caller == nullptr) declare_all(ir::Role::state, file.syntax.state);
  build_nodes();
}

void Scope::define(const std::string& name, Value value, const Place& place) {
  if (nodes_.contains(name) || !values_.emplace(name, value).second) {
    fail_at(place, "the name '{}' is used twice; rename one", name);
  }
}

Value Scope::declare(Declared declared) {
  const std::string& name = declared.declaration.name;
  const ir::Type& type = declared.declaration.type;
  if (const auto found = file_.declared.find(name); found != file_.declared.end()) {
    Declared& earlier = found->second;
    if (!earlier.by_node || !(earlier.shared || declared.shared) || earlier.role != declared.role) {
      ir::fail("the name '{}' is declared twice; rename one", name);
    }
    if (earlier.declaration.type != type) {
      ir::fail("the shared '{}' is {} here, but {} elsewhere", name, to_string(type),
               to_string(earlier.declaration.type));
    }
    earlier.order = std::min(earlier.order, declared.order);
    return within_branch(earlier.value);
  }
  for (const Scope* scope = this; scope != nullptr; scope = scope->position_.caller) {
    const std::string local = name.substr(scope->position_.prefix.size());
    if (scope->nodes_.contains(local) || scope->values_.contains(local)) {
      ir::fail("the name '{}' is declared here, but names something else too; rename one", name);
    }
  }
  if (declared.role == ir::Role::param && !is_fixed(type.shape))
    ir::fail("the parameter '{}' would be {}, but its size must be fixed", name, to_string(type));
  check_limits(type, file_.syntax.max_batch);
  file_.declared_bytes += type.bytes().at(file_.syntax.max_batch);
  if (file_.declared_bytes > ir::limits::total_bytes) {
    ir::fail("the graph declares more than the limit of {} GiB", ir::limits::total_bytes >> 30);
  }
  declared.value = from_stored(argument(file_.graph, declared.role, name, type.stored()), type.dtype);
  return within_branch(file_.declared.emplace(name, declared).first->second.value);
}

// The node that is called `name`, or that may declare or return it.
std::optional<std::size_t> Scope::provider_of(const std::string& name) const {
  if (const auto node = nodes_.find(name); node != nodes_.end()) return node->second;
  for (std::size_t dot = name.rfind('.'); dot != std::string::npos && dot > 0;
       dot = name.rfind('.', dot - 1)) {
    const auto node = nodes_.find(name.substr(0, dot));
    const ir::Op* op = node != nodes_.end() ? body_.nodes[node->second].op : nullptr;
    if (op != nullptr && (op->declares || !op->results.empty())) return node->second;
    if (const auto sharer = sharers_.find(name.substr(0, dot)); sharer != sharers_.end())
      return sharer->second;
  }
  return std::nullopt;
}

Value Scope::resolve(const Expression& name) const {
  if (const auto found = values_.find(name.name); found != values_.end()) return found->second;
  if (const auto provider = provider_of(name.name)) {
    const Expression& node = body_.nodes[*provider];
    if (node.name == name.name) {
      fail_at(name.place, "node '{0}' has several results; read one as '{0}.RESULT'", name.name);
    }
    const bool through_share = !node.share.empty() && name.name.starts_with(node.name + '.');
    const std::string local = through_share ? node.share + name.name.substr(node.name.size()) : name.name;
    const auto declared = file_.declared.find(position_.prefix + local);
    if (declared != file_.declared.end()) return within_branch(declared->second.value);
  }
  if (const ir::Dim* size = file_.syntax.dims.find(name.name)) {
    file_.graph.origin = std::make_shared<ir::Origin>(ir::Origin{name.name, "", name.place.location()});
    return size_as_value(file_.graph, {DType::i64}, *size);
  }
  std::vector<std::string> known;
  for (const DimTable::Named& dim : file_.syntax.dims.all()) known.push_back(dim.name);
  for (const auto& value : values_) known.push_back(value.first);
  for (const auto& node : nodes_) known.push_back(node.first);
  for (const auto& [full, declared] : file_.declared) {
    if (full.starts_with(position_.prefix)) known.push_back(full.substr(position_.prefix.size()));
  }
  std::ranges::sort(known);
  const std::string hint = suggestion(name.name, known);
  fail_at(name.place, "unknown name '{}'{}", name.name,
          hint.empty() ? "; declare it as an input, a parameter or a node" : hint);
}

void Scope::collect_providers(const Expression& node, std::vector<std::size_t>& found) const {
  for (const Expression& argument : node.arguments) {
    collect_providers(argument, found);
    if (!argument.is_name() || values_.contains(argument.name)) continue;
    if (const auto provider = provider_of(argument.name)) found.push_back(*provider);
  }
}

// Depth first, with a stack of our own because chains can be very long.
void Scope::build_nodes() {
  enum State : std::uint8_t { waiting, open, built };
  std::vector<State> states(body_.nodes.size(), waiting);
  std::vector<std::pair<std::size_t, std::vector<std::size_t>>> path;
  const auto enter = [&](std::size_t index) {
    if (states[index] == open) {
      std::string cycle;
      auto member = std::ranges::find(path, index, [](const auto& step) { return step.first; });
      for (; member != path.end() && cycle.size() < 400; ++member)
        cycle += "'" + body_.nodes[member->first].name + "' -> ";
      fail_at(body_.nodes[index].place,
              "these nodes form a cycle: {}'{}'; for a recurrence, use scan or state", cycle,
              body_.nodes[index].name);
    }
    if (states[index] == built) return;
    states[index] = open;
    collect_providers(body_.nodes[index], path.emplace_back(index, 0).second);
    std::ranges::reverse(path.back().second);
  };
  for (std::size_t root = 0; root < body_.nodes.size(); ++root) {
    enter(root);
    while (!path.empty()) {
      auto& [index, needed] = path.back();
      if (needed.empty()) {
        build_named(index);
        states[index] = built;
        path.pop_back();
      } else {
        const std::size_t next = needed.back();
        needed.pop_back();
        enter(next);
      }
    }
  }
}

void Scope::build_named(std::size_t index) {
  int inline_count = 0;
  const Value value = build(body_.nodes[index], index, inline_count);
  if (value) values_[body_.nodes[index].name] = value;
}

Value Scope::build(const Expression& node, std::size_t named, int& inline_count) {
  const std::string name = position_.path + body_.nodes[named].name;
  Site site(*this, node, named, inline_count++);
  ir::Call call{*node.op, file_.graph, site, {}, node.attributes};

  std::optional<DType> value_dtype;
  for (const Expression& argument : node.arguments) {
    const auto use = argument_rule(*node.op, std::ssize(call.arguments)).use;
    try {
      call.arguments.push_back(argument.is_name() ? resolve(argument) : Value{});
    } catch (const ir::Error& error) {
      throw ir::Error(fmt::format("node '{}': {}", name, error.what()), error.location());
    }
    if (argument.op != nullptr) call.arguments.back() = build(argument, named, inline_count);
    if (!value_dtype && call.arguments.back() && use != ir::Argument::index &&
        use != ir::Argument::condition) {
      value_dtype = call.arguments.back().dtype();
    }
  }

  file_.graph.origin = std::make_shared<ir::Origin>(
      ir::Origin{name, std::string(node.op->name), node.place.location(), stem_of(node, position_.path)});
  return at(node.place, "node '" + name + "'", [&] {
    for (Index i = 0; i < std::ssize(node.arguments); ++i) {
      const auto [argument, use, count] = argument_rule(*node.op, i);
      if (use == ir::Argument::variable && !node.arguments[i].is_name())
        ir::fail("the {} of {} must be a name", argument, node.op->name);
      if (call[i]) continue;
      const DType dtype = use == ir::Argument::index       ? DType::i64
                          : use == ir::Argument::condition ? DType::boolean
                                                           : value_dtype.value_or(DType::f32);
      call.arguments[i] = splat(file_.graph, {dtype}, node.arguments[i].number);
    }

    const std::size_t earlier_updates = file_.updates.size();
    const Value value = call.build();
    for (std::size_t i = earlier_updates; i < file_.updates.size(); ++i) {
      if (!file_.updates[i].cause) file_.updates[i].cause = value;
    }
    if (!value) return value;
    check_limits(value.type(), file_.syntax.max_batch);
    return node.name.empty() ? value : distinct(value);
  });
}

}  // namespace ingot::compiler
