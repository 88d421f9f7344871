#include "ir/graph/verify.hpp"

#include "ingot/kernel_sizes.hpp"
#include "ir/graph/attention.hpp"
#include "ir/graph/build.hpp"
#include "ir/graph/loop.hpp"
#include "ir/graph/text.hpp"
#include "ir/limits.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

// Whether each size of `narrow` is 1 or that of `wide`, apart from `free_axis`.
bool fits(const Shape& narrow, const Shape& wide, Index free_axis = -1) {
  if (narrow.size() != wide.size()) return false;
  for (Index axis = 0; axis < std::ssize(wide); ++axis) {
    if (axis != free_axis && narrow[axis] != 1 && narrow[axis] != wide[axis]) return false;
  }
  return true;
}

// Whether a ≤ b with all symbols at their least, and at their most. Passes need not prove what they rely on.
bool is_at_most(const Dim& a, const Dim& b) {
  const Dim room = b - a;
  return room.substituted([](const Symbol& s) { return s.min; }).fixed() >= 0 &&
         room.substituted([](const Symbol& s) { return s.max; }).fixed() >= 0;
}

bool is_sound_elementwise(Value x) {
  const Op& op = x.op();
  const bool changes_dtype = x.is(OpId::cast, OpId::narrow, OpId::quantise);
  const std::size_t arity = x.is(OpId::linear_combination)          ? x.as<attr::Combination>().weights.size()
                            : op.build == nullptr && !changes_dtype ? 2
                                                                    : op.arguments.size();
  if (arity == 0 || x.node().operands.size() != arity) return false;
  const DType dtype = x.operand(x.arity() - 1).dtype();
  for (Index i = 0; i < x.arity(); ++i) {
    const DType wanted = i == 0 && x.is(OpId::where, OpId::checked) ? DType::boolean : dtype;
    if (x.operand(i).shape() != x.shape() || x.operand(i).dtype() != wanted) return false;
  }
  const bool compares = x.is(OpId::eq, OpId::ne, OpId::lt, OpId::le, OpId::gt, OpId::ge);
  const bool only_moves = (op.accepts & narrow_floats) != 0 || x.is(OpId::checked);
  if (is_narrow_float(dtype) && !only_moves) return false;
  const bool has_rule = op.evaluate != nullptr || op.expand != nullptr ||
                        (is_float(dtype) ? op.on_reals != nullptr : op.on_integers != nullptr);
  return has_rule && (changes_dtype || x.dtype() == (compares ? DType::boolean : dtype));
}

bool slides(const Attributes& attributes, const Shape& space, const Shape& patches) {
  const std::vector<Window>& windows = std::get<attr::Sliding>(attributes).windows;
  const std::size_t axes = windows.size();
  if (space.size() != axes + 2 || patches.size() != 2 * axes + 2) return false;
  for (std::size_t i = 0; i < axes; ++i) {
    const auto [size, stride, dilation] = windows[i];
    if (std::min(stride, dilation) < 1 || std::max(stride, dilation) > limits::axis ||
        patches[1 + axes + i] != size ||
        !is_at_most((patches[1 + i] - 1) * stride + Dim(size - 1) * dilation + 1, space[1 + i])) {
      return false;
    }
  }
  return space.front() == patches.front() && space.back() == patches.back();
}

bool is_sound_view(Value x, Value from) {
  if (x.is(OpId::reshape)) return count(from.shape()) == count(x.shape());
  if (x.is(OpId::broadcast)) return fits(from.shape(), x.shape());
  if (x.is(OpId::relabel)) {
    const auto meaning = [](const Dim& size) {
      return size.is_batch() && size.symbol()->stands_for ? *size.symbol()->stands_for : size;
    };
    return x.rank() > 0 && from.rank() > 0 &&
           with_size(x.shape(), 0, meaning(x.size(0))) == with_size(from.shape(), 0, meaning(from.size(0)));
  }
  if (x.is(OpId::window)) return slides(x.attributes(), from.shape(), x.shape());
  if (x.is(OpId::transpose)) {
    const Axes& order = x.as<attr::Transpose>().order;
    return std::ranges::is_permutation(order, all_axes(from.rank())) &&
           permuted(from.shape(), order) == x.shape();
  }
  if (!x.is(OpId::slice)) return from.shape() == x.shape();
  const auto [axis, start, step] = x.as<attr::Slice>();
  if (with_size(x.shape(), axis, from.rank() == x.rank() ? from.size(axis) : 0) != from.shape()) return false;
  if (x.size(axis) == 0) return true;
  // An empty slice may start anywhere within a step of the axis.
  const Index slack = x.size(axis).min() <= 0 ? std::min(std::abs(step), limits::axis) : 0;
  const auto is_inside = [&, size = from.size(axis)](const Dim& place) {
    return is_at_most(-slack, place) && is_at_most(place, size - 1 + slack);
  };
  return is_inside(start) && is_inside(start + (x.size(axis) - 1) * step);
}

