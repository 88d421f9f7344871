#include "passes/cpu/registers.hpp"

#include "ir/ops/op.hpp"

namespace ingot::passes {
namespace {

using instruction::Reduce;
using BoundBody = Body<Element>;
using BoundInstruction = Instruction<Element>;

Index lanes_of(DType lead, const Target& target) { return target.register_bytes / element_bytes(lead); }

// The instruction's value in one step of the kernel, in whole registers.
Index site_bytes(const BoundInstruction& x, DType lead, const Target& target) {
  return std::max(target.register_bytes, lanes_of(lead, target) * element_bytes(x.dtype));
}

// The stack that one step takes at worst, with all its values spilled at once.
Index spilled_bytes(const BoundBody& body, DType lead, const Target& target) {
  Index total = 0;
  for (const BoundInstruction& x : body.instructions)
    total += x.is<instruction::Constant>() ? 0 : site_bytes(x, lead, target);
  return total;
}

// The type whose lanes set the kernel's step: a dot product's factors, else the narrowest float, else the
// narrowest integer. Wider values then take several registers; where the stack might not hold them, the
// widest type leads.
DType lead_type(const BoundBody& body, const Target& target) {
  const auto is_dot = [](const BoundInstruction& x) {
    return x.is<Reduce>() && x.as<Reduce>()->op == OpId::dot;
  };
  if (std::ranges::any_of(body.instructions, is_dot)) return DType::i16;
  const auto rank = [](const BoundInstruction& x) {
    return std::tuple(x.dtype == DType::boolean, !is_real(x.dtype), size_of(x.dtype));
  };
  DType lead = std::ranges::min(body.instructions, {}, rank).dtype;
  if (spilled_bytes(body, lead, target) > target.kernel_stack - target.row_cache_stack)
    lead = std::ranges::max(body.instructions, {}, [](const BoundInstruction& x) {
             return size_of(x.dtype);
           }).dtype;
  return lead == DType::boolean ? DType::u8 : lead;
}

// The last reduction's sweep can store the results that vary along the row, unless one of them waits for it.
std::optional<Register> storing_sweep(const BoundBody& body) {
  Register last = -1;
  std::vector<Register> waits_for(body.instructions.size(), -1);  // the latest reduction behind each value
  for (Register i = 0; i < std::ssize(body.instructions); ++i) {
    if (body.instructions[i].is<Reduce>()) waits_for[i] = last = i;
    for (const Register operand : body.instructions[i].operands)
      waits_for[i] = std::max(waits_for[i], waits_for[operand]);
  }
  std::optional<Register> sweep;
  for (const auto& store : body.stores) {
    if (body.instructions[store.value].per_row) continue;
    if (waits_for[store.value] == last) return std::nullopt;
    sweep = last;
  }
  return sweep;
}

}  // namespace

bool is_costly(const BoundInstruction& x) {
  const auto* applies = x.as<instruction::Apply>();
  return applies != nullptr && row_of(applies->op).costly;
}

cpu::MapShape map_shape(const BoundBody& body, Shape kept, Shape reduced, const Target& target) {
  const DType lead = lead_type(body, target);
  return {lead, std::move(kept), std::move(reduced), spilled_bytes(body, lead, target)};
}

// A costly value that a later sweep needs again is kept on the stack, if the row is short enough. Where the
// sweeps are unrolled, kept values stay in registers, so cheap results are kept too. The C++ compiler would
// take long to share them by itself, and cannot share products, which the runtime hides from it.
void plan_sweeps(cpu::RowMap& map, const BoundBody& body, const Target& target) {
  map.storing_sweep = storing_sweep(body);
  const Shape longest = shape_at(map.shape.reduced, {});
  const Index length = count(longest).fixed();
  if (count(map.shape.reduced).depends_on_batch() || length > target.row_cache_stack) return;
  const Index lanes = lanes_of(map.shape.lead, target);
  const Index inner = longest.back().fixed();
  const Index slots = length / inner * (map.along_rows ? (inner + lanes - 1) / lanes : inner);
  Index room = target.row_cache_stack;
  const bool is_unrolled = is_fixed(map.shape.reduced) && slots <= target.unrolled_row;

  std::vector<Register> last_sweep(body.instructions.size(), -1);
  const auto visit = [&](Register sweep, std::vector<Register> pending) {
    while (!pending.empty()) {
      const Register i = pending.back();
      pending.pop_back();
      const BoundInstruction& x = body.instructions[i];
      const Register before = std::exchange(last_sweep[i], sweep);
      if (x.per_row || before == sweep || map.cached.contains(i)) continue;
      const Index bytes = slots * site_bytes(x, map.shape.lead, target);
      const bool pays = is_costly(x) || (is_unrolled && x.is<instruction::Apply>());
      if (before >= 0 && pays && bytes <= room) {
        map.cached.insert(i);
        room -= bytes;
      } else {
        pending.insert(pending.end(), x.operands.begin(), x.operands.end());
      }
    }
  };
  const auto own_sweep = static_cast<Register>(body.instructions.size());
  for (Register i = 0; i < own_sweep; ++i) {
    if (body.instructions[i].is<Reduce>()) visit(i, body.instructions[i].operands);
  }
  for (const auto& store : body.stores) visit(map.storing_sweep.value_or(own_sweep), {store.value});
  map.shape.stack_bytes += target.row_cache_stack - room;
}

}  // namespace ingot::passes
