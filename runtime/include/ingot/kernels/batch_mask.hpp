// The truth values of one register: comparing, and choosing by the outcome.
#pragma once

#include "ingot/kernels/simd.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// AVX-512 has a bit for each lane. Elsewhere, a lane's bits are all set or all clear.
template <class T>
struct BatchMask {
#if INGOT_AVX512
  using Register = std::make_unsigned_t<SignedOfSize<lanes<T> / 8>>;
#else
  using Register = Native<SignedOfSize<sizeof(T)>>;
#endif

  INGOT_INLINE friend BatchMask operator~(BatchMask a) { return {Register(~a.data)}; }
  INGOT_INLINE friend BatchMask operator&(BatchMask a, BatchMask b) { return {Register(a.data & b.data)}; }
  INGOT_INLINE friend BatchMask operator|(BatchMask a, BatchMask b) { return {Register(a.data | b.data)}; }

  Register data;
};

namespace detail {

// The numbers are AVX-512's for comparing integers.
enum Relation : std::uint8_t { equal = 0, less = 1, at_most = 2 };

template <Relation Wanted, class T>
INGOT_INLINE BatchMask<T> compare(Batch<T> a, Batch<T> b) {
#if INGOT_AVX512
  constexpr int of_floats = Wanted == equal ? _CMP_EQ_OQ : Wanted == less ? _CMP_LT_OQ : _CMP_LE_OQ;
  if constexpr (std::is_same_v<T, float>) {
    return {_mm512_cmp_ps_mask(a.data, b.data, of_floats)};
  } else if constexpr (std::is_same_v<T, double>) {
    return {_mm512_cmp_pd_mask(a.data, b.data, of_floats)};
  } else if constexpr (constexpr bool is_signed = std::is_signed_v<T>; sizeof(T) == 1) {
    return {is_signed ? _mm512_cmp_epi8_mask(a.data, b.data, Wanted)
                      : _mm512_cmp_epu8_mask(a.data, b.data, Wanted)};
  } else if constexpr (sizeof(T) == 2) {
    return {is_signed ? _mm512_cmp_epi16_mask(a.data, b.data, Wanted)
                      : _mm512_cmp_epu16_mask(a.data, b.data, Wanted)};
  } else if constexpr (sizeof(T) == 4) {
    return {is_signed ? _mm512_cmp_epi32_mask(a.data, b.data, Wanted)
                      : _mm512_cmp_epu32_mask(a.data, b.data, Wanted)};
  } else {
    return {is_signed ? _mm512_cmp_epi64_mask(a.data, b.data, Wanted)
                      : _mm512_cmp_epu64_mask(a.data, b.data, Wanted)};
  }
#else
  using Register = typename BatchMask<T>::Register;
  if constexpr (Wanted == equal) return {Register(to_native(a) == to_native(b))};
  if constexpr (Wanted == less) return {Register(to_native(a) < to_native(b))};
  if constexpr (Wanted == at_most) return {Register(to_native(a) <= to_native(b))};
#endif
}

}  // namespace detail

template <class T>
INGOT_INLINE BatchMask<T> operator==(Batch<T> a, Batch<T> b) {
  return detail::compare<detail::equal>(a, b);
}

template <class T>
INGOT_INLINE BatchMask<T> operator<(Batch<T> a, Batch<T> b) {
  return detail::compare<detail::less>(a, b);
}

template <class T>
INGOT_INLINE BatchMask<T> operator<=(Batch<T> a, Batch<T> b) {
  return detail::compare<detail::at_most>(a, b);
}

// `a` where the mask is true, else `b`.
template <class T>
INGOT_INLINE Batch<T> blend(BatchMask<T> mask, Batch<T> a, Batch<T> b) {
#if INGOT_AVX512
  if constexpr (std::is_same_v<T, float>)
    return _mm512_mask_mov_ps(b, mask.data, a);
  else if constexpr (std::is_same_v<T, double>)
    return _mm512_mask_mov_pd(b, mask.data, a);
  else if constexpr (sizeof(T) == 1)
    return _mm512_mask_mov_epi8(b, mask.data, a);
  else if constexpr (sizeof(T) == 2)
    return _mm512_mask_mov_epi16(b, mask.data, a);
  else if constexpr (sizeof(T) == 4)
    return _mm512_mask_mov_epi32(b, mask.data, a);
  else
    return _mm512_mask_mov_epi64(b, mask.data, a);
#elif defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (std::is_same_v<T, float>)
    return _mm256_blendv_ps(b, a, __m256(mask.data));
  else if constexpr (std::is_same_v<T, double>)
    return _mm256_blendv_pd(b, a, __m256d(mask.data));
  else
    return _mm256_blendv_epi8(b, a, __m256i(mask.data));
#elif INGOT_HAS_VECTORS
  using Bits = typename BatchMask<T>::Register;
  return to_batch<T>((mask.data & Bits(a.data)) | (~mask.data & Bits(b.data)));
#else
  return mask.data ? a.data : b.data;
#endif
}

template <class T>
INGOT_INLINE bool any_lane(BatchMask<T> mask) {
#if INGOT_AVX512
  return mask.data != 0;
#elif defined(__AVX__) && !defined(__AVX512F__)
  return _mm256_testz_si256(__m256i(mask.data), __m256i(mask.data)) == 0;
#elif defined(__SSE2__) && !defined(__AVX__)
  return _mm_movemask_epi8(__m128i(mask.data)) != 0;
#else
  std::uint64_t merged = 0;
#pragma GCC unroll 8
  for (int i = 0; i < lanes<std::uint64_t>; ++i) merged |= Native<std::uint64_t>(mask.data)[i];
  return merged != 0;
#endif
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
