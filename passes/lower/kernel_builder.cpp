#include "passes/lower/kernel_builder.hpp"

#include <cmath>

#include "ingot/kernel_sizes.hpp"
#include "ir/op.hpp"

namespace ingot::passes {
namespace {

using ir::Axes;
using ir::Kernel;
using ir::Port;

// What a row's cached values may take of a kernel's stack. The rest is for values that the registers cannot
// hold.
constexpr Index cache_bytes = 16 << 10;

Index lanes_of(DType lead) { return kernel_sizes::widest_register / static_cast<Index>(size_of(lead)); }

// The instruction's value at one site, in whole registers.
Index site_bytes(const ir::Instruction& x, DType lead) {
  return std::max(kernel_sizes::widest_register, lanes_of(lead) * static_cast<Index>(size_of(x.dtype)));
}

// The stack that a site takes at worst, with all its values spilled at once.
Index spilled_bytes(const Kernel& kernel, DType lead) {
  Index total = 0;
  for (const ir::Instruction& x : kernel.body)
    total += x.kind == ir::Instruction::constant ? 0 : site_bytes(x, lead);
  return total;
}

// The type whose lanes set the kernel's step: a dot product's factors, else the narrowest float, else the
// narrowest integer. Wider values then take several registers; where the stack might not hold them, the
// widest type leads.
DType lead_type(const Kernel& kernel) {
  const auto is_dot = [](const ir::Instruction& x) {
    return x.kind == ir::Instruction::reduce && x.operands.size() > 1;
  };
  if (std::ranges::any_of(kernel.body, is_dot)) return DType::i16;
  const auto rank = [](const ir::Instruction& x) {
    return std::tuple(x.dtype == DType::boolean, !ir::is_real(x.dtype), size_of(x.dtype));
  };
  DType lead = std::ranges::min(kernel.body, {}, rank).dtype;
  if (spilled_bytes(kernel, lead) > kernel_sizes::kernel_stack - cache_bytes)
    lead = std::ranges::max(kernel.body, {}, [](const ir::Instruction& x) { return size_of(x.dtype); }).dtype;
  return lead == DType::boolean ? DType::u8 : lead;
}

// For each value, whether computing it along a row takes a product of floats.
std::vector<bool> rest_on_products(const Kernel& kernel) {
  std::vector<bool> rests;
  for (const ir::Instruction& x : kernel.body) {
    rests.push_back(x.kind == ir::Instruction::apply && !x.per_row &&
                    ((x.op->name == "mul" && ir::is_real(x.dtype)) ||
                     std::ranges::any_of(x.operands, [&](int operand) -> bool { return rests[operand]; })));
  }
  return rests;
}

// A costly value that a later sweep needs again is kept on the stack, if the row is short enough. Unrolled
// sweeps keep it in registers. There the C++ compiler shares cheap values by itself, but cannot see products.
void choose_cached(Kernel& kernel) {
  const ir::Shape& reduced = kernel.axes[1];
  if (ir::count(reduced) > cache_bytes || std::ranges::min(reduced) < 0) return;
  const Index lanes = lanes_of(kernel.types[0]);
  const Index slots =
      ir::count(reduced) / reduced.back() *
      (kernel.kind == Kernel::map_rows ? (reduced.back() + lanes - 1) / lanes : reduced.back());
  Index room = cache_bytes;
  const std::vector<bool> rests_on_product = rest_on_products(kernel);

  std::vector<int> last_sweep(kernel.body.size(), -1);
  const auto visit = [&](int sweep, std::vector<int> pending) {
    while (!pending.empty()) {
      const int i = pending.back();
      pending.pop_back();
      ir::Instruction& x = kernel.body[i];
      const int before = std::exchange(last_sweep[i], sweep);
      if (x.per_row || before == sweep || x.cached) continue;
      const Index bytes = slots * site_bytes(x, kernel.types[0]);
      const bool pays = (x.kind == ir::Instruction::apply && x.op->costly) ||
                        (rests_on_product[i] && slots <= kernel_sizes::unrolled_row);
      x.cached = before >= 0 && pays && bytes <= room;
      if (x.cached) room -= bytes;
      if (!x.cached) pending.insert(pending.end(), x.operands.begin(), x.operands.end());
    }
  };
  for (int i = 0; i < std::ssize(kernel.body); ++i) {
    if (kernel.body[i].kind == ir::Instruction::reduce) visit(i, kernel.body[i].operands);
  }
  const int storing = storing_sweep(kernel);
  for (const ir::Store& store : kernel.stores) visit(storing, {store.value});
  kernel.stack_bytes += cache_bytes - room;
}

}  // namespace

ir::Access without_unit_axes(ir::Access access, const ir::Shape& shape) {
  ir::Shape strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] != 1) strides.push_back(access.layout.strides[axis]);
  }
  access.layout.strides = strides;
  return access;
}

ir::Access with_strides(ir::Access access, ir::Shape strides) {
  access.layout.strides = std::move(strides);
  return access;
}