// Of the ops on lists of features, and on rows that each choose a matrix. Operand 0 has those choices.
bool is_sound_sparse(Value x) {
  const Shape& picks = x.operand(0).shape();
  const auto is_shaped = [&](Index i, const Shape& shape) {
    return i < x.arity() && x.operand(i).shape() == shape;
  };
  const auto has_values_at = [&](Index i) {
    return x.arity() == i || (x.arity() == i + 1 && is_shaped(i, picks));
  };
  if (x.operand(0).dtype() != DType::i32 || picks.empty() || x.rank() == 0) return false;
  const Shape rows = with_size(picks, std::ssize(picks) - 1, x.size(-1));
  if (x.is(OpId::multi_hot)) return x.shape() == rows && has_values_at(1);
  if (x.arity() < 2 || x.operand(1).rank() == 0) return false;
  const Dim& first = x.operand(1).size(0);
  const Dim& last = x.operand(1).size(-1);
  if (x.is(OpId::sparse_product))
    return x.shape() == rows && is_shaped(1, {first, x.size(-1)}) && has_values_at(2);
  if (x.is(OpId::sparse_outer)) return x.rank() == 2 && is_shaped(1, rows) && has_values_at(2);
  if (x.arity() != 3 || picks.size() != 1 || x.operand(1).rank() != 2) return false;
  if (x.is(OpId::feature_sums)) return x.shape() == Shape{last} && is_shaped(2, {last});
  if (first != picks[0]) return false;
  if (x.is(OpId::routed_outer)) return x.rank() == 3 && x.size(1) == last && is_shaped(2, {first, x.size(2)});
  return x.shape() == Shape{first, x.size(-1)} && x.operand(2).rank() == 3 &&
         is_shaped(2, {x.operand(2).size(0), last, x.size(-1)});
}

bool contracts(const Shape& a, const Shape& b, const Axes& axes, const Shape& result) {
  return a.size() == b.size() && fits(b, joint_shape(a, b)) && fits(result, joint_shape(a, b)) &&
         collapsed_axes(joint_shape(a, b), result) == axes;
}

// Nibbles and groups need a depth of one axis. Scales and zeros have the codes' other sizes.
bool is_sound_decoding(Value x) {
  const auto& [axes, group, nibbles] = x.as<attr::Decoding>();
  if (x.arity() < 2 || x.arity() > 4 || axes.empty() || group < 1 || x.dtype() != DType::f32) return false;
  const Value a = x.operand(0), codes = x.operand(1);
  if (a.dtype() != DType::f32 || codes.rank() != x.rank() || !codes.is_fixed()) return false;
  const Shape weights = with_size(codes.shape(), axes.back(), codes.size(axes.back()) * (nibbles ? 2 : 1));
  const Index groups = (count(permuted(weights, axes)).fixed() - 1) / group + 1;
  Shape per_group = weights;
  for (const Index axis : axes) per_group[axis] = groups;
  const Values operands = x.operands();
  return contracts(a.shape(), weights, axes, x.shape()) &&
         permuted(a.shape(), axes) == permuted(weights, axes) &&
         (axes.size() == 1 || (groups == 1 && !nibbles)) &&
         std::all_of(operands.begin() + 2, operands.end(), [&](Value y) { return y.shape() == per_group; });
}

