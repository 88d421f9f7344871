// What the compiler's vector types have no word for: intrinsics where an instruction set has one, each beside
// a portable version.
#pragma once

#include "ingot/kernels/batch_mask.hpp"

// Whether `keep_nonnegative` takes a whole register at a time, and `pack` instructions narrow two.
#if INGOT_AVX512 || (defined(__AVX2__) && !defined(__AVX512F__))
#define INGOT_COMPRESSES 1
#else
#define INGOT_COMPRESSES 0
#endif

namespace ingot::rt {
inline namespace INGOT_ISA {

// The first `count` lanes from memory, and zeros. 0 < count <= lanes<T>, and nothing beyond is touched.
template <class T>
INGOT_INLINE Batch<T> load_first(const T* from, int count) {
#if INGOT_AVX512
  std::uint64_t live = ~std::uint64_t{0} >> (64 - count);
  // Where GCC 12 sees that only the live lanes are used, it drops the mask and reads past the end.
  __asm__("" : "+r"(live));
  if constexpr (sizeof(T) == 1) return to_batch<T>(_mm512_maskz_loadu_epi8(live, from));
  if constexpr (sizeof(T) == 2) return to_batch<T>(_mm512_maskz_loadu_epi16(live, from));
  if constexpr (sizeof(T) == 4) return to_batch<T>(_mm512_maskz_loadu_ps(live, from));
  if constexpr (sizeof(T) == 8) return to_batch<T>(_mm512_maskz_loadu_pd(live, from));
#else
#if defined(__AVX2__) && !defined(__AVX512F__)
  if constexpr (sizeof(T) >= 4) {
    const auto live = Native<std::int32_t>{0, 1, 2, 3, 4, 5, 6, 7} < count * static_cast<int>(sizeof(T) / 4);
    return to_batch<T>(_mm256_maskload_ps(reinterpret_cast<const float*>(from), __m256i(live)));
  }
#endif
  Native<T> result{};
#pragma GCC unroll 4
  for (int lane = 0; lane < count; ++lane) result[lane] = from[lane];
  return to_batch<T>(result);
#endif
}

// The first `count` lanes to memory. AVX2's masked store is left out: on AMD it is slower than a copy.
template <class T>
INGOT_INLINE void store_first(T* to, Batch<T> x, int count) {
#if INGOT_AVX512
  const std::uint64_t live = ~std::uint64_t{0} >> (64 - count);
  if constexpr (sizeof(T) == 1) _mm512_mask_storeu_epi8(to, live, __m512i(x.data));
  if constexpr (sizeof(T) == 2) _mm512_mask_storeu_epi16(to, live, __m512i(x.data));
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_ps(to, live, __m512(x.data));
  if constexpr (sizeof(T) == 8) _mm512_mask_storeu_pd(to, live, __m512d(x.data));
#else
  __builtin_memcpy(to, &x.data, count * sizeof(T));
#endif
}

#if INGOT_AVX512
// Register number `Part` of what a store at `Stride` would write. What lies between the lanes is not touched.
template <int Stride, int Part, class T, int... Lane>
INGOT_INLINE void store_spread(T* to, Batch<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
  constexpr int first = Part * lanes<T>;
  constexpr std::uint64_t live = (... | (std::uint64_t{(first + Lane) % Stride == 0} << Lane));
  const auto spread =
      __m512i(__builtin_shufflevector(to_native(x), to_native(x), (first + Lane) / Stride...));
  if constexpr (sizeof(T) == 1) _mm512_mask_storeu_epi8(to + first, live, spread);
  if constexpr (sizeof(T) == 2) _mm512_mask_storeu_epi16(to + first, live, spread);
  if constexpr (sizeof(T) == 4) _mm512_mask_storeu_epi32(to + first, live, spread);
  if constexpr (sizeof(T) == 8) _mm512_mask_storeu_epi64(to + first, live, spread);
  if constexpr (Part + 1 < Stride) store_spread<Stride, Part + 1>(to, x, Sequence<lanes<T>>{});
}
#endif

// a > b ? a : b, which is b when either is NaN.
template <class T>
INGOT_INLINE Batch<T> greater_or_second(Batch<T> a, Batch<T> b) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, float>) return _mm512_max_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm512_max_pd(a, b);
#elif defined(__AVX__)
  if constexpr (std::is_same_v<T, float>) return _mm256_max_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm256_max_pd(a, b);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<T, float>) return _mm_max_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm_max_pd(a, b);
