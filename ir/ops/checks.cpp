// The checks of axes and sizes that all builders share, and how their messages name an operand.
#include "ir/graph/build.hpp"

namespace ingot::ir {

std::string describe(Value x) {
  const bool named = real_part(x).is(OpId::identity) || x.is(OpId::argument);
  const std::string& name = x.is(OpId::argument) ? x.as<attr::Argument>().name : x.node().origin->name;
  return fmt::format("{} is {}", named ? "'" + name + "'" : "an operand", to_string(x.type()));
}

Index checked_axis(Value x, Index axis) {
  if (axis < -x.rank() || axis >= x.rank()) fail("there is no axis {}: {}", axis, describe(x));
  return axis < 0 ? axis + x.rank() : axis;
}

Index fixed_size(const Dim& size, std::string_view what) {
  if (!size.is_fixed()) fail("{} must be fixed, but it is {}, which varies", what, to_string(size));
  return size.fixed();
}

Dim checked_size(const Dim& size) {
  if (size.min() < 0) {
    fail("the size {} {} negative{}", to_string(size), size.is_fixed() ? "is" : "can be",
         size.is_fixed() ? "" : "; narrow the range of its dims");
  }
  return size;
}

}  // namespace ingot::ir
