// The values that a size can take.
#include <algorithm>
#include <cmath>
#include <utility>

#include "ir/shape/dim.hpp"

namespace ingot::ir {
namespace {

// A type that holds any Index exactly, and does not overflow in products of them.
using Wide = long double;

struct Interval {
  Wide low = 0;
  Wide high = 0;
};

Index saturated(Wide x) {
  return x >= Wide{INT64_MAX} ? INT64_MAX : x <= Wide{-INT64_MAX} ? -INT64_MAX : static_cast<Index>(x);
}

Interval interval_of(const Dim& size, const DimValues& values);

Interval interval_of(const Atom& atom, const DimValues& values) {
  if (const auto given = values.find(atom.range.name); given != values.end())
    return {Wide(given->second), Wide(given->second)};
  if (atom.is_symbol() || values.empty()) return {Wide(atom.range.min), Wide(atom.range.max)};
  const Interval dividend = interval_of(atom.dividend, values);
  const Interval divisor = interval_of(atom.divisor, values);
  return {std::floor(std::max<Wide>(dividend.low, 0) / std::max<Wide>(divisor.high, 1)),
          std::floor(dividend.high / std::max<Wide>(divisor.low, 1))};
}

// Bounds each term by itself, so the result is loose where terms of both signs share a symbol.
Interval interval_of(const Dim& size, const DimValues& values) {
  Interval sum;
  for (const Term& term : size.terms()) {
    Interval product{Wide(term.factor), Wide(term.factor)};
    for (const auto& atom : term.atoms) {
      const Interval own = interval_of(*atom, values);
      product = {product.low * own.low, product.high * own.high};
    }
    sum = {sum.low + std::min(product.low, product.high), sum.high + std::max(product.low, product.high)};
  }
  return sum;
}

// A lower bound that lets terms cancel, as in n − n/2·2. Each rounded quotient is replaced by the exact
// fraction that bounds it, and each symbol is counted from its least value.
Wide least_by_algebra(Dim size) {
  constexpr Index largest_scale = Index{1} << 24;
  const auto is_by_constant = [](const auto& atom) { return !atom->is_symbol() && atom->divisor.is_fixed(); };
  Index scale = 1;
  for (bool changed = true; std::exchange(changed, false);) {
    for (Term term : size.terms()) {
      const auto found = std::ranges::find_if(term.atoms, is_by_constant);
      if (found == term.atoms.end()) continue;
      const Atom quotient = **found;
      const Index divisor = quotient.divisor.fixed();
      if (divisor > largest_scale / scale ||
          interval_of(size, {}).high > Wide{INT32_MAX} * largest_scale / scale / divisor)
        return -HUGE_VALL;
      const Dim others = size - Dim({term});
      term.atoms.erase(found);
      size = others * divisor + Dim({term}) * (quotient.dividend - (term.factor > 0 ? divisor - 1 : 0));
      scale *= divisor;
      changed = true;
      break;
    }
  }
  for (const Term& term : size.terms()) {
    if (!std::ranges::all_of(term.atoms, &Atom::is_symbol))
      return std::ceil(interval_of(size, {}).low / scale);
  }
  const Dim shifted = size.substituted([](const Symbol& s) {
    return Dim(Symbol{s.name, 0, s.max - s.min}) + s.min;
  });
  return std::ceil(interval_of(shifted, {}).low / scale);
}

}  // namespace

Index Dim::at(const DimValues& values) const {
  return is_fixed() ? constant_ : saturated(interval_of(*this, values).high);
}

Index Dim::min() const {
  if (is_fixed()) return constant_;
  const Wide plain = interval_of(*this, {}).low;
  const bool may_cancel = std::ranges::any_of(*varying_, [](const Term& term) { return term.factor < 0; });
  return saturated(may_cancel ? std::max(plain, least_by_algebra(*this)) : plain);
}

Index Dim::max() const { return is_fixed() ? constant_ : -(-*this).min(); }

DimValues with_stand_ins(DimValues values, const std::vector<Symbol>& symbols) {
  for (const Symbol& symbol : symbols) {
    if (symbol.stands_for) values[symbol.name] = symbol.stands_for->at(values);
  }
  return values;
}

Dim growing_bound(const Dim& size) {
  Dim bound;
  for (const Term& term : size.terms()) {
    Dim product = term.factor;
    for (const auto& atom : term.atoms) {
      product *= term.factor < 0     ? atom->range.min
                 : atom->is_symbol() ? Dim(atom->range)
                                     : growing_bound(atom->dividend) / atom->divisor.min();
    }
    bound += product;
  }
  return bound;
}

}  // namespace ingot::ir
