#include "tests/random/trial.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "codegen/api/dims.hpp"
#include "compiler/reader/printed.hpp"
#include "compiler/reader/reader.hpp"
#include "tests/random/dice.hpp"
#include "tests/random/extremes.hpp"
#include "tests/random/targets.hpp"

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

// The tensor in the first part of each axis of another shape, cut or padded with zeros.
Tensor resized(const Tensor& tensor, const ir::Shape& shape) {
  Tensor result = Tensor::zeros({tensor.type.dtype, shape});
  ir::Shape common;
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    common.emplace_back(std::min(shape[axis].fixed(), tensor.type.shape[axis].fixed()));
  for_each_position(common, {result.layout(), tensor.layout()},
                    [&](const Index* at) { result.elements[at[0]] = tensor.elements[at[1]]; });
  return result;
}

Tensor plus(Tensor tensor, double amount) {
  for (Number& x : tensor.elements) x = Number::from_real(x.real() + amount, tensor.type.dtype);
  return tensor;
}

void share_all_bands(ir::Statement& statement) {
  if (auto* loop = statement.as<ir::BandLoop>()) loop->rows_per_thread = 1;
  std::ranges::for_each(statement.body, share_all_bands);
}

}  // namespace

// The second turn tries the least sizes, and the third the largest. A turn on which state would outgrow its
// range is unfair.
ir::DimValues Trial::draw_dims(std::int64_t seed, int turn, bool is_large) const {
  Dice dice(seed * 4 + turn);
  for (int attempt = 0; attempt < 20; ++attempt) {
    ir::DimValues dims(
        std::min(is_large ? dice.pick({15, 16, 17, 31, 33, 40, 65}) : dice.between(1, 7), module.max_batch));
    // Generated code without dims learns the batch from its spans.
    const auto has_batch = [](const ir::Declaration& input) {
      return count(input.type.shape).depends_on_batch();
    };
    if (module.ranges.size() == 1 && std::ranges::none_of(module.inputs, has_batch)) dims = 1;
    for (const ir::Symbol& range : std::span(module.ranges).subspan(1)) {
      const bool is_extreme = attempt == 0 && (turn == 1 || turn == 2);
      dims[range.name] = !is_extreme ? dice.between(range.min, range.max) : turn == 1 ? range.min : range.max;
    }
    const auto fits = [&](const ir::Symbol& range) {
      const auto& next = module.entries[0].next_dims;
      return !next.contains(range.name) ||
             (next.at(range.name).at(dims) >= range.min && next.at(range.name).at(dims) <= range.max);
    };
    if (std::ranges::all_of(module.ranges, fits)) return dims;
  }
  throw Unfair{};
}

ir::Shape Trial::state_capacity(const std::string& name) const {
  return shape_at(capacity_of(find(module.state, name)->type.stored().shape), data.dims);
}

Trial::Trial(const std::string& json, std::int64_t seed, int turn)
    : module(compiler::parse_graph(json, "graph.json")) {
  Dice dice(~seed);
  // Mostly a few rows, which is quick, and sometimes enough to fill vectors and register blocks.
  const bool is_large = dice.percent(15);
  data = test::random_data(module, draw_dims(seed, turn, is_large), seed, -20, 20);
  fill_extremes(data);
  tile_rows_ = is_large ? dice.pick({16, 32, 128}) : dice.pick({1, 2, 3, 4, 8});
  // The graphs are far too small for the real target to cut them into bands.
  if (seed % 4 != 0)
    options_.target = {
        .bytes_to_band = 0, .band_rows = tile_rows_, .strip_bytes = dice.pick({0, 8000, 30000})};
  // Nor would it choose Winograd's method for them, or all sizes of tile.
  options_.target.winograd_gain = 0;
  options_.target.winograd_slots = dice.pick({1, 5, 96});
  options_.target.winograd_point_cost = dice.pick({-40, -3, 7});
  options_.target.attending_queries = dice.pick({1, 1, 8});
  options_.target = with_low_thresholds(options_.target, seed);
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
  options.passes.target = options_.target;
  ir::Compiled compiled = compiler::compile(module, options).compiled;
  for (ir::Program& program : compiled.entries[0].programs) {
    for (ir::Function& function : program.functions) {
      for (ir::Statement& statement : function.body) {
        share_all_bands(statement);
        auto* loop = statement.as<ir::TileLoop>();
        if (loop == nullptr) continue;
        loop->rows = loop->rows.is_fixed() ? std::min(loop->rows.fixed(), tile_rows_)
                                           : loop->rows / loop->rows.max() + (tile_rows_ - 1);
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
  throw std::logic_error(
      fmt::format("{}: {} at {}", what, difference, static_cast<const ir::DimValues::map&>(data.dims)));
}

void Trial::check_run(const std::string& what, bool training, bool all_outputs, const Runner& run) const {
  Memory memory;
  for (const auto& [key, tensor] : data.tensors)
    memory[key] =
        (key.first == Role::state ? resized(tensor, state_capacity(key.second)) : tensor).to_bytes();
  for (const ir::Symbol& range : codegen::state_ranges(module)) {
    const Tensor value{{DType::i64}, {Number::from_integer(data.dims.at(range.name), DType::i64)}};
    memory[{Role::state, codegen::stored_dim_name(range.name)}] = value.to_bytes();
  }
  const auto read_back = [&](const test::Key& key, const ir::Type& type) {
    const ir::Shape stored = key.first == Role::state ? state_capacity(key.second) : type.shape;
    return resized(Tensor::from_bytes(type.dtype, sizes_at(stored, {}), memory[key]), type.shape);
  };
  Dice dice(data.seed + 1);
  const ir::Graph& graph = references_[training];
  for (const auto& [role, name, node, function] : graph.results) {
    const ir::Type type{graph.node(node).type.dtype, ir::shape_at(graph.node(node).type.shape, data.dims)};
    if (role == Role::param_grad) {
      memory[{role, name}] = plus(Tensor::zeros(type), earlier_gradient).to_bytes();
    } else if (role != Role::update && (all_outputs || dice.percent(50))) {
      memory[{role == Role::loss ? Role::output : role, name}].assign(type.bytes().fixed(), std::byte{0xFF});
    }
  }
  const std::string error = run(memory);
  for (const auto& [key, before] : data.tensors) {
    const bool is_updated =
        error.empty() && key.first == Role::state && (fails_[training] || expected_[training].contains(key));
    if (!is_updated && read_back(key, before.type).to_bytes() != before.to_bytes())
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
    actual[key] = read_back(key, tensor.type);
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
    std::erase(options.derivations, &passes::derive_accumulators);  // the machine cannot run those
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
          for (const ir::Buffer& count : compiled.preparation.buffers) {
            if (count.role == Role::output)
              memory[{count.role, count.name}].resize(count.type.bytes().fixed());
          }
          return run_program(compiled.preparation, program, memory, data.dims, data.seed);
        });
      }
    }
  }
}

}  // namespace ingot::hunt
