// The algebra of sizes.
#include "ir/shape/dim.hpp"

#include <algorithm>
#include <numeric>

#include "ir/error.hpp"

namespace ingot::ir {
namespace {

using AtomPointer = std::shared_ptr<const Atom>;

// Each product of sums multiplies the number of terms, and nothing real comes near these.
constexpr std::size_t most_terms = 1024, highest_degree = 32, longest_quotient = 1 << 16;

Index checked_sum(Index a, Index b) {
  if (__builtin_add_overflow(a, b, &a) || a == INT64_MIN) fail("a size is too large");
  return a;
}

Index checked_product(Index a, Index b) {
  if (__builtin_mul_overflow(a, b, &a) || a == INT64_MIN) fail("a size is too large");
  return a;
}

Index floor_quotient(Index a, Index b) { return a / b - (a % b < 0 ? 1 : 0); }

bool atom_precedes(const AtomPointer& a, const AtomPointer& b) {
  return a != b && a->range.name < b->range.name;
}

// The graded lexicographic order, which multiplication keeps, as long division needs.
bool term_precedes(const Term& a, const Term& b) {
  if (a.atoms.size() != b.atoms.size()) return a.atoms.size() > b.atoms.size();
  return std::ranges::lexicographical_compare(a.atoms, b.atoms, atom_precedes);
}

bool have_same_atoms(const Term& a, const Term& b) { return !term_precedes(a, b) && !term_precedes(b, a); }

Dim irreducible_quotient(const Dim& dividend, const Dim& divisor) {
  const Index least = std::max<Index>(dividend.min(), 0) / divisor.max();
  const Index most = dividend.max() / divisor.min();
  if (least == most) return least;
  const std::string text = fmt::format("({})/({})", to_string(dividend), to_string(divisor));
  if (text.size() > longest_quotient)
    fail("a quotient in a size is longer than the limit of {} characters", longest_quotient);
  return Dim({Term{1, {std::make_shared<Atom>(Atom{{text, least, most}, dividend, divisor})}}});
}

// Whole multiples of the divisor leave the quotient, so that equal sizes get equal atoms.
Dim divided(const Dim& dividend, Index divisor) {
  std::vector<Term> whole = dividend.terms();
  std::vector<Term> rest = whole;
  Index common = divisor;
  for (std::size_t i = 0; i < whole.size(); ++i) {
    whole[i].factor = floor_quotient(whole[i].factor, divisor);
    rest[i].factor -= whole[i].factor * divisor;
    if (!rest[i].atoms.empty()) common = std::gcd(common, rest[i].factor);
  }
  if (common == divisor) return Dim(whole);
  for (Term& term : rest) term.factor /= common;
  divisor /= common;
  for (const Term& term : rest) {
    // (a/b + r)/d is (a + r·b)/(b·d).
    if (term.factor != 1 || term.atoms.size() != 1) continue;
    const Atom& inner = *term.atoms[0];
    if (inner.is_symbol() || !inner.divisor.is_fixed()) continue;
    return Dim(whole) +
           (inner.dividend + (Dim(rest) - Dim({term})) * inner.divisor) / (inner.divisor * divisor);
  }
  return Dim(whole) + irreducible_quotient(Dim(rest), divisor);
}

}  // namespace

Dim::Dim(const Symbol& symbol) : Dim({Term{1, {std::make_shared<Atom>(Atom{symbol})}}}) {}

Dim::Dim(std::vector<Term> terms) {
  for (Term& term : terms) std::ranges::sort(term.atoms, atom_precedes);
  std::ranges::sort(terms, term_precedes);
  std::vector<Term> merged;
  for (Term& term : terms) {
    if (term.atoms.empty()) {
      constant_ = checked_sum(constant_, term.factor);
    } else if (!merged.empty() && have_same_atoms(merged.back(), term)) {
      merged.back().factor = checked_sum(merged.back().factor, term.factor);
    } else {
      merged.push_back(std::move(term));
    }
  }
  std::erase_if(merged, [](const Term& term) { return term.factor == 0; });
  if (merged.empty()) return;
  if (merged.size() > most_terms || merged[0].atoms.size() > highest_degree)
    fail("a size passes the limit of {} terms, with {} dims in each", most_terms, highest_degree);
  for (const Term& term : merged) factor_ = std::gcd(factor_, term.factor);
  if (merged[0].factor < 0) factor_ = -factor_;
  for (Term& term : merged) term.factor /= factor_;
  varying_ = std::make_shared<const std::vector<Term>>(std::move(merged));
}

bool Dim::varies_like(const Dim& other) const {
  return std::ranges::equal(*varying_, *other.varying_, [](const Term& a, const Term& b) {
    return a.factor == b.factor && have_same_atoms(a, b);
  });
}

Index Dim::fixed() const {
  if (!is_fixed()) throw std::logic_error("the size " + to_string(*this) + " is not fixed");
  return constant_;
}

std::vector<Term> Dim::terms() const {
  std::vector<Term> all = is_fixed() ? std::vector<Term>{} : *varying_;
  for (Term& term : all) term.factor = checked_product(term.factor, factor_);
  if (constant_ != 0) all.push_back({constant_});
  return all;
}

Index Dim::common_factor() const {
  return is_fixed() ? constant_ : std::gcd(constant_, factor_) * (factor_ < 0 ? -1 : 1);
}

Dim Dim::without_factor() const {
  if (is_fixed()) return 1;
  Dim rest = *this;
  rest.constant_ /= common_factor();
  rest.factor_ /= common_factor();
  return rest;
}

const Symbol* Dim::symbol() const {
  if (constant_ != 0 || factor_ != 1 || varying_->size() != 1) return nullptr;
  const std::vector<AtomPointer>& atoms = varying_->front().atoms;
  return atoms.size() == 1 && atoms[0]->is_symbol() ? &atoms[0]->range : nullptr;
}

bool Dim::depends_on_batch() const {
  const auto has_batch = [](const AtomPointer& atom) {
    return atom->range.is_batch() || atom->dividend.depends_on_batch() || atom->divisor.depends_on_batch();
  };
  return !is_fixed() && std::ranges::any_of(*varying_, [&](const Term& term) {
    return std::ranges::any_of(term.atoms, has_batch);
  });
}

std::vector<Symbol> Dim::symbols() const {
  std::map<std::string, Symbol> found;
  static_cast<void>(substituted([&](const Symbol& symbol) { return Dim(found[symbol.name] = symbol); }));
  std::vector<Symbol> sorted;
  sorted.reserve(found.size());
  for (const auto& [name, symbol] : found) sorted.push_back(symbol);
  return sorted;
}

Dim Dim::substituted(const std::function<Dim(const Symbol&)>& replacement) const {
  if (is_fixed()) return *this;
  Dim sum;
  for (const Term& term : terms()) {
    Dim product = term.factor;
    for (const AtomPointer& atom : term.atoms) {
      product *= atom->is_symbol()
                     ? replacement(atom->range)
                     : atom->dividend.substituted(replacement) / atom->divisor.substituted(replacement);
    }
    sum += product;
  }
  return sum;
}

Dim operator+(const Dim& a, const Dim& b) {
  if (a.is_fixed() || b.is_fixed() || a.varying_ == b.varying_) {
    Dim sum = a.is_fixed() ? b : a;
    sum.constant_ = checked_sum(a.constant_, b.constant_);
    sum.factor_ = checked_sum(a.factor_, b.factor_);
    return sum.is_fixed() ? sum.constant_ : sum;
  }
  std::vector<Term> terms = a.terms();
  std::ranges::move(b.terms(), std::back_inserter(terms));
  return Dim(std::move(terms));
}

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_fixed() || b.is_fixed()) {
    const Index scale = (b.is_fixed() ? b : a).constant_;
    Dim product = scale == 0 ? 0 : b.is_fixed() ? a : b;
    product.constant_ = checked_product(product.constant_, scale);
    product.factor_ = checked_product(product.factor_, scale);
    return product;
  }
  std::vector<Term> terms;
  const std::vector<Term> right = b.terms();
  for (const Term& x : a.terms()) {
    for (const Term& y : right) {
      Term& product = terms.emplace_back(Term{checked_product(x.factor, y.factor), x.atoms});
      product.atoms.insert(product.atoms.end(), y.atoms.begin(), y.atoms.end());
    }
  }
  return Dim(std::move(terms));
}

