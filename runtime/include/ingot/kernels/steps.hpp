// The ways in which a microkernel walks the depth of a product.
#pragma once

#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

inline constexpr Index line_bytes = 64;

// Starts to load some bytes into the first-level cache. They may lie outside any object.
INGOT_INLINE void fetch_bytes(std::uintptr_t first, Index bytes) {
#pragma GCC unroll 4
  for (Index byte = 0; byte < bytes; byte += line_bytes)
    __builtin_prefetch(reinterpret_cast<const void*>(first + byte));
}

// Steps at equal distances.
struct Progression {
  INGOT_INLINE Offsets operator()(Index i) const { return {first.a + i * stride.a, first.b + i * stride.b}; }

  Offsets first;
  Offsets stride;
};

// Calls visit(chain, place(i)) for each i below count, dealing them out to the chains in turn.
// `Extent` is that count where it is fixed, and else 0. `Step` divides it.
template <int Chains, Index Extent, Index Step, class Place, class Visit>
INGOT_INLINE void deal(Index count, Place place, const Visit& visit) {
  constexpr int chains = Extent > 0 ? least(Chains, Extent) : Chains;
  const Index end = Extent > 0 ? Extent : count;
  Index i = 0;
  if constexpr (Extent > 0 && Extent <= 4) {
#pragma GCC unroll 4
    for (; i < Extent; ++i) visit(i % chains, place(i));
  } else {
    for (; i + chains <= end; i += chains) {
#pragma GCC unroll 8
      for (int chain = 0; chain < chains; ++chain) visit(chain, place(i + chain));
    }
    if constexpr (Step % chains != 0) {
      for (; i < end; ++i) visit(0, place(i));
    }
  }
}

// In the place of Sizes, where no stride varies, so that a call passes nothing for them.
struct NoSizes {
  INGOT_INLINE NoSizes(Sizes /*sizes*/ = {}) {}
  INGOT_INLINE operator Sizes() const { return {}; }
};

// Depth as nested loops. The outermost takes `count` turns, unless its extent is fixed, as the others' are.
// Of several loops, the innermost is left out wherever skips(its first offset in A, its turns) says so.
template <auto Loops, bool NeedsSizes>
struct StridedSteps {
  template <int Chains, int Axis = 0, class Skips, class Visit>
  INGOT_INLINE void each(const Skips& skips, const Visit& visit, Offsets at = {}) const {
    constexpr Size extent = Loops.extent[Axis];
    const Progression places{at, {resolve<Loops.a[Axis]>(sizes), resolve<Loops.b[Axis]>(sizes)}};
    if constexpr (Axis + 1 == Loops.rank) {
      if (Axis > 0 && skips(at.a, extent.fixed())) return;
      deal<Chains, extent.fixed(), extent.factor>(count, places, visit);
    } else {
      const auto inner = [&](int /*chain*/, Offsets next) INGOT_INLINE_LAMBDA {
        this->template each<Chains, Axis + 1>(skips, visit, next);
      };
      deal<1, extent.fixed(), extent.factor>(count, places, inner);
    }
  }

  // Calls visit(first, count) for runs of up to `Length` steps of the innermost loop.
  template <int Length, int Axis = 0, class Skips, class Visit>
  INGOT_INLINE void each_run(const Skips& skips, const Visit& visit, Offsets at = {}) const {
    const Index end = Loops.extent[Axis].varies() ? count : Loops.extent[Axis].fixed();
    const Progression after{at, {resolve<Loops.a[Axis]>(sizes), resolve<Loops.b[Axis]>(sizes)}};
    if constexpr (Axis + 1 == Loops.rank) {
      if (Axis > 0 && skips(at.a, Loops.extent[Axis].fixed())) return;
      const Index whole = round_down(end, Length);
      for (Index i = 0; i < whole; i += Length) visit(after(i), Length);
      if (whole < end) visit(after(whole), end - whole);
    } else {
      for (Index i = 0; i < end; ++i) this->template each_run<Length, Axis + 1>(skips, visit, after(i));
    }
  }

  static constexpr Index stride_in_b = Loops.b[Loops.rank - 1].fixed();

  Index count;
  [[no_unique_address]] std::conditional_t<NeedsSizes, Sizes, NoSizes> sizes;
};

// Depth as a list of positions along one axis.
template <Index StrideA, Index StrideB>
struct ListedSteps {
  template <int Chains, class Skips, class Visit>
  INGOT_INLINE void each(const Skips& /*skips*/, const Visit& visit) const {
    const auto place = [this](Index i) INGOT_INLINE_LAMBDA {
      return Offsets{positions[i] * StrideA, positions[i] * StrideB};
    };
    deal<Chains, 0, 1>(count, place, visit);
  }

  const std::int32_t* positions;
  Index count;
  [[no_unique_address]] NoSizes sizes{};
};

// Memory that a sweep fetches into the second-level cache, `pace` bytes further at each step. It may lie
// outside any object, so no pointer to it is computed.
struct Fetching {
  // All sweeps share the work. A burst would fill the processor's queue of misses, and stall its loads.
  INGOT_INLINE static Index pace_for(Index bytes_per_step, Index sweeps) {
    return least(line_bytes, ceil_div(bytes_per_step, most(sweeps, 1)));
  }

  INGOT_INLINE void step() {
    __builtin_prefetch(reinterpret_cast<const void*>(next), 0, 2);
    next += pace;
  }

  std::uintptr_t next;
  Index pace = line_bytes;
};

// The same steps, which also fetch.
template <class Steps>
struct FetchingSteps : Steps {
  template <int Chains, class Skips, class Visit>
  INGOT_INLINE void each(const Skips& skips, const Visit& visit) const {
    Fetching own = fetching;
    Steps::template each<Chains>(skips, [&](int chain, Offsets at) INGOT_INLINE_LAMBDA {
      own.step();
      visit(chain, at);
    });
  }

  template <int Length, class Skips, class Visit>
  INGOT_INLINE void each_run(const Skips& skips, const Visit& visit) const {
    Fetching own = fetching;
    Steps::template each_run<Length>(skips, [&](Offsets at, Index count) INGOT_INLINE_LAMBDA {
#pragma GCC unroll 16
      for (Index i = 0; i < count; ++i) own.step();
      visit(at, count);
    });
  }

  Fetching fetching;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
