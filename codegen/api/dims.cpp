#include "codegen/api/dims.hpp"

#include "ingot/tensor_info.hpp"

namespace ingot::codegen {
namespace {

// A line of code that tells the runtime what a span's size says about the dims. Empty where the size is
// fixed, or is no plain product of dims.
std::string clue(const ir::Module& module, const std::string& span, const ir::Shape& shape, bool optional) {
  const std::vector<ir::Term> terms = count(shape).terms();
  if (terms.size() != 1 || terms[0].atoms.empty() || std::ssize(terms[0].atoms) > max_rank ||
      !std::ranges::all_of(terms[0].atoms, &ir::Atom::is_symbol))
    return "";
  std::vector<Index> dims;
  for (const auto& atom : terms[0].atoms) dims.push_back(number_of(module, atom->range.name));
  return fmt::format("{{{}.size(), {}, {}, {{{}}}{}}},", span, terms[0].factor, dims.size(),
                     fmt::join(dims, ", "), optional ? ", /*optional=*/true" : "");
}

// The needed inputs come first, as their sizes are the most reliable.
Text clues(const EntryInterface& entry, const ir::Function& function) {
  Text text;
  const auto add = [&](const Record& record, const auto& is_wanted, bool optional) {
    for (const ir::Declaration& span : record.declarations) {
      const std::string line = clue(entry.graph.module, record.member(span.name), span.type.shape, optional);
      if (is_wanted(span) && !line.empty()) text.line("{}", line);
    }
  };
  const auto is_needed = [&](const ir::Declaration& input) {
    return ir::contains(function.inputs, input.name);
  };
  const auto any = [](const ir::Declaration& /*span*/) { return true; };
  add(entry.inputs, is_needed, false);
  if (takes_accumulators(function)) add(entry.accumulators, any, false);
  add(entry.outputs, any, true);
  if (function.gives_gradients()) add(entry.input_grads, any, true);
  add(entry.inputs, std::not_fn(is_needed), true);
  return text;
}

std::string state_dim(const GraphInterface& graph, const std::string& range) {
  return fmt::format("state.{}.{}", graph.state.dims_member(), graph.sizes.member(range));
}

void write_rules(Text& text, std::string_view declaration, const std::vector<ir::Symbol>& ranges) {
  text.open("{} = {{", declaration);
  for (const ir::Symbol& range : ranges) {
    const auto message = [&](const std::string& rest) {
      return string_literal(fmt::format("the dim '{}' {}", range.name, rest));
    };
    text.list(
        "{",
        {std::to_string(range.min), std::to_string(range.max),
         message(fmt::format("must be from {} to {}", range.min, range.max)),
         message("does not follow from the spans; give it in the `dims` of Inputs"),
         message("differs between Inputs and State"), message("is larger than the workspace was made for")},
        "},");
  }
  text.close("};");
}

// A stream's block may be empty, or shorter than its range's min, so it may need rules of its own. Gives the
// name of the rules to use.
std::string write_start_of_block(Text& text, const EntryInterface& entry, const ir::Stream& stream) {
  std::vector<std::string> empties;
  for (const Record* record : {&entry.inputs, &entry.outputs}) {
    for (const ir::Declaration& span : record->declarations) {
      if (streamed_axis(entry.entry, span.type)) empties.push_back(record->member(span.name) + ".empty()");
    }
  }
  empties.push_back(
      fmt::format("in.{}.{} <= 0", entry.inputs.dims_member(), entry.graph.sizes.member(stream.range)));
  if (empties.size() > 1) text.line("if ({}) return {{}};", fmt::join(empties, " && "));
  std::vector<ir::Symbol> ranges = entry.graph.module.ranges;
  if (std::exchange(ranges[number_of(entry.graph.module, stream.range)].min, 1) == 1) return "table::ranges";
  write_rules(text, "static constexpr rt::DimRule ranges[]", ranges);
  return "ranges";
}

}  // namespace

Index number_of(const ir::Module& module, const std::string& range) {
  return std::ranges::find(module.ranges, range, &ir::Symbol::name) - module.ranges.begin();
}

std::string stored_dim_name(std::string_view range) { return fmt::format("ingot/dims.{}", range); }

std::vector<ir::Symbol> state_ranges(const ir::Module& module) {
  std::vector<ir::Symbol> ranges = module.ranges;
  std::erase_if(ranges, [&](const ir::Symbol& range) { return !module.is_held_by_state(range); });
  return ranges;
}

void declare_dims(Text& text, const GraphInterface& graph) {
  text.line("// The sizes that each call sets.");
  text.open("struct Dims {{");
  std::vector<Index> least;
  std::vector<Index> most;
  for (const ir::Symbol& range : graph.module.ranges) {
    text.line("ingot::Index {} = ingot::unset;  // {} to {}", graph.sizes.member(range.name), range.min,
              range.max);
    least.push_back(range.min);
    most.push_back(range.max);
  }
  text.blank();
  text.line("static constexpr Dims least() {{ return {{{}}}; }}", fmt::join(least, ", "));
  text.line("static constexpr Dims most() {{ return {{{}}}; }}", fmt::join(most, ", "));
  text.close("};");
  text.blank();
}

void declare_output_shapes(Text& text, const EntryInterface& entry) {
  text.line("// ingot::element_count gives the size of a span for such a shape.");
  text.open("struct OutputShapes {{");
  for (const ir::Declaration& output : entry.outputs.declarations) {
    std::vector<std::string> sizes;
    for (const ir::Dim& size : output.type.shape) sizes.push_back(entry.graph.sizes.value(size));
    text.open("static constexpr std::array<ingot::Index, {}> {}(const Dims&{}) {{", sizes.size(),
              entry.outputs.names.at(output.name), is_fixed(output.type.shape) ? "" : " dims");
    text.list("return {", sizes, "};");
    text.close();
  }
  text.close("};");
  text.blank();
}

void define_dim_rules(Text& text, const GraphInterface& graph) {
  write_rules(text, "[[maybe_unused]] constexpr rt::DimRule ranges[]", graph.module.ranges);
  text.blank();
}

void write_finding(Text& text, const EntryInterface& entry, const ir::Function& function) {
  const GraphInterface& graph = entry.graph;
  if (function.kind == ir::Function::backward) {
    text.line("if (const auto status = call.follows_forward(); !status) return status;");
    text.line("const Dims dims = rt::dims_of_forward<Dims>(workspace.state());");
    return;
  }
  const std::optional<ir::Stream>& stream = entry.entry.stream;
  const std::string rules = stream ? write_start_of_block(text, entry, *stream) : "table::ranges";
  text.line("rt::DimFinder finder({}, in.{});", rules, entry.inputs.dims_member());
  std::vector<Index> needed;
  needed.reserve(function.dims.size());
  for (const std::string& range : function.dims) needed.push_back(number_of(graph.module, range));
  for (const ir::Symbol& range : state_ranges(graph.module))
    text.line("finder.take_from_state({}, {});", number_of(graph.module, range.name),
              state_dim(graph, range.name));
  text.open("if (const auto status = finder.find({{");
  text.append(clues(entry, function));
  text.close(fmt::format("}}, /*needed=*/{{{}}}, workspace.state()); !status) return status;",
                         fmt::join(needed, ", ")));
  text.line("const Dims dims = finder.dims();");
  if (stream && stream->period > 1) {
    write_refusal(text, fmt::format("dims.{} % {} != 0", graph.sizes.member(stream->range), stream->period),
                  fmt::format("a block of '{}' must be a multiple of {}", stream->range, stream->period));
  }
  for (const auto& [name, next] : entry.entry.next_dims) {
    const ir::Symbol& range = graph.module.ranges[number_of(graph.module, name)];
    const std::string change =
        fmt::format("the update would make the dim '{}' {}, which is", name, to_string(next));
    if (next.max() > range.max)
      write_refusal(text, fmt::format("{} > {}", graph.sizes.value(next), range.max),
                    fmt::format("{} more than its max of {}", change, range.max));
    if (next.min() < range.min)
      write_refusal(text, fmt::format("{} < {}", graph.sizes.value(next), range.min),
                    fmt::format("{} less than its min of {}", change, range.min));
  }
}

void write_handing_on(Text& text, const EntryInterface& entry, const ir::Function& function) {
  if (function.kind == ir::Function::backward) return;
  for (const auto& [range, next] : entry.entry.next_dims)
    text.line("{} = {};", state_dim(entry.graph, range), entry.graph.sizes.value(next));
  if (function.kind == ir::Function::forward) text.line("rt::keep_for_backward(dims, workspace.state());");
}

}  // namespace ingot::codegen
