// The header for C, and the functions that it declares, each of which calls the descriptor's.
#include "codegen/api/dims.hpp"
#include "codegen/api/interface.hpp"
#include "codegen/c/emit.hpp"

namespace ingot::codegen {
namespace {

using Words = std::vector<std::string>;

// The C type of an element, or of one part of a complex element.
std::string c_type(DType dtype) {
  if (ir::is_narrow_float(dtype)) return "uint16_t";
  const std::string_view name = cpp_type(ir::part_of(dtype));
  return std::string(name.substr(name.starts_with("std::") ? 5 : 0));
}

// Avoids the names that only C reserves. Those include type names such as `size_t`, which have no namespace
// there.
std::string c_member(const std::string& member) {
  static const std::set<std::string> reserved{"restrict", "complex", "imaginary", "noreturn",
                                              "typeof_unqual"};
  return reserved.contains(member) || member.ends_with("_t") ? member + '_' : member;
}

class TypedWriter {
 public:
  TypedWriter(const ir::Compiled& compiled, Embeds embeds)
      : graph_(compiled), entries_(entry_interfaces(compiled, graph_)), embeds_(embeds) {}

  void write() {
    write_structs();
    write_weights();
    for (std::size_t i = 0; i < entries_.size(); ++i)
      write_entry(entries_[i], fmt::format("ingot::c::model.entries[{}]", i));
    source.line("#ifndef INGOT_WITHOUT_LIBRARIES\n");
    write_files();
    if (graph_.trains) write_training();
    source.line("#endif");
  }

  // The C name for a type or a function. They share one scope and are in lower case, so a later name that
  // clashes gets a number. The default entry's names are claimed first.
  const std::string& name(const std::string& suffix, const EntryInterface* entry = nullptr) {
    const auto [found, is_new] =
        names_.emplace(std::pair(entry != nullptr ? entry->name_space : "", suffix), "");
    if (is_new)
      found->second =
          scope_.claim(ir::lowercase(fmt::format("{} {} {}", prefix_, found->first.first, suffix)));
    return found->second;
  }

  Text header, source;

 private:
  void define(const std::string& suffix, Index value, const EntryInterface* entry = nullptr) {
    const std::string words =
        fmt::format("{} {} {}", prefix_, entry != nullptr ? entry->name_space : "", suffix);
    header.line("#define {} {}", in_capitals(macros_.claim(ir::lowercase(words))), value);
  }

  // `body` is one expression, after any `steps`.
  void function(std::string_view result, const std::string& own, Words parameters, const std::string& body,
                const Words& steps = {}) {
    std::erase(parameters, "");
    if (parameters.empty()) parameters = {"void"};
    header.list(fmt::format("INGOT_EXPORT {} {}(", result, own), parameters, ");");
    source.list(fmt::format("{} {}(", result, own), parameters, ") {");
    source.indent();
    for (const std::string& step : steps) source.line("{}", step);
    source.line("{}{};", result == "void" ? "" : "return ", body);
    source.close();
    source.blank();
  }

  void checked(const std::string& own, const Words& parameters, const std::string& body) {
    function("ingot_status", own, parameters, body);
  }

  // Such as "const mlp_params* params".
  std::string pointer(const std::string& variable, std::string_view qualifier = "") {
    return variable == "state" && !has_state_ ? ""
                                              : fmt::format("{}{}* {}", qualifier, name(variable), variable);
  }

  void write_arrays(const Record& record) {
    header.open("typedef struct {} {{", name(record.variable));
    for (const ir::Declaration& member : record.declarations) {
      const auto& [dtype, shape] = member.type;
      header.line("INGOT_ALIGNED {} {}[{}]{};  // {}", c_type(dtype), c_member(record.names.at(member.name)),
                  std::max<Index>(count(capacity_of(shape)).at(graph_.module.max_batch), 1),
                  ir::is_complex(dtype) ? "[2]" : "", to_string(member.type));
      if (record.marked.contains(member.name))
        header.line("unsigned char _marks_{}[{}];", &member - record.declarations.data(),
                    record.marked.at(member.name) + 2);
    }
    if (record.declarations.empty()) header.line("INGOT_ALIGNED char nothing;");
    if (&record == &graph_.state && !state_ranges(graph_.module).empty())
      header.line("{} {};  // the present sizes; the arrays are laid out for the largest", name("dims"),
                  record.dims_member());
    header.close(fmt::format("}} {};\n", name(record.variable)));
    source.line("static_assert(sizeof({}) == ingot::WorkspaceNeeds::aligned(sizeof(ingot::c::graph::{})));",
                name(record.variable), record.type);
  }

