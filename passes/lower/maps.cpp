// Kernel bodies, and the kernels that are nothing more: maps, reductions, scatters and copies.
#include "ir/build.hpp"
#include "ir/op.hpp"
#include "passes/lower/lowering.hpp"

namespace ingot::passes {

using ir::Access;
using ir::Form;
using ir::Instruction;
using ir::Port;
using ir::Shape;
using ir::Value;

namespace {

Port::Use use_of(const Destination& destination) { return destination.adds ? Port::adds : Port::writes; }

// Takes the stride of the indexed axis out of the access.
Index take_stride(Access& access, Index axis) { return std::exchange(access.layout.strides[axis], 0); }

}  // namespace

Lowering::Body::Body(Lowering& lowering, KernelBuilder& builder, int index, ir::Axes axes, GroupMask groups)
    : lowering_(lowering),
      builder_(builder),
      index_(index),
      group_(lowering.fusion_.groups[index]),
      axes_(std::move(axes)),
      groups_(groups) {
  builder.end_fixed_ports(lowering.graph_.node(group_.starter).origin);
}

bool Lowering::Body::is_per_row(const Shape& shape) const {
  return !group_.reduced.empty() && ir::without_units(shape).size() < group_.shape.size();
}

int Lowering::Body::port(const Access& access, const Shape& shape, Port::Use use) {
  Access placed = without_unit_axes(access, shape);
  const Shape own = std::exchange(placed.layout.strides, Shape(builder_.rank()));
  auto stride = own.begin();
  for (Index axis = 0; axis < std::ssize(axes_); ++axis) {
    if (!is_per_row(shape) || !ir::contains(group_.reduced, axis))
      placed.layout.strides[axes_[axis]] = *stride++;
  }
  return builder_.add_port(placed, use, groups_);
}

int Lowering::Body::value(Value x) {
  x = without_aliases(x);
  const std::vector<int>& group_of = lowering_.fusion_.group_of;
  if (x.is("broadcast") && group_of[without_aliases(x.operand(0)).id()] == index_) return value(x.operand(0));
  if (const auto known = values_.find(x.id()); known != values_.end()) return known->second;

  Instruction instruction{.dtype = x.dtype()};
  if (const auto number = splat_of(x)) {
    instruction.number = *number;
  } else if (group_of[x.id()] == index_ || (is_pointwise(x) && group_of[x.id()] == no_group)) {
    instruction = compute(x);
  } else {
    instruction.kind = Instruction::load;
    instruction.port = port(lowering_.access(x), x.shape(), Port::reads);
  }
  instruction.per_row = is_per_row(x.shape());
  return values_[x.id()] = builder_.add(instruction);
}

// Whether the operand is a product of floats that only its reader sees. Any other must be rounded, so that it
// has one value. The answer depends on the graph alone, so all kernels that compute the reader agree.
bool Lowering::Body::is_private_product(Value operand) const {
  const Value product = without_aliases(operand);
  while (operand != product && lowering_.uses_[operand.id()] == 1) operand = operand.operand(0);
  return operand.is("mul") && ir::is_real(operand.dtype()) && lowering_.uses_[operand.id()] == 1 &&
         !lowering_.fusion_.stored[operand.id()];
}

Instruction Lowering::Body::compute(Value x) {
  auto& origins = builder_.kernel.origins;
  const ir::Origin& origin = *x.node().origin;
  if (std::ranges::none_of(origins, [&](const auto& other) {
        return other->name == origin.name && other->op == origin.op &&
               other->is_gradient == origin.is_gradient;
      })) {
    origins.push_back(x.node().origin);
  }

  Instruction instruction{.kind = Instruction::apply, .dtype = x.dtype(), .op = &x.op()};
  if (x.op().form == Form::product) {
    instruction.kind = Instruction::product;
  } else if (x.is("gather")) {
    Access source = lowering_.in_memory(x.operand(1));
    instruction.kind = Instruction::gather;
    instruction.index_stride = take_stride(source, x.axis());
    instruction.port = port(source, x.shape(), Port::reads);
    instruction.index_port = port(lowering_.in_memory(x.operand(0)), x.shape(), Port::reads);
  } else {
    for (const Value operand : x.operands()) instruction.operands.push_back(value(operand));
    if (x.is("add") || x.is("sub") || x.is("sum")) {
      const ir::Values terms = x.operands();
      const auto fused = std::ranges::find_if(terms, [&](Value term) { return is_private_product(term); });
      if (fused != terms.end()) builder_.kernel.body[value(*fused)].unrounded = true;
    }
    if (x.op().form == Form::reduction) instruction.kind = Instruction::reduce;
    if (x.is("checked")) instruction.fault = lowering_.fault_numbers_.at(x.attributes().text);
  }
  return instruction;
}

void Lowering::Body::store_results(Index column) {
  std::vector<ir::NodeId> results = group_.nodes;
  std::erase_if(results, [&](ir::NodeId id) {
    return !lowering_.fusion_.stored[id] ||
           (id == group_.anchor && lowering_.graph_[id].op().form == Form::scatter);
  });
  for (const ir::NodeId id : results) {
    const Value x = lowering_.graph_[id];
    const int instruction = value(x);
    // Two sums into one tensor could meet in different threads.
    const auto& wanted = lowering_.destinations_[id];
    const auto adds_there = [&](const Port& other) {
      return other.use == Port::adds && other.access.buffer == wanted->access.buffer;
    };
    const Destination place = lowering_.settle(
        x, wanted && suits(*wanted, x, column) && std::ranges::none_of(builder_.kernel.ports, adds_there));
    builder_.kernel.stores.push_back({instruction, port(place.access, x.shape(), use_of(place))});
  }
}

bool Lowering::Body::suits(const Destination& wanted, Value x, Index column) const {
  const auto is_stored = [&](ir::NodeId id) { return lowering_.fusion_.stored[id]; };
  if (wanted.optional && std::ranges::count_if(group_.nodes, is_stored) > 1) return false;
  // A strided store is no worse than the copy that it saves, unless it slows a product or other readers.
  const Shape strides = without_unit_axes(wanted.access, x.shape()).layout.strides;
  const bool contiguous = strides.empty() || strides[column < 0 ? strides.size() - 1 : column] == 1;
  return contiguous || (column < 0 && lowering_.uses_[x.id()] == 1);
}

Destination Lowering::settle(Value x, bool suitable) {
  const std::optional<Destination>& wanted = destinations_[x.id()];
  const bool granted = wanted && suitable && !(wanted->optional && accumulates(x));
  Destination place = granted ? *wanted : Destination{staggered_buffer(x)};
  accesses_[x.id()] = place.access;
  if (accumulates(x) && !std::exchange(place.adds, true)) deliver_zeros(x, place.access, block_of(x));
  return place;
}

void Lowering::lower_group(int index) {
  const Value x = graph_[fusion_.groups[index].starter];
  if (x.is("contract")) return lower_contract(index);
  if (x.is("routed_product") || x.is("routed_outer")) return lower_routed(index);
  if (x.is("sparse_product") || x.is("sparse_outer")) return lower_sparse(index);
  x.op().form == Form::scatter ? lower_scatter(index) : lower_map(index);
}

void Lowering::lower_map(int index) {
  const Group& group = fusion_.groups[index];
  const Value starter = graph_[group.starter];
  KernelBuilder builder(group.shape, max_batch_);
  Body(*this, builder, index, ir::all_axes(builder.rank())).store_results();
  ir::Kernel kernel = builder.finish_map(group.reduced);
  // Only sums are carried from tile to tile.
  if (group.closed && !accumulates(starter)) kernel.tileable = false;
  emit(std::move(kernel), block_of(starter));
}

void Lowering::lower_scatter(int index) {
  const Group& group = fusion_.groups[index];
  const Value x = graph_[group.anchor];
  const Value updates = x.operand(x.arity() == 1 ? 0 : 1);
  const bool in_place = x.attributes().flag;
  const bool replaces = x.is("scatter");
  if (in_place) {
    save_for_rollback(x);
    accesses_[x.id()] = access(x.operand(2));
  } else if (replaces) {
    const std::optional<Destination>& wanted = destinations_[x.id()];
    deliver(x.operand(2), settle(x, wanted && !wanted->is_exclusive()), block_of(x));
  } else {
    settle(x, true);
  }
  Access target = accesses_[x.id()];

  KernelBuilder builder(group.shape, max_batch_);
  Body body(*this, builder, index, ir::all_axes(builder.rank()));
  ir::Store store{body.value(updates)};
  if (!x.is("overlap_add")) {
    store.index_stride = take_stride(target, x.axis());
    store.index_port = body.port(in_memory(x.operand(0)), updates.shape(), Port::reads);
  } else {
    target.layout = ir::find_op("window")
                        ->view(x.attributes(), x.shape(), updates.shape(), target.layout)
                        .value_or(ir::Layout{});
  }
  store.port = body.port(target, updates.shape(), replaces ? Port::writes : Port::adds);
  builder.kernel.stores.push_back(store);
  body.store_results();
  ir::Kernel kernel = builder.finish_map({}, true);
  // Rows that replace parts of one tensor must keep their order, which threads would not.
  kernel.tileable = kernel.tileable && !in_place && (!replaces || x.is_batched());
  emit(std::move(kernel), block_of(x));
}

// Keeps the rows of state that a scatter is about to change, for a failed call to put back.
void Lowering::save_for_rollback(Value scatter) {
  const Shape& shape = scatter.operand(0).shape();
  const Access indices = without_unit_axes(in_memory(scatter.operand(0)), shape);
  const Access saved =
      without_unit_axes(new_buffer({scatter.dtype(), shape}, name_of(scatter) + ".before"), shape);
  Access state = access(scatter.operand(2));
  const Index stride = take_stride(state, scatter.axis());
  state = without_unit_axes(state, shape);

  KernelBuilder save(ir::without_units(shape), max_batch_);
  save.kernel.origins = {scatter.node().origin};
  KernelBuilder restore = save;
  const int old = save.add({.kind = Instruction::gather,
                            .dtype = scatter.dtype(),
                            .port = save.add_port(state, Port::reads),
                            .index_port = save.add_port(indices, Port::reads),
                            .index_stride = stride});
  save.kernel.stores.push_back({old, save.add_port(saved, Port::writes)});
  emit(save.finish_map({}), block_of(scatter));

  const int kept = restore.add(
      {.kind = Instruction::load, .dtype = scatter.dtype(), .port = restore.add_port(saved, Port::reads)});
  restore.kernel.stores.push_back(
      {kept, restore.add_port(state, Port::writes), restore.add_port(indices, Port::reads), stride});
  emit(restore.finish_map({}, true), program_.functions[phase_].rollback);
}

void Lowering::deliver(Value x, const Destination& destination, ir::Block& block) {
  const auto number = splat_of(x);
  if (!number) return emit(copy_kernel(x, access(x), destination), block);
  if (!destination.adds || !is_splat_of(x, 0))
    emit(fill_kernel(x.type(), x.node().origin, *number, destination), block);
}

void Lowering::deliver_zeros(Value like, const Access& to, ir::Block& block) {
  emit(fill_kernel(like.type(), like.node().origin, {}, {to}), block);
}

ir::Kernel Lowering::copy_kernel(Value x, const Access& from, const Destination& to) {
  return copy_kernel(x.type(), x.node().origin, from, to);
}

// Both give a kernel without ports where there is nothing to do.
ir::Kernel Lowering::copy_kernel(const ir::Type& type, std::shared_ptr<const ir::Origin> origin,
                                 const Access& from, const Destination& to) {
  if (from == to.access || ir::count(type.shape) == 0) return {};
  KernelBuilder builder(ir::without_units(type.shape), max_batch_);
  builder.kernel.origins = {std::move(origin)};
  const int source = builder.add_port(without_unit_axes(from, type.shape), Port::reads);
  const int value = builder.add({.kind = Instruction::load, .dtype = type.dtype, .port = source});
  builder.kernel.stores.push_back(
      {value, builder.add_port(without_unit_axes(to.access, type.shape), use_of(to))});
  return builder.finish_map({});
}

ir::Kernel Lowering::fill_kernel(const ir::Type& type, std::shared_ptr<const ir::Origin> origin,
                                 ir::Number number, const Destination& to) {
  if (ir::count(type.shape) == 0) return {};
  KernelBuilder builder(ir::without_units(type.shape), max_batch_);
  builder.kernel.origins = {std::move(origin)};
  const int value = builder.add({.dtype = type.dtype, .number = number});
  builder.kernel.stores.push_back(
      {value, builder.add_port(without_unit_axes(to.access, type.shape), use_of(to))});
  return builder.finish_map({});
}

}  // namespace ingot::passes
