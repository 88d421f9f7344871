#include "codegen/api/preparation.hpp"

#include "codegen/api/dispatch.hpp"
#include "ingot/checksum.hpp"
#include "ir/program/footprint.hpp"

namespace ingot::codegen {
namespace {

// The parameters of `prepare_from` and `describe_snapshot`. The runtime finds those functions by the
// namespace of their Prepared.
const std::vector<std::string> filling{"[[maybe_unused]] const ingot::detail::ParamSource& source",
                                       "Prepared& prepared"};
const std::vector<std::string> describing{"[[maybe_unused]] const Prepared* type",
                                          "ingot::detail::SnapshotFormat& format"};

// `saturated` is defined in the header, so that it is built for the caller's CPU, which `prepare` may have
// refused.
void write_saturated(Text& text, const GraphInterface& graph) {
  text.line("// The weights that made `prepare` fail, as the integer type of their cast cannot hold them.");
  text.open(
      "inline std::span<const ingot::Saturation> saturated([[maybe_unused]] const Prepared& prepared) {{");
  text.line("return {{{}}};",
            graph.weight_casts.empty() ? "" : "prepared.saturation.items.data(), prepared.saturation.size");
  text.close();
}

CallerMemory memory_in_prepare(const Record& params, const ir::Buffer& buffer) {
  // What `prepare` gives is no member of Outputs, but a variable of its own.
  if (buffer.role == ir::Role::output) return {'&' + buffer.name};
  const std::string offset = fmt::format("offsetof(Params, {})", params.names.at(buffer.name));
  return {.start = fmt::format("rt::borrow<{}>(source, {})", cpp_type(buffer.type.dtype), offset),
          .giving_back = fmt::format("rt::give_back(source, {}, {});", offset, buffer.type.bytes().fixed())};
}

}  // namespace

void declare_prepared(Text& text, const GraphInterface& graph) {
  text.line("// What `prepare` makes of the parameters, for all entries. It is opaque.");
  text.open("struct Prepared {{");
  text.line("using Source = Params;");
  text.line("alignas(64) std::array<std::byte, {}> bytes{{}};",
            std::max<Index>(graph.preparation.snapshot_bytes, 1));
  text.line("bool ready = false;");
  if (!graph.weight_casts.empty())
    text.line("ingot::SaturationLog<{}> saturation{{}};", graph.weight_casts.size());
  write_reset(text, "Prepared");
  text.close("};");
  text.blank();
}

void declare_preparing(Text& text, const GraphInterface& graph) {
  text.line("ingot::Status prepare(const Params& params, Prepared& prepared);");
  write_saturated(text, graph);
  text.line("// These two are for the runtime, which calls them in ingot::load_prepared.");
  text.line("ingot::Status prepare_from(const ingot::detail::ParamSource& source, Prepared& prepared);");
  text.line("ingot::Status describe_snapshot(const Prepared* type, ingot::detail::SnapshotFormat& format);");
}

void define_preparing(Text& text, Text& once, const GraphInterface& graph, Definitions& definitions,
                      Text* dispatchers) {
  const ir::Program& program = graph.preparation;
  const std::vector<ir::WeightCast>& casts = graph.weight_casts;
  open_function(text, "prepare_from", filling, dispatchers);
  text.line("rt::Faults faults;");
  text.line("[[maybe_unused]] const rt::Scope call{{.faults = &faults}};");
  text.line("const rt::FlushDenormals denormals;");
  text.line("prepared.ready = false;");
  if (!casts.empty()) {
    text.line("prepared.saturation = {{}};");
    text.line("std::int64_t misfits[{}];", casts.size());
  }
  const auto is_temporary = [&](ir::BufferId id) { return program.buffers[id].home == ir::Home::temporary; };
  if (std::ranges::any_of(ir::Footprint(program.functions[0].body).all(), is_temporary)) {
    text.line("rt::Temporaries<{}> temporaries;", program.temporary_bytes);
    text.line("if (!temporaries) return ingot::Status::failure({}, ingot::Status::Code::no_memory);",
              string_literal(fmt::format("prepare cannot allocate its {} bytes of temporaries",
                                         program.temporary_bytes)));
  }
  const Frame frame{[&](const ir::Buffer& buffer) { return memory_in_prepare(graph.params, buffer); }};
  write_statements(text, program, program.functions[0], frame, definitions);
  for (const auto& [name, parameter, node] : casts) {
    text.line("prepared.saturation.add({{{}, {}, {}}});", string_literal(parameter), string_literal(node),
              name);
  }
  if (!casts.empty())
    text.line("if (prepared.saturation.size > 0) return rt::saturation_failure(saturated(prepared));");
  text.line("prepared.ready = true;");
  text.line("return {{}};");
  text.close();
  text.blank();

  once.open("INGOT_ANY_CPU ingot::Status prepare(const Params& params, Prepared& prepared) {{");
  once.line("return prepare_from({{&params, rt::lend_member, rt::keep_member}}, prepared);");
  once.close();
  once.blank();
}

void define_snapshot_format(Text& text, const GraphInterface& graph, std::string_view code,
                            Text* dispatchers) {
  open_function(text, "describe_snapshot", describing, dispatchers);
  text.line("format = rt::snapshot_format({:#x}U, {}, {});",
            detail::Checksum().add(INGOT_VERSION).add(code).value(), graph.preparation.index_bytes,
            graph.preparation.snapshot_bytes);
  text.line("return {{}};");
  text.close();
  text.blank();
}

}  // namespace ingot::codegen
