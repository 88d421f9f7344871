// The tables and functions of an ingot_model, as in ingot/model.h.
#include "codegen/api/dims.hpp"
#include "codegen/api/interface.hpp"
#include "codegen/c/emit.hpp"

namespace ingot::codegen {
namespace {

using Words = std::vector<std::string>;
using Flags = std::function<Words(const ir::Declaration&)>;

Index place_of(const std::vector<ir::Declaration>& list, const std::string& name) {
  return find(list, name) - list.data();
}

class DescriptorWriter {
 public:
  DescriptorWriter(const ir::Compiled& compiled, Embeds embeds)
      : graph_(compiled), entries_(entry_interfaces(compiled, graph_)), embeds_(embeds) {}

  std::string write() {
    text_.line("#include \"ingot/c/bridge.hpp\"\n#ifndef INGOT_WITHOUT_LIBRARIES");
    text_.line("#include \"ingot/c/{}.hpp\"\n#endif\n", graph_.trains ? "training" : "files");
    text_.line("namespace ingot::c {{\nnamespace {{\n\nnamespace graph = ::ingot_graphs::{};\n",
               graph_.name_space);
    Words entries;
    for (const EntryInterface& entry : entries_) {
      const std::string space = fmt::format("entry_{}", entries.size());
      text_.line("namespace {} {{\n", space);
      write_entry(entry);
      text_.line("}}  // namespace {}\n", space);
      entries.push_back(space + "::description");
    }
    write_model(table("ingot_entry", "entries", entries));
    text_.line("\n}}  // namespace\n}}  // namespace ingot::c");
    return text_.str();
  }

 private:
  // Defines an array, and gives its address and length.
  std::string table(std::string_view type, std::string_view name, const Words& items) {
    if (items.empty()) return "nullptr, 0";
    text_.open("constexpr {} {}[] = {{", type, name);
    for (const std::string& item : items) text_.line("{},", item);
    text_.close("};");
    text_.blank();
    return fmt::format("{}, {}", name, items.size());
  }

  [[nodiscard]] std::string dim_of(const ir::Dim& size) const {
    if (size.is_fixed()) return "INGOT_FIXED_AXIS";
    const ir::Symbol* range = size.symbol();
    if (range != nullptr && range->stands_for) return dim_of(*range->stands_for);
    return range != nullptr ? std::to_string(number_of(graph_.module, range->name)) : "INGOT_COMPUTED_AXIS";
  }

  [[nodiscard]] std::string shape_function(const ir::Shape& shape) const {
    if (is_fixed(shape)) return "nullptr";
    const auto element = [&](const ir::Symbol& range) {
      return fmt::format("dims[{}]", number_of(graph_.module, range.name));
    };
    const auto spell = [&](const ir::Symbol& range) {
      return range.stands_for ? '(' + to_string(*range.stands_for, element) + ')' : element(range);
    };
    std::string body;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
      body += fmt::format(" shape[{}] = {};", axis, to_string(shape[axis], spell));
    return fmt::format("[]([[maybe_unused]] const Index* dims, Index* shape) {{{} }}", body);
  }

  // Defines the table of a record's tensors. If the record `owns` them, the table has their offsets too.
  std::string tensors(const Record& record, bool owns, const Flags& flags_of = {}) {
    Words items;
    for (const ir::Declaration& member : record.declarations) {
      const auto& [dtype, shape] = member.type;
      Words dims;
      for (const ir::Dim& size : shape) dims.push_back(dim_of(size));
      Words flags = flags_of ? flags_of(member) : Words{};
      if (record.marked.contains(member.name)) flags.emplace_back("INGOT_MARKS_ROWS");
      items.push_back(fmt::format(
          "{{{}, {}, INGOT_{}, {}, {{{}}}, {{{}}}, {}, {}, {}}}", string_literal(member.name),
          member.name.size(), in_capitals(name_of(dtype)), shape.size(),
          fmt::join(sizes_at(capacity_of(shape), {}), ", "), fmt::join(dims, ", "), shape_function(shape),
          flags.empty() ? "0" : fmt::to_string(fmt::join(flags, " | ")),
          owns ? fmt::format("offsetof(graph::{}, {})", record.type, record.names.at(member.name)) : "0"));
    }
    return '{' + table("ingot_tensor", record.variable + "_tensors", items) + '}';
  }

  // A function that makes the record from a call's list of spans.
  void write_spans(const Record& record, std::string_view list, bool with_dims = false) {
    Words members;
    for (std::size_t i = 0; i < record.declarations.size(); ++i)
      members.push_back(fmt::format("span_at(call.{}, {})", list, i));
    if (with_dims) members.emplace_back("dims_from<graph::Dims>(call.dims)");
    text_.open("entry::{} {}_of([[maybe_unused]] const ingot_call& call) {{", record.type, record.variable);
    text_.list("return {", members, "};");
    text_.close();
    text_.blank();
  }

