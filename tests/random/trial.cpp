#include "tests/random/trial.hpp"

#include <cmath>

#include "compiler/reader/printed.hpp"
#include "compiler/reader/reader.hpp"
#include "tests/random/dice.hpp"
#include "tests/random/extremes.hpp"

namespace ingot::hunt {
namespace {

using ir::Number;
using ir::Role;
using ir::Tensor;
using test::Tensors;

constexpr double tolerance = 5e-4;
constexpr double earlier_gradient = 0.25;  // which a call must add to

void in_precision(ir::Type& type, DType real) { type.dtype = ir::is_real(type.dtype) ? real : type.dtype; }

Tensors results_in(DType real, const ir::Graph& graph, test::Data data, bool training, double scale) {
  ir::Graph other;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    ir::Node node = graph.node(id);
    in_precision(node.type, real);
    ir::Values operands;
    for (const ir::NodeId operand : node.operands) operands.push_back(other[operand]);
    other.copy(node, operands);
  }
  other.results = graph.results;
  for (auto& named : data.tensors) {
    Tensor& tensor = named.second;
    if (!ir::is_real(tensor.type.dtype)) continue;
    tensor.type.dtype = real;
    for (Number& x : tensor.elements) x = Number::from_real(x.real() * scale, real);
  }
  return test::results_of(other, data, training);
}

Tensor plus(Tensor tensor, double amount) {
  for (Number& x : tensor.elements) x = Number::from_real(x.real() + amount, tensor.type.dtype);
  return tensor;
}

}  // namespace

Trial::Trial(const std::string& json, std::int64_t seed) : module(compiler::parse_graph(json, "graph.json")) {
  Dice dice(~seed);
  // Mostly a few rows, which is quick, and sometimes enough to fill vectors and register blocks.
  const bool is_large = dice.percent(15);
  const Index batch = is_large ? dice.pick({15, 16, 17, 31, 33, 40, 65}) : dice.between(1, 7);
  // Generated code learns the batch from its spans.
  const bool has_batch = std::ranges::any_of(
      module.inputs, [](const ir::Declaration& input) { return ir::is_batched(input.type.shape); });
  data = test::random_data(module, has_batch ? std::min(batch, module.max_batch) : 1, seed, -20, 20);
  fill_extremes(data);
  tile_rows_ = is_large ? dice.pick({16, 32, 128}) : dice.pick({1, 2, 3, 4, 8});
  options_.optimise = dice.percent(88);
  for (Index off = dice.pick({0, 0, 0, 0, 1, 4}); off > 0; --off)
    options_.disabled.insert(dice.pick(passes::all_passes()));
  for (const bool training : {false, true}) {
    references_[training] = compiler::reference_graph(module, module.entries[0], training);
    try {
      expected_[training] = test::results_of(references_[training], data, training);
    } catch (const ir::Error&) {
      fails_[training] = true;
    }
  }
}

ir::Compiled Trial::compile(compiler::CompileOptions options) const {
  options.passes.optimise = options_.optimise;
  options.passes.disabled = options_.disabled;
  ir::Compiled compiled = compiler::compile(module, options).compiled;
  for (ir::Program& program : compiled.entries[0].programs) {
    for (ir::Function& function : program.functions) {
      for (ir::Statement& statement : function.body) {
        auto* loop = statement.as<ir::TileLoop>();
        if (loop == nullptr) continue;
        loop->rows = std::min(loop->rows, tile_rows_);
        loop->rows_per_thread = 1;
      }
    }
  }
  return compiled;
}

// Values that differ by a few roundings must give the same results, too.
bool Trial::is_fair(bool training) const {
  for (const auto& [real, scale] :
       {std::pair{DType::f64, 1.0}, {DType::f32, 1.0}, {DType::f32, 1 + 3e-7}, {DType::f32, 1 - 7e-7}}) {
    try {
      const Tensors other = results_in(real, references_[training], data, training, scale);
      if (!test::difference(expected_[training], other, tolerance / 8).empty()) return false;
    } catch (const ir::Error&) {
      return false;
    }
  }
  return true;
}

