#include "tests/random/extremes.hpp"

#include <cmath>

#include "ir/error.hpp"

namespace ingot::hunt {
namespace {

// The letters that the names of such leaves start with.
constexpr char mask_letter = 'm';
constexpr char scale_letter = 'z';

Named extreme_leaf(Generator& g, ir::Type type, char letter) {
  for (ir::Dim& extent : type.shape) extent = g.dice.percent(30) ? 1 : extent;
  return g.fresh(type, letter);
}

Named masked(Generator& g, const Named& x) {
  if (g.dice.percent(30)) return g.add("minimum", {x, extreme_leaf(g, x.type, mask_letter)});
  const Named keep = g.partner({"", {DType::boolean, x.type.shape}});
  return g.add("where", {keep, x, {g.dice.pick({"-1e9", "-1e20", "-1e30", "-1e38"})}});
}

Named huge_scores(Generator& g, const Named& x) {
  Named scores;
  if (g.dice.percent(50)) {
    scores = g.add("mul", {masked(g, x), {g.dice.pick({"0.35355339", "0.1", "1.7"})}});
  } else {
    scores = g.add("mul", {x, g.dice.percent(50) ? extreme_leaf(g, x.type, scale_letter) : Named{"3.3e12"}});
  }
  // Such a sum may be fused with its product, but then for all its readers.
  return g.dice.percent(25) ? g.add(g.dice.pick({"add", "sub"}), {scores, {"7.7e8"}}) : scores;
}

// −x, by way of memory, so that another kernel computes x again.
Named stored_negation(Generator& g, const Named& x, Index axis) {
  const Named indices =
      g.add("arange", {}, attribute("stop", x.type.shape[axis]) + attribute("dtype", DType::i32));
  return g.add("gather", {g.add("neg", {x}), indices}, attribute("axis", axis));
}

}  // namespace

Named through_extremes(Generator& g, const Named& x) {
  const Index axis = g.axis(x);
  if (x.type.shape[axis].min() <= 0) ir::fail("no maximum");
  const Named scores = huge_scores(g, x);
  const auto own = [&](std::string_view extreme) {
    return g.add(extreme, {scores}, attribute("axes", ir::Axes{axis}) + attribute("keepdims", true));
  };
  switch (g.dice.between(0, 5)) {
    case 0:
      return g.add("exp", {g.add("log_softmax", {scores}, attribute("axis", axis))});
    case 1:
      return g.add("tanh", {g.add("sub", {own(g.dice.pick({"max", "min"})), scores})});
    case 2:
      return g.add("where", {g.add("eq", {scores, own("max")}), x, {"0"}});
    case 3:
      return g.add("tanh", {g.add("add", {scores, stored_negation(g, scores, axis)})});
    default:
      return g.add("softmax", {scores}, attribute("axis", axis));
  }
}

void fill_extremes(test::Data& data) {
  Dice dice(data.seed + 2);
  for (auto& [key, tensor] : data.tensors) {
    // A function's leaves have a prefix.
    const char letter = key.second[key.second.rfind('.') + 1];
    if ((letter != mask_letter && letter != scale_letter) || !ir::is_real(tensor.type.dtype)) continue;
    const double mask = -std::pow(10.0, dice.between(9, 38));
    const double scale = std::pow(10.0, dice.between(9, 18));
    for (ir::Number& x : tensor.elements) {
      const double value = letter == scale_letter ? x.real() * scale : dice.percent(60) ? mask : x.real();
      x = ir::Number::from_real(value, tensor.type.dtype);
    }
  }
}

}  // namespace ingot::hunt
