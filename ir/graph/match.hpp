// Patterns, so that a rewrite reads like algebra:
//
//   if (Value a, b; match(root, is::add(a, is::neg(b)))) return a - b;
//
// In a pattern, a Value takes whatever stands at its place, and a number asks for a splat of it. An op's
// pattern may leave out its last operands.
#pragma once

#include <concepts>

#include "ir/graph/build.hpp"

namespace ingot::ir {
namespace is {

template <class T>
concept Pattern = std::predicate<T, Value>;

// Tells the C++ compiler that any call may write to the taker. GCC 12 at -O1 loses track of a reference
// within nested closures, and then reads the taker's old value.
inline void expose(void* taker) { __asm__ volatile("" : : "g"(taker) : "memory"); }

inline auto pattern_of(Value& taker) {
  expose(&taker);
  return [&taker](Value x) { return static_cast<bool>(taker = x); };
}
inline auto pattern_of(double number) {
  return [number](Value x) { return is_splat_of(x, number); };
}
auto pattern_of(Pattern auto pattern) { return pattern; }

struct Node {
  OpId op;

  auto operator()(auto&&... operands) const {
    return [op = op, ... patterns = pattern_of(operands)](Value x) {
      [[maybe_unused]] Index next = 0;
      return x.is(op) && x.arity() >= Index{sizeof...(patterns)} && (patterns(x.operand(next++)) && ...);
    };
  }

  // The same for two operands that may come in either order.
  auto either_way(auto&& a, auto&& b) const {
    return [straight = (*this)(a, b), swapped = (*this)(b, a)](Value x) { return straight(x) || swapped(x); };
  }
};

// Any other op is `Node{OpId::name}`.
inline constexpr Node neg{OpId::neg}, abs{OpId::abs}, cast{OpId::cast}, identity{OpId::identity},
    add{OpId::add}, sub{OpId::sub}, mul{OpId::mul}, div{OpId::div}, pow{OpId::pow},
    logical_and{OpId::logical_and}, logical_or{OpId::logical_or}, where{OpId::where}, checked{OpId::checked},
    reshape{OpId::reshape}, transpose{OpId::transpose}, broadcast{OpId::broadcast}, slice{OpId::slice},
    concat{OpId::concat}, gather{OpId::gather}, scatter_add{OpId::scatter_add}, multi_hot{OpId::multi_hot},
    select{OpId::select}, matmul{OpId::matmul};

inline constexpr auto any = [](Value /*x*/) { return true; };

// A splat of any number, which `taker` takes.
inline auto splat(Number& taker) {
  expose(&taker);
  return [&taker](Value x) {
    const std::optional<Number> number = splat_of(x);
    if (number) taker = *number;
    return number.has_value();
  };
}

// Matches a node that fits all the patterns. With a Value among them, this captures an inner node.
auto all(auto&&... parts) {
  return [... patterns = pattern_of(parts)](Value x) { return (patterns(x) && ...); };
}

}  // namespace is

// After a failure, the pattern's Values are unspecified.
bool match(Value x, is::Pattern auto pattern) { return pattern(x); }

}  // namespace ingot::ir
