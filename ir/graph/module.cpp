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

const Declaration* find(const std::vector<Declaration>& declarations, std::string_view name) {
  const auto found = std::ranges::find(declarations, name, &Declaration::name);
  return found == declarations.end() ? nullptr : &*found;
}

}  // namespace ingot::ir
