// Elementwise kernels, and kernels that reduce along rows.
#pragma once

#include "ingot/kernel_sizes.hpp"
#include "ingot/kernels/dot.hpp"
#include "ingot/kernels/loops.hpp"
#include "ingot/kernels/reduce.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class Lead, class Shape>
using MapLoops = Nest<Shape, 0, Shape::rank, lanes<Lead>, Shape::rank - 1>;

template <auto... Kept, auto... Reduced>
Axes<Kept..., Reduced...> join(Axes<Kept...> kept, Axes<Reduced...> reduced);

// The registers that a site takes across some columns. With several, a walk down long columns reads longer
// runs of memory, but each register needs its own `stack_bytes`.
constexpr int registers_across(Index columns, Index lanes, Index depth, Index stack_bytes) {
  if (are_few(depth) || columns <= 0 || columns % (4 * lanes) != 0) return 1;
  int registers = 4;
  while (registers > 1 && stack_bytes * registers * register_bytes >
                              kernel_sizes::kernel_stack * kernel_sizes::widest_register)
    registers /= 2;
  return registers;
}

}  // namespace detail

// One term of a row's dot product: a·b + c·d and so on.
template <int W, int Count>
struct Factors {
  static constexpr int count = Count;
  Vec<std::int16_t, W> of[Count];
};

template <int W, class... Rest>
INGOT_INLINE Factors<W, 1 + sizeof...(Rest)> factors(Vec<std::int16_t, W> first, Rest... rest) {
  return {{first, rest...}};
}

// The reduced axes at one place in the first `Kept` axes of Shape, and also the site of values that have one
// element for each row. Where the vector axis is a kept one, each lane is a row of its own.
template <class Shape, int Kept, class At>
class Row : public At {
  static constexpr int width = At::width;
  static constexpr bool lanes_are_rows = At::vector_axis < Kept;
  using Loops = detail::Nest<Shape, Kept, Shape::rank, width, At::vector_axis>;

 public:
  INGOT_INLINE Row(At at, Sizes sizes) : At(at), sizes_(sizes) {}

  template <class Visit>
  INGOT_INLINE void each(const Visit& visit) const {
    Loops::template walk<unrolled>(first_site(), sizes_, {}, visit);
  }

  template <class Term>
  INGOT_INLINE auto sum(const Term& term) const {
    return reduce<detail::Sum>(term);
  }

  // The sum of the products of the Factors that `term` gives. Neighbouring lanes share one 32-bit sum.
  template <class Term>
  INGOT_INLINE Vec<std::int32_t, width> dot(const Term& term) const {
    using std::int16_t, std::int32_t;
    static_assert(width == lanes<int16_t>);
    if constexpr (lanes_are_rows) {
      return sum([&](auto at) INGOT_INLINE_LAMBDA {
        const auto factors = term(at);
        Vec<int32_t, width> total = 0;
#pragma GCC unroll 2
        for (int i = 0; i < factors.count; i += 2)
          total = total + cast<int32_t>(factors.of[i]) * cast<int32_t>(factors.of[i + 1]);
        return total;
      });
    } else {
      // A plain addition has no latency to hide, and a Rotation would cost it three moves.
      std::conditional_t<detail::dots_are_fused, detail::Rotation<detail::Sum, Vec<int32_t>>,
                         detail::Chain<detail::Sum, Vec<int32_t>>>
          total;
      const auto take = [&]<class Here>(Here at) INGOT_INLINE_LAMBDA {
        const auto factors = term(at);
#pragma GCC unroll 2
        for (int i = 0; i < factors.count; i += 2) {
          Vec<int16_t> a = factors.of[i];
          if constexpr (!std::is_same_v<Here, typename Loops::Origin>)
            a = where(first_lanes<int16_t, width>(at.live()), a, int16_t{0});
          total.advance([&](Vec<int32_t> oldest) INGOT_INLINE_LAMBDA {
            return Vec<int32_t>(
                detail::add_dot<int16_t, int16_t>(oldest.part[0], to_batch<int32_t>(a.part[0].data),
                                                  to_batch<int32_t>(factors.of[i + 1].part[0].data)));
          });
        }
      };
      Loops::template walk<true>(this->template covering<width>(), sizes_, {}, take);
      return Vec<int32_t, width>(detail::Sum::across<lanes<int32_t>>(total.result()).part[0]);
    }
  }

  template <class Term>
  INGOT_INLINE auto max(const Term& term) const {
    return reduce<detail::Max>(term);
  }

  template <class Term>
  INGOT_INLINE auto min(const Term& term) const {
    return reduce<detail::Min>(term);
  }

  template <class T>
  [[nodiscard]] INGOT_INLINE auto cache() const {
    static_assert(Loops::most_visits() > 0, "only a row of bounded size can be cached");
    return cache<T>(Sequence<Shape::rank>{});
  }

