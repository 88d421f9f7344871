#include "ir/program/kernel.hpp"

#include "ir/ops/op.hpp"

namespace ingot::ir {
namespace {

bool is_map_of_one(const Kernel& kernel) {
  return kernel.is<cpu::Map>() && !kernel.as<cpu::Map>()->in_order && kernel.body.instructions.size() == 1;
}

}  // namespace

std::string_view cpu::Routine::name() const { return row_of(op).name; }

std::vector<Shape> Kernel::axis_groups() const {
  if (const auto* s = shape<cpu::RoutineShape>()) {
    std::vector<Shape> groups = s->cores;
    groups.insert(groups.begin(), s->stack);
    return groups;
  }
  if (const auto* s = shape<cpu::ProductShape>()) return {s->stack, s->rows, s->depth, s->columns};
  if (const auto* s = shape<cpu::SparseShape>()) return {s->rows, s->slots, s->features, s->columns};
  if (const auto* s = shape<cpu::AttentionShape>())
    return {s->stack, {s->queries}, {s->keys}, {s->width, s->value_width}};
  if (const auto* rows = as<cpu::RowMap>()) return {rows->shape.kept, rows->shape.reduced};
  return {shape<cpu::MapShape>()->kept};
}

bool Kernel::is_copy() const {
  const Element* source = is_map_of_one(*this) ? body.instructions[0].source() : nullptr;
  return source != nullptr && source->indices == no_port;
}

bool Kernel::is_fill() const {
  return is_map_of_one(*this) && body.instructions[0].is<instruction::Constant>();
}

std::vector<int> Kernel::faults() const {
  std::vector<int> found;
  for (const auto& x : body.instructions) {
    if (const auto* check = x.as<instruction::Check>()) found.push_back(check->fault);
  }
  return found;
}

Dim Kernel::flops() const {
  const Index each =
      std::ranges::count_if(body.instructions, [](const auto& x) { return !x.operands.empty(); });
  if (const auto* s = shape<cpu::MapShape>()) return count(s->kept) * count(s->reduced) * each;
  if (const auto* routine = as<cpu::Routine>()) {
    const Shape& core = routine->shape.cores[0];
    const Index side = core.back().max(), levels = std::bit_width(static_cast<std::size_t>(side));
    const bool eliminates =
        routine->op == OpId::solve || routine->op == OpId::cholesky || routine->op == OpId::det;
    return count(routine->shape.stack) * count(core) *
           (eliminates                    ? side
            : routine->op == OpId::cumsum ? 1
                                          : 3 * levels);
  }
  if (const auto* s = shape<cpu::SparseShape>())
    return is<cpu::SparseProduct, cpu::SparseOuter>()
               ? count(s->rows) * count(s->columns) * (count(s->slots) + each)
               : 0;
  if (const auto* s = shape<cpu::AttentionShape>())
    return count(s->stack) * s->queries * s->keys * (s->width + s->value_width) *
           (is<cpu::AttentionGradient>() ? 5 : 2);
  const cpu::ProductShape& s = *shape<cpu::ProductShape>();
  const Dim matrices = is<cpu::Pack, cpu::UnpackColumns, cpu::PackFilters, cpu::UnpackFilters>() ? 0
                       : is<cpu::Product, cpu::DecodingProduct>() ? count(s.stack)
                                                                  : 1;
  return matrices * count(s.rows) * count(s.columns) * (2 * count(s.depth) + each);
}

}  // namespace ingot::ir
