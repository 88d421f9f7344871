#include "codegen/cpu/statements.hpp"

#include <map>

#include "ir/program/footprint.hpp"

namespace ingot::codegen {
namespace {

using ir::Buffer;
using ir::BufferId;
using ir::Home;

class StatementWriter {
 public:
  StatementWriter(Text& text, const ir::Program& program, const Frame& frame, Definitions& definitions)
      : text_(text), program_(program), frame_(frame), definitions_(definitions) {}

  void write(const ir::Function& function) {
    for (const ir::Block* block : function.blocks()) {
      for (const BufferId id : ir::Footprint(*block).all()) {
        if (program_.buffers[id].home != Home::tile && !is_on_loan(id) && !pointers_.contains(id))
          pointers_[id] = declare(id);
      }
    }
    for_each_kernel(function.body, [&](const ir::Kernel& kernel) {
      for (const ir::Port& port : kernel.ports) {
        if (is_on_loan(port.access.buffer)) ++uses_of_loans_[port.access.buffer];
      }
    });
    write(function.body);

    if (may_fail(function)) {
      text_.open("if (const int fault = call.faults->first(); fault >= 0) {{");
      write(function.rollback);
      text_.open("static constexpr const char* messages[] = {{");
      for (const std::string& message : program_.faults) text_.line("{},", string_literal(message));
      text_.close("};");
      text_.line("return ingot::Status::failure(messages[fault], ingot::Status::Code::bad_data);");
      text_.close();
    }
    write(function.commit);
  }

 private:
  [[nodiscard]] bool is_on_loan(BufferId id) const {
    const Buffer& buffer = program_.buffers[id];
    return buffer.home == Home::caller && !frame_.caller(buffer).giving_back.empty();
  }

  // A loan lasts from the first kernel that reads it to the last.
  void borrow_for(const ir::Kernel& kernel) {
    for (const ir::Port& port : kernel.ports) {
      if (pointers_.contains(port.access.buffer)) continue;
      const Buffer& buffer = program_.buffer_of(port);
      const std::string& name = pointers_[port.access.buffer] = locals_.claim(buffer.name);
      text_.line("auto* const {} = {};", name, frame_.caller(buffer).start);
      text_.line("if ({} == nullptr) return rt::unreadable_parameter;", name);
    }
  }

  void give_back_after(const ir::Kernel& kernel) {
    for (const ir::Port& port : kernel.ports) {
      const auto uses = uses_of_loans_.find(port.access.buffer);
      if (uses != uses_of_loans_.end() && --uses->second == 0)
        text_.line("{}", frame_.caller(program_.buffer_of(port)).giving_back);
    }
  }

  std::string table(const Buffer& buffer) {
    std::vector<std::string> elements;
    elements.reserve(buffer.elements.size());
    for (const ir::Number number : buffer.elements) elements.push_back(literal(number, buffer.type.dtype));
    std::string& name = definitions_.table_by_contents[fmt::format("{}", fmt::join(elements, ","))];
    if (name.empty()) {
      name = sizes_.table_names.claim(buffer.name);
      definitions_.tables.list(fmt::format("constexpr {} {}[] = {{", cpp_type(buffer.type.dtype), name),
                               elements, "};");
    }
    return "table::" + name;
  }

  // A region's start is a long sum, so it gets a variable.
  std::string offset_of(const ir::Dim& region, const ir::Dim& within) {
    if (region == 0) return sizes_.value(within);
    auto known =
        std::ranges::find(regions_, region, [](const auto& named) -> const ir::Dim& { return named.first; });
    if (known == regions_.end()) {
      known = regions_.insert(known, {region, locals_.claim("region")});
      text_.line("const ingot::Index {} = {};", known->second, sizes_.value(region));
    }
    return within == 0 ? known->second : fmt::format("{} + {}", known->second, sizes_.value(within));
  }

