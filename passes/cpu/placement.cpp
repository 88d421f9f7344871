#include "passes/cpu/placement.hpp"

#include "ir/graph/build.hpp"
#include "ir/ops/op.hpp"
#include "passes/cpu/kernel_builder.hpp"

namespace ingot::passes {

Destination Placement::settle(Value x, bool suitable) {
  const bool sums = kernels::accumulates(x);
  const std::optional<Destination>& wanted = destinations_.of(x);
  Destination place =
      wanted && suitable && !(wanted->optional && sums) ? *wanted : Destination{destinations_.buffer_for(x)};
  put(x, place.access);
  if (sums && !std::exchange(place.adds, true)) fill(x.node(), {}, {place.access}, draft_.block_of(x));
  return place;
}

const Access& Placement::access(Value x) {
  if (!is_placed(x)) put(x, locate(x));
  return accesses_[x.id()];
}

// Finds the access of a value that no kernel stores: a source, a view or a step of a sequence.
Access Placement::locate(Value x) {
  if (x.is(OpId::argument))
    return draft_.caller_buffer(x.as<attr::Argument>().role, x.as<attr::Argument>().name, x.type());
  if (x.is(OpId::step)) return at_step(access(x.operand(1)), x, x.node().loop);
  if (x.form() == Form::view) {
    const Value operand = x.operand(0);
    Access result = access(operand);
    if (!layout_of_view(x, result.layout)) result = copy_in(operand, draft_.block_of(x));
    result.layout = layout_of_view(x, result.layout).value_or(Layout{});
    return result;
  }
  Access result = draft_.new_buffer(x);
  Buffer& buffer = draft_.program.buffers.back();
  buffer.home = x.is(OpId::constant) ? Home::constant
                : x.is(OpId::seed)   ? Home::seed
                : x.is(OpId::size)   ? Home::size
                                     : Home::positions;
  if (x.is(OpId::constant)) buffer.elements = x.as<attr::Constant>().elements;
  if (x.is(OpId::size)) buffer.size = x.as<attr::Size>().size;
  if (splat_of(x)) {
    buffer.type.shape.clear();
    std::ranges::fill(result.layout.strides, 0);
  }
  return result;
}

Access Placement::in_memory(Value x) {
  const Access found = access(x);
  return has_memory(draft_.buffer_of(found).home) ? found : copy_in(x, draft_.block_of(x));
}

Access Placement::dense(Value x) {
  const Access found = in_memory(x);
  return found.layout.is_dense(x.shape()) ? found : copy_in(x, draft_.block_of(x));
}

Access Placement::with_dense_rows(Value x) {
  const Access found = in_memory(x);
  return found.layout.strides.back() == 1 ? found : dense(x);
}

Access Placement::with_fixed_strides(Value x) {
  const Access found = in_memory(x);
  return is_fixed(found.layout.strides) ? found : copy_in(x, draft_.block_of(x));
}

Access Placement::copy_in(Value x, Block& block) {
  Access copy = draft_.new_buffer(x);
  deliver(x, {copy}, block);
  return copy;
}

Access Placement::buffer_with_last(Value x, Index axis, Index multiple) {
  const Axes order = moving(x.rank(), axis, x.rank() - 1);
  const Shape padded = with_size(x.shape(), axis, rounded_up(x.size(axis), multiple));
  Access buffer = draft_.new_buffer({x.dtype(), permuted(padded, order)}, name_of(x));
  buffer.layout.strides = permuted(buffer.layout.strides, inverse(order));
  return buffer;
}

Access Placement::copy_with_last(Value x, Index axis, Index multiple) {
  Access copy = buffer_with_last(x, axis, multiple);
  deliver(x, {copy}, draft_.block_of(x));
  return copy;
}

void Placement::deliver(Value x, const Destination& to, Block& block) {
  const auto number = splat_of(x);
  if (!number) return copy(x.node(), access(x), to, block);
  if (!to.adds || !is_splat_of(x, 0)) fill(x.node(), *number, to, block);
}

void Placement::copy(const Node& like, const Access& from, const Destination& to, Block& block) {
  const auto& [dtype, shape] = like.type;
  if (is_empty(shape) || without_unit_axes(from, shape) == without_unit_axes(to.access, shape)) return;
  KernelBuilder builder(without_units(shape), like.origin, draft_);
  const Register value = builder.load(dtype, {builder.add_port(without_unit_axes(from, shape), Port::reads)});
  builder.body.stores.push_back({value, {builder.add_port(without_unit_axes(to.access, shape), to.use())}});
  block.push_back({builder.finish_map()});
}

void Placement::fill(const Node& like, Number number, const Destination& to, Block& block) {
  const auto& [dtype, shape] = like.type;
  if (is_empty(shape)) return;
  KernelBuilder builder(without_units(shape), like.origin, draft_);
  const Register value = builder.body.add({instruction::Constant{number}, dtype});
  builder.body.stores.push_back({value, {builder.add_port(without_unit_axes(to.access, shape), to.use())}});
  block.push_back({builder.finish_map()});
}

}  // namespace ingot::passes
