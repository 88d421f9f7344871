#include "ir/program.hpp"

#include <fmt/ranges.h>

#include "ingot/kernel_sizes.hpp"
#include "ir/op.hpp"
#include "ir/outline.hpp"

namespace ingot::ir {
namespace {

Index extent(const Shape& axes, Index rows) {
  Index total = 1;
  for (const Index size : axes) total *= size < 0 ? -size * rows : size;
  return total;
}

std::string describe(const Program& program, const Kernel& kernel) {
  std::vector<std::string> results;
  for (const Port& port : kernel.ports) {
    const Buffer& buffer = program.buffers[port.access.buffer];
    if (port.use == Port::reads || port.use == Port::scratch) continue;
    results.push_back((port.use == Port::adds ? "+" : "") +
                      std::string(buffer.role == Role::param_grad ? "grad." : "") + buffer.name);
  }
  return fmt::format("{} {} -> {}", outline(kernel), fmt::join(fused_nodes(kernel), ", "),
                     fmt::join(results, ", "));
}

void print(const Program& program, const Block& block, const std::string& indent, std::string& text) {
  for (const Statement& statement : block) {
    text += indent;
    if (statement.kind == Statement::run) text += describe(program, statement.kernel);
    if (statement.kind == Statement::tiles) text += fmt::format("for each tile of {} rows:", statement.count);
    if (statement.kind == Statement::steps) {
      text +=
          fmt::format("for each of {} steps{}:", statement.count, statement.backwards ? ", backwards" : "");
    }
    text += '\n';
    print(program, statement.body, indent + "  ", text);
  }
}

}  // namespace

std::string_view purpose(const Kernel& kernel) {
  if (kernel.kind != Kernel::map || kernel.body.size() != 1 || kernel.body[0].kind == Instruction::gather)
    return to_string(kernel.kind);
  return kernel.body[0].kind == Instruction::load ? "copy" : "fill";
}

std::vector<std::string> fused_nodes(const Kernel& kernel) {
  std::vector<std::string> nodes;
  for (const auto& origin : kernel.origins) {
    nodes.push_back(fmt::format("{}{}{}", origin->is_gradient ? "grad " : "", origin->name,
                                origin->op.empty() ? "" : ":" + origin->op));
  }
  return nodes;
}

std::string_view Function::name() const {
  constexpr std::array names = {"prepare", "infer",    "infer_from_accumulators", "update_accumulator",
                                "forward", "backward", "forward_backward"};
  return names.at(kind);
}

Index kernel_count(const Function& function) {
  Index total = 0;
  for (const Block* block : {&function.body, &function.commit})
    for_each_kernel(*block, [&](const Kernel& /*kernel*/) { ++total; });
  return total;
}

Index flops(const Kernel& kernel, Index rows) {
  const auto size = [&](std::size_t group) {
    return group < kernel.axes.size() ? extent(kernel.axes[group], rows) : 1;
  };
  Index per_element = 0;
  for (const Instruction& x : kernel.body) {
    if (x.kind == Instruction::apply || x.kind == Instruction::reduce) ++per_element;
  }
  switch (kernel.kind) {
    case Kernel::product:
      return size(0) * size(1) * size(3) * (2 * size(2) + per_element);
    case Kernel::routed_product:
    case Kernel::routed_outer:
      return size(1) * size(3) * (2 * size(2) + per_element);
    case Kernel::sparse_product:
    case Kernel::sparse_outer:
      return size(0) * size(3) * (size(1) + per_element);
    default:
      return size(0) * size(1) * per_element;
  }
}

int storing_sweep(const Kernel& kernel) {
  const std::vector<Instruction>& body = kernel.body;
  int last = -1;
  std::vector<int> waits_for(body.size(), -1);  // the latest reduction behind each value
  for (int i = 0; i < std::ssize(body); ++i) {
    if (body[i].kind == Instruction::reduce) waits_for[i] = last = i;
    for (const int operand : body[i].operands) waits_for[i] = std::max(waits_for[i], waits_for[operand]);
  }
  int sweep = -1;
  for (const Store& store : kernel.stores) {
    if (body[store.value].per_row) continue;
    sweep = std::max(sweep, waits_for[store.value] < last ? last : static_cast<int>(body.size()));
  }
  return sweep;
}

bool is_brief(const Kernel& kernel) {
  if (kernel.kind > Kernel::product) return false;
  double elements = 1;
  for (const Shape& axes : kernel.axes) {
    if (extent(axes, 0) == 0) return false;  // it has a batch
    elements *= static_cast<double>(extent(axes, 1));
  }
  return elements <= (kernel.kind == Kernel::product ? kernel_sizes::brief_product : kernel_sizes::brief_map);
}

bool may_fail(const Function& function) {
  bool found = false;
  for_each_kernel(function.body, [&](const Kernel& kernel) {
    found = found || std::ranges::any_of(kernel.body, [](const Instruction& x) { return x.fault >= 0; });
  });
  return found;
}

Index bytes_touched(const Program& program, const Kernel& kernel, Index rows) {
  Index total = 0;
  std::vector<BufferId> seen;
  for (const Port& port : kernel.ports) {
    const Buffer& buffer = program.buffers[port.access.buffer];
    if (!has_memory(buffer.home) || contains(seen, port.access.buffer)) continue;
    seen.push_back(port.access.buffer);
    Index bytes = buffer.type.bytes(rows);
    // Of a sequence, one step's share.
    for (const Index stride : port.access.step_strides) {
      if (stride != 0)
        bytes = std::min(bytes, std::abs(stride) * Type{buffer.type.dtype}.bytes() *
                                    (is_batched(buffer.type.shape) ? rows : 1));
    }
    total += bytes;
  }
  return total;
}

std::string_view to_string(Kernel::Kind kind) {
  constexpr std::array names = {
      "map",        "map_in_order",   "map_rows",     "map_columns",    "product",
      "pack",       "routed_product", "routed_outer", "sparse_product", "sparse_outer",
      "pack_table", "unpack_table",   "sparse_update"};
  return names.at(kind);
}

std::string to_string(const Program& program, const Function& function) {
  std::string text;
  print(program, function.body, "  ", text);
  if (!function.commit.empty()) text += "  unless something failed:\n";
  print(program, function.commit, "    ", text);
  return text;
}

}  // namespace ingot::ir