void Trial::compare(const std::string& what, bool training, const Tensors& actual) const {
  const std::string difference = test::difference(expected_[training], actual, tolerance);
  if (difference.empty()) return;
  if (!is_fair(training)) throw Unfair{};
  throw std::logic_error(fmt::format("{}: {} (batch {})", what, difference, data.batch));
}

void Trial::check_run(const std::string& what, bool training, bool all_outputs, const Runner& run) const {
  Memory memory;
  for (const auto& [key, tensor] : data.tensors) memory[key] = tensor.to_bytes();
  const Memory before = memory;
  Dice dice(data.seed + 1);
  const ir::Graph& graph = references_[training];
  for (const auto& [role, name, node, function] : graph.results) {
    const ir::Type type{graph.node(node).type.dtype, ir::with_batch(graph.node(node).type.shape, data.batch)};
    if (role == Role::param_grad) {
      memory[{role, name}] = plus(Tensor::zeros(type), earlier_gradient).to_bytes();
    } else if (role != Role::update && (all_outputs || dice.percent(50))) {
      memory[{role == Role::loss ? Role::output : role, name}].assign(type.bytes().fixed(), std::byte{0xFF});
    }
  }
  const std::string error = run(memory);
  for (const auto& [key, bytes] : before) {
    const bool is_updated =
        error.empty() && key.first == Role::state && (fails_[training] || expected_[training].contains(key));
    if (!is_updated && memory[key] != bytes)
      throw std::logic_error(what + ": it changed '" + key.second + "'");
  }
  // An error is certain only where a result depends on the faulty element.
  if (fails_[training]) return;
  if (!error.empty()) {
    if (!is_fair(training)) throw Unfair{};
    throw std::logic_error(what + ": it failed with: " + error);
  }
  Tensors actual;
  for (const auto& [key, tensor] : expected_[training]) {
    if (!memory.contains(key)) continue;
    actual[key] = Tensor::from_bytes(tensor.type.dtype, sizes_at(tensor.type.shape, data.batch), memory[key]);
    if (key.first == Role::param_grad) actual[key] = plus(actual[key], -earlier_gradient);
  }
  compare(what, training, actual);
}

void Trial::check_passes() const {
  for (const bool training : {false, true}) {
    if (training && !module.entries[0].loss) continue;
    std::vector<std::pair<std::string, ir::Graph>> stages;
    compiler::CompileOptions options{.inference = !training, .separate = training, .fused = training};
    options.passes.observe = [&](const passes::Pass& pass, int /*rewrites*/, const ir::Graph& graph) {
      stages.emplace_back(pass.name, graph);
    };
    const ir::Compiled compiled = compile(options);
    for (const auto& [pass, graph] : stages) {
      const std::string printed = to_string(graph);
      if (to_string(compiler::parse_printed_graph(printed, pass)) != printed)
        throw std::logic_error("after " + pass + ": the printed graph reads back as another");
    }
    const auto results = [&](const ir::Graph& graph) { return test::results_of(graph, data, training); };
    if (!fails_[training] && !stages.empty() &&
        !test::difference(expected_[training], results(stages.back().second), tolerance).empty()) {
      for (const auto& [pass, graph] : stages) compare("after " + pass, training, results(graph));
    }
    for (const ir::Program& program : compiled.entries[0].programs) {
      for (const bool all_outputs : {true, false}) {
        check_run(program.functions.back().name, training, all_outputs, [&](Memory& memory) {
          for (const ir::Buffer& buffer : program.buffers) {
            const auto& casts = compiled.entries[0].weight_casts;
            if (std::ranges::count(casts, buffer.name, &ir::WeightCast::name) > 0)
              memory[{buffer.role, buffer.name}].resize(buffer.type.bytes().fixed());
          }
          return run_program(program, memory, data.batch, data.seed);
        });
      }
    }
  }
}

}  // namespace ingot::hunt
