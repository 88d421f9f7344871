// What the kernels use of xsimd, for a CPU without vector instructions. A batch is 16 bytes in the compiler's
// own vector type, which it computes on lane by lane.
#pragma once

#include <cmath>
#include <cstdint>
#include <type_traits>

#include "ingot/kernels/target.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace simd {

// `InMemory` tells the alignment of T, without which a Cortex-M loads floats through its integer registers.
template <class T>
struct Lanes {
  using Type __attribute__((vector_size(16))) = T;
  using InMemory __attribute__((vector_size(16), aligned(alignof(T)), may_alias)) = T;
};

// NOLINTBEGIN(readability-identifier-naming): these are xsimd's names
template <class T>
struct batch_bool {
  using register_type = decltype(typename Lanes<T>::Type{} < typename Lanes<T>::Type{});

  batch_bool() = default;
  INGOT_INLINE batch_bool(register_type bits) : data(bits) {}

  INGOT_INLINE friend batch_bool operator~(batch_bool a) { return ~a.data; }
  INGOT_INLINE friend batch_bool operator&(batch_bool a, batch_bool b) { return a.data & b.data; }
  INGOT_INLINE friend batch_bool operator|(batch_bool a, batch_bool b) { return a.data | b.data; }

  register_type data;
};

template <class T>
struct batch {
  using register_type = typename Lanes<T>::Type;
  static constexpr std::size_t size = 16 / sizeof(T);

  batch() = default;
  INGOT_INLINE batch(register_type lanes) : data(lanes) {}
  INGOT_INLINE explicit batch(T each) : data(each - register_type{}) {}

  INGOT_INLINE static batch load_unaligned(const T* from) {
    return register_type(*reinterpret_cast<const typename Lanes<T>::InMemory*>(from));
  }
  INGOT_INLINE void store_unaligned(T* to) const {
    *reinterpret_cast<typename Lanes<T>::InMemory*>(to) = data;
  }
  INGOT_INLINE void store_aligned(T* to) const { store_unaligned(to); }

  INGOT_INLINE friend batch operator+(batch a, batch b) { return a.data + b.data; }
  INGOT_INLINE friend batch operator-(batch a, batch b) { return a.data - b.data; }
  INGOT_INLINE friend batch operator*(batch a, batch b) { return a.data * b.data; }
  INGOT_INLINE friend batch_bool<T> operator==(batch a, batch b) { return a.data == b.data; }
  INGOT_INLINE friend batch_bool<T> operator<(batch a, batch b) { return a.data < b.data; }
  INGOT_INLINE friend batch_bool<T> operator<=(batch a, batch b) { return a.data <= b.data; }

  register_type data;
};
// NOLINTEND(readability-identifier-naming)

template <class T>
INGOT_INLINE batch<T> select(batch_bool<T> mask, batch<T> a, batch<T> b) {
  return mask.data ? a.data : b.data;
}

template <class T>
INGOT_INLINE bool any(batch_bool<T> mask) {
  const auto words = __builtin_bit_cast(typename batch<std::uint32_t>::register_type, mask.data);
  return (words[0] | words[1] | words[2] | words[3]) != 0;
}

#define INGOT_LANE_BY_LANE(name)                                                 \
  template <class T, class... Rest>                                              \
  INGOT_INLINE batch<T> name(batch<T> x, Rest... rest) {                         \
    _Pragma("GCC unroll 4") for (std::size_t i = 0; i < x.size; ++i) x.data[i] = \
        std::name(T{x.data[i]}, T{rest.data[i]}...);                             \
    return x;                                                                    \
  }

INGOT_LANE_BY_LANE(abs)
INGOT_LANE_BY_LANE(sqrt)
INGOT_LANE_BY_LANE(fma)
INGOT_LANE_BY_LANE(floor)
INGOT_LANE_BY_LANE(ceil)
INGOT_LANE_BY_LANE(trunc)
INGOT_LANE_BY_LANE(nearbyint)
INGOT_LANE_BY_LANE(exp)
INGOT_LANE_BY_LANE(exp2)
INGOT_LANE_BY_LANE(expm1)
INGOT_LANE_BY_LANE(log)
INGOT_LANE_BY_LANE(log2)
INGOT_LANE_BY_LANE(log1p)
INGOT_LANE_BY_LANE(sin)
INGOT_LANE_BY_LANE(cos)
INGOT_LANE_BY_LANE(tan)
INGOT_LANE_BY_LANE(atan)
INGOT_LANE_BY_LANE(sinh)
INGOT_LANE_BY_LANE(cosh)
INGOT_LANE_BY_LANE(tanh)
#undef INGOT_LANE_BY_LANE

}  // namespace simd
}  // namespace INGOT_ISA
}  // namespace ingot::rt