  void write_function(const EntryInterface& entry, const ir::Function& function) {
    Words needs, arguments;
    for (const std::string& parameter : entry.parameters(function)) {
      const std::string name = name_in(parameter);
      if (name == "seed") {
        arguments.emplace_back("call->seed");
      } else if (name == "workspace") {
        needs.emplace_back("Placed::need(call->workspace)");
        arguments.emplace_back("Placed::in(call->workspace)");
      } else if (name == "params" || name == "prepared" || name == "state" || name == "grads") {
        needs.push_back(fmt::format("need_{0}(call->{0})", name));
        arguments.push_back(
            fmt::format("as<graph::{}{}>(call->{})", in_capitals(name.substr(0, 1)), name.substr(1), name));
      } else {
        arguments.push_back(name + "_of(*call)");
      }
    }
    for (std::size_t i = 0; takes_accumulators(function) && i < entry.accumulators.declarations.size(); ++i)
      needs.push_back(fmt::format("need_accumulators(call->accumulators, {})", i));
    text_.open("ingot_status {}(const ingot_call* call) {{", name_in_c(function));
    text_.list("return with({", needs, "}, [=] {");
    text_.list(fmt::format("  return entry::{}(", public_name(function)), arguments, ");", "      ");
    text_.line("}});");
    text_.close();
    text_.blank();
  }

