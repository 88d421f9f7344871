// Reductions of a stream of Vecs, and of the lanes of one.
#pragma once

#include "ingot/kernel_sizes.hpp"
#include "ingot/kernels/multiply_add.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <int Flip, int Keep, class T, int... Lane>
INGOT_INLINE Batch<T> permute(Batch<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return to_batch<T>(__builtin_shufflevector(to_native(x), to_native(x), ((Lane ^ Flip) & Keep)...));
}

// Combines lanes at a distance of 1, 2, 4 ... until each of the first `Count` has met all the others.
template <int Count, int Distance = 1, class T, class Combine>
INGOT_INLINE Vec<T> butterfly(Vec<T> x, Combine combine) {
  constexpr Sequence<lanes<T>> all{};
  if constexpr (Distance >= lanes<T>) {
    return x;
  } else if constexpr (Distance >= Count) {
    return Vec<T>(permute<0, 0>(x.part[0], all));
  } else {
    return butterfly<Count, 2 * Distance>(combine(x, Vec<T>(permute<Distance, -1>(x.part[0], all))), combine);
  }
}

// Combines the first `Count` lanes into every lane. The others must hold the identity.
template <int Count, class T, int W, class Combine>
INGOT_INLINE Vec<T, W> across_lanes(Vec<T, W> x, Combine combine) {
  Vec<T> merged(x.part[0]);
#pragma GCC unroll 8
  for (int i = 1; i < registers_for<T, W>; ++i) merged = combine(merged, Vec<T>(x.part[i]));
  return Vec<T, W>(butterfly<Count>(merged, combine).part[0]);
}

struct Sum {
  // Adding -0 changes nothing, so the compiler drops the first addition.
  template <class T>
  static constexpr T identity = static_cast<T>(-0.0);

  // The term is a V, or Unrounded.
  template <class V, class Term>
  INGOT_INLINE static V combine(V total, Term term) {
    return total + term;
  }

  template <int Count, class V>
  INGOT_INLINE static V across(V x) {
    return across_lanes<Count>(x, [](auto a, auto b) { return a + b; });
  }
};

template <bool Largest>
struct Extreme {
  template <class T, class Limits = std::numeric_limits<T>>
  static constexpr T identity = Limits::has_infinity ? (Largest ? -Limits::infinity() : Limits::infinity())
                                                     : (Largest ? Limits::min() : Limits::max());

  template <class V>
  INGOT_INLINE static V combine(V total, V next) {
    return Largest ? maximum(next, total) : minimum(next, total);
  }

  // NaN is looked for once, beside the chain of shuffles instead of in each of its steps.
  template <int Count, class T, int W>
  INGOT_INLINE static Vec<T, W> across(Vec<T, W> x) {
    if constexpr (std::is_floating_point_v<T>) {
      if (any(x != x)) [[unlikely]] {
        constexpr T nan = std::numeric_limits<T>::quiet_NaN();
        return nan;
      }
    }
    return across_lanes<Count>(x, [](auto a, auto b) { return Largest ? larger(a, b) : smaller(a, b); });
  }
};

using Max = Extreme<true>;
using Min = Extreme<false>;

// One running value, for a few terms.
template <class Op, class V>
class Chain {
 public:
  template <class Term>
  INGOT_INLINE void take(Term term) {
    total_ = empty_ ? V(term) : Op::combine(total_, term);
    empty_ = false;
  }
  template <class Step>
  INGOT_INLINE void advance(const Step& step) {
    total_ = step(total_);
    empty_ = false;
  }
  [[nodiscard]] INGOT_INLINE V result() const { return total_; }

 private:
  V total_ = Op::template identity<typename V::Element>;
  bool empty_ = true;
};

// Four running values that take turns, which hides the operation's latency without unrolling the loop.
template <class Op, class V>
class Rotation {
 public:
  template <class Term>
  INGOT_INLINE void take(Term term) {
    advance([=](V oldest) INGOT_INLINE_LAMBDA { return Op::combine(oldest, term); });
  }
  template <class Step>
  INGOT_INLINE void advance(const Step& step) {
    const V newest = step(a_);
    a_ = b_;
    b_ = c_;
    c_ = d_;
    d_ = newest;
  }
  [[nodiscard]] INGOT_INLINE V result() const {
    return Op::combine(Op::combine(a_, b_), Op::combine(c_, d_));
  }

 private:
  V a_ = Op::template identity<typename V::Element>;
  V b_ = a_;
  V c_ = a_;
  V d_ = a_;
};

// A value of four registers hides the latency by itself. GCC 12 can also hang while compiling a Rotation of
// such values.
template <class Op, class V>
using Running = std::conditional_t<(sizeof(V) >= 4 * register_bytes), Chain<Op, V>, Rotation<Op, V>>;

// A sum in blocks, blocks of blocks and so on, so that no running value takes many terms and the rounding
// error grows with the logarithm of their number.
template <class V>
class Cascade {
 public:
  static constexpr Index block = 128;

  template <class Term>
  INGOT_INLINE void take(Term term) {
    recent_.take(term);
    if (++taken_ % block == 0) [[unlikely]] {
      carry();
    }
  }
  [[nodiscard]] INGOT_INLINE V result() const { return recent_.result() + low_ + (middle_ + high_); }

 private:
  static constexpr Index fan_in = 64;
  static constexpr auto zero = Sum::identity<typename V::Element>;

  INGOT_INLINE void carry() {
    low_ = low_ + recent_.result();
    recent_ = {};
    if (taken_ % (block * fan_in) != 0) return;
    middle_ = middle_ + low_;
    low_ = zero;
    if (taken_ % (block * fan_in * fan_in) != 0) return;
    high_ = high_ + middle_;
    middle_ = zero;
  }

  Running<Sum, V> recent_;
  V low_ = zero;
  V middle_ = zero;
  V high_ = zero;
  Index taken_ = 0;
};

// So few terms that their loop is unrolled. A negative number of terms is not known until run time.
constexpr bool are_few(Index terms) { return 0 < terms && terms <= kernel_sizes::unrolled_row; }

// Whether a sum of up to that many terms needs blocks to stay accurate. 0 stands for no bound.
template <class Op, class V, Index MostTerms>
inline constexpr bool cascades = std::is_same_v<Op, Sum>&& std::is_floating_point_v<typename V::Element> &&
                                 (MostTerms == 0 || MostTerms > Cascade<V>::block);

// The cheapest way to reduce that many terms accurately.
template <class Op, class V, Index Terms, Index MostTerms>
using Accumulator =
    std::conditional_t<are_few(Terms), Chain<Op, V>,
                       std::conditional_t<cascades<Op, V, MostTerms>, Cascade<V>, Running<Op, V>>>;

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