#endif
  // GCC finds the integer instruction only where the choice names the very operands that it compares.
  const Native<T> x = to_native(a);
  const Native<T> y = to_native(b);
  return to_batch<T>(x > y ? x : y);
}

// a < b ? a : b, likewise.
template <class T>
INGOT_INLINE Batch<T> less_or_second(Batch<T> a, Batch<T> b) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, float>) return _mm512_min_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm512_min_pd(a, b);
#elif defined(__AVX__)
  if constexpr (std::is_same_v<T, float>) return _mm256_min_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm256_min_pd(a, b);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<T, float>) return _mm_min_ps(a, b);
  if constexpr (std::is_same_v<T, double>) return _mm_min_pd(a, b);
#endif
  const Native<T> x = to_native(a);
  const Native<T> y = to_native(b);
  return to_batch<T>(x < y ? x : y);
}

#if INGOT_COMPRESSES && !INGOT_AVX512
// For each byte, the numbers of its clear bits.
inline constexpr auto clear_bits = [] {
  struct {
    std::uint64_t of[256];
  } table{};
  for (unsigned bits = 0; bits < 256; ++bits) {
    for (unsigned bit = 8; bit-- > 0;) {
      if ((bits >> bit & 1U) == 0) table.of[bits] = table.of[bits] << 8U | bit;
    }
  }
  return table;
}();
#endif

// Writes those of `items` whose lane of `keys` is not negative to the start of `to`, and counts them. It may
// overwrite a whole register's worth.
INGOT_INLINE int keep_nonnegative(Batch<std::int32_t> keys, Batch<std::int32_t> items, std::int32_t* to) {
#if INGOT_AVX512
  const __mmask16 kept = _mm512_cmpge_epi32_mask(keys, _mm512_setzero_si512());
  _mm512_storeu_si512(to, _mm512_mask_compress_epi32(items, kept, items));
  return __builtin_popcount(kept);
#elif INGOT_COMPRESSES
  const unsigned dropped = _mm256_movemask_ps(_mm256_castsi256_ps(keys));
  const __m256i order =
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&clear_bits.of[dropped])));
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), _mm256_permutevar8x32_epi32(items, order));
  return __builtin_popcount(dropped ^ 0xFFU);
#else
  int count = 0;
#pragma GCC unroll 8
  for (int lane = 0; lane < lanes<std::int32_t>; ++lane) {
    to[count] = to_native(items)[lane];
    count += static_cast<int>(to_native(keys)[lane] >= 0);
  }
  return count;
#endif
}

// Hides from the C++ compiler that x is a product. It could otherwise fuse x into one sum and round it for
// another reader, and x - max(x) might exceed 0. This takes no instruction, and holds under any
// -ffp-contract.
template <class T>
INGOT_INLINE Batch<T> rounded(Batch<T> x) {
  auto bits = x.data;
#if defined(__AVX__)
  __asm__("" : "+v"(bits));
#elif INGOT_NEON
  __asm__("" : "+w"(bits));
#elif !defined(__SSE2__)  // which has nothing to fuse with
  __asm__("" : "+m"(bits));
#endif
  return bits;
}

// Hides how an address was summed, so that it takes one register. On Intel's cores, an instruction costs
// double if its operand's address takes two registers.
template <class T>
INGOT_INLINE T* without_index(T* address) {
  __asm__("" : "+r"(address));
  return address;
}