  void write_structs() {
    const std::vector<ir::Symbol>& ranges = graph_.module.ranges;
    for (const ir::Symbol& range : ranges) define("max " + range.name, range.max);
    header.line("\n// A member that is left at 0 is not given. INGOT_ZERO_DIM gives a size of 0.");
    header.open("typedef struct {} {{", name("dims"));
    for (const ir::Symbol& range : ranges)
      header.line("ptrdiff_t {};  // {} to {}", c_member(graph_.sizes.member(range.name)), range.min,
                  range.max);
    header.close(fmt::format("}} {};\n", name("dims")));
    header.line("// These need INGOT_ALIGNMENT, which `malloc` does not give.");
    write_arrays(graph_.params);
    if (graph_.trains) write_arrays(graph_.grads);
    if (has_state_) write_arrays(graph_.state);
    if (!graph_.infers) return;
    constexpr Index flags_bytes = 64, bytes_for_cast = 40;  // at most, after the tensors
    write_opaque(name("prepared"), std::max<Index>(graph_.preparation.snapshot_bytes, 1) + flags_bytes +
                                       bytes_for_cast * std::ssize(graph_.weight_casts));
    source.line("static_assert(sizeof({}) >= sizeof(ingot::c::graph::Prepared));\n", name("prepared"));
  }

  void write_opaque(const std::string& type, Index bytes) {
    header.line("typedef struct {0} {{\n  INGOT_ALIGNED unsigned char opaque[{1}];\n}} {0};\n", type, bytes);
  }

  void write_weights() {
    header.line("// The descriptor, which has the tables of all tensors.");
    function("const ingot_model*", name("model"), {}, "&ingot::c::model");
    checked(name("init params"), {pointer("params"), "uint64_t seed"},
            "ingot::c::model.init_params(params, seed)");
    if (has_state_) checked(name("reset state"), {pointer("state")}, "ingot::c::model.reset_state(state)");
    if (graph_.infers)
      checked(name("prepare"), {pointer("params", "const "), pointer("prepared")},
              "ingot::c::model.prepare(params, prepared)");
    if (embeds_ == Embeds::nothing) return;
    const std::string held = embeds_ == Embeds::snapshot ? "prepared" : "params";
    function(fmt::format("const {}*", name(held)), name("embedded " + held), {},
             fmt::format("static_cast<const {}*>(ingot::c::model.embedded_{}())", name(held), held));
    if (embeds_ == Embeds::params && graph_.infers)
      checked(name("prepare embedded"), {pointer("prepared")}, "ingot::c::model.prepare_embedded(prepared)");
    if (has_state_)
      checked(name("load embedded state"), {pointer("state")}, "ingot::c::model.load_embedded_state(state)");
  }

  void write_files() {
    header.line("\n// The rest allocates, and needs Ingot's libraries.{}",
                has_state_ ? " The state may be null unless it has running statistics." : "");
    const std::string files = "ingot::c::model.files->";
    checked(name("load weights"), {"const char* path", pointer("params"), pointer("state")},
            fmt::format("{}load_weights(path, params, {})", files, state_));
    checked(name("save weights"),
            {"const char* path", pointer("params", "const "), pointer("state", "const ")},
            fmt::format("{}save_weights(path, params, {})", files, state_));
    if (!graph_.infers) return;
    header.line("\ntypedef struct {0} {{\n  const {1}* prepared;\n  void* owner;\n}} {0};\n", name("loaded"),
                name("prepared"));
    header.line("// From a file to a snapshot, with no params in memory. The cache may be null.");
    function("ingot_status", name("load prepared"),
             {"const char* path", "const char* cache", pointer("state"), pointer("loaded")}, "status",
             {"const void* prepared = nullptr;",
              fmt::format("const ingot_status status = {}load_prepared(path, cache, {}, &prepared, loaded ? "
                          "&loaded->owner : nullptr);",
                          files, state_),
              fmt::format("if (status.code == INGOT_OK) loaded->prepared = static_cast<const {}*>(prepared);",
                          name("prepared"))});
    function("void", name("unload"), {pointer("loaded")}, "*loaded = {}",
             {"if (loaded == nullptr) return;", files + "unload(loaded->owner);"});
  }

