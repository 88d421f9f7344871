#include "codegen/function.hpp"

#include <map>

#include "codegen/dispatch.hpp"
#include "codegen/kernel_body.hpp"
#include "ingot/kernel_sizes.hpp"
#include "ir/footprint.hpp"

namespace ingot::codegen {
namespace {

using ir::Buffer;
using ir::BufferId;
using ir::Home;
using ir::Statement;

// Whether a tile loop has a few plain kernels, which together do little for each row.
bool is_brief_for_one_row(const Statement& loop) {
  constexpr std::size_t most_kernels = 8;
  constexpr Index most_flops = 4 * kernel_sizes::brief_product;
  Index flops = 0;
  for (const Statement& statement : loop.body) {
    if (statement.kind != Statement::run || statement.kernel.kind > ir::Kernel::product) return false;
    flops += ir::flops(statement.kernel, 1);
  }
  return loop.body.size() <= most_kernels && flops <= most_flops;
}

class FunctionWriter {
 public:
  FunctionWriter(const EntryInterface& entry, const ir::Program& program, const ir::Function& function,
                 Shared& shared)
      : entry_(entry), program_(program), function_(function), shared_(shared) {}

  Text write() {
    if (function_.kind == ir::Function::prepare) {
      write_statements();
      return text_;
    }
    open_function(text_, public_name(function_), entry_.parameters(function_), shared_.dispatchers);
    write_checks();
    text_.blank();
    if (computes_in_float()) text_.line("const auto denormals = call.flush_denormals();");
    write_statements();
    if (function_.kind == ir::Function::forward)
      text_.line("call.await_backward({});", entry_.takes_seed(function_) ? "seed" : "");
    text_.line("return {{}};");
    text_.close();
    return text_;
  }

 private:
  void write_checks() {
    const bool is_backward = function_.kind == ir::Function::backward;
    Text operands;
    operands.line("rt::whole({}),", function_.infers() ? "prepared" : "params");
    if (!is_backward && !entry_.graph.state.declarations.empty()) operands.line("rt::whole(state),");
    if (function_.gives_gradients()) operands.line("rt::whole(grads),");

    const auto add = [&](std::string_view check, std::string_view what, const Record& record,
                         const ir::Declaration& span) {
      const ir::Shape& shape = span.type.shape;
      const std::string complaint =
          fmt::format("the size of {} '{}' does not fit {}{}", what, span.name,
                      &record == &entry_.accumulators ? ir::to_string(shape) : to_string(span.type),
                      ir::is_batched(shape) ? ", with one batch for all spans" : "");
      operands.list(
          fmt::format("rt::{}<{}>(", check, extent(ir::count(shape) * (ir::is_batched(shape) ? -1 : 1))),
          {record.member(span.name), string_literal(complaint)}, "),");
    };
    const std::set<std::string_view> needed_names(function_.inputs.begin(), function_.inputs.end());
    const auto is_needed = [&](const ir::Declaration& input) { return needed_names.contains(input.name); };
    std::vector<ir::Declaration> needed = entry_.inputs.declarations;
    std::erase_if(needed, std::not_fn(is_needed));
    if (function_.kind == ir::Function::infer_from_accumulators) {
      for (const ir::Declaration& rows : entry_.accumulators.declarations) {
        add("input", "the accumulators of", entry_.accumulators, rows);
        needed.push_back(rows);
      }
    }
    const bool has_batch = std::ranges::any_of(needed, [&](const ir::Declaration& input) {
      return ir::is_batched(input.type.shape) && ir::count(input.type.shape) > 0;
    });
    // An input that is not needed may still tell the batch.
    bool reads_inputs = false;
    for (const ir::Declaration& input : entry_.inputs.declarations) {
      if (is_needed(input) || (!has_batch && ir::is_batched(input.type.shape))) {
        add(is_needed(input) ? "input" : "optional", "input", entry_.inputs, input);
        reads_inputs = true;
      }
    }
    for (const ir::Declaration& output : entry_.outputs.declarations) {
      if (!is_backward) add("optional", "output", entry_.outputs, output);
    }
    for (const ir::Declaration& gradient : entry_.input_grads.declarations) {
      if (function_.gives_gradients()) add("optional", "the gradient of", entry_.input_grads, gradient);
    }
    if (!reads_inputs) text_.line("static_cast<void>(in);");
    if (!is_backward && entry_.outputs.declarations.empty()) text_.line("static_cast<void>(out);");
    if (entry_.takes_seed(function_) && !uses(Home::seed)) text_.line("static_cast<void>(seed);");

    text_.line("rt::Call call(workspace.state(), WorkspaceNeeds::{});", service_of(program_));
    if (function_.infers()) {
      text_.line(
          "if (!prepared.ready) return ingot::Status::failure(\"infer needs a snapshot that prepare has "
          "filled\");");
    }
    text_.open("const rt::Operand operands[] = {{");
    text_.append(operands);
    text_.close("};");
    text_.line(
        "if (const auto status = call.{}operands); !status) return status;",
        is_backward ? "begin_backward(" : fmt::format("begin(ingot::Serves::{}, ", service_of(program_)));
  }

