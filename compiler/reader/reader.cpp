#include "compiler/reader/reader.hpp"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>

#include "compiler/reader/learned_state.hpp"
#include "compiler/reader/ranges.hpp"
#include "compiler/reader/scope.hpp"
#include "ingot/pattern.hpp"
#include "ir/graph/build.hpp"
#include "ir/graph/gradient.hpp"
#include "ir/graph/schedule.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

namespace fs = std::filesystem;
using ir::Role;
using ir::Value;

std::vector<ir::Declaration> declarations(const Elaboration& file, Role role) {
  std::vector<const Declared*> found;
  for (const auto& [name, declared] : file.declared) {
    if (declared.role == role) found.push_back(&declared);
  }
  std::ranges::sort(found, {}, [](const Declared* d) { return std::tie(d->order, d->declaration.name); });
  std::vector<ir::Declaration> result;
  result.reserve(found.size());
  for (const Declared* declared : found) result.push_back(declared->declaration);
  return result;
}

std::vector<std::string> names_of(const std::vector<ir::Declaration>& declarations) {
  std::vector<std::string> names;
  names.reserve(declarations.size());
  for (const ir::Declaration& declaration : declarations) names.push_back(declaration.name);
  return names;
}

std::vector<std::string> parameters_in_wrt(const EntrySyntax& entry,
                                           const std::vector<ir::Declaration>& params) {
  const std::vector<Expression> patterns = entry.wrt.value_or(std::vector<Expression>{{.name = "*"}});
  for (const Expression& pattern : patterns) {
    if (entry.wrt && std::ranges::none_of(params, [&](const auto& p) {
          return ingot::detail::matches(pattern.name, p.name);
        })) {
      fail_at(pattern.place, "'{}' in 'wrt' matches no parameter{}", pattern.name,
              suggestion(pattern.name, names_of(params)));
    }
  }
  std::vector<std::string> trained;
  for (const ir::Declaration& param : params) {
    const auto names_it = [&](const Expression& pattern) {
      return ingot::detail::matches(pattern.name, param.name);
    };
    if (param.has_gradient && std::ranges::any_of(patterns, names_it)) trained.push_back(param.name);
  }
  return trained;
}

void add_result(Role role, const std::string& name, Value value) {
  value.graph().origin = value.node().origin;
  value.graph().results.push_back({role, name, to_stored(value).id()});
}

std::map<std::string, ir::Dim> add_updates(Elaboration& file, const Scope& top, const EntrySyntax& entry,
                                           const ir::Module& module) {
  std::map<std::string, Value> updates;
  for (const auto& [name, written] : entry.updates) {
    const ir::Declaration* state = find(module.state, name.name);
    if (state == nullptr) {
      fail_at(name.place, "'{}' is not declared under 'state'{}", name.name,
              suggestion(name.name, names_of(module.state)));
    }
    updates[name.name] = top.resolve(written);
  }
  std::map<std::string, ir::Dim> next_dims = dims_after(updates, entry, module);
  for (const auto& [state, value] : updates) add_result(Role::update, state, value);

  const std::vector<bool> reached = ancestors(file.graph, result_nodes(file.graph));
  for (auto implied = file.updates.rbegin(); implied != file.updates.rend(); ++implied) {
    if (reached[implied->cause.id()] && updates.emplace(implied->state, implied->next).second) {
      add_result(Role::update, implied->state, implied->next);
    }
  }
  return next_dims;
}

// Each entry has its own copy of what it reaches. A primitive with a long list counts as several.
void count_entry(Elaboration& file) {
  constexpr Index items_per_primitive = 32;
  const std::vector<bool> reached = ancestors(file.graph, result_nodes(file.graph));
  for (ir::NodeId id = 0; id < file.graph.size(); ++id) {
    if (!reached[id]) continue;
    const ir::Node& node = file.graph.node(id);
    const auto* table = std::get_if<ir::attr::Constant>(&node.attributes);
    const Index items = std::ssize(node.operands) + (table != nullptr ? std::ssize(table->elements) : 0);
    file.entry_primitives += 1 + items / items_per_primitive;
  }
  if (file.entry_primitives > ir::limits::primitives) {
    fail_at(file.syntax.body.place, "the entries together have more than the limit of {} primitives",
            ir::limits::primitives);
  }
}

std::vector<std::string> reached_by_loss(std::vector<std::string> parameters, ir::Graph& graph) {
  const std::vector<bool> reached =
      reached_by_gradient(graph[std::ranges::find(graph.results, Role::loss, &ir::Result::role)->node]);
  std::set<std::string_view> names;
  for (ir::NodeId id = 0; id < graph.size(); ++id) {
    if (reached[id] && graph[id].is(ir::OpId::argument))
      names.insert(graph[id].as<ir::attr::Argument>().name);
  }
  std::erase_if(parameters, [&](const std::string& name) { return !names.contains(name); });
  return parameters;
}