  void write_training() {
    const std::string training = "ingot::c::model.training->", optimiser = "ingot_optimiser* optimiser";
    header.blank();
    function("ingot_optimiser_options", name("optimiser defaults"), {"int32_t method"},
             training + "optimiser_defaults(method)");
    for (std::size_t i = 0; i < entries_.size(); ++i) {
      if (!entries_[i].entry.loss) continue;
      checked(name("make optimiser", &entries_[i]),
              {pointer("params"), pointer("grads", "const "), "const ingot_optimiser_options* options",
               "ingot_optimiser** optimiser"},
              fmt::format("{}make_optimiser(&ingot::c::model, &ingot::c::model.entries[{}], params, grads, "
                          "options, optimiser)",
                          training, i));
    }
    function("void", name("free optimiser"), {optimiser}, training + "free_optimiser(optimiser)");
    checked(name("step"), {optimiser}, training + "step(optimiser)");
    function("int64_t", name("steps taken"), {"const " + optimiser}, training + "steps_taken(optimiser)");
    function("double", name("grad norm"), {"const " + optimiser}, training + "grad_norm(optimiser)");
    checked(name("set learning rate"), {optimiser, "double rate"},
            training + "set_learning_rate(optimiser, rate)");
    for (const auto& [verb, qualifier] : {std::pair{"save", "const "}, {"load", ""}}) {
      checked(name(fmt::format("{} checkpoint", verb)),
              {"const char* path", pointer("params", qualifier), pointer("state", qualifier),
               "const ingot_progress* progress"},
              fmt::format("{}{}_checkpoint(path, params, {}, progress)", training, verb, state_));
    }
  }

  // A Record of spans, with its name in the header and in an ingot_call.
  struct Spans {
    const Record& record;
    std::string list;
    bool is_read;
  };

  static std::vector<Spans> spans_of(const EntryInterface& entry) {
    return {{entry.inputs, "inputs", true},
            {entry.outputs, "outputs", false},
            {entry.input_grads, "input_grads", false},
            {entry.accumulators, "accumulators", true}};
  }

  void write_spans(const EntryInterface& entry, const Spans& spans) {
    const Record& record = spans.record;
    const bool has_dims = &record == &entry.inputs && graph_.sizes.has_dims();
    if (record.declarations.empty() && &record != &entry.inputs && &record != &entry.outputs) return;
    header.open("typedef struct {} {{", name(spans.list, &entry));
    for (const ir::Declaration& member : record.declarations) {
      const bool are_sums = &record == &entry.accumulators;
      header.line("struct {{ {}{}* data; size_t size; }} {};  // {}", spans.is_read ? "const " : "",
                  are_sums ? accumulator_type(entry, member.name) : c_type(member.type.dtype),
                  c_member(record.names.at(member.name)),
                  are_sums ? ir::to_string(member.type.shape) : to_string(member.type));
    }
    if (has_dims)
      header.line("{} {};  // those that do not follow from the spans' sizes", name("dims"),
                  record.dims_member());
    if (record.declarations.empty() && !has_dims) header.line("char nothing;");
    header.close(fmt::format("}} {};\n", name(spans.list, &entry)));
  }

  // Inputs that share a type name it after the first of them.
  std::string accumulator_suffix(const EntryInterface& entry, const std::string& input) const {
    const std::vector<ir::AccumulatorType>& types = entry.compiled.accumulators.types;
    const auto type =
        std::ranges::find_if(types, [&](const auto& own) { return ir::contains(own.inputs, input); });
    return types.size() == 1 ? "accumulator" : "accumulator for " + type->inputs[0];
  }

