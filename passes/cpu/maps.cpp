// The kernels that consist of a body alone: maps, reductions and scatters.
#include "ir/ops/op.hpp"
#include "passes/cpu/body_binder.hpp"

namespace ingot::passes {
namespace {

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

// The axis along which a value is contiguous, if it is long enough for a transposing copy to pay.
std::optional<Index> dense_axis(const Layout& layout, const Shape& shape, const Target& target) {
  const Index axis = std::ranges::find(layout.strides, 1) - layout.strides.begin();
  return axis < std::ssize(shape) && shape[axis].max() >= target.transposed_side ? std::optional(axis)
                                                                                 : std::nullopt;
}

// A large map that reads along one axis and writes along another would take a cache line for each element. So
// such an operand is first copied into the result's order, and later readers get that copy too. An operand in
// the snapshot is not copied, since one form of `infer` cannot count on a copy that another makes.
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
  // Rows that change parts of one tensor where it lies must keep their order, which threads would not.
  kernel.tileable = kernel.tileable && (x.is_batched() || (!scatter.in_place && !scatter.replaces));
  s.draft.emit(std::move(kernel), x);
}

}  // namespace ingot::passes