  [[nodiscard]] bool uses(Home home) const {
    return std::ranges::any_of(ir::Footprint(function_.body).all(),
                               [&](BufferId id) { return program_.buffers[id].home == home; });
  }

  [[nodiscard]] bool computes_in_float() const {
    bool found = false;
    for (const ir::Block* block : {&function_.body, &function_.commit}) {
      ir::for_each_kernel(*block, [&](const ir::Kernel& kernel) {
        found = found || std::ranges::any_of(kernel.types, ir::is_real) ||
                std::ranges::any_of(kernel.body, ir::is_real, &ir::Instruction::dtype);
      });
    }
    return found;
  }

  void write_statements() {
    for (const ir::Block* block : {&function_.body, &function_.commit, &function_.rollback}) {
      for (const BufferId id : ir::Footprint(*block).all()) {
        if (program_.buffers[id].home != Home::tile && !pointers_.contains(id)) pointers_[id] = declare(id);
      }
    }
    write(function_.body);

    if (may_fail(function_)) {
      text_.open("if (const int fault = call.faults->first(); fault >= 0) {{");
      write(function_.rollback);
      text_.open("static constexpr const char* messages[] = {{");
      for (const std::string& message : program_.faults) text_.line("{},", string_literal(message));
      text_.close("};");
      text_.line("return ingot::Status::failure(messages[fault]);");
      text_.close();
    }
    write(function_.commit);
  }

  std::string table(const Buffer& buffer) {
    std::vector<std::string> elements;
    for (const ir::Number number : buffer.elements) elements.push_back(literal(number, buffer.type.dtype));
    std::string& name = shared_.table_by_contents[fmt::format("{}", fmt::join(elements, ","))];
    if (name.empty()) {
      name = shared_.table_names.claim(buffer.name);
      shared_.tables.list(fmt::format("constexpr {} {}[] = {{", cpp_type(buffer.type.dtype), name), elements,
                          "};");
    }
    return "table::" + name;
  }

  // An expression for the buffer's start, which is declared here if it is in an arena.
  std::string declare(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    const std::string_view type = cpp_type(buffer.type.dtype);
    const auto local = [&](const std::string& value) {
      // A named pointer may take stack for the whole call, so any more are worked out where they are used.
      constexpr std::size_t most_named = 256;
      if (local_names_.size() == most_named && !local_names_.contains(id)) return value;
      std::string& name = local_names_[id];
      if (name.empty()) name = locals_.claim(buffer.name);
      text_.line("auto* const {} = {};  // {}", name, value, to_string(buffer.type));
      return name;
    };
    switch (buffer.home) {
      case Home::caller: {
        if (buffer.role == ir::Role::saturation) return '&' + buffer.name;
        if (buffer.role == ir::Role::accumulator) {
          return local(fmt::format("rt::sums_in<{}>({}.data())", type,
                                   entry_.accumulators.member(ir::input_of_accumulator(buffer.name))));
        }
        const Record& record = entry_.record_of(buffer.role);
        const std::string data = record.member(buffer.name) + ".data()";
        return record.complex.contains(buffer.name) ? "rt::parts(" + data + ')' : data;
      }
      case Home::constant:
        return table(buffer);
      case Home::positions:
        return "0";
      case Home::batch_size:
        return "call.rows";
      case Home::seed:
        return function_.kind == ir::Function::backward ? "static_cast<ingot::Index>(call.forward_seed())"
                                                        : "static_cast<ingot::Index>(seed)";
      case Home::call:
      case Home::batch:
        return local(fmt::format("call.buffer<{}>({}, {})", type, buffer.offset, buffer.offset_per_row));
      case Home::tile:
        return local(fmt::format("tile.buffer<{}>({})", type, buffer.offset_per_row));
      case Home::snapshot:
        break;
    }
    return local(
        fmt::format("rt::snapshot_buffer<{}>(prepared, {})", type, entry_.snapshot_offset + buffer.offset));
  }

  void write(const ir::Block& block) {
    for (auto statement = block.begin(); statement != block.end();) {
      const std::vector<BufferId>& only_for = statement->only_for;
      std::vector<std::string> conditions;
      for (const BufferId id : only_for) {
        const Buffer& output = program_.buffers[id];
        conditions.push_back('!' + entry_.record_of(output.role).member(output.name) + ".empty()");
      }
      if (!only_for.empty()) text_.open("if ({}) {{", fmt::join(conditions, " || "));
      for (; statement != block.end() && statement->only_for == only_for; ++statement) {
        if (statement->kind == Statement::run) write_call(statement->kernel);
        if (statement->kind == Statement::tiles) write_tiles(*statement);
        if (statement->kind == Statement::steps) write_steps(*statement);
      }
      if (!only_for.empty()) text_.close();
    }
  }