  const std::string& accumulator_type(const EntryInterface& entry, const std::string& input) {
    return name(accumulator_suffix(entry, input), &entry);
  }

  void write_accumulators(const EntryInterface& entry, const std::string& described) {
    for (const ir::AccumulatorType& type : entry.compiled.accumulators.types) {
      const std::vector<ir::Declaration>& inputs = entry.accumulators.declarations;
      const std::string suffix = accumulator_suffix(entry, type.inputs[0]), own = name(suffix, &entry);
      const std::string functions =
          fmt::format("{}.accumulators[{}]", described, find(inputs, type.inputs[0]) - inputs.data());
      write_opaque(own, type.bytes);
      checked(
          name("refresh " + suffix, &entry),
          {pointer("prepared", "const "), "const int32_t* features", "size_t count", own + "* accumulator"},
          functions + ".refresh(prepared, features, count, accumulator)");
      checked(name("update " + suffix, &entry),
              {pointer("prepared", "const "), "const " + own + "* parent", "const int32_t* added",
               "size_t added_count", "const int32_t* removed", "size_t removed_count", own + "* child"},
              functions + ".update(prepared, parent, added, added_count, removed, removed_count, child)");
      header.blank();
    }
  }

  void write_sizes(const EntryInterface& entry) {
    header.line("// The elements of a tensor, or of one row of the batch.");
    for (const Record* record : {&entry.inputs, &entry.outputs}) {
      for (const ir::Declaration& x : record->declarations) {
        const ir::Dim size = ir::is_batched(x.type.shape) ? row_size(x.type.shape) : count(x.type.shape);
        if (size.is_fixed()) define(x.name + " size", size.fixed(), &entry);
      }
    }
    Index bytes = 0;
    for (const ir::Program& program : entry.compiled.programs)
      bytes = std::max(bytes, program.memory.bytes(1, graph_.module.max_batch));
    header.line("// Enough for one thread, at the largest sizes.");
    bytes += WorkspaceNeeds::alignment + WorkspaceNeeds::header_in_c;
    define("most workspace bytes", bytes, &entry);
    header.blank();
  }

  void write_workspace(const EntryInterface& entry, const std::string& described) {
    const std::string type = name("workspace", &entry), options = "const ingot_workspace_options* options",
                      largest = fmt::format("const {}* largest", name("dims"));
    const Words steps{"const auto dims = ingot::detail::values_of(ingot::c::or_zeros(largest));"};
    header.line(
        "// It lies in the caller's memory, at any alignment, and is null if that is too small. The last two "
        "may be null.");
    header.line("typedef struct {0} {0};", type);
    function("size_t", name("workspace bytes", &entry), {options, largest},
             described + ".workspace_bytes(options, dims.data())", steps);
    function(type + '*', name("make workspace", &entry), {"void* memory", "size_t bytes", options, largest},
             fmt::format("static_cast<{}*>({}.make_workspace(memory, bytes, options, dims.data()))", type,
                         described),
             steps);
    header.line("// Sets the size of each output, for these dims.");
    Words sizes{"if (out == nullptr) return;"};
    for (const ir::Declaration& output : entry.outputs.declarations) {
      sizes.push_back(
          fmt::format("out->{}.size = ingot::c::size_at({}.outputs.items[{}], ingot::c::or_zeros(dims));",
                      c_member(entry.outputs.names.at(output.name)), described, sizes.size() - 1));
    }
    if (sizes.size() == 1) return;
    const std::string last = sizes.back().substr(0, sizes.back().size() - 1);
    sizes.pop_back();
    function("void", name("size outputs", &entry),
             {name("outputs", &entry) + "* out", pointer("dims", "const ")}, last, sizes);
  }