bool is_sound_convolution(Value x) {
  if (x.arity() != 2) return false;
  const Value picture = x.operand(0);
  const Value filters = x.is(OpId::convolution_outer) ? x : x.operand(1);
  const Value result = x.is(OpId::convolution_outer) ? x.operand(1) : x;
  const auto& own = x.as<attr::Convolution>();
  const bool is_depthwise = x.is(OpId::depthwise);
  const auto is_image = [](Value y) { return y.rank() == 4 && y.dtype() == DType::f32; };
  if (!std::ranges::all_of(Values{picture, filters, result}, is_image) || !filters.is_fixed() ||
      own.padding.size() != 2 || own.stride.size() != 2 || own.dilation.size() != 2 ||
      own.tile.size() != (is_depthwise ? 0 : 2))
    return false;
  const auto fits_along = [&](Index axis) {
    const Index taps = filters.size(axis).fixed();
    if (own.dilation[axis] < 1 || own.dilation[axis] > (is_depthwise ? 1 : limits::axis)) return false;
    const Index reach = (taps - 1) * own.dilation[axis];
    const auto is_padding = [&](Index zeros) { return zeros >= 0 && zeros <= reach; };
    if (!is_padding(own.padding[axis])) return false;
    if (is_depthwise) return own.stride[axis] > 0;
    const Dim after = result.size(1 + axis) + reach - own.padding[axis] - picture.size(1 + axis);
    return own.stride[axis] == 1 && after.is_fixed() && is_padding(after.fixed()) &&
           kernel_sizes::is_winograd_tile(own.tile[axis], taps);
  };
  return fits_along(0) && fits_along(1) && picture.size(0) == result.size(0) &&
         result.size(3) == filters.size(3) && picture.size(3) == filters.size(is_depthwise ? 3 : 2) &&
         (!is_depthwise || filters.size(2) == 1);
}

bool is_ring_before(Value ring, Value block, Value start, Index axis) {
  return axis >= 0 && axis < ring.rank() && axis < block.rank() && ring.size(axis).is_fixed() &&
         ring.size(axis) != 0 &&
         ring.type() == Type{block.dtype(), with_size(block.shape(), axis, ring.size(axis))} &&
         start.type() == Type{DType::i32};
}

bool is_sound_attention(Value x) {
  const bool is_gradient = x.is(OpId::attention_gradient);
  const Index given = x.arity() - (is_gradient ? 2 : 0);
  if (given < 3 || x.rank() < 2 || !is_real(x.dtype())) return false;
  const auto own = AttentionOperands::of(x);
  const auto& [q, k, v, keep, bias, ring_k, ring_v, ring_start] = own;
  const Values list = own.list();
  const auto is_alike = [&](Value y) {
    return y == own.ring_start || (y.rank() == x.rank() && (y == own.keep || y.dtype() == x.dtype()));
  };
  if (std::ssize(list) != given || !std::ranges::all_of(list, is_alike)) return false;
  const Index rows = x.rank() - 2;
  if (ring_start && (is_gradient || !is_ring_before(ring_k, k, ring_start, rows) ||
                     !is_ring_before(ring_v, v, ring_start, rows) || ring_k.size(rows) != ring_v.size(rows)))
    return false;
  const attr::Attention& rules =
      is_gradient ? x.as<attr::AttentionGradient>().attention : x.as<attr::Attention>();
  if (with_size(q.shape(), rows, k.size(rows)) != k.shape() ||
      with_size(v.shape(), rows + 1, k.size(-1)) != k.shape() || !q.size(-1).is_fixed() ||
      !v.size(-1).is_fixed() || !is_at_most(0, rules.lead) ||
      (keep && (keep != x.operand(3) || !fits(keep.shape(), own.scores_shape()))) ||
      (bias && !fits(bias.shape(), own.scores_shape())))
    return false;
  if (!is_gradient) return x.type() == own.result_type();
  const Index wrt = x.as<attr::AttentionGradient>().operand;
  return x.operand(given).type() == own.result_type() && x.operand(given + 1).type() == own.result_type() &&
         wrt >= 0 && wrt < given && list[wrt] != keep &&
         x.shape() == (wrt < 3 ? list[wrt].shape() : own.scores_shape());
}

