#include "passes/graph/narrowing.hpp"

#include <fmt/ranges.h>

#include "ir/graph/schedule.hpp"
#include "passes/fuse/phases.hpp"
#include "passes/graph/encodings.hpp"
#include "passes/graph/rewrite.hpp"

namespace ingot::passes {
namespace {

// For each node, whether it depends on integers that the graph has made floats of, as decoded weights do.
std::vector<bool> find_decoded(Graph& graph) {
  std::vector<bool> has_parameter(graph.size());
  std::vector<bool> is_decoded(graph.size());
  for (NodeId id = 0; id < graph.size(); ++id) {
    const Value x = graph[id];
    const auto any_operand = [&](const std::vector<bool>& holds) {
      return std::ranges::any_of(x.node().operands, [&](NodeId operand) { return holds[operand]; });
    };
    has_parameter[id] = x.is_argument(Role::param) || any_operand(has_parameter);
    is_decoded[id] = any_operand(is_decoded) || (has_parameter[id] && x.is(OpId::cast) &&
                                                 is_real(x.dtype()) && is_integer(x.operand(0).dtype()));
  }
  return is_decoded;
}

bool widens_narrow_float(Value x) {
  return x.is(OpId::cast) && x.dtype() == DType::f32 && is_narrow_float(x.operand(0).dtype());
}

// The axis of x's operand that becomes x's `axis`, if x only hands on the operand's values along it.
std::optional<Index> axis_before(Value x, Index axis) {
  if (x.is(OpId::identity, OpId::stop_gradient) || widens_narrow_float(x)) return axis;
  if (x.is(OpId::broadcast) && x.operand(0).size(axis) == x.size(axis)) return axis;
  if (x.is(OpId::transpose)) return x.as<attr::Transpose>().order[axis];
  if (!x.is(OpId::reshape) || !only_moves_units(x)) return {};
  Index longer_axes_before = std::ssize(without_units({x.shape().begin(), x.shape().begin() + axis}));
  for (Index own = 0; own < x.operand(0).rank(); ++own) {
    if (x.operand(0).size(own) != 1 && longer_axes_before-- == 0) return own;
  }
  return {};
}

// An operand that may be a matrix of weights, and the axis along which its groups must run.
struct WeightOperand {
  Index position;
  Index axis;
};

std::vector<WeightOperand> weight_operands(Value x, Encoding encoding) {
  if (x.is(OpId::matmul)) {
    // A sparse product widens its table in registers, but has no place for scales.
    if (x.operand(0).is(OpId::multi_hot) && has_scales(encoding)) return {};
    return {{0, x.operand(0).rank() - 1}, {1, std::max<Index>(x.operand(1).rank() - 2, 0)}};
  }
  const bool gathers_rows = x.is(OpId::gather) && x.axis() != x.rank() - 1 &&
                            x.operand(0).is(OpId::broadcast) && x.operand(0).operand(0).size(-1) == 1;
  if (gathers_rows) return {{1, x.rank() - 1}};
  return {};
}

class Narrower {
 public:
  Narrower(Graph& graph, Encoding encoding)
      : graph_(graph),
        encoding_(encoding),
        is_prepared_(depends_on_parameters_alone(graph)),
        is_decoded_(find_decoded(graph)) {}

  std::vector<NarrowedMatrix> run() {
    for (NodeId id = 0; id < graph_.size(); ++id) {
      const Value x = graph_[id];
      Values operands;
      for (const NodeId operand : x.node().operands) operands.push_back(images_[operand]);
      Node node = x.node();
      next_.origin = node.origin;
      // What `prepare` computes reads the exact weights. Its result may be narrowed in turn.
      for (const auto [position, axis] : weight_operands(x, encoding_)) {
        const Value decoded = is_prepared_[id] ? Value{} : narrowed(x.operand(position), axis);
        if (!decoded) continue;
        operands[position] = decoded;
        node.type.dtype = DType::f32;  // this changes only a gather of narrow floats
      }
      images_.push_back(cast(next_.copy(node, operands), x.dtype()));
    }
    next_.results = graph_.results;
    for (Result& result : next_.results) result.node = images_[result.node].id();
    graph_ = without_dead_nodes(next_);
    return matrices_;
  }

 private:
  [[nodiscard]] bool is_worth_encoding(Value x, Index axis) const {
    if (!is_prepared_[x.id()] || is_decoded_[x.id()] || without_units(x.shape()).size() < 2 ||
        count(x.shape()).fixed() < least_narrowed_weights || widened(x.dtype()) != DType::f32) {
      return false;
    }
    return encoded_bytes(x.shape(), axis, encoding_) < x.type().bytes().fixed();
  }

  // x by way of its encoding, or nothing if it stays as it is. The encoding goes before the views of a
  // matrix, so that a tied table has one for all its uses.
  Value narrowed(Value x, Index axis) {
    if (x.size(axis) == 1) return {};
    Values views;
    for (; const std::optional<Index> before = axis_before(x, axis); x = x.operand(0)) {
      if (x.form() == Form::view) views.push_back(x);
      axis = *before;
    }
    if (!is_worth_encoding(x, axis)) return {};
    const auto [known, is_new] = decoded_.try_emplace({x.id(), has_scales(encoding_) ? axis : 0});
    if (is_new) known->second = encode(x, axis);
    return known->second ? through_views(known->second, views) : Value{};
  }

  Value encode(Value x, Index axis) {
    const std::vector<std::string> parameters = parameters_of(x);
    if (parameters.empty()) return {};
    const std::string name = fmt::format("{}", fmt::join(parameters, ", "));
    matrices_.push_back({name, x.type(), encoded_bytes(x.shape(), axis, encoding_)});

    Origin own = *next_.origin;
    own.stem = fmt::format("{}.{}", parameters[0], name_of(encoding_));
    own.is_encoding = true;
    const auto readers = std::exchange(next_.origin, std::make_shared<Origin>(own));
    const Value decoded = through_encoding(cast(images_[x.id()], DType::f32), axis, encoding_, name);
    next_.origin = readers;
    return decoded;
  }

  Graph& graph_;
  Encoding encoding_;
  std::vector<bool> is_prepared_;
  std::vector<bool> is_decoded_;
  Graph next_;
  Values images_;                                      // in `next_`, of each node of `graph_`
  std::map<std::pair<NodeId, Index>, Value> decoded_;  // by the matrix and the axis of its groups
  std::vector<NarrowedMatrix> matrices_;
};

}  // namespace

std::vector<NarrowedMatrix> narrow_weights(Graph& graph, Encoding encoding) {
  return Narrower(graph, encoding).run();
}

}  // namespace ingot::passes
