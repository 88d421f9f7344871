#include "passes/cpu/body_binder.hpp"

namespace ingot::passes {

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

}  // namespace ingot::passes