Dim operator/(const Dim& a, const Dim& b) {
  if (b.is_fixed()) {
    if (b == 0) fail("a size is divided by zero");
    if (b.fixed() < 0) return -a / -b;
    return a.is_fixed() ? floor_quotient(a.fixed(), b.fixed()) : divided(a, b.fixed());
  }
  if (const std::optional<Dim> quotient = exact_quotient(a, b)) return *quotient;
  if (b.min() < 1) fail("a size is divided by {}, which can be less than 1", to_string(b));
  if (a.min() < 0) fail("{} can be negative, so only a fixed size can divide it", to_string(a));
  return irreducible_quotient(a, b);
}

std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) {
  if (b == 0) return std::nullopt;
  if (a.common_factor() % b.common_factor() != 0) return std::nullopt;
  const Index scale = a.common_factor() / b.common_factor();
  if (b.is_fixed()) return a.without_factor() * scale;
  if (a.without_factor() == b.without_factor()) return scale;
  const Term lead = b.terms()[0];
  Dim quotient;
  for (Dim rest = a; rest != 0;) {
    const Term next = rest.terms()[0];
    if (next.factor % lead.factor != 0 || !std::ranges::includes(next.atoms, lead.atoms, atom_precedes))
      return std::nullopt;
    Term part{next.factor / lead.factor};
    std::ranges::set_difference(next.atoms, lead.atoms, std::back_inserter(part.atoms), atom_precedes);
    quotient += Dim({part});
    rest = rest - Dim({part}) * b;
  }
  return quotient;
}

}  // namespace ingot::ir