 private:
  // The most lanes that any site of a row has.
  static constexpr Index length = Shape::extents[At::vector_axis].fixed();
  static constexpr int most_lanes = 0 < length && length < width ? length : width;
  using Inner = std::conditional_t<lanes_are_rows, At, Site<width, most_lanes, Shape::rank, At::vector_axis>>;

  static constexpr bool unrolled = detail::are_few(Loops::visits());

  [[nodiscard]] INGOT_INLINE auto first_site() const {
    if constexpr (lanes_are_rows) {
      return static_cast<const At&>(*this);
    } else {
      return this->template covering<width>();
    }
  }

  template <class Op, class Term>
  INGOT_INLINE auto reduce(const Term& term) const {
    using T = typename decltype(term(std::declval<Inner>()))::Element;
    using V = Vec<T, width>;
    detail::Accumulator<Op, V, Loops::visits(), Loops::most_visits()> total;
    Loops::template walk<unrolled>(first_site(), sizes_, {}, [&]<class Here>(Here at) INGOT_INLINE_LAMBDA {
      if constexpr (lanes_are_rows || std::is_same_v<Here, typename Loops::Origin>) {
        total.take(term(at));
      } else {
        total.take(where(first_lanes<T, width>(at.live()), V(term(at)), Op::template identity<T>));
      }
    });
    if constexpr (lanes_are_rows) {
      return total.result();
    } else {
      return Op::template across<most_lanes>(total.result());
    }
  }

  template <class T, int... Axis>
  [[nodiscard]] INGOT_INLINE auto cache(std::integer_sequence<int, Axis...> /*axes*/) const {
    return Cache<T, width, Loops::most_visits(),
                 (Axis < Kept ? 0 : Loops::most_visits(Axis + 1) * width / Loops::step(Axis))...>();
  }

  Sizes sizes_;
};

// Stack storage for one T per element of the row: stored to in one sweep, and loaded from in later ones.
template <class T, class AnyRow>
INGOT_INLINE auto cache(const AnyRow& row) {
  return row.template cache<T>();
}

// Calls body(at) for sites that cover Shape, with as many lanes along its last axis as a register has of
// Lead.
template <class Lead, class Shape, class Body>
[[gnu::flatten]] inline void map(const Scope& scope, const Body& body) {
  detail::run<detail::MapLoops<Lead, Shape>>(scope, body);
}

// The same on one thread, for bodies whose sites may write to the same element.
template <class Lead, class Shape, class Body>
[[gnu::flatten]] inline void map_in_order(const Scope& scope, const Body& body) {
  detail::run_in_order<detail::MapLoops<Lead, Shape>>(scope, body);
}

// The same for bodies whose sites write to the same element only within one column, so that threads can
// divide the last axis.
template <class Lead, class Shape, class Body>
inline void map_by_columns(const Scope& scope, const Body& body) {
  using Loops = detail::MapLoops<Lead, Shape>;
  constexpr int last = Shape::rank - 1;
  constexpr Index step = 64 / sizeof(Lead);  // a cache line
  const Index columns = resolve<Shape::extents[last]>(scope), elements = Shape::count(scope);
  if (scope.threads.count > 1 && elements >= 2 * detail::elements_per_thread) {
    detail::run_shares(scope, elements, columns, step, detail::run_share<Loops, last, Body>, &body);
  } else {
    detail::run_share<Loops, last, Body>(scope, {0, columns}, &body);
  }
}

// Calls body(row) for each place in Kept, with lanes along the last reduced axis.
template <class Lead, class Kept, class Reduced, class Body>
[[gnu::flatten]] inline void map_rows(const Scope& scope, const Body& body) {
  static_assert(Reduced::rank > 0);
  using Shape = decltype(detail::join(Kept{}, Reduced{}));
  using Loops = detail::Nest<Shape, 0, Kept::rank, lanes<Lead>, Shape::rank - 1>;
  detail::run<Loops>(scope, [body, sizes = Sizes(scope)](auto at) INGOT_INLINE_LAMBDA {
    const auto one_lane = at.template covering<1>();
    body(Row<Shape, Kept::rank, std::remove_const_t<decltype(one_lane)>>(one_lane, sizes));
  });
}

// Calls body(row) for sites that cover Kept, with lanes along its last axis. `StackBytes` is the most that
// the body keeps on the stack, at a site of one widest register.
template <class Lead, class Kept, class Reduced, Index StackBytes = 0, class Body>
inline void map_columns(const Scope& scope, const Body& body) {
  static_assert(Kept::rank > 0);
  using Shape = decltype(detail::join(Kept{}, Reduced{}));
  constexpr int registers = detail::registers_across(Kept::extents[Kept::rank - 1].fixed(), lanes<Lead>,
                                                     Reduced::extent.fixed(), StackBytes);
  using Loops = detail::Nest<Shape, 0, Kept::rank, registers * lanes<Lead>, Kept::rank - 1>;
  detail::run<Loops>(scope, [body, sizes = Sizes(scope)](auto at) INGOT_INLINE_LAMBDA {
    body(Row<Shape, Kept::rank, decltype(at)>(at, sizes));
  });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
