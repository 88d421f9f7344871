// Loads and stores whose stride and lane count are known only at run time, for all ten element types.
#pragma once

#include <complex>

#include "ingot/kernels/memory.hpp"
#include "ingot/strided/complex.hpp"

namespace ingot::strided {
inline namespace INGOT_ISA {
namespace detail {

// The numbers that an element is made of in memory.
template <class T>
struct Parts {
  using Type = rt::Stored<T>;
};

template <class T>
struct Parts<std::complex<T>> {
  using Type = T;
};

template <class T>
using Part = typename Parts<std::remove_const_t<T>>::Type;

template <class T>
inline constexpr Index part_count = sizeof(T) == sizeof(Part<T>) ? 1 : 2;

template <int W, class T>
INGOT_INLINE rt::Vec<T, W> load_numbers(const T* from, Index stride, int count) {
  if (stride == 0) return *from;
  if (stride == 1)
    return count == W ? rt::load_lanes<W>(from) : rt::load_lanes<W, rt::some_lanes>(from, count);
  if (stride == 2 && count == W) return rt::load_lanes<W, W, 2>(from);
  T gathered[W]{};
  for (int lane = 0; lane < count; ++lane) gathered[lane] = from[lane * stride];
  return rt::load_lanes<W>(gathered);
}

template <class T, int W>
INGOT_INLINE void store_numbers(T* to, Index stride, int count, rt::Vec<T, W> x) {
  if (stride != 1) {
    for (int lane = 0; lane < count; ++lane) to[lane * stride] = x[lane];
  } else if (count == W) {
    rt::store_lanes<W>(to, x);
  } else {
    rt::store_lanes<rt::some_lanes>(to, x, count);
  }
}

template <int W, class T>
INGOT_INLINE auto load(const T* from, Index stride, int count) {
  const auto* parts = reinterpret_cast<const Part<T>*>(from);
  if constexpr (part_count<T> == 2) {
    return rt::Complex{load_numbers<W>(parts, 2 * stride, count),
                       load_numbers<W>(parts + 1, 2 * stride, count)};
  } else {
    return rt::from_stored<T>(load_numbers<W>(parts, stride, count));
  }
}

template <int W, class T, class Value>
INGOT_INLINE void store(T* to, Index stride, int count, Value value) {
  auto* parts = reinterpret_cast<Part<T>*>(to);
  if constexpr (part_count<T> == 2) {
    store_numbers(parts, 2 * stride, count, value.real);
    store_numbers(parts + 1, 2 * stride, count, value.imag);
  } else {
    static_assert(std::is_same_v<T, bool> == rt::is_mask<Value>, "masks go to bool views; use strided::cast");
    store_numbers(parts, stride, count, rt::to_stored<T, W>(value));
  }
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::strided
