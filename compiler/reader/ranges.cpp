#include "compiler/reader/ranges.hpp"

namespace ingot::compiler {

void add_dims(ir::Module& module, const DimTable& dims) {
  module.ranges = {{std::string(ir::batch_name), 1, module.max_batch}};
  for (const DimTable::Named& dim : std::span(dims.all()).subspan(1)) {
    if (!dim.is_range()) {
      module.named_sizes.emplace_back(dim.name, dim.size);
      continue;
    }
    const auto has_it = [&](const ir::Declaration& input) {
      return ir::contains(input.type.shape, dim.size);
    };
    if (!module.is_held_by_state(*dim.size.symbol()) && std::ranges::none_of(module.inputs, has_it))
      fail_at(dim.place,
              "the range '{}' must stand alone as an axis of some input or state, which gives it its value",
              dim.name);
    module.ranges.push_back(*dim.size.symbol());
  }
  for (const ir::Declaration& state : module.state) {
    for (const ir::Symbol& range : count(state.type.shape).symbols()) {
      if (range.is_batch() || module.is_held_by_state(range)) continue;
      throw ir::Error(fmt::format("the state '{}' is {}, so '{}' must stand alone as an axis of some state",
                                  state.name, to_string(state.type), range.name),
                      {*dims.all()[0].place.file});
    }
  }
}

std::map<std::string, ir::Dim> dims_after(const std::map<std::string, ir::Value>& updates,
                                          const EntrySyntax& entry, const ir::Module& module) {
  std::map<std::string, ir::Dim> next;
  for (const auto& [name, value] : updates) {
    const ir::Shape& shape = find(module.state, name)->type.shape;
    for (Index axis = 0; axis < std::min(std::ssize(shape), value.rank()); ++axis) {
      const ir::Symbol* range = shape[axis].symbol();
      if (range != nullptr && !range->is_batch() && value.size(axis) != shape[axis])
        next.emplace(range->name, value.size(axis));
    }
  }
  const auto after_the_call = [&](ir::Type type) {
    for (ir::Dim& size : type.shape)
      size = size.substituted(
          [&](const ir::Symbol& s) { return next.contains(s.name) ? next.at(s.name) : ir::Dim(s); });
    return type;
  };
  for (const auto& [name, written] : entry.updates) {
    const ir::Type& type = find(module.state, name.name)->type;
    if (updates.at(name.name).type() == after_the_call(type)) continue;
    fail_at(name.place, "the state '{}' is {}{}, but its update '{}' is {}", name.name, to_string(type),
            after_the_call(type) == type ? "" : ", and becomes " + to_string(after_the_call(type)),
            written.name, to_string(updates.at(name.name).type()));
  }
  for (const ir::Declaration& state : module.state) {
    if (updates.contains(state.name) || after_the_call(state.type) == state.type) continue;
    fail_at(entry.updates[0].state.place,
            "these updates make the state '{}' {} instead of {}; update it too, or give it a dim of its own",
            state.name, to_string(after_the_call(state.type)), to_string(state.type));
  }
  return next;
}

}  // namespace ingot::compiler