int KernelBuilder::add_port(ir::Access access, Port::Use use, GroupMask groups, Port::Kind kind) {
  access.layout.strides.resize(extents_.size());
  for (std::size_t i = kernel.fixed_ports; shares_ports_ && use == Port::reads && i < kernel.ports.size();
       ++i) {
    if (kernel.ports[i].use == use && kernel.ports[i].access == access && masks_[i] == groups)
      return static_cast<int>(i);
  }
  const Index row_stride = ir::is_batched(extents_) ? access.layout.strides[0] : 0;
  kernel.ports.push_back({std::move(access), kind, use, row_stride});
  masks_.push_back(kind == Port::view ? groups : 0);
  return static_cast<int>(kernel.ports.size()) - 1;
}

void KernelBuilder::end_fixed_ports(std::shared_ptr<const ir::Origin> origin) {
  kernel.fixed_ports = static_cast<int>(kernel.ports.size());
  kernel.origins = {std::move(origin)};
  shares_ports_ = true;
}

int KernelBuilder::add(ir::Instruction instruction) {
  kernel.body.push_back(std::move(instruction));
  return static_cast<int>(kernel.body.size()) - 1;
}

// The inner axis of a merged pair stands for both from then on.
Axes KernelBuilder::merged(const Axes& axes, GroupMask group) {
  Axes result;
  for (const Index axis : axes) {
    bool merges = !result.empty() && extents_[axis] > 0;
    for (std::size_t port = 0; merges && port < kernel.ports.size(); ++port) {
      merges =
          (masks_[port] & group) == 0 || stride(port, result.back()) == stride(port, axis) * extents_[axis];
    }
    if (merges) {
      extents_[axis] *= extents_[result.back()];
      result.pop_back();
    }
    result.push_back(axis);
  }
  return result;
}

Index KernelBuilder::add_unit_axis() {
  extents_.push_back(1);
  for (Port& port : kernel.ports) port.access.layout.strides.push_back(port.use == Port::reads ? 0 : 1);
  return std::ssize(extents_) - 1;
}

// Instructions per element, roughly.
double KernelBuilder::cost_of_vectors_along(Index axis, bool is_reduced) const {
  constexpr double lanes = 16;
  constexpr double across_lanes = 6;
  const auto extent = static_cast<double>(extents_[axis] < 0 ? -extents_[axis] * max_batch_ : extents_[axis]);
  const double vectors = std::ceil(extent / lanes);
  double cost = vectors * static_cast<double>(kernel.body.size()) + (is_reduced ? across_lanes : 0);
  for (std::size_t port = 0; port < kernel.ports.size(); ++port) {
    const Index step = stride(port, axis);
    if (step != 0 && step != 1) cost += 2 * extent;
  }
  for (const ir::Instruction& x : kernel.body) {
    if (x.index_port >= 0 && stride(x.index_port, axis) != 0) cost += 2 * extent;
  }
  for (const ir::Store& store : kernel.stores) {
    if (store.index_port < 0) continue;
    if (stride(store.index_port, axis) != 0) cost += 2 * extent;
    if (stride(store.index_port, axis) == 0 && stride(store.port, axis) == 0)
      return HUGE_VAL;  // all lanes would meet
  }
  return cost / extent;
}

Kernel KernelBuilder::finish_map(const Axes& reduced, bool in_order) {
  Axes kept = ir::all_axes(std::ssize(extents_));
  std::erase_if(kept, [&](Index axis) { return ir::contains(reduced, axis); });
  if (!in_order) {
    std::ranges::stable_sort(kept, std::greater{},
                             [&](Index axis) { return std::abs(stride(kernel.stores[0].port, axis)); });
  }
  std::vector<Axes> groups{merged(kept, all_groups), merged(reduced, all_groups)};

  std::size_t best_group = 0;
  Index best_axis = -1;
  double least = HUGE_VAL;
  for (const std::size_t group : {0, 1}) {
    for (const Index axis : groups[group]) {
      const double cost = cost_of_vectors_along(axis, group == 1);
      if (cost <= least && cost != HUGE_VAL)
        std::tie(least, best_group, best_axis) = std::tuple(cost, group, axis);
    }
  }
  if (best_axis < 0) best_axis = add_unit_axis();
  std::erase(groups[best_group], best_axis);
  groups[best_group].push_back(best_axis);

  kernel.types = {lead_type(kernel)};
  kernel.stack_bytes = spilled_bytes(kernel, kernel.types[0]);
  if (reduced.empty()) return finish(in_order ? Kernel::map_in_order : Kernel::map, {groups[0]}, all_groups);
  Kernel rows = finish(best_group == 1 ? Kernel::map_rows : Kernel::map_columns, groups, all_groups);
  choose_cached(rows);
  return rows;
}

Kernel KernelBuilder::finish(Kernel::Kind kind, const std::vector<Axes>& groups, GroupMask unmerged) {
  kernel.kind = kind;
  kernel.tileable = ir::is_batched(extents_);
  std::vector<ir::Shape> strides(kernel.ports.size());
  for (std::size_t group = 0; group < groups.size(); ++group) {
    const GroupMask bit = 1U << group;
    const Axes axes = (unmerged & bit) != 0 ? groups[group] : merged(groups[group], bit);
    kernel.axes.push_back(ir::permuted(extents_, axes));
    for (std::size_t port = 0; port < strides.size(); ++port) {
      if ((masks_[port] & bit) == 0) continue;
      for (const Index axis : axes) strides[port].push_back(stride(port, axis));
    }
  }
  for (std::size_t port = 0; port < strides.size(); ++port)
    kernel.ports[port].access.layout.strides = strides[port];
  return std::move(kernel);
}

}  // namespace ingot::passes