  // An expression for the buffer's start, which is declared here if it is in an arena.
  std::string declare(BufferId id) {
    const Buffer& buffer = program_.buffers[id];
    const std::string_view type = cpp_type(buffer.type.dtype);
    const auto local = [&](const std::string& value) {
      if (std::ssize(local_names_) == program_.named_pointers && !local_names_.contains(id)) return value;
      std::string& name = local_names_[id];
      if (name.empty()) name = locals_.claim(buffer.name);
      text_.line("auto* const {} = {};  // {}", name, value, to_string(buffer.type));
      return name;
    };
    switch (buffer.home) {
      case Home::caller: {
        const CallerMemory memory = frame_.caller(buffer);
        return memory.gets_a_name ? local(memory.start) : memory.start;
      }
      case Home::constant:
        return table(buffer);
      case Home::positions:
        return "0";
      case Home::size:
        return sizes_.value(buffer.size);
      case Home::seed:
        return fmt::format("static_cast<ingot::Index>({})", frame_.seed);
      case Home::call:
      case Home::batch: {
        const ir::Dim within = buffer.offset - buffer.region;
        if (!sizes_.has_dims())
          return local(fmt::format("call.buffer<{}>({}, {})", type, within.constant_term(),
                                   within.at(1) - within.constant_term()));
        return local(fmt::format("call.buffer<{}>({})", type, offset_of(buffer.region, within)));
      }
      case Home::tile:
        return local(fmt::format("tile.buffer<{}>({})", type,
                                 offset_of(buffer.region / rows_, (buffer.offset - buffer.region) / rows_)));
      case Home::temporary:
        return local(fmt::format("temporaries.buffer<{}>({})", type, buffer.offset.fixed()));
      case Home::snapshot:
        break;
    }
    return local(fmt::format("rt::snapshot_buffer<{}>(prepared, {})", type, buffer.offset.fixed()));
  }

  void write(const ir::Block& block) {
    for (auto statement = block.begin(); statement != block.end();) {
      const std::vector<BufferId>& only_for = statement->only_for;
      std::vector<std::string> conditions;
      conditions.reserve(only_for.size());
      for (const BufferId id : only_for)
        conditions.push_back('!' + frame_.caller(program_.buffers[id]).span + ".empty()");
      if (!only_for.empty()) text_.open("if ({}) {{", fmt::join(conditions, " || "));
      for (; statement != block.end() && statement->only_for == only_for; ++statement)
        std::visit([&](const auto& kind) { write(kind, statement->body); }, statement->kind);
      if (!only_for.empty()) text_.close();
    }
  }

  void write(const ir::TileLoop& loop, const ir::Block& body) {
    if (loop.one_row == ir::TileLoop::OneRow::never) return write_any_rows(loop, body);
    const bool may_have_more = loop.one_row != ir::TileLoop::OneRow::always;
    text_.open("{}{{", may_have_more ? "if (call.rows == 1) " : "");
    text_.line("const rt::Tile tile = rt::only_row(call);");
    one_row_ = true;
    write_tile(body);
    one_row_ = false;
    if (may_have_more) {
      text_.close("} else {");
      text_.indent();
      write_any_rows(loop, body);
    }
    text_.close();
  }

  void write_any_rows(const ir::TileLoop& loop, const ir::Block& body) {
    const bool is_fixed = loop.rows.is_fixed() && loop.rows_per_thread.is_fixed();
    const std::string rows = sizes_.value(loop.rows);
    const std::string head =
        fmt::format("rt::for_tiles(call, {}, {}, ", is_fixed ? rows : "rt::fitting_rows(call, " + rows + ')',
                    sizes_.value(loop.rows_per_thread));
    if (loop.sums.empty()) {
      text_.line("{}{{}}, [&](const rt::Tile& tile) {{", head);
    } else {
      text_.open("{}[&](const rt::Summed& summed) {{", head);
      for (const auto& [id, offset] : loop.sums)
        text_.line("summed({}, {}, {});", pointers_[id], sizes_.value(count(program_.buffers[id].type.shape)),
                   sizes_.value(offset));
      text_.close("}, [&](const rt::Tile& tile) {");
    }
    text_.indent();
    std::map<BufferId, std::string> outside;
    for (const auto& [id, offset] : loop.sums)
      outside[id] = std::exchange(pointers_[id],
                                  fmt::format("tile.share_of({}, {})", pointers_[id], sizes_.value(offset)));
    write_tile(body);
    for (const auto& [id, pointer] : outside) pointers_[id] = pointer;
    text_.close("});");
  }

