#include <fmt/ranges.h>

#include "ir/program/program.hpp"

namespace ingot::ir {
namespace {

std::string describe(const Program& program, const Kernel& kernel) {
  std::vector<std::string> results;
  for (const Port& port : kernel.ports) {
    const Buffer& buffer = program.buffer_of(port);
    if (port.use == Port::reads || port.use == Port::scratch) continue;
    results.push_back((port.use == Port::adds ? "+" : "") +
                      std::string(buffer.role == Role::param_grad ? "grad." : "") + buffer.name);
  }
  return fmt::format("{} {} -> {}", outline(kernel), fmt::join(fused_nodes(kernel), ", "),
                     fmt::join(results, ", "));
}

void print(const Program& program, const Block& block, const std::string& indent, std::string& text) {
  const Overloaded heading{
      [&](const Kernel& kernel) { return describe(program, kernel); },
      [](const TileLoop& loop) {
        return fmt::format("for each tile of {} rows:",
                           loop.rows.is_fixed() ? to_string(loop.rows)
                                                : fmt::format("{} to {}", std::max<Index>(loop.rows.min(), 1),
                                                              loop.rows.max()));
      },
      [](const StepLoop& loop) {
        return fmt::format("for each of {} steps{}:", to_string(loop.steps),
                           loop.backwards ? ", backwards" : "");
      },
      [](const BandLoop& loop) {
        return fmt::format("for each band of {} rows in {}[{}]:", loop.height, to_string(loop.stack),
                           to_string(loop.rows));
      },
      [](const Strip& strip) {
        return fmt::format("for {} of {} rows, {} ahead:", strip.height, to_string(strip.rows), strip.ahead);
      }};
  for (const Statement& statement : block) {
    text += indent + std::visit(heading, statement.kind) + '\n';
    print(program, statement.body, indent + "  ", text);
  }
}

}  // namespace

std::string_view purpose(const Kernel& kernel) {
  return kernel.is_copy() ? "copy" : kernel.is_fill() ? "fill" : kernel.name();
}

std::string outline(const Kernel& kernel) {
  std::string text = fmt::format("{} ", purpose(kernel));
  for (const Shape& group : kernel.axis_groups()) text += to_string(group);
  return text;
}

std::vector<std::string> fused_nodes(const Kernel& kernel) {
  std::vector<std::string> nodes;
  nodes.reserve(kernel.body.origins.size());
  for (const auto& origin : kernel.body.origins) {
    nodes.push_back(fmt::format("{}{}{}", origin->is_gradient ? "grad " : "", origin->name,
                                origin->op.empty() ? "" : ":" + origin->op));
  }
  return nodes;
}

std::string to_string(const Program& program, const Function& function) {
  std::string text;
  print(program, function.body, "  ", text);
  if (!function.commit.empty()) text += "  unless something failed:\n";
  print(program, function.commit, "    ", text);
  return text;
}

}  // namespace ingot::ir
