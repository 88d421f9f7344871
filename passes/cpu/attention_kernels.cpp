// The kernels of attention and of its gradient. Their axes are (stack..., query, key), and vectors run along
// the queries.
#include "passes/cpu/selection.hpp"

namespace ingot::passes {
namespace {

class AttentionBuilder {
 public:
  AttentionBuilder(const AttentionOperands& x, Value beside, Selection& s)
      : x_(x), beside_(beside), s_(s), builder_(x.scores_shape(), beside.node().origin, s.draft) {}

  // The kernel with ports for its operands. The caller adds those of the result and the totals.
  cpu::Attention with_operands(const attr::Attention& rules) {
    return {{},
            rules,
            rows(s_.placement.with_dense_rows(x_.q), Port::reads, AttentionAxes::by_queries),
            by_keys(x_.k),
            by_keys(x_.v),
            mask(x_.keep),
            mask(x_.bias),
            no_port,
            no_port};
  }

  cpu::RingAttention with_rings(const cpu::Attention& kernel) {
    return {kernel, by_keys(x_.ring_k), by_keys(x_.ring_v),
            builder_.add_pointer(s_.placement.in_memory(x_.ring_start), Port::reads), x_.ring_k.size(-2)};
  }

  // Adds a port for a value that has a row for each query, or for each key.
  PortId rows(Access access, Port::Use use, GroupMask along) {
    Strides& strides = access.layout.strides;
    strides.back() = strides.end()[-2];
    return builder_.add_port(access, use, AttentionAxes::by_stack | along);
  }

  PortId rows_to_write(Value x, GroupMask along) {
    if (!x) return no_port;
    const std::optional<Destination>& wanted = s_.destinations.of(x);
    // A kernel is skipped as a whole when an optional result is not wanted. The gradient's kernel has several
    // results, so it writes none of them straight to an optional buffer.
    const bool suits = wanted && !wanted->adds && !(wanted->optional && x.is(OpId::attention_gradient)) &&
                       wanted->access.layout.strides.back() == 1;
    return rows(s_.placement.settle(x, suits).access, Port::writes, along);
  }

  PortId scores_to_write(Value x) {
    if (!x) return no_port;
    const Access scores = s_.placement.buffer_with_last(x, x.rank() - 2, s_.draft.target.lanes);
    s_.placement.put(x, scores);
    s_.placement.fill(x.node(), {}, {scores}, s_.draft.block_of(beside_));
    return builder_.add_port(scores, Port::adds);
  }

  Access new_totals() {
    Shape shape = with_size(x_.q.shape(), x_.q.rank() - 1, 2);
    shape.end()[-2] = rounded_up(shape.end()[-2], s_.draft.target.lanes);
    return s_.draft.new_buffer({x_.q.dtype(), shape}, name_of(beside_) + ".totals");
  }

  PortId totals(const Access& access, Port::Use use) {
    return builder_.add_port(access, use, AttentionAxes::by_stack);
  }

  void emit(auto kernel) {
    const Index rank = builder_.rank();
    Axes stack = all_axes(rank - 2);
    std::erase_if(stack, [&](Index axis) { return x_.q.size(axis) == 1; });
    kernel.shape =
        builder_.shape(x_.q.dtype(), {stack, {rank - 2}, {rank - 1}}, x_.q.size(-1), x_.v.size(-1));
    s_.draft.emit(builder_.finish(kernel), beside_);
  }

 private:
  // Adds a port for keys or values. Each panel of queries reads all their rows again, and rows with other
  // heads between them crowd a few sets of the cache. With many queries, a dense copy therefore pays.
  PortId by_keys(Value x) {
    const Access place = s_.placement.with_dense_rows(x);
    const Dim queries = x_.q.size(-2);
    const bool repays_copy =
        !x_.ring_start &&
        (queries == x.size(-2) ? queries.max() : queries.min()) >= s_.draft.target.queries_to_copy_keys &&
        place.layout.strides.end()[-2] != x.size(-1);
    return rows(repays_copy ? s_.placement.dense(x) : place, Port::reads, AttentionAxes::by_keys);
  }

  // A mask that differs between queries is read in whole vectors along them, so it gets a padded copy.
  PortId mask(Value x) {
    if (!x) return no_port;
    if (x.size(-2) == 1) return builder_.add_port(s_.placement.in_memory(x), Port::reads);
    const auto [copy, is_new] = s_.masks_by_query.emplace(x.id(), Access{});
    if (is_new) copy->second = s_.placement.copy_with_last(x, x.rank() - 2, s_.draft.target.lanes);
    return builder_.add_port(copy->second, Port::reads);
  }

  const AttentionOperands& x_;
  Value beside_;
  Selection& s_;
  KernelBuilder builder_;
};

// The softmax totals that the gradient needs. If a rewrite has replaced the forward attention node, attention
// runs again to give them.
Access totals_for(const kernels::AttentionGradient& gradient, Value beside, Selection& s) {
  const Value attended = gradient.attended;
  if (s.softmax_totals.contains(attended.id()) && AttentionOperands::of(attended) == gradient.operands)
    return s.softmax_totals[attended.id()];
  AttentionBuilder builder(gradient.operands, beside, s);
  cpu::Attention kernel = builder.with_operands(gradient.rules);
  Access totals = builder.new_totals();
  kernel.result = builder.rows(s.draft.new_buffer(attended), Port::writes, AttentionAxes::by_queries);
  kernel.totals = builder.totals(totals, Port::writes);
  builder.emit(kernel);
  return totals;
}

}  // namespace

void select(const kernels::Attention& attention, Selection& s) {
  const Value x = attention.result;
  AttentionBuilder builder(attention.operands, x, s);
  cpu::Attention kernel = builder.with_operands(x.as<attr::Attention>());
  kernel.result = builder.rows_to_write(x, AttentionAxes::by_queries);
  if (attention.operands.ring_start) return builder.emit(builder.with_rings(kernel));
  if (s.destinations.is_read_by_attention_gradient(x))
    kernel.totals = builder.totals(s.softmax_totals[x.id()] = builder.new_totals(), Port::writes);
  builder.emit(kernel);
}

void select(const kernels::AttentionGradient& gradient, Selection& s) {
  const Value first = gradient.results.list()[0];
  const Access totals = totals_for(gradient, first, s);
  AttentionBuilder builder(gradient.operands, first, s);
  const auto read = [&](Value x) {
    return builder.rows(s.placement.with_dense_rows(x), Port::reads, AttentionAxes::by_queries);
  };
  cpu::Attention forward = builder.with_operands(gradient.rules);
  forward.result = read(gradient.attended);
  forward.totals = builder.totals(totals, Port::reads);
  builder.emit(cpu::AttentionGradient{forward, read(gradient.upstream),
                                      builder.rows_to_write(gradient.results.q, AttentionAxes::by_queries),
                                      builder.rows_to_write(gradient.results.k, AttentionAxes::by_keys),
                                      builder.rows_to_write(gradient.results.v, AttentionAxes::by_keys),
                                      builder.scores_to_write(gradient.results.bias)});
}

}  // namespace ingot::passes
