#include "tests/random/generator.hpp"

#include <cctype>
#include <map>

#include "compiler/reader/reader.hpp"
#include "ir/error.hpp"
#include "tests/random/extremes.hpp"
#include "tests/random/layers.hpp"

namespace ingot::hunt {
namespace {

// Where compilers go wrong, so drawn as often as the whole table.
constexpr std::array favourites = {"concat",    "concat", "slice", "slice", "transpose", "reshape",
                                   "matmul",    "matmul", "dense", "add",   "mul",       "sum",
                                   "broadcast", "max",    "relu",  "scan",  "pad",       "softmax",
                                   "multi_hot", "gather", "grad",  "cast"};

// The runs of ops that rewrites look for.
const std::map<std::string, Names, std::less<>> sequels = {
    {"multi_hot", {"matmul", "dense"}},
    {"matmul", {"select", "add", "screlu", "concat"}},
    {"dense", {"select", "screlu", "crelu", "relu", "concat"}},
    {"concat", {"matmul", "dense", "relu", "slice", "screlu"}},
    {"pairwise_mul", {"concat"}},
    {"screlu", {"dense", "select", "concat", "pairwise_mul"}},
    {"transpose", {"reshape", "matmul", "add"}},
    {"conv", {"relu", "max_pool"}},
    {"relu", {"max_pool", "max", "dense"}},
    {"cast", {"matmul", "cast", "gather", "mul"}},
    {"nibbles", {"cast", "matmul"}},
    {"sub", {"abs_pow"}},
    {"linear_combination", {"linear_combination", "neg"}}};

Index elements(const ir::Shape& shape) {
  return count(shape).at(is_batched(shape) ? ir::DimValues(1) : ir::DimValues());
}

Names all_ops() {
  Names names;
  for (const ir::OpGroup& group : ir::op_table()) {
    for (const ir::Op& op : group.ops) {
      if (op.build != nullptr && op.name != "custom") names.emplace_back(op.name);
    }
  }
  return names;
}

}  // namespace

Index Generator::size() {
  if (sketch_.is_to_time) return dice.pick({1, 2, 3, 4, 8, 16, 24, 33, 64, 100, 128, 256, 512, 1000});
  if (dice.between(0, 149) == 0) return 0;
  return dice.percent(80) ? dice.pick({1, 2, 2, 3, 3, 4, 4, 5, 6})
                          : dice.pick({7, 8, 12, 15, 16, 17, 33, 66});
}

ir::Dim Generator::extent() {
  if (!has_dims() || dice.percent(60)) return size();
  const ir::Dim range = dice.percent(15) ? batch() : ir::Dim(dice.pick(sketch_.ranges));
  return dice.percent(85) ? range : dice.pick({range + 1, range * 2, (range + 1) / 2});
}

ir::Shape Generator::shape() {
  ir::Shape shape(dice.pick({0, 1, 2, 2, 2, 2, 3, 3, 3, 4}));
  do {
    for (ir::Dim& size : shape) size = extent();
    if (!shape.empty() && dice.percent(has_dims() ? 45 : 65)) shape[0] = batch();
  } while (elements(shape) > most_elements_ / 4);
  return shape;
}

DType Generator::dtype() { return dice.percent(65) ? DType::f32 : static_cast<DType>(dice.between(0, 11)); }

Index Generator::axis(const Named& x) {
  const Index rank = std::ssize(x.type.shape);
  if (rank == 0) ir::fail("a scalar has no axis");
  return dice.percent(35) ? rank - 1 : dice.between(0, rank - 1);
}

std::vector<Named> Generator::result_types(const Step& step, const std::vector<Named>& arguments) {
  Sketch probe{.max_batch = sketch_.max_batch,
               .ranges = sketch_.ranges,
               .top = {.steps = {step}, .results = {step.name}}};
  if (step.op == "top_k") probe.top.results = {step.name + ".indices", step.name + ".values"};
  if (step.op == "scan" || step.op == "call" || step.op == "if" || step.op == "while") {
    probe.functions = sketch_.functions;
    probe.top.results.clear();
    for (const std::string& name : probe.functions.back().results)
      probe.top.results.push_back(step.name + '.' + name);
  }
  for (const Named& x : arguments) {
    const auto is_x = [&](const Leaf& leaf) { return leaf.value.name == x.name; };
    if (std::isalpha(x.name[0]) && std::ranges::none_of(probe.top.leaves, is_x))
      probe.top.leaves.push_back({"inputs", x});
  }
  const ir::Module module = compiler::parse_graph(to_json(probe), "probe.json");
  std::vector<Named> results;
  for (const ir::Declaration& output : module.entries[0].outputs) {
    if (elements(output.type.shape) > most_elements_ || output.type.shape.size() > 5) ir::fail("too large");
    results.push_back({output.name, output.type});
  }
  return results;
}

Named Generator::add(std::string_view op, const std::vector<Named>& arguments,
                     const std::string& attributes) {
  Step step{new_name('n'), std::string(op), {}, attributes};
  for (const Named& x : arguments) step.arguments.push_back(x.name);
  step.results = result_types(step, arguments);
  pool_.insert(pool_.end(), step.results.begin(), step.results.end());
  body_.steps.push_back(std::move(step));
  return pool_.back();
}

Named Generator::fresh(const ir::Type& type, char letter) {
  const bool varies = !is_fixed(type.shape);
  if (elements(type.shape) > 4 * most_elements_) ir::fail("too large");
  if (varies && (depth_ > 0 || dice.percent(5))) {
    ir::Type fixed = type;
    std::ranges::replace_if(fixed.shape, std::not_fn(&ir::Dim::is_fixed), 1);
    return add("broadcast", {fresh(fixed, letter)}, attribute("shape", type.shape));
  }
  const bool suits_state = std::ranges::all_of(
      type.shape, [](const ir::Dim& size) { return size.is_fixed() || size.symbol() != nullptr; });
  const char* section = depth_ > 0                                          ? "params"
                        : suits_state && dice.percent(has_dims() ? 15 : 10) ? "state"
                        : varies || dice.percent(25)                        ? "inputs"
                                                                            : "params";
  const bool differentiable = (ir::kind_of(type.dtype) & ir::inexact) != 0;
  body_.leaves.push_back(
      {section, {new_name(letter != 0 ? letter : section[0]), type}, differentiable && dice.percent(80)});
  return pool_.emplace_back(body_.leaves.back().value);
}

Named Generator::of_type(const ir::Type& type) {
  std::vector<Named> found = pool_;
  std::erase_if(found, [&](const Named& x) { return x.type != type; });
  return !found.empty() && dice.percent(65) ? dice.pick(found) : fresh(type);
}

Named Generator::partner(const Named& x) {
  ir::Type type = x.type;
  if (type.dtype != DType::boolean && dice.percent(20)) {
    return {ir::is_integer(type.dtype) ? dice.pick({"1", "2", "3", "7"})
                                       : dice.pick({"0", "1", "2", "3", "-1", "0.5", "-0.3"})};
  }
  if (dice.percent(40)) {
    for (ir::Dim& extent : type.shape) extent = dice.percent(50) ? 1 : extent;
    while (!type.shape.empty() && type.shape[0] == 1 && dice.percent(70))
      type.shape.erase(type.shape.begin());
  }
  return of_type(type);
}

Named Generator::indices(const ir::Shape& shape, const ir::Dim& low, const ir::Dim& high) {
  Named raw = of_type({dice.pick({DType::i32, DType::i32, DType::i64, DType::i16, DType::i8}), shape});
  if (dice.percent(3) || (high - low).max() < 0) return raw;
  const auto number = [&](const ir::Dim& size) {
    if (size.is_fixed()) return Named{to_string(size)};
    return add(
        "full", {},
        attribute("shape", ir::Shape{}) + attribute("value", size) + attribute("dtype", raw.type.dtype));
  };
  const Named count =
      (high - low).min() < 0 ? add("maximum", {number(high - low + 1), {"1"}}) : number(high - low + 1);
  const Named wrapped = add("rem", {add("abs", {raw}), count});
  return low == 0 ? wrapped : add("add", {wrapped, number(low)});
}

Named Generator::positive(const Named& x) {
  if (!std::isalpha(x.name[0]) || ir::is_complex(x.type.dtype) || dice.percent(5)) return x;
  return add("add", {add("abs", {x}), {"1"}});
}

Named Generator::source_of(const Named& x) {
  std::string name = x.name;
  for (auto step = body_.steps.rbegin(); step != body_.steps.rend(); ++step) {
    const bool gives_it = name.substr(0, name.find('.')) == step->name && !step->arguments.empty();
    if (gives_it && (name == x.name || dice.percent(80))) name = step->arguments[0];
  }
  const auto found = std::ranges::find(pool_, name, &Named::name);
  return found == pool_.end() ? x : *found;
}

// Something of `type` that depends on x.
Named Generator::shaped_like(Named x, const ir::Type& type) {
  if (x.type == type) return x;
  if (x.type.dtype != type.dtype) x = add("cast", {x}, attribute("dtype", type.dtype));
  if (x.type == type) return x;
  if ((ir::kind_of(type.dtype) & ir::arithmetic) == 0) return of_type(type);
  const bool keeps_rows = ir::is_batched(x.type.shape) && ir::is_batched(type.shape);
  ir::Axes axes = ir::all_axes(std::ssize(x.type.shape));
  if (keeps_rows) axes.erase(axes.begin());
  x = add(ir::is_integer(type.dtype) || count(x.type.shape).min() <= 0 ? "sum" : "mean", {x},
          attribute("axes", axes));
  ir::Shape column(type.shape.size(), 1);
  if (keeps_rows) column[0] = batch();
  return add("add", {of_type(type), add("reshape", {x}, attribute("shape", shape_json(column)))});
}

std::string Generator::define_function(const std::vector<Named>& arguments, Index carries, Ending ending) {
  if (depth_ == 2) ir::fail("too deep");
  Generator inner(sketch_, dice, names_, depth_ + 1);
  for (const Named& x : arguments)
    inner.body_.arguments.push_back(inner.pool_.emplace_back(Named{new_name('a'), x.type}).name);
  inner.grow(dice.between(1, 4));
  const Named latest = inner.pool_.back();
  std::vector<Named> results;
  for (Index i = 0; i < carries; ++i) {
    Named next =
        dice.percent(30) ? inner.of_type(arguments[i].type) : inner.shaped_like(latest, arguments[i].type);
    if (ir::is_real(next.type.dtype) && dice.percent(60))
      next = inner.add("tanh", {inner.add("add", {next, Named(inner.pool_[i])})});
    results.push_back(next);
  }
  if (ending == Ending::anything && (carries == 0 || dice.percent(70))) results.push_back(latest);
  if (ending == Ending::anything && dice.percent(25)) results.push_back(dice.pick(inner.pool_));
  if (ending == Ending::condition) results.push_back(inner.condition_on(latest));
  for (const Named& result : results) inner.body_.results.push_back(inner.add("identity", {result}).name);
  inner.body_.name = new_name('f');
  return '"' + sketch_.functions.emplace_back(inner.body_).name + '"';
}

Named Generator::condition_on(const Named& x) { return add("gt", {shaped_like(x, {DType::f32}), {"0.1"}}); }

Named Generator::branch(const Named& x) {
  std::vector arguments{x, dice.pick(pool_)};
  const Index results = dice.between(1, 2);
  // The results take the names in the function that is defined last.
  std::string attributes = attribute("else", define_function(arguments, results, Ending::nothing));
  attributes += attribute("then", define_function(arguments, results, Ending::nothing));
  arguments.insert(arguments.begin(), dice.percent(50) ? of_type({DType::boolean}) : condition_on(x));
  return add("if", arguments, attributes);
}

Named Generator::repeat(const Named& x) {
  const std::vector arguments{x, dice.pick(pool_)};
  const Index carries = dice.between(1, 2);
  const std::string function = attribute("function", define_function(arguments, carries, Ending::condition));
  return add("while", arguments,
             function + attribute("carries", carries) + attribute("max_steps", dice.between(1, 5)));
}

Named Generator::call(const Named& x) {
  const std::vector arguments{x, dice.pick(pool_)};
  return add("call", arguments, attribute("function", define_function(arguments, 0)));
}

Named Generator::scan(const Named& x) {
  const Index along = axis(x);
  const ir::Dim steps = x.type.shape[along];
  if ((steps.depends_on_batch() && !has_dims()) || steps == 0 || steps.max() > 9)
    ir::fail("no good axis for steps");
  ir::Type slice = x.type;
  slice.shape.erase(slice.shape.begin() + along);
  const Index carries = dice.pick({0, 1, 1, 1, 2, 2});
  const Index sequences = dice.pick({0, 1, 1, 1, 1, 2, 2});
  std::vector<Named> arguments;
  arguments.reserve(carries);
  for (Index i = 0; i < carries; ++i)
    arguments.push_back(dice.percent(80) ? of_type(slice) : dice.pick(pool_));
  for (Index i = 0; i < sequences; ++i) arguments.push_back(i == 0 ? x : of_type(x.type));
  if (dice.percent(40)) arguments.push_back(dice.percent(50) ? of_type(slice) : dice.pick(pool_));
  std::vector<Named> inside = arguments;
  for (Index i = 0; i < sequences; ++i) inside[carries + i].type = slice;
  std::string attributes = attribute("function", define_function(inside, carries));
  if (sequences == 0) attributes += attribute("steps", steps);
  attributes += attribute("carries", carries) + attribute("sequences", sequences) + attribute("axis", along);
  return add("scan", arguments, attributes + attribute("reverse", dice.percent(30)));
}

Named Generator::operand_for(const ir::Op& op) {
  std::vector<Named> found = pool_;
  std::erase_if(found, [&](const Named& x) { return (op.accepts & ir::kind_of(x.type.dtype)) == 0; });
  if (found.empty()) return fresh({op.accepts == ir::integers ? DType::i32 : dtype(), shape()});
  return dice.percent(65) ? found.back() : dice.pick(found);
}

void Generator::draw(std::string_view name) {
  const ir::Op& op = *ir::find_op(name);
  if (depth_ > 0 && op.name == "batch_norm") ir::fail("a scan cannot update state");
  apply_op(*this, op, operand_for(op));
}

// Only the mild result joins the pool: most ops would lose all their digits to the values on the way.
void Generator::draw_extremes() {
  const Named x = operand_for(*ir::find_op("softmax"));
  const std::size_t before = pool_.size();
  const Named result = through_extremes(*this, x);
  pool_.resize(before);
  pool_.push_back(result);
}

// Takes back all that `draw` has added, if the reader refuses any of it.
bool Generator::attempt(const std::function<void()>& draw) {
  const std::array before{pool_.size(), body_.steps.size(), body_.leaves.size(), sketch_.functions.size()};
  try {
    draw();
    return true;
  } catch (const ir::Error&) {
    pool_.resize(before[0]);
    body_.steps.resize(before[1]);
    body_.leaves.resize(before[2]);
    sketch_.functions.resize(before[3]);
    return false;
  }
}

void Generator::grow(Index steps) {
  static const Names table = all_ops();
  for (int tries = 0; steps > 0 && tries < 100; ++tries) {
    const auto sequel = sequels.find(body_.steps.empty() ? "" : body_.steps.back().op);
    const std::string op = sequel != sequels.end() && dice.percent(50) ? dice.pick(sequel->second)
                           : dice.percent(50)                          ? dice.pick(favourites)
                                                                       : dice.pick(table);
    if (attempt([&] { dice.percent(10) ? draw_extremes() : draw(op); })) --steps;
  }
}

void Generator::add_loss_term(Named x) {
  if (ir::is_complex(x.type.dtype)) x = add(dice.pick({"real", "imag", "abs"}), {x});
  if (x.type.dtype != DType::f32) x = add("cast", {x}, attribute("dtype", DType::f32));
  if (dice.percent(50)) x = add("mul", {x, fresh(x.type)});
  const char* mean = count(x.type.shape).min() <= 0 ? "sum" : "mean";  // which has no value for no elements
  sketch_.loss_terms.push_back(add(dice.pick({"sum", mean, "sum_squares"}), {x}).name);
}

// The state with more along an axis whose range it alone has, or else anything of its type.
Named Generator::grown(const Named& state) {
  for (Index axis = 0; axis < std::ssize(state.type.shape); ++axis) {
    const ir::Dim& range = state.type.shape[axis];
    Index holders = 0;
    for (const Leaf& leaf : body_.leaves)
      holders += leaf.section == "state" ? std::ranges::count(leaf.value.type.shape, range) : 0;
    if (range.symbol() == nullptr || range.is_batch() || holders > 1 || dice.percent(20)) continue;
    const Named more =
        of_type({state.type.dtype, with_size(state.type.shape, axis, dice.percent(50) ? extent() : 1)});
    if (more.name.starts_with('s') && ir::contains(more.type.shape, range))
      break;  // which would have to grow too
    return add("concat", dice.percent(80) ? std::vector{state, more} : std::vector{more, state},
               attribute("axis", axis));
  }
  return of_type(state.type);
}

void Generator::add_updates() {
  for (const Leaf& leaf : std::vector(body_.leaves)) {
    if (leaf.section != "state" || dice.percent(15)) continue;
    const Named& state = leaf.value;
    const bool scatters = state.type.dtype != DType::boolean && !state.type.shape.empty() &&
                          state.type.shape.back().at(0) > 0 && dice.percent(40);
    try {
      const Named next =
          scatters ? apply_op(*this, *ir::find_op(dice.percent(50) ? "scatter" : "scatter_add"), state)
                   : grown(state);
      sketch_.updates.emplace_back(state.name, next.name);
    } catch (const ir::Error&) {
      continue;
    }
  }
}

void Generator::grow_layer() {
  most_elements_ = 60'000;
  while (body_.steps.empty()) attempt([&] { add_layer(*this); });
  finish();
}

void Generator::grow_top_level() {
  fresh({dtype(), shape()});
  grow(dice.between(2, 10));
  finish();
}

void Generator::finish() {
  std::vector<Named> ends = pool_;
  std::erase_if(ends, [&](const Named& x) {
    const auto reads_x = [&](const Step& step) { return ir::contains(step.arguments, x.name); };
    return (std::ranges::any_of(body_.steps, reads_x) && !dice.percent(5)) ||
           elements(x.type.shape) > most_elements_;
  });
  for (const Named& x : ends) {
    const bool trains =
        (ir::kind_of(x.type.dtype) & (ir::inexact | ir::narrow_floats)) != 0 && dice.percent(85);
    if (trains) attempt([&] { add_loss_term(x); });
    if (!trains || body_.results.empty() || dice.percent(50)) body_.results.push_back(x.name);
  }
  add_updates();
  sketch_.top = body_;
}

Sketch random_sketch(std::uint64_t seed) {
  Dice dice(seed);
  int names = 0;
  // A layer's rows each take the evaluator far longer.
  Sketch sketch{seed < first_layer ? dice.pick({7, 7, 40, 300}) : dice.pick({3, 7, 7, 17})};
  if (seed >= first_to_time) {
    sketch.max_batch = dice.pick({1, 16, 128});
    sketch.is_to_time = true;
  } else if (seed >= first_with_dims && (seed < first_layer || seed % 4 == 0)) {
    sketch.max_batch = dice.pick({3, 5, 7, 18});
    for (const char* name : {"time", "width"}) {
      const Index min = dice.pick({0, 1, 1, 2, 4});
      sketch.ranges.push_back({name, min, min + dice.pick({2, 4, 5, 8, 18, 36, 64})});
    }
  }
  Generator generator(sketch, dice, names, 0);
  seed < first_layer || sketch.is_to_time ? generator.grow_top_level() : generator.grow_layer();
  return sketch;
}

}  // namespace ingot::hunt
