#include "compiler/cli/explain/memory_chart.hpp"

#include <fmt/core.h>

#include <map>

#include "compiler/cli/explain/markup.hpp"
#include "compiler/cli/text.hpp"

namespace ingot::cli {
namespace {

struct Block {
  const ir::Buffer* buffer;
  Index begin;
  Index end;
  std::string origin;  // the class of the node that first writes it
};

struct Arenas {
  std::map<ir::BufferId, Block> shared;
  std::map<ir::BufferId, Block> tile;
};

void collect(const ir::Program& program, const ir::Block& statements, Index tile_rows, Arenas& arenas) {
  for (const ir::Statement& statement : statements) {
    const auto* tiles = statement.as<ir::TileLoop>();
    collect(program, statement.body,
            tiles != nullptr ? std::clamp<Index>(tiles->rows.min(), 1, program.max_batch) : tile_rows,
            arenas);
    if (statement.as<ir::Kernel>() == nullptr) continue;
    const ir::Kernel& kernel = *statement.as<ir::Kernel>();
    for (const ir::Port& port : kernel.ports) {
      const ir::Buffer& buffer = program.buffer_of(port);
      if (!is_arena(buffer.home) || is_of_prepare(buffer.home) || buffer.bytes == 0) continue;
      const bool in_tile = buffer.home == ir::Home::tile;
      const Index rows = in_tile ? tile_rows : program.max_batch;
      const Block block = {&buffer, buffer.offset.at(rows), buffer.end().at(rows),
                           kernel.body.origins.empty() ? "" : origin_class(*kernel.body.origins[0])};
      (in_tile ? arenas.tile : arenas.shared).try_emplace(port.access.buffer, block);
    }
  }
}

// In the chart's own units.
constexpr double left = 62;
constexpr double top = 8;
constexpr double width = 570;
constexpr double height = 150;

std::string rectangle(const Block& block, double x, double y, double w, double h) {
  const ir::Buffer& buffer = *block.buffer;
  const bool in_place = buffer.in_place_over != ir::no_buffer;
  const bool fits_label = w > 24 && h > 11;
  // An inner <svg> clips its label.
  return fmt::format(
      R"(<svg class="buffer {}{}" x="{:.2f}" y="{:.2f}" width="{:.2f}" height="{:.2f}">)"
      R"(<title>{}: {}, {} at {}{}</title><rect width="100%" height="100%"/><text x="3" y="10">{}</text></svg>)"
      "\n",
      block.origin, in_place ? " in-place" : "", x, y, w, std::max(h, 1.0), markup_text(buffer.name),
      ir::to_string(buffer.type), size_text(block.end - block.begin), block.begin,
      in_place ? ", in place" : "", fits_label ? markup_text(buffer.name) : "");
}

std::string chart(const std::map<ir::BufferId, Block>& blocks, std::string_view caption) {
  if (blocks.empty()) return "";
  int first = std::numeric_limits<int>::max();
  int last = 0;
  Index bytes = 0;
  for (const auto& [id, block] : blocks) {
    first = std::min(first, block.buffer->first);
    last = std::max(last, block.buffer->last);
    bytes = std::max(bytes, block.end);
  }
  const auto x_of = [&](double time) { return left + width * (time - first) / (last + 1 - first); };
  const auto y_of = [&](Index offset) {
    return top + height * (1 - static_cast<double>(offset) / static_cast<double>(bytes));
  };

  std::string svg;
  for (const Index offset : {Index{0}, bytes / 2, bytes}) {
    svg += fmt::format(
        R"(<path class="grid" d="M{0} {1:.1f}h{2}"/><text class="tick" x="{3}" y="{1:.1f}">{4}</text>)", left,
        y_of(offset), width, left - 5, size_text(offset));
  }
  for (const auto& [id, block] : blocks) {
    // A result in place takes over from its operand halfway through their kernel.
    const double x = x_of(block.buffer->first + (block.buffer->in_place_over == ir::no_buffer ? 0 : 0.5));
    svg += rectangle(block, x, y_of(block.end), x_of(block.buffer->last + 1) - x,
                     y_of(block.begin) - y_of(block.end));
  }
  return fmt::format(R"(<figure><figcaption>{}</figcaption><svg class="memory" viewBox="0 0 {} {}">{})"
                     R"(<text class="tick" x="{}" y="{}">kernels in order →</text></svg></figure>)",
                     caption, left + width + 2, top + height + 16, svg, left + width, top + height + 10);
}

}  // namespace

std::string memory_charts(const ir::Program& program) {
  Arenas arenas;
  for (const ir::Function& function : program.functions) {
    for (const ir::Block* block : function.blocks()) {
      collect(program, *block, program.max_batch, arenas);
    }
  }
  return chart(arenas.tile, "Memory of each thread's tile") +
         chart(arenas.shared, "Memory that threads share");
}

}  // namespace ingot::cli