  std::string accumulators(const EntryInterface& entry) {
    Words items;
    for (const ir::Declaration& input : entry.accumulators.declarations) {
      items.push_back(fmt::format(R"({{{0}, sizeof({1}),
   [](const void* prepared, const std::int32_t* features, std::size_t count, void* sums) {{
     return with({{need_prepared(prepared), need_accumulator(sums)}}, [=] {{
       return entry::refresh_accumulator(as<graph::Prepared>(prepared), features_at(features, count), as<{1}>(sums));
     }});
   }},
   [](const void* prepared, const void* parent, const std::int32_t* added, std::size_t added_count,
      const std::int32_t* removed, std::size_t removed_count, void* child) {{
     return with({{need_prepared(prepared), need_accumulator(parent), need_accumulator(child)}}, [=] {{
       return entry::update_accumulator(as<graph::Prepared>(prepared), as<{1}>(parent),
           {{features_at(added, added_count), features_at(removed, removed_count)}}, as<{1}>(child));
     }});
   }}}})",
                                  place_of(entry.inputs.declarations, input.name),
                                  "entry::accumulator_for::" + entry.inputs.names.at(input.name)));
    }
    return table("ingot_accumulator", "accumulators", items);
  }

  // A lambda that checks its one pointer argument, and then runs `body`.
  static std::string on_one(std::string_view name, std::string_view body) {
    return fmt::format("[](void* {0}) {{ return with({{need_{0}({0})}}, [=] {{ {1}; }}); }}", name, body);
  }

  void write_entry(const EntryInterface& entry) {
    text_.line("namespace entry = ::ingot_graphs::{}{}{};", graph_.name_space,
               entry.name_space.empty() ? "" : "::", entry.name_space);
    text_.line("using Placed = PlacedWorkspace<entry::Workspace>;\n");
    write_spans(entry.inputs, "inputs", graph_.sizes.has_dims());
    write_spans(entry.outputs, "outputs");
    if (!entry.input_grads.declarations.empty()) write_spans(entry.input_grads, "input_grads");
    if (!entry.accumulators.declarations.empty()) write_spans(entry.accumulators, "accumulators");
    std::set<std::string_view> defined, read_by_infer;
    for (const ir::Function* function : entry.public_functions()) {
      write_function(entry, *function);
      defined.insert(name_in_c(*function));
      if (name_in_c(*function) == "infer")
        read_by_infer.insert(function->inputs.begin(), function->inputs.end());
    }

    const bool trains = entry.trains();
    std::map<std::string_view, std::size_t> gradients;
    for (const ir::Declaration& gradient : graph_.grads.declarations)
      gradients.emplace(gradient.name, gradients.size());
    Words trained;
    for (const std::string& name : trains ? entry.entry.trained : Words{})
      trained.push_back(std::to_string(gradients.at(name)));
    const auto input_flags = [&](const ir::Declaration& x) {
      return read_by_infer.contains(x.name) ? Words{"INGOT_IN_INFER"} : Words{};
    };
    const auto output_flags = [&](const ir::Declaration& x) {
      Words flags;
      if (&x - entry.outputs.declarations.data() < std::ssize(entry.entry.outputs))
        flags.emplace_back("INGOT_IN_INFER");
      if (entry.entry.loss && entry.entry.loss->name == x.name) flags.emplace_back("INGOT_LOSS");
      return flags;
    };
    Words members{
        fmt::format("{}, {}", string_literal(entry.entry.name), entry.entry.name.size()),
        tensors(entry.inputs, false, input_flags),
        tensors(entry.outputs, false, output_flags),
        tensors(entry.input_grads, false),
        accumulators(entry),
        table("std::size_t", "trained", trained),
        std::to_string(entry.entry.stream ? number_of(graph_.module, entry.entry.stream->range) : -1),
        "Placed::bytes, Placed::make",
        trains ? on_one("grads", "entry::zero_grads(lent(as<graph::Grads>(grads)))") : "nullptr",
        trains ? on_one("grads", "entry::zero_grads(as<graph::Grads>(grads))") : "nullptr"};
    for (const char* name : {"infer", "infer_from_accumulators", "forward", "backward", "forward_backward"})
      members.push_back(defined.contains(name) ? name : fmt::format("/*{}=*/nullptr", name));
    write_struct("ingot_entry description", members);
    text_.line("}};\n");
  }

  // Leaves the closing brace for the caller to write.
  void write_struct(std::string_view declaration, const Words& members) {
    text_.line("constexpr {}{{", declaration);
    for (const std::string& member : members) text_.line("    {},", member);
  }

  std::string dims() {
    Words items;
    for (const ir::Symbol& range : graph_.module.ranges) {
      const std::string offset =
          graph_.module.is_held_by_state(range)
              ? fmt::format("offsetof(graph::State, {}.{})", graph_.state.dims_member(),
                            graph_.sizes.member(range.name))
              : "-1";
      items.push_back(
          fmt::format("{{{}, {}, {}, {}}}", string_literal(range.name), range.min, range.max, offset));
    }
    return table("ingot_dim", "ranges", items);
  }

  void write_model(const std::string& entries) {
    const bool has_state = !graph_.state.declarations.empty();
    const auto when = [](bool has, const std::string& text, std::string_view otherwise = "nullptr") {
      return has ? text : std::string(otherwise);
    };
    const auto learned = [](const ir::Declaration& x) {
      return x.is_learned ? Words{"INGOT_LEARNED"} : Words{};
    };
    write_struct(
        "ingot_model model",
        {"INGOT_MODEL_VERSION", string_literal(graph_.module.name), dims(), tensors(graph_.params, true),
         graph_.trains ? tensors(graph_.grads, true) : "{}", tensors(graph_.state, true, learned),
         fmt::format("sizeof(graph::Params), {}, {}, {}", when(graph_.trains, "sizeof(graph::Grads)", "0"),
                     when(has_state, "sizeof(graph::State)", "0"),
                     when(graph_.infers, "sizeof(graph::Prepared)", "0")),
         entries,
         "[](void* params, std::uint64_t seed) { return with({need_params(params)}, [=] { "
         "graph::init(as<graph::Params>(params), seed); }); }",
         when(has_state, on_one("state", "::new (state) graph::State")),
         when(graph_.infers,
              "[](const void* params, void* prepared) {\n      return with({need_params(params), "
              "need_prepared(prepared)},\n"
              "          [=] { return graph::prepare(as<graph::Params>(params), *::new (prepared) "
              "graph::Prepared); });\n    }"),
         when(embeds_ == Embeds::params, "[]() -> const void* { return &graph::embedded_params(); }"),
         when(embeds_ == Embeds::snapshot, "[]() -> const void* { return &graph::embedded_prepared(); }"),
         when(embeds_ == Embeds::params && graph_.infers,
              on_one("prepared", "return graph::prepare_embedded(*::new (prepared) graph::Prepared)")),
         when(embeds_ != Embeds::nothing && has_state,
              on_one("state", "graph::load_embedded_state(as<graph::State>(state))"))});
    const std::string state = when(has_state, "graph::State", "void");
    text_.line("#ifdef INGOT_WITHOUT_LIBRARIES\n    nullptr, nullptr,\n#else");
    text_.line("    &WeightFiles<graph::Params, {}>::functions{},", state,
               graph_.infers ? "<graph::Prepared>" : "_without_inference");
    text_.line("    {},", when(graph_.trains,
                               fmt::format("&Training<graph::Params, graph::Grads, {}>::functions", state)));
    text_.line("#endif\n}};");
  }

  GraphInterface graph_;
  std::vector<EntryInterface> entries_;
  Embeds embeds_;
  Text text_;
};

}  // namespace

std::string emit_descriptor(const ir::Compiled& compiled, Embeds embeds) {
  return DescriptorWriter(compiled, embeds).write();
}

}  // namespace ingot::codegen
