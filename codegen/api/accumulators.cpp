#include "codegen/api/accumulators.hpp"

#include "codegen/api/dispatch.hpp"

namespace ingot::codegen {
namespace {

std::string type_name(const EntryInterface& entry, const std::string& input) {
  return "accumulator_for::" + entry.inputs.names.at(input);
}

std::string_view function_name(bool refreshes) {
  return refreshes ? "refresh_accumulator" : "update_accumulator";
}

std::vector<std::string> parameters(bool refreshes, const std::string& type) {
  const std::string prepared = "const Prepared& prepared";
  if (refreshes) return {prepared, "std::span<const std::int32_t> features", type + "& accumulator"};
  return {prepared, "const " + type + "& parent", "const ingot::FeatureChange& change", type + "& child"};
}

void write_checks(Text& text, bool refreshes, const ir::AccumulatorType& type) {
  write_refusal(text, "!prepared.ready", "an accumulator needs a snapshot that prepare has filled");
  write_refusal(text,
                refreshes
                    ? fmt::format("!rt::in_range(features, {})", type.features)
                    : fmt::format("!rt::in_range(change.added, {0}) || !rt::in_range(change.removed, {0})",
                                  type.features),
                fmt::format("the accumulator of '{}': an index is out of range: it must be from -1 to {}",
                            fmt::join(type.inputs, "' and '"), type.features - 1));
}

bool sums_floats(const ir::Statement& table) { return ir::is_real(table.as<ir::Kernel>()->types()[0]); }

}  // namespace

void declare_accumulators(Text& text, const EntryInterface& entry) {
  const std::vector<ir::AccumulatorType>& types = entry.compiled.accumulators.types;
  text.line(
      "// One row's sums over all the tables that an input feeds. It is opaque, and copied by assignment.");
  text.line("namespace accumulator_for {{");
  for (const ir::AccumulatorType& type : types) {
    const std::string& first = entry.inputs.names.at(type.inputs[0]);
    text.open("struct {} {{", first);
    text.line("alignas(64) ::std::array<::std::byte, {}> bytes{{}};", type.bytes);
    text.close("};");
    for (std::size_t i = 1; i < type.inputs.size(); ++i)
      text.line("using {} = {};", entry.inputs.names.at(type.inputs[i]), first);
  }
  text.line("}}  // namespace accumulator_for");
  if (types.size() == 1) text.line("using Accumulator = {};", type_name(entry, types[0].inputs[0]));
  text.blank();

  text.line("// They stand for the inputs of the same names, with one accumulator for each row.");
  text.open("struct Accumulators {{");
  for (const ir::Declaration& input : entry.accumulators.declarations) {
    text.line("std::span<const {}> {}{{}};  // {}", type_name(entry, input.name),
              entry.accumulators.names.at(input.name), ir::to_string(input.type.shape));
  }
  text.close("};");
  text.blank();

  for (const bool refreshes : {true, false}) {
    text.line("// {}", refreshes ? "Sums any number of features afresh."
                                 : "Goes from parent to child in one pass. They may be the same.");
    for (const ir::AccumulatorType& type : types) {
      text.list(fmt::format("ingot::Status {}(", function_name(refreshes)),
                parameters(refreshes, type_name(entry, type.inputs[0])), ");");
    }
  }
}

void define_accumulators(Text& text, const EntryInterface& entry, const ir::Program& program,
                         const ir::Function& update, KernelDefinitions& kernels, Text* dispatchers) {
  const auto address = [&](const ir::Port& port) {
    const ir::Buffer& buffer = program.buffer_of(port);
    return fmt::format(
        "rt::snapshot_buffer<{}>(prepared, {})", cpp_type(buffer.type.dtype),
        buffer.offset.fixed() + port.access.layout.offset.fixed() * ir::element_bytes(buffer.type.dtype));
  };
  SizeSpeller sizes = entry.graph.sizes;  // a table's sizes are fixed, so it gains no entries
  for (const bool refreshes : {true, false}) {
    auto statement = update.body.begin();
    for (const ir::AccumulatorType& type : entry.compiled.accumulators.types) {
      open_function(text, function_name(refreshes), parameters(refreshes, type_name(entry, type.inputs[0])),
                    dispatchers);
      write_checks(text, refreshes, type);
      const std::span tables(statement, type.offsets.size());
      if (std::ranges::any_of(tables, sums_floats)) text.line("const rt::FlushDenormals denormals;");
      // The narrowest table goes first, so that its few cache misses overlap with those of the others.
      std::multimap<Index, std::size_t> by_width;
      for (std::size_t i = 0; i < tables.size(); ++i)
        by_width.emplace(
            count(tables[i].as<ir::Kernel>()->as<ir::cpu::SparseUpdate>()->shape.columns).fixed(), i);
      statement += std::ssize(tables);
      for (const auto& [width, i] : by_width) {
        const Index offset = type.offsets[i];
        const ir::Kernel& kernel = *tables[i].as<ir::Kernel>();
        kernels.include_headers_for(program, kernel);
        const auto& sparse = *kernel.as<ir::cpu::SparseUpdate>();
        const ir::Port& table = kernel.ports[sparse.table];
        const auto sums = [&](std::string_view owner) {
          return fmt::format("rt::sums_in<{}>(&{}, {})", cpp_type(sparse.shape.sums), owner, offset);
        };
        text.line("// {}", comment_text(kernel.body.origins[0]->name));
        text.list(fmt::format("rt::sparse_update<rt::Sparse<{}>>(", shape_of(kernel, sizes)),
                  {fmt::format("{}({})", port_type(program.buffer_of(table), table, sizes), address(table)),
                   refreshes ? address(kernel.ports[sparse.start]) : sums("parent"),
                   refreshes ? "{.added = features}" : "change", sums(refreshes ? "accumulator" : "child")},
                  ");");
      }
      text.line("return {{}};");
      text.close();
      text.blank();
    }
  }
}

}  // namespace ingot::codegen
