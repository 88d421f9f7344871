#include "ir/graph/module.hpp"

#include <cmath>

namespace ingot::ir {

Init Init::for_fan_in(Index fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(std::max<Index>(fan_in, 1)));
  return {uniform, {-bound}, bound};
}

bool Module::is_held_by_state(const Symbol& range) const {
  const auto has_it = [&](const Declaration& piece) { return contains(piece.type.shape, Dim(range)); };
  return !range.is_batch() && std::ranges::any_of(state, has_it);
}

std::optional<Index> streamed_axis(const Entry& entry, const Type& type) {
  for (Index axis = 0; entry.stream && axis < std::ssize(type.shape); ++axis) {
    if (std::ranges::count(type.shape[axis].symbols(), entry.stream->range, &Symbol::name) > 0) return axis;
  }
  return std::nullopt;
}

bool may_replace_input(const Entry& entry, const Type& output) {
  if (!entry.stream) return false;
  DimValues shortest;  // strides spell the length of a block in other ways
  shortest[entry.stream->range] = entry.stream->period;
  for (NodeId id = 0; id < entry.graph.size(); ++id) {
    const Node& node = entry.graph.node(id);
    const auto* argument = std::get_if<attr::Argument>(&node.attributes);
    if (argument != nullptr && argument->role == Role::input && node.type.dtype == output.stored().dtype &&
        node.type.bytes().at(shortest) == output.bytes().at(shortest))
      return true;
  }
  return false;
}

const Declaration* find(const std::vector<Declaration>& declarations, std::string_view name) {
  const auto found = std::ranges::find(declarations, name, &Declaration::name);
  return found == declarations.end() ? nullptr : &*found;
}

}  // namespace ingot::ir