  void write_tile(const ir::Block& body) {
    const auto outer_regions = regions_;
    for (const BufferId id : ir::Footprint(body).all()) {
      if (program_.buffers[id].home == Home::tile) pointers_[id] = declare(id);
    }
    in_tile_ = true;
    write(body);
    in_tile_ = false;
    regions_ = outer_regions;
  }

  void write(const ir::StepLoop& loop, const ir::Block& body) {
    const std::string step = steps_.emplace_back(locals_.claim("step"));
    if (loop.backwards) {
      text_.open("for (ingot::Index {0} = {1}; {0} >= 0; --{0}) {{", step, sizes_.value(loop.steps - 1));
    } else {
      text_.open("for (ingot::Index {0} = 0; {0} < {1}; ++{0}) {{", step, sizes_.value(loop.steps));
    }
    for (const ir::Port& sequence : loop.prefetched) {
      const Index stride = sequence.access.step_strides.back().fixed();
      text_.line("rt::prefetch_step<{}, {}>({}, {});", sizes_.argument(sequence.row_stride),
                 loop.backwards ? -stride : stride, scope(), address(sequence));
    }
    const bool outer_direction = std::exchange(steps_backwards_, loop.backwards);
    write(body);
    steps_backwards_ = outer_direction;
    text_.close();
    steps_.pop_back();
  }

  void write(const ir::BandLoop& loop, const ir::Block& body) {
    std::vector<std::string> stack;
    for (const ir::Dim& extent : loop.stack) stack.push_back(sizes_.argument(extent));
    text_.open("rt::for_bands<Axes<{}>, {}>(call, {}, {}, {}, [&](const auto& band) {{",
               fmt::join(stack, ", "), loop.height, scope(), sizes_.value(loop.rows),
               sizes_.value(loop.rows_per_thread));
    for (const auto& [id, offset] : loop.scratch) {
      const Buffer& buffer = program_.buffers[id];
      const ir::Port start{.access = {id}, .row_stride = buffer.has_rows() ? row_size(buffer.type.shape) : 0};
      const std::string name = locals_.claim(buffer.name + ".band");
      text_.line("auto* const {} = band.scratch({}, {});", name, address(start), sizes_.value(offset));
      pointers_[id] = name;
    }
    for (std::size_t axis = 0; axis <= stack.size(); ++axis)
      steps_.push_back(fmt::format("band.index[{}]", axis));
    innermost_ = "band";
    write(body);
    innermost_.clear();
    steps_.clear();
    for (const auto& [id, to, distance, count] : loop.rolling) {
      text_.line("rt::roll({}, /*distance=*/{}, /*count=*/{});", address({.access = {id, {to}}}),
                 sizes_.value(distance), sizes_.value(count));
    }
    text_.close("});");
  }

  void write(const ir::Strip& strip, const ir::Block& body) {
    text_.open(
        "if (const rt::Strip strip = band.template strip<{}, /*Ahead=*/{}, /*Behind=*/{}>({}); strip.rows > "
        "0) {{",
        strip.height, strip.ahead, strip.behind, sizes_.value(strip.rows));
    steps_.emplace_back("strip.shift");
    const std::string outer = std::exchange(innermost_, "strip");
    write(body);
    innermost_ = outer;
    steps_.pop_back();
    text_.close();
  }

  [[nodiscard]] std::string scope() const {
    return !innermost_.empty() ? innermost_ : in_tile_ ? "tile" : "call";
  }

