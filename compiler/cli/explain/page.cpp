#include "compiler/cli/explain/page.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/cli/explain/markup.hpp"
#include "compiler/cli/explain/memory_chart.hpp"
#include "compiler/cli/kernel_list.hpp"
#include "compiler/cli/text.hpp"

namespace ingot::cli {
namespace {

std::string flops_text(Index flops) {
  constexpr std::array units = {"", " k", " M", " G", " T"};
  auto number = static_cast<double>(flops);
  std::size_t unit = 0;
  for (; number >= 999.5 && unit + 1 < units.size(); ++unit) number /= 1000;
  return flops == 0 ? "" : fmt::format("{:.3g}{}", number, units[unit]);
}

std::string kernel_row(const ListedKernel& listed) {
  const KernelSummary& kernel = listed.summary;
  std::string nodes;
  for (std::size_t i = 0; i < kernel.nodes.size(); ++i) {
    nodes += fmt::format(R"(<span class="chip {}">{}</span> )", origin_class(*listed.kernel->body.origins[i]),
                         markup_text(kernel.nodes[i]));
  }
  return fmt::format(
      R"(<tr class="kernel{}"><td><code>{}</code>{}<td>{}<td class="number">{}<td class="number">{})"
      "\n",
      kernel.tiled ? " tiled" : "", kernel.kind, kernel.steps > 1 ? fmt::format(" ×{}", kernel.steps) : "",
      nodes, flops_text(kernel.flops), size_text(kernel.bytes));
}

std::string kernel_table(const ir::Program& program, const ir::Function& function) {
  const std::vector<ListedKernel> kernels = list_kernels(program, function, program.max_batch);
  std::string html = fmt::format("<h3><code>{}</code> <small>{}</small></h3>\n", function.name,
                                 counted(std::ssize(kernels), "kernel"));
  if (kernels.empty()) return html;
  html += R"(<table><tr><th>Kernel<th>Nodes<th class="number">FLOPs<th class="number">Bytes)";
  for (const ListedKernel& kernel : kernels) html += kernel_row(kernel);
  return html + "</table>\n";
}

std::string program_card(const ir::Program& program) {
  std::vector<std::string_view> names;
  std::string tables;
  for (const ir::Function& function : program.functions) {
    names.emplace_back(function.name);
    tables += kernel_table(program, function);
  }
  // The functions share one workspace, though some, such as those of accumulators, need none.
  const ir::Function& largest =
      *std::ranges::max_element(program.functions, {}, &ir::Function::workspace_bytes);
  return fmt::format(
      R"(<details class="card program" open><summary>{} <small>{} of workspace, at most {} live</small></summary>)"
      "\n{}{}</details>\n",
      fmt::join(names, " and "), size_text(largest.workspace_bytes), size_text(largest.live_bytes),
      memory_charts(program), tables);
}

std::string pass_entry(const PassEffect& effect) {
  std::string rows;
  for (const auto& [node, ops] : effect.changes) {
    rows += fmt::format("<tr><td>{}<td>", markup_text(node));
    for (const auto& [op, change] : ops) {
      rows += fmt::format("<{0}>{1:+} {2}</{0}> ", change > 0 ? "ins" : "del", change, op);
    }
  }
  return fmt::format(R"(<details class="pass"><summary><code>{}</code> <small>{}</small></summary><p>{}</p>)"
                     "<table>{}</table></details>\n",
                     effect.pass->name, counted(effect.rewrites, "rewrite"),
                     markup_text(effect.pass->summary), rows);
}

std::string graph_card(const Drawing& drawing) {
  return fmt::format(
      R"(<div class="card graph" id="{}-card"><h2>{} <small>{}</small>)"
      R"(<label><input type="checkbox" class="fit"> fit</label></h2><div class="canvas">{}</div></div>)"
      "\n",
      drawing.id, drawing.title, counted(drawing.nodes, "node"), laid_out(drawing));
}

std::string tab(const History& history, const Drawing& drawing) {
  std::string passes;
  for (const PassEffect& pass : history.passes) passes += pass_entry(pass);
  std::string programs;
  for (auto program = history.programs.rbegin(); program != history.programs.rend(); ++program) {
    programs += program_card(*program);
  }
  return fmt::format(
      R"(<section data-tab="{}">{}<div class="column"><details class="card passes" open>)"
      "<summary>Passes <small>open one for the ops that it added and removed</small></summary>\n"
      "<div>{}</div></details>\n{}</div></section>\n",
      history.title(), graph_card(drawing), passes, programs);
}

}  // namespace

std::vector<Drawing> drawings_of(const ir::Entry& entry, const std::vector<History>& histories) {
  std::vector<Drawing> drawings = {draw_as_written(entry.graph)};
  for (const History& history : histories) {
    drawings.push_back(draw_primitives(history.rewritten, fmt::format("{} after the passes", history.title()),
                                       history.training ? "training" : "inference"));
  }
  return drawings;
}

std::string explanation_page(const ir::Module& module, const ir::Entry& entry,
                             const std::vector<History>& histories) {
  const std::vector<Drawing> drawings = drawings_of(entry, histories);
  std::string buttons;
  std::string tabs;
  for (std::size_t i = 0; i < histories.size(); ++i) {
    buttons += fmt::format("<button>{}</button>", histories[i].title());
    tabs += tab(histories[i], drawings[i + 1]);
  }
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{0} · Ingot</title>
<style>{1}</style>
<header><h1>{0}</h1><nav>{2}</nav>
<p>Estimates for one thread and a batch of {3}. A bar marks kernels that run tile by tile, and dashes mark gradients.
Point at a node to find it elsewhere; click to go there.</p></header>
<main>{4}{5}</main>
<script>{6}</script>
</html>
)",
                     markup_text(module.name + (entry.name.empty() ? "" : ": " + entry.name)), page_style,
                     buttons, module.max_batch, graph_card(drawings[0]), tabs, page_script);
}

}  // namespace ingot::cli
