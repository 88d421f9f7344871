#include "codegen/api/accumulators.hpp"
#include "codegen/api/dims.hpp"
#include "codegen/api/embedding.hpp"
#include "codegen/api/interface.hpp"
#include "codegen/api/preparation.hpp"
#include "codegen/cpp/text.hpp"
#include "ingot/generated.hpp"

namespace ingot::codegen {
namespace {

using ir::Declaration;

std::string shape_comment(const Record& record, const Declaration& member) {
  const bool renamed = record.names.at(member.name) != member.name;
  return fmt::format("// {}{}", renamed ? "'" + comment_text(member.name) + "' " : "",
                     to_string(member.type));
}

// What the members of a new struct hold. With `embedded`, learned members start at their embedded values, and
// the others at their `init`.
enum class Start : std::uint8_t { zero, init, embedded };

std::string initialiser(const Record& record, const Declaration& member, const std::string& array,
                        Start start) {
  if (start == Start::embedded && starts_embedded(member))
    return fmt::format(" = ingot::copied<{}>(embedded::{}())", array, embedded_bytes(record, member));
  const DType part = ir::part_of(member.type.dtype);
  std::vector<std::string> pattern;
  bool is_zero = true;
  for (const ir::Literal& value :
       start == Start::zero ? std::vector<ir::Literal>{} : member.init.repeated()) {
    pattern.push_back(literal(value.as(part), part));
    is_zero = is_zero && value.as(part) == ir::Number{};
  }
  return is_zero ? "{}" : fmt::format(" = ingot::filled<{}>({{{}}})", array, fmt::join(pattern, ", "));
}

// A struct that owns its tensors, with the table that describes them.
void write_arrays(Text& text, const Record& record, const GraphInterface& graph, Start start = Start::zero) {
  const Index max_batch = graph.module.max_batch;
  const std::vector<ir::Symbol> ranges =
      &record == &graph.state ? state_ranges(graph.module) : std::vector<ir::Symbol>{};
  text.open("struct {} {{", record.type);
  for (const Declaration& member : record.declarations) {
    const DType dtype = member.type.dtype;
    const std::string array =
        fmt::format("{}, {}", cpp_type(dtype), count(capacity_of(member.type.shape)).at(max_batch));
    const std::string type =
        record.marked.contains(member.name)
            ? fmt::format("ingot::TableGradient<{}, {}, {}>", cpp_type(dtype), record.marked.at(member.name),
                          count(member.type.shape).fixed() / record.marked.at(member.name))
            : fmt::format("std::array<{}>", array);
    text.line("alignas(64) {} {}{};  {}", type, record.names.at(member.name),
              initialiser(record, member, array, start), shape_comment(record, member));
  }
  if (!ranges.empty()) {
    std::vector<std::string> starts;
    starts.reserve(ranges.size());
    for (const ir::Symbol& range : ranges)
      starts.push_back(fmt::format(".{} = {}", graph.sizes.member(range.name), range.min));
    text.line("// The present sizes. The arrays are laid out for the largest.");
    text.list(fmt::format("Dims {}{{", record.dims_member()), starts, "};");
  }
  if (!record.declarations.empty()) text.blank();
  if (record.marked.empty()) {
    write_reset(text, record.type);
  } else {
    text.line("Grads& operator=(ingot::EmptyBraces) {{ return ingot::reset_gradients(*this); }}");
  }
  text.open("static constexpr std::array<ingot::TensorInfo, {}> tensors() {{",
            record.declarations.size() + ranges.size());
  text.open("return {{{{");
  for (const Declaration& member : record.declarations) {
    const auto& [dtype, shape] = member.type;
    const std::string name = string_literal(member.name);
    text.line("{{{}, ingot::DType::{}, {}, {{{}}}, offsetof({}, {}), {}, {}, {}{}}},",
              member.name.find('\0') == std::string::npos
                  ? name
                  : fmt::format("{{{}, {}}}", name, member.name.size()),
              dtype == DType::boolean ? "boolean" : name_of(dtype), shape.size(),
              fmt::join(sizes_at(shape, max_batch), ", "), record.type, record.names.at(member.name),
              ir::is_batched(shape), member.is_learned, record.unreached.contains(member.name),
              record.marked.contains(member.name) ? ", /*marks_rows=*/true" : "");
  }
  for (const ir::Symbol& range : ranges) {
    text.line("{{{}, ingot::index_dtype, 0, {{}}, offsetof(State, {}.{})}},",
              string_literal(stored_dim_name(range.name)), record.dims_member(),
              graph.sizes.member(range.name));
  }
  text.close("}};");
  text.close();
  text.close("};");
  text.blank();
}

void write_spans(Text& text, const Record& record, std::string_view qualifier, bool with_dims = false) {
  text.open("struct {} {{", record.type);
  for (const Declaration& member : record.declarations) {
    const char* span = count(member.type.shape).at(1) == 1 ? "ingot::ScalarSpan" : "std::span";
    text.line("{}<{}{}> {}{{}};  {}", span, qualifier, cpp_type(member.type.dtype),
              record.names.at(member.name), shape_comment(record, member));
  }
  if (with_dims)
    text.line("Dims {}{{}};  // those that do not follow from the spans' sizes", record.dims_member());
  text.close("};");
  text.blank();
}

void write_workspace(Text& text, const EntryInterface& entry, Index max_batch) {
  text.line(
      "// Scratch memory: one for each call that runs at a time. See ingot/workspace.hpp for its options.");
  text.open("struct WorkspaceNeeds {{");
  text.line("static constexpr ingot::Index max_batch = {};", max_batch);
  const SizeSpeller& sizes = entry.graph.sizes;
  if (sizes.has_dims()) text.line("static constexpr Dims min_dims = Dims::least(), max_dims = Dims::most();");
  for (const std::string_view service : {"infer", "forward_and_backward", "forward_backward"}) {
    const auto program = std::ranges::find(entry.compiled.programs, service, service_of);
    const ir::MemoryNeeds needs =
        program == entry.compiled.programs.end() ? ir::MemoryNeeds{} : program->memory;
    std::vector<std::string> parts;
    for (const ir::Dim& part :
         {needs.fixed, ir::Dim(needs.per_row), needs.tile_per_row, needs.tile_most, needs.per_further_thread})
      parts.push_back(sizes.value(part));
    if (needs.rows != unset) parts.push_back(sizes.value(needs.rows));
    if (sizes.has_dims()) {
      text.open("static constexpr ingot::WorkspaceNeeds {}([[maybe_unused]] const Dims& dims) {{", service);
      text.list("return {", parts, "};");
      text.close();
    } else {
      text.line("static constexpr ingot::WorkspaceNeeds {}{{{}}};", service, fmt::join(parts, ", "));
    }
  }
  text.close("};");
  text.line("using Workspace = ingot::Workspace<WorkspaceNeeds>;");
  text.blank();
}

std::string_view summary_of(const ir::Function& function) {
  if (takes_accumulators(function)) return "The same from accumulators, whose inputs may be left empty.";
  if (function.kind == ir::Function::infer) return "Computes the outputs from a snapshot.";
  if (function.kind == ir::Function::forward)
    return "Computes the outputs and the loss, and keeps what `backward` needs in the workspace.";
  if (function.kind == ir::Function::backward)
    return "Adds the loss's gradient to `grads`. It takes the parameters and inputs of its `forward`.";
  return "Both at once, tile by tile: the fast way to train.";
}

void write_entry(Text& text, const EntryInterface& entry, Index max_batch) {
  if (!entry.name_space.empty()) text.line("namespace {} {{", entry.name_space);
  text.blank();
  const bool has_dims = entry.graph.sizes.has_dims();
  if (!has_dims) text.line("// The batch follows from the spans' sizes.");
  write_spans(text, entry.inputs, "const ", has_dims);
  text.line("// An output that is left empty is not written.");
  if (entry.outputs.declarations.size() > entry.entry.outputs.size())
    text.line("// `infer` does not write the loss, unless the graph lists it in \"outputs\" too.");
  write_spans(text, entry.outputs, "");
  if (has_dims) declare_output_shapes(text, entry);
  if (!entry.input_grads.declarations.empty()) {
    text.line("// Overwritten, unless left empty.");
    write_spans(text, entry.input_grads, "");
  }
  write_workspace(text, entry, max_batch);

  if (entry.trains()) {
    std::vector<std::string> names;
    names.reserve(entry.entry.trained.size());
    for (const std::string& name : entry.entry.trained) names.push_back(string_literal(name));
    text.line("// The gradients that `backward` touches.");
    // Not `inline`: the loader shares such variables even among libraries that are opened apart.
    text.list(fmt::format("constexpr std::array<std::string_view, {}> trained{{", names.size()), names, "};");
    if (!entry.name_space.empty()) text.line("void zero_grads(Grads& grads);  // only those in its \"wrt\"");
    text.blank();
  }
  if (!entry.compiled.accumulators.types.empty()) declare_accumulators(text, entry);
  for (const ir::Function* function : entry.public_functions()) {
    text.line("// {}", summary_of(*function));
    text.list(fmt::format("ingot::Status {}(", public_name(*function)), entry.parameters(*function), ");");
  }
  text.blank();
  if (!entry.name_space.empty()) text.line("}}  // namespace {}", entry.name_space);
  text.blank();
}

bool has_complex(const ir::Module& module) {
  const auto any = [](const std::vector<Declaration>& list) {
    return std::ranges::any_of(list, [](const Declaration& x) { return ir::is_complex(x.type.dtype); });
  };
  return any(module.inputs) || any(module.params) || any(module.state) ||
         std::ranges::any_of(module.entries, [&](const ir::Entry& entry) { return any(entry.outputs); });
}

}  // namespace

std::string emit_header(const ir::Compiled& compiled, Embeds embeds) {
  const ir::Module& module = compiled.module;
  const GraphInterface graph(compiled);
  Text text;
  text.line("{}\n#pragma once\n", banner(module));
  if (has_complex(module)) text.line("#include <complex>\n");
  text.line("#include \"ingot/generated.hpp\"\n{}",
            graph.grads.marked.empty() ? "" : "#include \"ingot/table_gradient.hpp\"\n");
  text.line("static_assert(ingot::generated_code_version == {},", generated_code_version);
  text.line(
      "              \"this code was generated for another version of Ingot's runtime: generate it "
      "again\");\n");
  text.line("inline namespace ingot_graphs {{\nnamespace {} {{\n", graph.name_space);
  text.line("constexpr ingot::Index max_batch = {};\n", module.max_batch);

  if (graph.sizes.has_dims()) declare_dims(text, graph);
  write_arrays(text, graph.params, graph);
  if (graph.trains) write_arrays(text, graph.grads, graph);
  if (!module.state.empty()) {
    if (embeds != Embeds::nothing) declare_embedded_state(text, graph.state);
    text.line("// A call updates it in place. `state = {{}}` resets it.");
    write_arrays(text, graph.state, graph, embeds != Embeds::nothing ? Start::embedded : Start::init);
  }
  if (graph.infers) declare_prepared(text, graph);
  text.line("void init(Params& params, std::uint64_t seed);");
  if (graph.trains) text.line("void zero_grads(Grads& grads);");
  if (graph.infers) declare_preparing(text, graph);
  if (embeds != Embeds::nothing) declare_embedded(text, graph, embeds);
  text.blank();
  for (const EntryInterface& entry : entry_interfaces(compiled, graph))
    write_entry(text, entry, module.max_batch);
  text.line("}}  // namespace {}\n}}  // namespace ingot_graphs", graph.name_space);
  if (std::ranges::any_of(module.state, &Declaration::is_learned)) {
    text.blank();
    text.line("template <>");
    text.open("struct ingot::StateNeededBy<::ingot_graphs::{}::Params> {{", graph.name_space);
    text.line("using Type = ::ingot_graphs::{}::State;", graph.name_space);
    text.close("};");
  }
  return text.str();
}

}  // namespace ingot::codegen