// Applies a function of numbers to each lane.
template <class T, class Function, class... Rest>
INGOT_INLINE Batch<T> each_lane(Function function, Batch<T> x, Rest... rest) {
  Native<T> result = to_native(x);
#pragma GCC unroll 4
  for (int lane = 0; lane < lanes<T>; ++lane)
    result[lane] = function(T{result[lane]}, T{to_native(rest)[lane]}...);
  return to_batch<T>(result);
}

// a * b + c, rounded once where there is an instruction for that. Without `noexcept`, GCC 12 assumes that an
// intrinsic may throw, and would keep a further counter in each loop around it.
template <class T>
INGOT_INLINE Batch<T> fused_multiply_add(Batch<T> a, Batch<T> b, Batch<T> c) noexcept {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, float>) return _mm512_fmadd_ps(a, b, c);
  if constexpr (std::is_same_v<T, double>) return _mm512_fmadd_pd(a, b, c);
#elif defined(__FMA__)
  if constexpr (std::is_same_v<T, float>) return _mm256_fmadd_ps(a, b, c);
  if constexpr (std::is_same_v<T, double>) return _mm256_fmadd_pd(a, b, c);
#elif INGOT_NEON
  if constexpr (std::is_same_v<T, float>) return vfmaq_f32(c.data, a.data, b.data);
  if constexpr (std::is_same_v<T, double>) return vfmaq_f64(c.data, a.data, b.data);
#else
#if !INGOT_HAS_VECTORS && defined(__FP_FAST_FMAF)
  if constexpr (std::is_same_v<T, float>)
    return each_lane([](T x, T y, T z) { return __builtin_fmaf(x, y, z); }, a, b, c);
#endif
  return rounded(a * b) + c;
#endif
}

template <class T>
INGOT_INLINE T square_root(T x) {
  if constexpr (std::is_same_v<T, float>) return __builtin_sqrtf(x);
  if constexpr (std::is_same_v<T, double>) return __builtin_sqrt(x);
}

template <class T>
INGOT_INLINE Batch<T> square_root(Batch<T> x) {
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<T, float>) return _mm512_sqrt_ps(x);
  if constexpr (std::is_same_v<T, double>) return _mm512_sqrt_pd(x);
#elif defined(__AVX__)
  if constexpr (std::is_same_v<T, float>) return _mm256_sqrt_ps(x);
  if constexpr (std::is_same_v<T, double>) return _mm256_sqrt_pd(x);
#elif defined(__SSE2__)
  if constexpr (std::is_same_v<T, float>) return _mm_sqrt_ps(x);
  if constexpr (std::is_same_v<T, double>) return _mm_sqrt_pd(x);
#elif INGOT_NEON
  if constexpr (std::is_same_v<T, float>) return vsqrtq_f32(x.data);
  if constexpr (std::is_same_v<T, double>) return vsqrtq_f64(x.data);
#else
  return each_lane([](T lane) { return square_root(lane); }, x);
#endif
}

template <class T>
INGOT_INLINE T magnitude(T x) {
  if constexpr (std::is_same_v<T, float>) return __builtin_fabsf(x);
  if constexpr (std::is_same_v<T, double>) return __builtin_fabs(x);
}

template <class T>
INGOT_INLINE Batch<T> magnitude(Batch<T> x) {
#if INGOT_HAS_VECTORS
  using Bits = Native<SignedOfSize<sizeof(T)>>;
  return to_batch<T>(Bits(x.data) & ~Bits(broadcast(T{-0.0}).data));
#else
  return each_lane([](T lane) { return magnitude(lane); }, x);
#endif
}

// x * 2^n for a whole n within +-250, rounded once even where it overflows or is denormal.
INGOT_INLINE Batch<float> scale_by_power_of_two(Batch<float> x, Batch<float> n) {
#if defined(__AVX512F__)
  return _mm512_scalef_ps(x, n);
#else
  // In two halves, as 2^n itself may be no float. The sum holds n and both exponents' biases in its low bits.
  const auto both = Native<std::uint32_t>(to_native(n) + (0x1.8p23F + 2 * 127));
  const auto half = both >> 1U;
  return rounded(x * to_batch<float>(half << 23U) * to_batch<float>((both - half) << 23U));
#endif
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
