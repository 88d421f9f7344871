#include "ir/graph/module.hpp"

#include <cmath>

namespace ingot::ir {

Init Init::for_fan_in(Index fan_in) {
  const double bound = 1 / std::sqrt(static_cast<double>(std::max<Index>(fan_in, 1)));
  return {uniform, {-bound}, bound};
}

const Declaration* find(const std::vector<Declaration>& declarations, std::string_view name) {
  const auto found = std::ranges::find(declarations, name, &Declaration::name);
  return found == declarations.end() ? nullptr : &*found;
}

}  // namespace ingot::ir
