#include "codegen/api/function.hpp"

#include "codegen/api/dims.hpp"
#include "codegen/api/dispatch.hpp"
#include "ir/program/footprint.hpp"

namespace ingot::codegen {
namespace {

bool reads_seed(const ir::Program& program, const ir::Function& function) {
  return std::ranges::any_of(ir::Footprint(function.body).all(),
                             [&](ir::BufferId id) { return program.buffers[id].home == ir::Home::seed; });
}

bool computes_in_float(const ir::Function& function) {
  bool found = false;
  for_each_kernel_of(function, [&](const ir::Kernel& kernel) {
    found = found || std::ranges::any_of(kernel.types(), ir::is_real) ||
            std::ranges::any_of(kernel.body.instructions, [](const auto& x) { return ir::is_real(x.dtype); });
  });
  return found;
}

void write_checks(Text& text, const EntryInterface& entry, const ir::Program& program,
                  const ir::Function& function, SizeSpeller& sizes) {
  const bool infers = function.kind == ir::Function::infer;
  const bool is_backward = function.kind == ir::Function::backward;
  Text operands;
  operands.line("rt::whole({}),", infers ? "prepared" : "params");
  if (!is_backward && !entry.graph.state.declarations.empty()) operands.line("rt::whole(state),");
  if (function.gives_gradients()) operands.line("rt::whole(grads),");

  const auto add = [&](std::string_view check, std::string_view what, const Record& record,
                       const ir::Declaration& span) {
    const ir::Shape& shape = span.type.shape;
    const std::string complaint =
        fmt::format("the size of {} '{}' does not fit {}{}", what, span.name,
                    &record == &entry.accumulators ? ir::to_string(shape) : to_string(span.type),
                    sizes.has_dims()   ? ", with one value of each dim for all spans"
                    : !is_fixed(shape) ? ", with one batch for all spans"
                                       : "");
    if (sizes.has_dims()) {
      operands.list(fmt::format("rt::{}(", check),
                    {record.member(span.name), sizes.value(count(shape)), string_literal(complaint)}, "),");
    } else {
      operands.list(fmt::format("rt::{}<{}>(", check, sizes.argument(count(shape))),
                    {record.member(span.name), string_literal(complaint)}, "),");
    }
  };
  const std::set<std::string_view> needed_names(function.inputs.begin(), function.inputs.end());
  const auto is_needed = [&](const ir::Declaration& input) { return needed_names.contains(input.name); };
  std::vector<ir::Declaration> needed = entry.inputs.declarations;
  std::erase_if(needed, std::not_fn(is_needed));
  if (takes_accumulators(function)) {
    for (const ir::Declaration& rows : entry.accumulators.declarations) {
      add("input", "the accumulators of", entry.accumulators, rows);
      needed.push_back(rows);
    }
  }
  const bool has_batch = std::ranges::any_of(
      needed, [&](const ir::Declaration& input) { return !count(input.type.shape).is_fixed(); });
  // An input that is not needed may still tell the batch.
  bool reads_inputs = false;
  for (const ir::Declaration& input : entry.inputs.declarations) {
    if (is_needed(input) || (!has_batch && !sizes.has_dims() && !is_fixed(input.type.shape))) {
      add(is_needed(input) ? "input" : "optional", "input", entry.inputs, input);
      reads_inputs = true;
    }
  }
  for (const ir::Declaration& output : entry.outputs.declarations) {
    if (!is_backward)
      add(may_replace_input(entry.entry, output.type) ? "late_output" : "optional", "output", entry.outputs,
          output);
  }
  for (const ir::Declaration& gradient : entry.input_grads.declarations) {
    if (function.gives_gradients()) add("optional", "the gradient of", entry.input_grads, gradient);
  }
  if (!reads_inputs) text.line("static_cast<void>(in);");
  if (!is_backward && entry.outputs.declarations.empty()) text.line("static_cast<void>(out);");
  if (entry.takes_seed(function) && !reads_seed(program, function)) text.line("static_cast<void>(seed);");

  if (sizes.has_dims()) {
    text.line("rt::Call call(workspace.state());");
    write_finding(text, entry, function);
    text.line("const auto sizes = table::sizes(dims);");
    text.line("call.set_sizes(sizes.data(), WorkspaceNeeds::{}(dims));", service_of(program));
  } else {
    text.line("rt::Call call(workspace.state(), WorkspaceNeeds::{});", service_of(program));
  }
  if (infers) {
    text.line(
        "if (!prepared.ready) return ingot::Status::failure(\"infer needs a snapshot that prepare has "
        "filled\");");
  }
  text.open("const rt::Operand operands[] = {{");
  text.append(operands);
  text.close("};");
  const std::string begin = infers        ? "begin_inference("
                            : is_backward ? "begin_backward("
                                          : fmt::format("begin(ingot::Serves::{}, ", service_of(program));
  text.line("if (const auto status = call.{}operands{}); !status) return status;", begin,
            sizes.has_dims() && !is_backward ? ", dims.batch" : "");
}

// Where the function's statements find the caller's memory and the seed.
Frame frame_of(const EntryInterface& entry, const ir::Program& program, const ir::Function& function) {
  const auto caller = [&entry, marked = marked_gradients(program)](const ir::Buffer& buffer) -> CallerMemory {
    const auto& stand_ins = entry.compiled.accumulators.stand_ins;
    if (buffer.role == ir::Role::input && stand_ins.contains(buffer.name)) {
      return {.start = fmt::format("rt::sums_in<{}>({}.data())", cpp_type(buffer.type.dtype),
                                   entry.accumulators.member(stand_ins.at(buffer.name))),
              .gets_a_name = true};
    }
    const Record& record = entry.record_of(buffer.role);
    const std::string member = record.member(buffer.name);
    if (buffer.role == ir::Role::row_marks) return {member + ".marks()", member};
    const bool is_marked = buffer.role == ir::Role::param_grad && marked.contains(buffer.name);
    const std::string start = member + (is_marked ? ".unmarked_data()" : ".data()");
    return {record.complex.contains(buffer.name) ? "rt::parts(" + start + ')' : start, member};
  };
  return {caller, function.kind == ir::Function::backward ? "call.forward_seed()" : "seed"};
}

}  // namespace

void define_function(Text& text, const EntryInterface& entry, const ir::Program& program,
                     const ir::Function& function, Definitions& definitions, Text* dispatchers) {
  open_function(text, public_name(function), entry.parameters(function), dispatchers);
  write_checks(text, entry, program, function, definitions.sizes);
  text.blank();
  if (computes_in_float(function)) text.line("const auto denormals = call.flush_denormals();");
  const auto write_body = [&](const ir::Function& form) {
    write_statements(text, program, form, frame_of(entry, program, form), definitions);
    if (definitions.sizes.has_dims()) write_handing_on(text, entry, form);
  };
  const auto shortcut = std::ranges::find_if(program.functions, &ir::Function::is_shortcut);
  if (const auto& stream = entry.entry.stream; stream && shortcut != program.functions.end()) {
    text.open("if (dims.{} == {}) {{", entry.graph.sizes.member(stream->range), stream->period);
    write_body(*shortcut);
    text.line("return {{}};");
    text.close();
  }
  write_body(function);
  if (function.kind == ir::Function::forward)
    text.line("call.await_backward({});", entry.takes_seed(function) ? "seed" : "");
  text.line("return {{}};");
  text.close();
}

}  // namespace ingot::codegen
