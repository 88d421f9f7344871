// Kernel bodies, and the kernels that are nothing more: maps, reductions and scatters.
#include "ir/ops/op.hpp"
#include "passes/cpu/selection.hpp"

namespace ingot::passes {
namespace {

// Takes the stride of the indexed axis out of the access.
Dim take_stride(Access& access, Index axis) { return std::exchange(access.layout.strides[axis], 0); }

// Keeps the elements of state that a scatter is about to change, for a failed call to put back.
void save_for_rollback(const kernels::Scatter& scatter, Selection& s) {
  const Value x = scatter.result;
  const kernels::Element& places = scatter.body.stores[0].to;
  const Shape& shape = places.indices.shape();
  const Access indices = without_unit_axes(s.placement.in_memory(places.indices), shape);
  const Access saved =
      without_unit_axes(s.draft.new_buffer({x.dtype(), shape}, name_of(x) + ".before"), shape);
  Access state = s.placement.access(scatter.base);
  const Dim stride = take_stride(state, places.axis);
  state = without_unit_axes(state, shape);

  KernelBuilder save(without_units(shape), x.node().origin, s.draft);
  KernelBuilder restore = save;
  const Register old =
      save.load(x.dtype(), {save.add_port(state, Port::reads), save.add_port(indices, Port::reads), stride});
  save.body.stores.push_back({old, {save.add_port(saved, Port::writes)}});
  s.draft.emit(save.finish_map(), x);

  const Register kept = restore.load(x.dtype(), {restore.add_port(saved, Port::reads)});
  restore.body.stores.push_back(
      {kept, {restore.add_port(state, Port::writes), restore.add_port(indices, Port::reads), stride}});
  s.draft.function().rollback.push_back({restore.finish_map({}, true)});
}

// Settles where a scatter's result lies, and has that memory hold what the scatter starts from.
Access start_scatter(const kernels::Scatter& scatter, Selection& s) {
  const Value x = scatter.result;
  const std::optional<Destination>& wanted = s.destinations.of(x);
  if (scatter.in_place) {
    save_for_rollback(scatter, s);
    s.placement.put(x, s.placement.access(scatter.base));
  } else if (scatter.replaces) {
    s.placement.deliver(scatter.base, s.placement.settle(x, wanted && !wanted->is_exclusive()),
                        s.draft.block_of(x));
  } else {
    s.placement.settle(x, true);
  }
  return s.placement.access(x);
}

// The axis along which a value's elements are neighbours, if it is long enough to turn squares of.
std::optional<Index> dense_axis(const Layout& layout, const Shape& shape, const Target& target) {
  const Index axis = std::ranges::find(layout.strides, 1) - layout.strides.begin();
  return axis < std::ssize(shape) && shape[axis].max() >= target.transposed_side ? std::optional(axis)
                                                                                 : std::nullopt;
}

// A large map that reads along one axis and writes along another would take a cache line for each element.
// So such an operand is copied first, and later readers get that copy too. One from the snapshot is not,
// since one form of `infer` cannot count on another's copy.
void turn_transposed_operands(const kernels::Map& map, Selection& s) {
  const Value result = map.body.stores[0].to.tensor;
  const Target& target = s.draft.target;
  if (!map.reduced.empty() || map.body.instructions.size() == 1 ||
      count(map.shape).at(1) < target.elements_to_transpose)
    return;
  const std::optional<Destination>& wanted = s.destinations.of(result);
  const Layout place =
      without_unit_axes(wanted ? wanted->access : Access{no_buffer, Layout::dense(result.shape())},
                        result.shape())
          .layout;
  const std::optional<Index> written = dense_axis(place, map.shape, target);
  for (const auto& instruction : map.body.instructions) {
    const kernels::Element* source = instruction.source();
    if (!written || source == nullptr || source->indices || element_bytes(instruction.dtype) < 4) continue;
    const Value x = source->tensor;
    if (x.form() != Form::view || x.node().loop != result.node().loop || s.draft.is_prepared(x)) continue;
    const Layout layout = without_unit_axes(s.placement.access(x), x.shape()).layout;
    const std::optional<Index> read = dense_axis(layout, map.shape, target);
    if (!read || read == written || contains(layout.strides, 0) || (*written == 0 && x.is_batched()))
      continue;
    Axes long_axes = all_axes(x.rank());
    std::erase_if(long_axes, [&](Index axis) { return x.size(axis) == 1; });
    s.placement.put(x, s.placement.copy_with_last(x, long_axes[*written], 1));
  }
}

}  // namespace

BodyBinder::BodyBinder(const kernels::Body& body, Selection& selection, KernelBuilder& builder, Axes axes,
                       GroupMask groups, Axes reduced)
    : body_(body),
      s_(selection),
      builder_(builder),
      axes_(std::move(axes)),
      groups_(groups),
      reduced_(std::move(reduced)) {
  builder.body.origins = body.origins;
}

PortId BodyBinder::port(const Access& access, const Shape& shape, Port::Use use, bool per_row) {
  Access placed = without_unit_axes(access, shape);
  const Strides own = std::exchange(placed.layout.strides, Strides(builder_.rank()));
  auto stride = own.begin();
  for (Index axis = 0; axis < std::ssize(axes_); ++axis) {
    if (!per_row || !contains(reduced_, axis)) placed.layout.strides[axes_[axis]] = *stride++;
  }
  return use == Port::reads ? builder_.add_read(placed, groups_) : builder_.add_port(placed, use, groups_);
}

Element BodyBinder::bind(const kernels::Element& source, bool per_row) {
  const auto& [tensor, indices, axis] = source;
  if (!indices) return {port(s_.placement.access(tensor), tensor.shape(), Port::reads, per_row)};
  if (const std::optional<Access> rows = s_.tied_tables.pick(source))
    return {port(*rows, indices.shape(), Port::reads, per_row)};
  Access table = s_.placement.in_memory(tensor);
  const Dim stride = take_stride(table, axis);
  return {port(table, indices.shape(), Port::reads, per_row),
          port(s_.placement.in_memory(indices), indices.shape(), Port::reads, per_row), stride};
}

void BodyBinder::bind_up_to(Register last) {
  using Kind = decltype(Instruction<Element>::kind);
  for (Index i = std::ssize(builder_.body.instructions); i <= last; ++i) {
    const auto& x = body_.instructions[i];
    const Overloaded bound{[&](const instruction::Load<kernels::Element>& load) -> Kind {
                             return instruction::Load<Element>{bind(load.from, x.per_row)};
                           },
                           [](const auto& other) -> Kind { return other; }};
    builder_.body.add({std::visit(bound, x.kind), x.dtype, x.operands, x.per_row});
  }
}

void BodyBinder::bind_stores(std::optional<Index> column) {
  for (std::size_t i = builder_.body.stores.size(); i < body_.stores.size(); ++i) {
    const auto& [value, to] = body_.stores[i];
    bind_up_to(value);
    const std::optional<Destination>& wanted = s_.destinations.of(to.tensor);
    const Destination place = s_.placement.settle(to.tensor, wanted && suits(*wanted, to.tensor, column));
    builder_.body.stores.push_back(
        {value, {port(place.access, to.tensor.shape(), place.use(), body_.instructions[value].per_row)}});
  }
}

bool BodyBinder::suits(const Destination& wanted, Value x, std::optional<Index> column) const {
  // A kernel is skipped as a whole when its optional result is not wanted, so it must have no other.
  if (wanted.optional && body_.stores.size() > 1) return false;
  // Two sums into one tensor could meet in different threads.
  const auto adds_there = [&](const Port& other) {
    return other.use == Port::adds && other.access.buffer == wanted.access.buffer;
  };
  if (std::ranges::any_of(builder_.ports(), adds_there)) return false;
  // A strided store is no worse than the copy that it saves, unless it slows a product or other readers.
  const Strides strides = without_unit_axes(wanted.access, x.shape()).layout.strides;
  const bool contiguous = strides.empty() || strides[column.value_or(std::ssize(strides) - 1)] == 1;
  return contiguous || (!column && s_.destinations.has_one_reader(x));
}

void select(const kernels::Map& map, Selection& s) {
  turn_transposed_operands(map, s);
  KernelBuilder builder(map.shape, nullptr, s.draft);
  BodyBinder(map.body, s, builder, all_axes(builder.rank()), all_groups, map.reduced).bind_stores();
  Kernel kernel = builder.finish_map(map.reduced);
  kernel.tileable = kernel.tileable && !map.needs_all_rows;
  s.draft.emit(std::move(kernel), map.body.stores[0].to.tensor);
}

void select(const kernels::Scatter& scatter, Selection& s) {
  const Value x = scatter.result;
  const Shape& shape = scatter.updates.shape();
  const auto& [updates, places] = scatter.body.stores[0];
  Access target = start_scatter(scatter, s);

  KernelBuilder builder(without_units(shape), nullptr, s.draft);
  BodyBinder body(scatter.body, s, builder, all_axes(builder.rank()));
  body.bind_up_to(updates);
  Element to;
  if (places.indices) {
    to.index_stride = take_stride(target, places.axis);
    to.indices = body.port(s.placement.in_memory(places.indices), shape, Port::reads);
  } else {
    target.layout =
        row_of(OpId::window).view({x.attributes(), x.shape(), shape, target.layout}).value_or(Layout{});
  }
  to.port = body.port(target, shape, scatter.replaces ? Port::writes : Port::adds);
  builder.body.stores.push_back({updates, to});
  body.bind_stores();
  Kernel kernel = builder.finish_map({}, true);
  // Rows that replace parts of one tensor must keep their order, which threads would not.
  kernel.tileable = kernel.tileable && !scatter.in_place && (!scatter.replaces || x.is_batched());
  s.draft.emit(std::move(kernel), x);
}

}  // namespace ingot::passes
