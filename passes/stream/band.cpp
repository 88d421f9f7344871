#include "passes/stream/band.hpp"

#include <cmath>
#include <map>

#include "ir/ops/op.hpp"

namespace ingot::passes::stream {
namespace {

// A mask that hides by a finite score uses this or a lower one. Its exponential is 0 in any dtype.
constexpr double hidden_score = -1e4;

// A value lies within query * q + key * k + [low, high], at the positions q and k.
struct Bounds {
  double low = -HUGE_VAL, high = HUGE_VAL;
  double query = 0, key = 0;

  [[nodiscard]] bool is_number() const { return low == high && query == 0 && key == 0; }
  [[nodiscard]] bool is(double number) const { return is_number() && low == number; }
  [[nodiscard]] bool is_hidden() const { return high <= hidden_score && query == 0 && key == 0; }
};

Bounds scaled(const Bounds& x, double factor) {
  if (factor == 0) return {0, 0};
  if (std::isinf(factor) && (x.query != 0 || x.key != 0 || x.low * x.high <= 0)) return {};
  const auto [low, high] = std::minmax({x.low * factor, x.high * factor});
  return {low, high, x.query == 0 ? 0 : x.query * factor, x.key == 0 ? 0 : x.key * factor};
}

Bounds sum_of(const Bounds& a, const Bounds& b) {
  const Bounds sum{a.low + b.low, a.high + b.high, a.query + b.query, a.key + b.key};
  return std::isnan(sum.low) || std::isnan(sum.high) ? Bounds{} : sum;
}

Bounds truth(bool always, bool never) { return {always ? 1.0 : 0.0, never ? 0.0 : 1.0}; }

std::optional<Layout> layout_in_base(Value x) {
  if (x.form() != Form::view) return Layout::dense(x.shape());
  const std::optional<Layout> inner = layout_in_base(x.operand(0));
  return inner ? layout_of_view(x, *inner) : std::nullopt;
}

struct Roles {
  Index query = -1, key = -1;                      // the axes along which queries and keys lie
  auto operator<=>(const Roles&) const = default;  // NOLINT(modernize-use-nullptr): a fault of Clang 14
};

// Interval arithmetic over the pairs of positions for which q - k lies within `distance`.
class Band {
 public:
  Band(const Timeline& timeline, Bounds distance) : timeline_(timeline), distance_(distance) {}

  Bounds of(Value x, Roles roles, int depth = 0) {
    if (const auto number = splat_of(x)) return {number->as_double(x.dtype()), number->as_double(x.dtype())};
    constexpr int deepest = 64;  // more than any exporter takes, and it bounds the search
    const Bounds anything = x.dtype() == DType::boolean ? truth(false, false) : Bounds{};
    if (depth == deepest || roles == Roles{}) return anything;
    if (const auto known = known_.find({x.id(), roles}); known != known_.end()) return known->second;
    const auto operand = [&](Index i) { return of(x.operand(i), roles_in(x, i, roles), depth + 1); };
    return known_[{x.id(), roles}] = follow(x, roles, operand).value_or(anything);
  }

 private:
  [[nodiscard]] Roles roles_in(Value x, Index operand, Roles roles) const {
    if (x.is(OpId::softmax)) return roles;
    Roles inner;
    for (const TimeAxis& from : timeline_.of(x.operand(operand)).axes) {
      const Index axis = axis_in_result(timeline_.clock, x, operand, from.axis);
      if (axis < 0 || x.size(axis) != x.operand(operand).size(from.axis) || from.is_merged()) continue;
      if (axis == roles.query) inner.query = from.axis;
      if (axis == roles.key) inner.key = from.axis;
    }
    return inner;
  }

  // The bounds of a mask that is sliced from a constant table.
  [[nodiscard]] std::optional<Bounds> from_table(Value x, Roles roles) const {
    const Value table = without_views(x);
    const std::optional<Layout> layout = table.is(OpId::constant) ? layout_in_base(x) : std::nullopt;
    if (!layout || !layout->offset.is_fixed() || !is_fixed(layout->strides) || roles.query < 0 ||
        roles.key < 0 || count(x.shape()) != x.size(roles.query) * x.size(roles.key))
      return std::nullopt;
    const Index first = layout->offset.fixed(), length = x.size(roles.key).max();
    const Index row = layout->strides[roles.query].fixed(), column = layout->strides[roles.key].fixed();
    const std::vector<Number>& elements = table.as<attr::Constant>().elements;
    if (length * length > std::ssize(elements)) return std::nullopt;
    Bounds found{HUGE_VAL, -HUGE_VAL};
    for (Index q = 0; q < length; ++q) {
      for (Index k = 0; k < length; ++k) {
        const auto apart = static_cast<double>(q - k);
        if (apart < distance_.low || apart > distance_.high) continue;
        const double element = elements.at(first + q * row + k * column).as_double(x.dtype());
        if (std::isnan(element)) return std::nullopt;
        found = {std::min(found.low, element), std::max(found.high, element)};
      }
    }
    return found.low <= found.high ? std::optional(found) : std::nullopt;
  }

  // Bounds that do not depend on q and k, from what is known of q - k.
  [[nodiscard]] Bounds plain(const Bounds& x) const {
    return x.query == -x.key ? sum_of({x.low, x.high}, scaled(distance_, x.query)) : Bounds{};
  }