  void write_call(const EntryInterface& entry, const ir::Function& called, const std::string& described) {
    Words parameters, steps{"ingot_call call{};"};
    const std::vector<Spans> all = spans_of(entry);
    for (const std::string& parameter : entry.parameters(called)) {
      const std::string variable = name_in(parameter),
                        qualifier = parameter.starts_with("const ") ? "const " : "";
      const auto spans = std::ranges::find(all, variable, [](const Spans& x) { return x.record.variable; });
      if (spans == all.end()) {
        parameters.push_back(variable == "seed"        ? "uint64_t seed"
                             : variable == "workspace" ? name(variable, &entry) + "* workspace"
                                                       : pointer(variable, qualifier));
        steps.push_back(fmt::format("call.{0} = {0};", variable));
        continue;
      }
      parameters.push_back(fmt::format("const {}* {}", name(spans->list, &entry), variable));
      steps.push_back(fmt::format("{0} = &ingot::c::or_zeros({0});", variable));
      Words items;
      for (const ir::Declaration& x : spans->record.declarations)
        items.push_back(fmt::format("{{{0}->{1}.data, {0}->{1}.size}}", variable,
                                    c_member(spans->record.names.at(x.name))));
      if (!items.empty()) {
        steps.push_back(fmt::format("const ingot_{}_span {}_list[] = {{{}}};",
                                    spans->is_read ? "input" : "output", variable, fmt::join(items, ", ")));
        steps.push_back(fmt::format("call.{} = {}_list;", spans->list, variable));
      }
    }
    if (graph_.sizes.has_dims()) {
      steps.push_back(
          fmt::format("const auto dims = ingot::detail::values_of(in->{});", entry.inputs.dims_member()));
      steps.emplace_back("call.dims = dims.data();");
    }
    function("ingot_status", name(std::string(name_in_c(called)), &entry), parameters,
             fmt::format("{}.{}(&call)", described, name_in_c(called)), steps);
  }

  void write_entry(const EntryInterface& entry, const std::string& described) {
    header.blank();
    if (!entry.name_space.empty()) header.line("// The entry '{}'.\n", comment_text(entry.entry.name));
    write_sizes(entry);
    write_accumulators(entry, described);
    header.line("// Sizes count elements. An output without data is not written.");
    for (const Spans& spans : spans_of(entry)) write_spans(entry, spans);
    write_workspace(entry, described);
    header.blank();
    if (entry.trains())
      checked(name("zero grads", &entry), {pointer("grads")}, described + ".zero_grads(grads)");
    for (const ir::Function* called : entry.public_functions()) write_call(entry, *called, described);
  }

  GraphInterface graph_;
  std::vector<EntryInterface> entries_;
  Embeds embeds_;
  bool has_state_ = !graph_.state.declarations.empty();
  std::string state_ = has_state_ ? "state" : "nullptr";
  // Names that start with `ingot_` are those of ingot/model.h.
  std::string prefix_ = ir::lowercase(graph_.name_space).starts_with("ingot") ? "graph " + graph_.name_space
                                                                              : graph_.name_space;
  Scope scope_, macros_;
  std::map<std::pair<std::string, std::string>, std::string> names_;
};

}  // namespace

GeneratedC emit_c(const ir::Compiled& compiled, Embeds embeds) {
  TypedWriter writer(compiled, embeds);
  writer.write();
  const std::string first_line = banner(compiled.module), stem = file_stem(compiled.module.name);
  return {fmt::format(R"({}
// It is C99. Compile {}_c.cc with it, as C++20.
#ifndef {guard}
#define {guard}

#include "ingot/model.h"

#ifdef __cplusplus
extern "C" {{
#endif

{body}
#ifdef __cplusplus
}}
#endif

#endif
)",
                      first_line, stem, fmt::arg("guard", in_capitals(writer.name("c h"))),
                      fmt::arg("body", writer.header.str())),
          fmt::format(R"({0}
#include "{1}_c.h"

#include "{1}.hpp"
{2}
#ifdef INGOT_BUILDS_SHARED_LIBRARY
const ingot_model* ingot_get_model(void) {{ return &ingot::c::model; }}
#endif

{3})",
                      first_line, stem, emit_descriptor(compiled, embeds), writer.source.str())};
}

}  // namespace ingot::codegen