bool is_sound_loop_part(Value x) {
  if (x.is(OpId::loop))
    return step_count(x.node()) != 0 && is_at_most(0, step_count(x.node())) && x.arity() <= 1 &&
           (x.arity() == 0 || x.operand(0).is(OpId::loop));
  const bool exits = x.form() == Form::loop_exit;
  if (x.arity() == 0 || !x.operand(0).is(exits ? OpId::scan : OpId::loop)) return false;
  const Value loop = exits ? x.operand(0).operand(0) : x.operand(0);
  if (x.is(OpId::scan)) {
    if (is_limited(loop.node()) && (x.arity() < 3 || x.operand(1).type() != Type{DType::i32})) return false;
    return x.arity() % 2 == 1 && std::ranges::all_of(carries_of(x.node()), [&](Carry c) {
             return x.graph()[c.carry].is(OpId::carry) &&
                    x.graph()[c.carry].type() == x.graph()[c.next].type();
           });
  }
  if (x.arity() != 2 || (x.is(OpId::last) && !x.operand(1).is(OpId::carry))) return false;
  if (!x.is(OpId::step, OpId::stack)) return x.type() == x.operand(1).type();
  Type sequence = (exits ? x.operand(1) : x).type();
  sequence.shape.insert(sequence.shape.begin() + step_axis(sequence.shape), step_count(loop.node()));
  return sequence == (exits ? x : x.operand(1)).type();
}

bool has_sound_operands(Value x) {
  const Shape& shape = x.shape();
  const auto of = [&](Index i) -> const Shape& { return x.operand(i).shape(); };
  const auto keeps_dtype = [&](Index i) { return x.operand(i).dtype() == x.dtype(); };
  switch (x.form()) {
    case Form::none:
      return false;
    case Form::source: {
      const Index written = x.is(OpId::constant) ? std::ssize(x.as<attr::Constant>().elements) : 1;
      return x.arity() == 0 && (written == 1 || count(shape) == written);
    }
    case Form::elementwise:
      return is_sound_elementwise(x);
    case Form::view:
      return x.arity() == 1 && keeps_dtype(0) && is_sound_view(x, x.operand(0));
    case Form::reduction:
      return (x.is(OpId::dot) ? x.arity() > 0 && x.arity() % 2 == 0 : x.arity() == 1 && keeps_dtype(0)) &&
             std::ranges::all_of(x.operands(), [&](Value y) { return y.shape() == of(0); }) &&
             fits(shape, of(0)) && collapsed_axes(of(0), shape) == x.axes();
    case Form::concat: {
      Dim length = 0;
      for (const Value piece : x.operands()) {
        if (piece.rank() != x.rank() ||
            piece.type() != Type{x.dtype(), with_size(shape, x.axis(), piece.size(x.axis()))})
          return false;
        length += piece.size(x.axis());
      }
      return x.arity() > 0 && length == x.size(x.axis());
    }
    case Form::gather:
      return x.arity() == 2 && x.operand(0).type() == Type{DType::i32, shape} && keeps_dtype(1) &&
             fits(of(1), shape, x.axis());
    case Form::scatter:
      if (x.is(OpId::overlap_add))
        return x.arity() == 1 && keeps_dtype(0) && slides(x.attributes(), shape, of(0));
      return x.arity() == (x.is(OpId::scatter) || x.as<attr::Scatter>().in_place ? 3 : 2) && keeps_dtype(1) &&
             x.operand(0).type() == Type{DType::i32, of(1)} && fits(shape, of(0), x.axis()) &&
             (x.arity() == 2 || x.operand(2).type() == x.type());
    case Form::product:
      if (x.is(OpId::decoding_product)) return is_sound_decoding(x);
      if (x.is(OpId::convolution, OpId::convolution_outer, OpId::depthwise)) return is_sound_convolution(x);
      if (x.is(OpId::attention, OpId::attention_gradient)) return is_sound_attention(x);
      if (!x.is(OpId::contract)) return x.arity() > 0 && is_sound_sparse(x);
      return x.arity() == 2 && contracts(of(0), of(1), x.axes(), shape);
    case Form::routine: {
      const Index stack = x.rank() - x.op().node.core_rank;
      const auto has_stack = [&](Value y) {
        return y.rank() == x.rank() && std::equal(shape.begin(), shape.begin() + stack, y.shape().begin());
      };
      return stack >= 0 && x.arity() > 0 && std::ranges::all_of(x.operands(), has_stack) &&
             x.op().is_sound(x);
    }
    case Form::composite:
      // The expansions of the two products check their own shapes.
      if (x.is(OpId::matmul, OpId::affine))
        return x.arity() == (x.is(OpId::affine) ? 3 : 2) && !of(0).empty() && !of(1).empty();
      if (x.is(OpId::multi_hot)) return x.arity() > 0 && is_sound_sparse(x);
      if (x.is(OpId::after_ring)) {
        return x.arity() == 3 && keeps_dtype(1) &&
               is_ring_before(x.operand(0), x.operand(1), x.operand(2), x.axis()) &&
               shape == with_size(of(1), x.axis(), of(0)[x.axis()] + of(1)[x.axis()]);
      }
      if (x.is(OpId::nibbles)) {
        return x.arity() == 1 && keeps_dtype(0) && is_byte(x.dtype()) && !of(0).empty() &&
               shape == with_size(of(0), std::ssize(of(0)) - 1, of(0).back() * 2);
      }
      if (!x.is(OpId::select)) return x.arity() == 1 && x.operand(0).type() == x.type();
      return x.arity() == 2 && x.rank() == 2 && x.operand(1).type() == Type{DType::i32, {shape[0]}} &&
             of(0) ==
                 Shape{shape[0], shape[1] * std::clamp<Index>(x.as<attr::Select>().buckets, 0, limits::axis)};
    default:
      return is_sound_loop_part(x);
  }
}