  std::optional<Bounds> follow(Value x, Roles roles, const std::function<Bounds(Index)>& operand) const {
    const auto excess = [&](Index a, Index b) { return plain(sum_of(operand(a), scaled(operand(b), -1))); };
    const auto is_not = [](const Bounds& flag) { return Bounds{1 - flag.high, 1 - flag.low}; };
    const auto is_zero = [](const Bounds& d) { return truth(d.is(0), d.low > 0 || d.high < 0); };
    const auto is_below = [](const Bounds& d) { return truth(d.high < 0, d.low >= 0); };
    switch (x.node().op) {
      case OpId::positions:
        if (count(x.shape()) != x.size(std::max(roles.query, roles.key))) return std::nullopt;
        return Bounds{0, 0, roles.query >= 0 ? 1.0 : 0.0, roles.key >= 0 ? 1.0 : 0.0};
      case OpId::slice:
        if (timeline_.of(x).along(x.axis()) != nullptr) return from_table(x, roles);
        return operand(0);
      case OpId::reshape:
      case OpId::transpose:
      case OpId::broadcast:
      case OpId::identity:
      case OpId::stop_gradient:
        return operand(0);
      case OpId::cast:
        if (x.dtype() == DType::boolean) return is_not(is_zero(plain(operand(0))));
        if (x.operand(0).dtype() == DType::boolean || is_real(x.dtype()) ||
            (is_integer(x.operand(0).dtype()) && element_bytes(x.dtype()) >= 4))
          return operand(0);
        return std::nullopt;
      case OpId::add:
      case OpId::sub: {
        const Bounds a = operand(0), b = scaled(operand(1), x.is(OpId::add) ? 1 : -1);
        if (is_real(x.dtype()) && hides(a, b)) return a;
        return is_real(x.dtype()) && hides(b, a) ? b : sum_of(a, b);
      }
      case OpId::neg:
        return scaled(operand(0), -1);
      case OpId::mul:
        for (const Index side : {0, 1}) {
          if (operand(side).is_number()) return scaled(operand(1 - side), operand(side).low);
        }
        return std::nullopt;
      case OpId::abs: {
        const Bounds d = plain(operand(0));
        return Bounds{std::max({d.low, -d.high, 0.0}), std::max(-d.low, d.high)};
      }
      case OpId::lt:
        return is_below(excess(0, 1));
      case OpId::gt:
        return is_below(excess(1, 0));
      case OpId::le:
        return is_not(is_below(excess(1, 0)));
      case OpId::ge:
        return is_not(is_below(excess(0, 1)));
      case OpId::eq:
        return is_zero(excess(0, 1));
      case OpId::ne:
        return is_not(is_zero(excess(0, 1)));
      case OpId::logical_not:
        return is_not(operand(0));
      case OpId::logical_and:
        return truth(operand(0).is(1) && operand(1).is(1), operand(0).is(0) || operand(1).is(0));
      case OpId::logical_or:
        return truth(operand(0).is(1) || operand(1).is(1), operand(0).is(0) && operand(1).is(0));
      case OpId::where: {
        if (operand(0).is_number()) return operand(operand(0).is(1) ? 1 : 2);
        const Bounds a = plain(operand(1)), b = plain(operand(2));
        return Bounds{std::min(a.low, b.low), std::max(a.high, b.high)};
      }
      case OpId::exp:
        return operand(0).is_hidden() ? std::optional(Bounds{0, 0}) : std::nullopt;
      case OpId::softmax:
        return x.axis() == roles.key && operand(0).is_hidden() ? std::optional(Bounds{0, 0}) : std::nullopt;
      default:
        return std::nullopt;
    }
  }

  // Whether adding `mask` hides a score, of which nothing is known.
  static bool hides(const Bounds& mask, const Bounds& score) {
    return mask.is_hidden() && score.high == HUGE_VAL;
  }

  const Timeline& timeline_;
  Bounds distance_;
  std::map<std::pair<NodeId, Roles>, Bounds> known_;
};

}  // namespace

std::optional<Index> window_of_attention(const Timeline& timeline, Value x) {
  for (Index operand = 0; operand < x.arity(); ++operand) {
    const Value terms = x.operand(operand);
    const std::vector<TimeAxis>& axes = timeline.of(terms).axes;
    if (axes.size() != 2 || terms.size(axes[0].axis) != terms.size(axes[1].axis)) continue;
    const bool keys_are_last = axis_in_result(timeline.clock, x, operand, axes[1].axis) < 0;
    const Roles roles{axes[keys_are_last ? 0 : 1].axis, axes[keys_are_last ? 1 : 0].axis};
    const auto within = [&](double nearest, double farthest) {
      return Band(timeline, {nearest, farthest}).of(terms, roles);
    };
    const auto vanish = [&](double nearest, double farthest) {
      const Bounds found = within(nearest, farthest);
      return x.is(OpId::softmax) ? found.is_hidden() : found.is(0);
    };
    if (!vanish(-HUGE_VAL, -1)) continue;
    // A finite score hides a key only beside a key that stays visible. If a query's own key is hidden too,
    // there may be none.
    if (x.is(OpId::softmax) && vanish(0, 0) && within(-HUGE_VAL, 0).high != -HUGE_VAL) continue;
    const auto suffices = [&](Index window) { return vanish(static_cast<double>(window), HUGE_VAL); };
    Index too_few = 0, enough = terms.size(roles.key).max() - 1;
    if (enough < 1 || !suffices(enough)) return 0;
    while (enough - too_few > 1) {
      const Index middle = (too_few + enough) / 2;
      (suffices(middle) ? enough : too_few) = middle;
    }
    return enough;
  }
  return std::nullopt;
}

}  // namespace ingot::passes::stream