ir::Stream stream_of(const Expression& name, const ir::Module& module) {
  std::vector<std::string> ranges;
  for (const ir::Symbol& range : module.ranges) {
    if (!range.is_batch() && !module.is_held_by_state(range)) ranges.push_back(range.name);
  }
  if (!ir::contains(ranges, name.name)) {
    fail_at(name.place, "only a range of the inputs can be streamed, and '{}' is none{}", name.name,
            ranges.empty() ? "; declare it under 'dims', with a 'max'" : suggestion(name.name, ranges));
  }
  return {name.name};
}

ir::Entry build_entry(Elaboration& file, const Scope& top, const EntrySyntax& syntax,
                      const ir::Module& module) {
  ir::Entry entry{syntax.name};
  if (syntax.stream) entry.stream = stream_of(*syntax.stream, module);
  file.graph.results.clear();
  std::set<std::string> listed;
  for (const Expression& name : syntax.outputs) {
    if (!listed.insert(name.name).second) continue;
    const Value value = top.resolve(name);
    entry.outputs.push_back({name.name, value.type()});
    add_result(Role::output, name.name, value);
  }
  if (syntax.loss) {
    const Value loss = top.resolve(*syntax.loss);
    if (!ir::is_real(loss.dtype()) || ir::count(loss.shape()) != 1) {
      fail_at(syntax.loss->place,
              "the loss must be one float with no batch axis, but '{}' is {}; reduce it with mean or sum",
              syntax.loss->name, to_string(loss.type()));
    }
    entry.loss = {syntax.loss->name, loss.type()};
    entry.wrt = parameters_in_wrt(syntax, module.params);
    add_result(Role::loss, syntax.loss->name, loss);
  }
  entry.next_dims = add_updates(file, top, syntax, module);
  count_entry(file);
  entry.graph = without_dead_nodes(file.graph);
  if (entry.loss) entry.trained = reached_by_loss(entry.wrt, entry.graph);
  return entry;
}

Elaboration start_elaboration(const GraphSyntax& syntax, const fs::path& file, const ReadOptions& options) {
  check_calls(syntax);
  custom::Headers headers{{}, options.include_directories, options.definitions};
  for (const std::string& header : syntax.includes) headers.files.push_back(file.parent_path() / header);
  return {syntax, std::move(headers)};
}

}  // namespace

Outline outline_of(std::string_view text, const fs::path& file) {
  const std::string file_name = file.string();
  const GraphSyntax syntax = parse_syntax(parse_json(text, file_name), {});
  Elaboration elaboration = start_elaboration(syntax, file, {});
  const Scope top(elaboration);
  Outline outline;
  for (const DimTable::Named& dim : syntax.dims.all()) outline.dims[dim.name] = dim.size;
  for (const auto& [name, value] : top.values()) outline.types[name] = value.type();
  for (const auto& [name, declared] : elaboration.declared) outline.types[name] = declared.value.type();
  return outline;
}

ir::Module parse_graph(std::string_view text, const fs::path& file, const ReadOptions& options) {
  const std::string file_name = file.string();
  GraphSyntax syntax = parse_syntax(parse_json(text, file_name), options.dims);
  if (EntrySyntax& entry = syntax.entries[0]; !options.stream.empty()) {
    if (entry.outputs.empty() || !entry.updates.empty())
      fail_at(syntax.body.place, "--stream needs a default entry with 'outputs', and without 'updates'");
    entry = {.outputs = entry.outputs,
             .stream = Expression{.place = syntax.body.place, .name = options.stream}};
  }

  Elaboration elaboration = start_elaboration(syntax, file, options);
  const Scope top(elaboration);

  ir::Module module{syntax.name.empty() ? file.stem().string() : syntax.name, syntax.max_batch};
  module.inputs = declarations(elaboration, Role::input);
  module.params = declarations(elaboration, Role::param);
  module.state = declarations(elaboration, Role::state);
  add_dims(module, syntax.dims);
  for (const EntrySyntax& entry : syntax.entries)
    module.entries.push_back(build_entry(elaboration, top, entry, module));
  if (std::ranges::all_of(module.entries,
                          [](const ir::Entry& entry) { return entry.graph.results.empty(); })) {
    fail_at(syntax.body.place, "the graph computes nothing; name its results under 'outputs' or 'loss'");
  }
  mark_learned_state(module);
  module.warnings = unread_nodes(syntax);
  if (!syntax.weights.empty()) module.weights = file.parent_path() / syntax.weights;
  if (elaboration.lifter) module.files = elaboration.lifter->files_read();
  module.files.insert(module.files.begin(), file);
  return module;
}

std::string read_text(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  std::string text;
  for (std::array<char, 1 << 14> block{}; stream && std::ssize(text) <= ir::limits::file_bytes;) {
    stream.read(block.data(), block.size());
    text.append(block.data(), stream.gcount());
  }
  if (std::ssize(text) > ir::limits::file_bytes) {
    throw ir::Error(
        fmt::format("the file is larger than the limit of {} MiB; keep big tensors in a weights file",
                    ir::limits::file_bytes >> 20),
        {file.string()});
  }
  if (!stream.eof())
    throw ir::Error(fmt::format("cannot read the graph: {}", std::strerror(errno)), {file.string()});
  return text;
}

ir::Module read_graph(const fs::path& file, const ReadOptions& options) {
  return parse_graph(read_text(file), file, options);
}

}  // namespace ingot::compiler