bool encloses(const Graph& graph, NodeId outer, NodeId inner) {
  while (inner > outer) inner = graph.parent_of(inner);
  return inner == outer;
}

}  // namespace

std::string_view fault_of(const Graph& graph, NodeId id) {
  const Node& node = graph.node(id);
  const Shape& shape = node.type.shape;
  if (!std::ranges::all_of(shape,
                           [](const Dim& size) { return size.symbol() != nullptr || is_at_most(0, size); }))
    return "a size is negative";
  if (node.attributes.index() != row_of(node.op).node.holds.index()) return "it has another op's attributes";
  bool has_axes = true;
  renumbered(node.op == OpId::constant ? Attributes{} : node.attributes,
             [&](Index axis) { return has_axes = has_axes && axis >= 0 && axis < std::ssize(shape); });
  if (!has_axes) return "it names an axis that it lacks";
  if (std::ranges::any_of(node.operands, [&](NodeId operand) { return operand < 0 || operand >= id; }))
    return "an operand does not come before it";
  // The rules only read the graph, but a Value is also the handle for building.
  if (!has_sound_operands(const_cast<Graph&>(graph)[id])) return "its operands do not fit its type";
  const NodeId loop = form_of(node.op) == Form::loop_exit ? graph.node(node.operands[0]).loop : node.loop;
  const auto is_visible = [&](NodeId operand) { return encloses(graph, graph.node(operand).loop, loop); };
  return std::ranges::all_of(node.operands, is_visible) ? "" : "it reads into another loop";
}

std::string_view fault_of(const Graph& graph, const Result& result) {
  if (result.role < Role::output) return "its role is that of an argument";
  return graph.node(result.node).loop == no_node ? "" : "it is inside a loop";
}

void verify(const Graph& graph, std::string_view culprit) {
  const auto require_none = [&](std::string_view fault, NodeId id) {
    if (fault.empty()) return;
    throw std::logic_error(fmt::format("after {}, {} from node '{}' is unsound: {}", culprit,
                                       to_string(graph, id), graph.node(id).origin->name, fault));
  };
  for (NodeId id = 0; id < graph.size(); ++id) require_none(fault_of(graph, id), id);
  for (const Result& result : graph.results) require_none(fault_of(graph, result), result.node);
}

}  // namespace ingot::ir
