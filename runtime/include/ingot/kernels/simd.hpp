// The one place that includes xsimd. The kernels keep to what xsimd 8.1 and its later releases share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

#if INGOT_HAS_VECTORS
// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#ifdef __SSE2__
#include <immintrin.h>
#endif
// Without optimisation GCC makes these two macros, with casts that xsimd 8.1's arguments do not survive.
#if defined(_mm512_mask_blend_epi8) && defined(_mm512_mask_blend_epi16)
#undef _mm512_mask_blend_epi8
#undef _mm512_mask_blend_epi16
#define _mm512_mask_blend_epi8(mask, a, b) _mm512_mask_mov_epi8(a, mask, b)
#define _mm512_mask_blend_epi16(mask, a, b) _mm512_mask_mov_epi16(a, mask, b)
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace simd = xsimd;
}
}  // namespace ingot::rt
#else
#include "ingot/kernels/scalar_batch.hpp"
#endif

namespace ingot::rt {
inline namespace INGOT_ISA {

// How an element lies in memory and in a register.
template <class T>
using Stored =
    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, std::conditional_t<Narrow<T>, std::int16_t, T>>;

template <std::size_t Bytes>
using SignedOfSize = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <class T>
using Batch = simd::batch<T>;

template <class T>
using BatchMask = simd::batch_bool<T>;

inline constexpr int register_bytes = sizeof(float) * Batch<float>::size;

// The elements of type T in one register.
template <class T>
inline constexpr int lanes = register_bytes / sizeof(T);

template <int N>
using Sequence = std::make_integer_sequence<int, N>;

// The compiler's own vector type. It spells what xsimd 8.1 cannot (conversions between widths, shuffles, most
// integer products and quotients), and the optimiser sees through it to constants.
template <class T, int N>
struct NativeType {
  using Type __attribute__((vector_size(N * sizeof(T)))) = T;
};

template <class T, int N = lanes<T>>
using Native = typename NativeType<T, N>::Type;

template <class T>
INGOT_INLINE Native<T> to_native(Batch<T> x) {
  return __builtin_bit_cast(Native<T>, x.data);
}

// Any register's bits as a batch of T.
template <class T, class Register>
INGOT_INLINE Batch<T> to_batch(Register x) {
  return Batch<T>(__builtin_bit_cast(typename Batch<T>::register_type, x));
}

template <class T>
INGOT_INLINE Batch<T> broadcast(T x) {
  return to_batch<T>(x - Native<T>{});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