  // A small net spends much of a single row's time on calls and loops, so that row gets code of its own.
  void write_tiles(const Statement& loop) {
    if (!function_.infers() || !is_brief_for_one_row(loop)) return write_any_rows(loop);
    const bool may_have_more = program_.max_batch > 1;
    text_.open("{}{{", may_have_more ? "if (call.rows == 1) " : "");
    text_.line("const rt::Tile tile = rt::only_row(call);");
    one_row_ = true;
    write_tile(loop);
    one_row_ = false;
    if (may_have_more) {
      text_.close("} else {");
      text_.indent();
      write_any_rows(loop);
    }
    text_.close();
  }

  void write_any_rows(const Statement& loop) {
    const std::string head = fmt::format("rt::for_tiles<{}, {}>(call, ", loop.count, loop.rows_per_thread);
    if (loop.accumulators.empty()) {
      text_.line("{}{{}}, [&](const rt::Tile& tile) {{", head);
    } else {
      text_.open("{}[&](const auto& summed) {{", head);
      for (const auto& [id, offset] : loop.accumulators)
        text_.line("summed({}, {}, {});", pointers_[id], ir::count(program_.buffers[id].type.shape), offset);
      text_.close("}, [&](const rt::Tile& tile) {");
    }
    text_.indent();
    std::map<BufferId, std::string> outside;
    for (const auto& [id, offset] : loop.accumulators)
      outside[id] = std::exchange(pointers_[id], fmt::format("tile.share_of({}, {})", pointers_[id], offset));
    write_tile(loop);
    for (const auto& [id, pointer] : outside) pointers_[id] = pointer;
    text_.close("});");
  }

  void write_tile(const Statement& loop) {
    for (const BufferId id : ir::Footprint(loop.body).all()) {
      if (program_.buffers[id].home == Home::tile) pointers_[id] = declare(id);
    }
    in_tile_ = true;
    write(loop.body);
    in_tile_ = false;
  }

  void write_steps(const Statement& loop) {
    const std::string step = steps_.emplace_back(locals_.claim("step"));
    if (loop.backwards) {
      text_.open("for (ingot::Index {0} = {1}; {0} >= 0; --{0}) {{", step, loop.count - 1);
    } else {
      text_.open("for (ingot::Index {0} = 0; {0} < {1}; ++{0}) {{", step, loop.count);
    }
    for (const ir::Port& sequence : loop.prefetched) {
      const Index stride = sequence.access.step_strides.back();
      text_.line("rt::prefetch_step<{}, {}>({}, {});", sequence.row_stride, loop.backwards ? -stride : stride,
                 scope(), address(sequence));
    }
    write(loop.body);
    text_.close();
    steps_.pop_back();
  }

  [[nodiscard]] std::string scope() const { return in_tile_ ? "tile" : "call"; }

  [[nodiscard]] std::string address(const ir::Port& port) const {
    const ir::Access& access = port.access;
    std::string text = pointers_.at(access.buffer);
    const auto add = [&](Index amount, std::string_view unit) {
      if (amount == 0) return;
      const std::string size = std::to_string(std::abs(amount));
      text += amount < 0 ? " - " : " + ";
      text += unit.empty() ? size : size == "1" ? std::string(unit) : fmt::format("{} * {}", unit, size);
    };
    add(access.layout.offset, "");
    if (in_tile_ && !one_row_ && program_.buffers[access.buffer].home != Home::tile)
      add(port.row_stride, "tile.first");
    for (std::size_t depth = 0; depth < access.step_strides.size(); ++depth)
      add(access.step_strides[depth], steps_[depth]);
    return text;
  }

  void write_call(const ir::Kernel& kernel) {
    std::vector<std::string> arguments{scope()};
    for (const ir::Port& port : kernel.ports) {
      const bool is_index = program_.buffers[port.access.buffer].home == Home::positions;
      arguments.push_back((is_index ? "/*index=*/" : "") + address(port));
    }
    for (const int fault : faults_of(kernel)) arguments.push_back(fmt::format("/*fault=*/{}", fault));
    if (shared_.probe) text_.open("{{ {}", shared_.probe(kernel));
    const std::string name = one_row_ ? shared_.kernels.define_for_one_row(program_, kernel)
                                      : shared_.kernels.define(program_, kernel);
    text_.list(fmt::format("kernel::{}(", name), arguments, ");");
    if (shared_.probe) text_.close();
  }

  const EntryInterface& entry_;
  const ir::Program& program_;
  const ir::Function& function_;
  Shared& shared_;
  Text text_;
  Scope locals_{{"params",    "grads",     "state",    "prepared",     "in",       "out",    "input_grads",
                 "workspace", "seed",      "call",     "tile",         "operands", "status", "fault",
                 "faults",    "denormals", "messages", "accumulators", "misfits",  "summed"}};
  std::map<BufferId, std::string> pointers_;
  std::map<BufferId, std::string> local_names_;
  std::vector<std::string> steps_;
  bool in_tile_ = false;
  bool one_row_ = false;
};

}  // namespace

Text function_text(const EntryInterface& entry, const ir::Program& program, const ir::Function& function,
                   Shared& shared) {
  return FunctionWriter(entry, program, function, shared).write();
}

}  // namespace ingot::codegen
