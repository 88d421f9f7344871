#include "codegen/api/accumulators.hpp"
#include "codegen/api/dims.hpp"
#include "codegen/api/dispatch.hpp"
#include "codegen/api/embedding.hpp"
#include "codegen/api/function.hpp"
#include "codegen/api/preparation.hpp"

namespace ingot::codegen {
namespace {

// The functions that return no Status cannot refuse a CPU, so they are built to run on any.
void write_init(Text& text, const Record& params) {
  text.open(
      "INGOT_ANY_CPU void init([[maybe_unused]] Params& params, [[maybe_unused]] std::uint64_t seed) {{");
  for (const auto& [name, type, has_gradient, init, is_learned] : params.declarations) {
    const DType part = ir::part_of(type.dtype);
    if (init.kind == ir::Init::constant) {
      text.line("rt::fill_constant<{}>(&{}, {}, {});", part == type.dtype ? 1 : 2, params.member(name),
                count(type.shape).fixed(), literal(init.first.as(part), part));
      continue;
    }
    const auto number = [](double x) { return literal(ir::Number::from_real(x, DType::f64), DType::f64); };
    text.list(fmt::format("rt::Draws(seed, rt::stream_of({})).{}<{}>(", string_literal(name),
                          init.kind == ir::Init::normal ? "normal" : "uniform", cpp_type(part)),
              {'&' + params.member(name), std::to_string(count(type.stored().shape).fixed()),
               number(init.first.real), number(init.second)},
              ");");
  }
  text.close();
  text.blank();
}

void write_zero_grads(Text& text, const Record& grads, const std::vector<std::string>& names) {
  text.open("INGOT_ANY_CPU void zero_grads({}Grads& grads) {{", names.empty() ? "[[maybe_unused]] " : "");
  for (const std::string& name : names)
    text.line(fmt::runtime(grads.marked.contains(name)
                               ? "{0}.clear();"
                               : "__builtin_memset(static_cast<void*>(&{0}), 0, sizeof {0});"),
              grads.member(name));
  text.close();
  text.blank();
}

void write_entry(Text& text, Text& once, const EntryInterface& entry, Definitions& definitions,
                 Text* dispatchers) {
  const bool is_named = !entry.name_space.empty();
  const auto in_both = [&](const std::string& line) {
    text.line("{}", line);
    if (&once != &text) once.line("{}", line);
  };
  if (is_named) in_both(fmt::format("namespace {} {{\n", entry.name_space));
  if (is_named && entry.trains()) write_zero_grads(once, entry.graph.grads, entry.entry.wrt);
  for (const ir::Program& program : entry.compiled.programs) {
    for (const ir::Function& function : program.functions) {
      if (function.name == ir::Accumulators::update)
        define_accumulators(text, entry, program, function, definitions.kernels, dispatchers);
      if (!function.takes_workspace || function.is_shortcut) continue;
      define_function(text, entry, program, function, definitions, dispatchers);
      text.blank();
    }
  }
  if (is_named) in_both(fmt::format("}}  // namespace {}\n", entry.name_space));
}

}  // namespace

std::string emit_source(const ir::Compiled& compiled, const Options& options) {
  const GraphInterface graph(compiled);
  const std::vector<EntryInterface> entries = entry_interfaces(compiled, graph);
  Definitions definitions{graph.sizes, options.probe};
  Text functions;
  Text baseline;  // what only one build of a portable source has
  Text* dispatchers = options.portable ? &baseline : nullptr;
  Text& once = options.portable ? baseline : functions;
  write_init(once, graph.params);
  if (graph.trains) {
    std::vector<std::string> names;
    names.reserve(graph.grads.declarations.size());
    for (const ir::Declaration& gradient : graph.grads.declarations) names.push_back(gradient.name);
    write_zero_grads(once, graph.grads, names);
  }
  if (graph.infers) define_preparing(functions, once, graph, definitions, dispatchers);
  for (const EntryInterface& entry : entries) write_entry(functions, once, entry, definitions, dispatchers);

  Text text;
  const Enclosure enclosure = options.portable ? portable_enclosure(compiled) : Enclosure{};
  text.line("{}\n{}#include \"{}.hpp\"\n", banner(compiled.module), enclosure.opening,
            file_stem(compiled.module.name));
  if (options.embedded.what != Embeds::nothing) text.line("#include \"ingot/embedded.hpp\"");
  text.line("#include \"ingot/{}.hpp\"", options.portable ? "portable" : "kernels/core");
  for (const std::string_view header : definitions.kernels.headers())
    text.line("#include \"ingot/kernels/{}.hpp\"", header);
  text.blank();
  text.line("inline namespace ingot_graphs {{\nnamespace {} {{\nnamespace {{\n", graph.name_space);
  text.line("namespace rt = ingot::rt;\nusing rt::Axes;\nusing rt::View;\n");
  if (graph.sizes.has_dims()) {
    definitions.tables.blank();
    define_dim_rules(definitions.tables, graph);
    definitions.sizes.define_table(definitions.tables);
  }
  if (!definitions.table_by_contents.empty() || graph.sizes.has_dims())
    text.line("namespace table {{\n\n{}\n}}  // namespace table\n", definitions.tables.str());
  text.line("namespace kernel {{\n\n{}\n}}  // namespace kernel\n}}  // namespace\n",
            definitions.kernels.text().str());
  text.append(functions);
  if (graph.infers)
    define_snapshot_format(text, graph, emit_header(compiled, Embeds::nothing) + text.str(), dispatchers);
  if (options.portable) text.line("#ifdef INGOT_FOR_SSE2\n");
  text.append(baseline);
  if (options.embedded.what != Embeds::nothing) define_embedded(text, graph, options.embedded);
  if (options.portable) text.line("#endif\n");
  text.line("}}  // namespace {}\n}}  // namespace ingot_graphs", graph.name_space);
  return text.str() + std::string(enclosure.closing);
}

}  // namespace ingot::codegen