  [[nodiscard]] std::string address(const ir::Port& port) const {
    const ir::Access& access = port.access;
    std::string text = pointers_.at(access.buffer);
    const auto add = [&](const ir::Dim& amount, std::string_view unit) {
      if (amount == 0) return;
      const bool is_negative = amount.common_factor() < 0;
      std::string size = sizes_.value(is_negative ? -amount : amount);
      // Parentheses keep a pointer within its buffer on the way to a sum, and keep `unit` out of a quotient.
      if (size.find_first_of("+-/") != std::string::npos) size = '(' + size + ')';
      text += is_negative ? " - " : " + ";
      text += unit.empty() ? size : size == "1" ? std::string(unit) : fmt::format("{} * {}", unit, size);
    };
    add(access.layout.offset, "");
    if (in_tile_ && !one_row_ && program_.buffers[access.buffer].home != Home::tile)
      add(port.row_stride, "tile.first");
    for (std::size_t depth = 0; depth < access.step_strides.size(); ++depth)
      add(access.step_strides[depth], steps_[depth]);
    return text;
  }

  void write_limit(const ir::Port& port) {
    text_.open("if ({} >= rt::step_limit({})) {{", steps_.back(), address(port));
    if (steps_backwards_) text_.line("{} = rt::step_limit({});", steps_.back(), address(port));
    text_.line("{}", steps_backwards_ ? "continue;" : "break;");
    text_.close();
  }

  void write(const ir::Kernel& kernel, const ir::Block& /*no body*/) {
    if (kernel.is<ir::cpu::StepLimit>()) return write_limit(kernel.ports[0]);
    borrow_for(kernel);
    std::vector<std::string> arguments{scope()};
    for (const ir::Port& port : kernel.ports) {
      const bool is_index = program_.buffer_of(port).home == Home::positions;
      const std::string start = (is_index ? "/*index=*/" : "") + address(port);
      arguments.push_back(is_fixed(port.access.layout.strides) ? start
                                                               : fmt::format("{{{}, {}}}", start, scope()));
    }
    for (const int fault : kernel.faults()) arguments.push_back(fmt::format("/*fault=*/{}", fault));
    if (definitions_.probe) text_.open("{{ {}", definitions_.probe(kernel));
    const std::string name = definitions_.kernels.define(program_, kernel, one_row_, sizes_);
    text_.list(fmt::format("kernel::{}(", name), arguments, ");");
    if (definitions_.probe) text_.close();
    give_back_after(kernel);
  }

  Text& text_;
  const ir::Program& program_;
  const Frame& frame_;
  Definitions& definitions_;
  SizeSpeller& sizes_ = definitions_.sizes;
  const ir::Dim rows_ = program_.batch;
  std::vector<std::pair<ir::Dim, std::string>> regions_;  // the starts that have a variable
  // A local must not hide what a function's body names without a namespace.
  Scope locals_{{"params",      "grads",     "state",       "prepared",  "in",        "out",
                 "input_grads", "workspace", "seed",        "call",      "tile",      "operands",
                 "status",      "fault",     "faults",      "denormals", "messages",  "accumulators",
                 "misfits",     "dims",      "finder",      "sizes",     "summed",    "band",
                 "strip",       "source",    "temporaries", "ranges",    "saturated", "Params",
                 "Grads",       "State",     "Prepared",    "Workspace", "Dims",      "Accumulators",
                 "Axes",        "View"}};
  std::map<BufferId, std::string> pointers_;
  std::map<BufferId, std::string> local_names_;
  std::map<BufferId, int> uses_of_loans_;  // how many uses of each loan are still to come
  std::vector<std::string> steps_;
  bool in_tile_ = false;
  bool steps_backwards_ = false;  // the direction of the innermost step loop
  std::string innermost_;         // the variable of the enclosing band or strip, if any
  bool one_row_ = false;
};

}  // namespace

void write_statements(Text& text, const ir::Program& program, const ir::Function& function,
                      const Frame& frame, Definitions& definitions) {
  StatementWriter(text, program, frame, definitions).write(function);
}

}  // namespace ingot::codegen
