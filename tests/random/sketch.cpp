#include "tests/random/sketch.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <set>

namespace ingot::hunt {
namespace {

std::string list_json(const Names& names) {
  Names items;
  for (const std::string& name : names) items.push_back(std::isalpha(name[0]) ? '"' + name + '"' : name);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string section_json(std::string_view key, const Names& members) {
  return members.empty() ? "" : fmt::format("  \"{}\": {{\n    {}}},\n", key, fmt::join(members, ",\n    "));
}

std::string body_json(const Body& body) {
  std::string text;
  for (const std::string section : {"inputs", "params", "state"}) {
    Names members;
    for (const auto& [own, value, has_gradient] : body.leaves) {
      if (own != section) continue;
      members.push_back(fmt::format(R"("{}": {{"shape": {}, "dtype": "{}"{}}})", value.name,
                                    shape_json(value.type.shape), name_of(value.type.dtype),
                                    section == "state" ? "" : fmt::format(", \"grad\": {}", has_gradient)));
    }
    text += section_json(section, members);
  }
  Names nodes;
  for (const Step& step : body.steps) {
    nodes.push_back(fmt::format(R"("{}": {{"op": "{}", "args": {}{}}})", step.name, step.op,
                                list_json(step.arguments), step.attributes));
  }
  return text + section_json("nodes", nodes);
}

// Keeps what `wanted` needs, and adds the functions that it calls.
void prune(Body& body, const Names& wanted, std::string& calls) {
  std::set<std::string> live;
  const auto mark = [&](const Names& names) {
    for (const std::string& name : names) live.insert(name.substr(0, name.find('.')));
  };
  mark(wanted);
  for (auto step = body.steps.rbegin(); step != body.steps.rend(); ++step) {
    if (!live.contains(step->name)) continue;
    mark(step->arguments);
    calls += step->attributes;
  }
  std::erase_if(body.steps, [&](const Step& step) { return !live.contains(step.name); });
  std::erase_if(body.leaves, [&](const Leaf& leaf) { return !live.contains(leaf.value.name); });
}

void prune(Sketch& sketch) {
  Names wanted = sketch.top.results;
  wanted.insert(wanted.end(), sketch.loss_terms.begin(), sketch.loss_terms.end());
  for (const auto& [state, next] : sketch.updates) wanted.insert(wanted.end(), {state, next});
  std::string calls;
  prune(sketch.top, wanted, calls);
  // Callers come after the functions that they call.
  for (Index i = std::ssize(sketch.functions) - 1; i >= 0; --i) {
    Body& function = sketch.functions[i];
    if (calls.find('"' + function.name + '"') == std::string::npos) {
      sketch.functions.erase(sketch.functions.begin() + i);
    } else {
      prune(function, function.results, calls);
    }
  }
}

template <class List>
void add_removals(const Sketch& sketch, List& (*list_of)(Sketch&), std::vector<Sketch>& found) {
  for (Index i = 0;; ++i) {
    Sketch smaller = sketch;
    List& list = list_of(smaller);
    if (i == std::ssize(list)) return;
    list.erase(list.begin() + i);
    found.push_back(std::move(smaller));
  }
}

// The step becomes a leaf, or its readers get one of its arguments.
void add_cuts(const Sketch& sketch, Index function, Index index, std::vector<Sketch>& found) {
  const auto body_of = [&](auto& whole) -> auto& {
    return function < 0 ? whole.top : whole.functions[function];
  };
  const Step& step = body_of(sketch).steps[index];
  if (step.results[0].name == step.name) {
    Body& body = body_of(found.emplace_back(sketch));
    const ir::Type& type = step.results[0].type;
    body.leaves.push_back({function < 0 ? "inputs" : "params", step.results[0], ir::is_real(type.dtype)});
    body.steps.erase(body.steps.begin() + index);
  }
  for (const std::string& argument : step.arguments) {
    if (!std::isalpha(argument[0])) continue;
    Sketch& smaller = found.emplace_back(sketch);
    Body& body = body_of(smaller);
    for (Step& reader : body.steps) std::ranges::replace(reader.arguments, step.name, argument);
    std::ranges::replace(body.results, step.name, argument);
    body.steps.erase(body.steps.begin() + index);
  }
}

std::vector<Sketch> smaller_ones(const Sketch& sketch) {
  std::vector<Sketch> found;
  add_removals<Names>(
      sketch, [](Sketch& s) -> Names& { return s.loss_terms; }, found);
  add_removals<Names>(
      sketch, [](Sketch& s) -> Names& { return s.top.results; }, found);
  add_removals<decltype(sketch.updates)>(
      sketch, [](Sketch & s) -> auto& { return s.updates; }, found);
  for (Index function = -1; function < std::ssize(sketch.functions); ++function) {
    const Body& body = function < 0 ? sketch.top : sketch.functions[function];
    for (Index i = std::ssize(body.steps) - 1; i >= 0; --i) add_cuts(sketch, function, i, found);
  }
  for (Sketch& smaller : found) prune(smaller);
  return found;
}

}  // namespace

std::string size_json(const ir::Dim& size) {
  return size.is_fixed() ? to_string(size) : '"' + to_string(size) + '"';
}

std::string shape_json(const ir::Shape& shape) {
  Names sizes;
  for (const ir::Dim& size : shape) sizes.push_back(size_json(size));
  return fmt::format("[{}]", fmt::join(sizes, ", "));
}

std::string to_json(const Sketch& sketch) {
  Names functions;
  for (const Body& function : sketch.functions) {
    functions.push_back(fmt::format("\"{}\": {{\"args\": {},\n{}  \"result\": {}}}", function.name,
                                    list_json(function.arguments), body_json(function),
                                    list_json(function.results)));
  }
  Names updates;
  for (const auto& [state, next] : sketch.updates)
    updates.push_back(fmt::format(R"("{}": "{}")", state, next));
  Body top = sketch.top;
  Names dims;
  for (const ir::Symbol& range : sketch.ranges) {
    dims.push_back(fmt::format(R"("{}": {{"min": {}, "max": {}}})", range.name, range.min, range.max));
    top.leaves.push_back(
        {"inputs", {"all_" + range.name, {DType::f32, {ir::Dim(range)}}}});  // a range needs some input
  }
  if (!sketch.loss_terms.empty()) {
    const Names ones(sketch.loss_terms.size(), "1");
    top.steps.push_back(
        {"loss", "linear_combination", sketch.loss_terms, ", \"weights\": " + list_json(ones)});
  }
  return fmt::format("{{\n  \"version\": 1, \"max_batch\": {},\n{}{}{}  \"outputs\": {}{}\n}}\n",
                     sketch.max_batch, section_json("dims", dims) + section_json("functions", functions),
                     body_json(top), section_json("updates", updates), list_json(top.results),
                     sketch.loss_terms.empty() ? "" : R"(, "loss": "loss")");
}

Sketch shrink(Sketch sketch, const std::function<bool(const Sketch&)>& fails) {
  for (bool progress = true; progress;) {
    progress = false;
    std::vector<Sketch> candidates = smaller_ones(sketch);
    for (std::size_t i = 0; i < candidates.size();) {
      if (!fails(candidates[i])) {
        ++i;
        continue;
      }
      sketch = std::move(candidates[i]);
      candidates = smaller_ones(sketch);
      progress = true;
    }
  }
  return sketch;
}

}  // namespace ingot::hunt
