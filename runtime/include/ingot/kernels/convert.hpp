// Conversions between element types, and between masks.
#pragma once

#include <limits>

#include "ingot/kernels/intrinsics.hpp"
#include "ingot/kernels/narrow_floats.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class To, int First, class From, int... Lane>
INGOT_INLINE Batch<To> widen_half(Batch<From> x, std::integer_sequence<int, Lane...> /*lanes*/) {
#if INGOT_AVX512
  // GCC 12 would convert by quarters.
  if constexpr (std::is_same_v<From, float> && std::is_same_v<To, double>)
    return _mm512_cvtps_pd(_mm512_extractf32x8_ps(x, First != 0));
#endif
  const Native<From> whole = to_native(x);
  return to_batch<To>(
      __builtin_convertvector(__builtin_shufflevector(whole, whole, (First + Lane)...), Native<To>));
}

template <class To, class From, int... Lane>
INGOT_INLINE Batch<To> narrow_pair(Batch<From> low, Batch<From> high,
                                   std::integer_sequence<int, Lane...> /*lanes*/) {
  using Half = Native<To, lanes<From>>;
  return to_batch<To>(__builtin_shufflevector(__builtin_convertvector(to_native(low), Half),
                                              __builtin_convertvector(to_native(high), Half), Lane...));
}

// Between the first bytes of a register and a register of 32-bit lanes. GCC 12 would take two steps, each
// with shuffles of its own.
#if defined(__AVX2__)
template <class From>
INGOT_INLINE Batch<std::int32_t> widen_bytes(Batch<From> x, int quarter) {
  __m128i low{};
  __builtin_memcpy(&low, reinterpret_cast<const char*>(&x.data) + quarter * register_bytes / 4,
                   register_bytes / 4);
#if defined(__AVX512F__)
  return std::is_signed_v<From> ? _mm512_cvtepi8_epi32(low) : _mm512_cvtepu8_epi32(low);
#else
  return std::is_signed_v<From> ? _mm256_cvtepi8_epi32(low) : _mm256_cvtepu8_epi32(low);
#endif
}

template <class To>
INGOT_INLINE Batch<To> narrow_to_bytes(Batch<std::int32_t> x) {
#if defined(__AVX512F__)
  return _mm512_castsi128_si512(_mm512_cvtepi32_epi8(x));
#else
  const __m256i in_halves = _mm256_shuffle_epi8(x, _mm256_set1_epi32(0x0C080400));
  return _mm256_castsi128_si256(
      _mm_unpacklo_epi32(_mm256_castsi256_si128(in_halves), _mm256_extracti128_si256(in_halves, 1)));
#endif
}
#endif

#if INGOT_COMPRESSES
template <class To, class From>
INGOT_INLINE Batch<To> interleaved_pack(Batch<From> a, Batch<From> b) {
#if INGOT_AVX512
  if constexpr (sizeof(To) == 1)
    return std::is_signed_v<To> ? _mm512_packs_epi16(a, b) : _mm512_packus_epi16(a, b);
  return _mm512_packs_epi32(a, b);
#else
  if constexpr (sizeof(To) == 1)
    return std::is_signed_v<To> ? _mm256_packs_epi16(a, b) : _mm256_packus_epi16(a, b);
  return _mm256_packs_epi32(a, b);
#endif
}

// Puts the lanes back in order after interleaved_pack has joined `Sources` registers.
template <int Sources, class T, int... Lane>
INGOT_INLINE Batch<T> in_order_again(Batch<T> x, std::integer_sequence<int, Lane...> /*pieces*/) {
  constexpr int blocks = register_bytes / 16;
  const auto pieces = Native<SignedOfSize<16 / Sources>>(x.data);
  return to_batch<T>(__builtin_shufflevector(pieces, pieces, (Lane % blocks * Sources + Lane / blocks)...));
}
#endif

// static_cast in each lane. Widths change by a factor of two at a time, which is what compilers do well.
template <class To, class From, int W>
INGOT_INLINE Vec<To, W> convert(Vec<From, W> x) {
  if constexpr (std::is_same_v<To, From>) {
    return x;
  } else if constexpr (Narrow<From>) {
    return convert<To>(widened(x));
  } else if constexpr (Narrow<To> && (sizeof(From) < 4 || std::is_same_v<From, float>)) {
    return narrowed<To>(convert<float>(x));
  } else if constexpr (Narrow<To>) {
    return narrowed<To>(convert<float>(rounded_to_odd(convert<double>(x))));
#if defined(__AVX2__)
  } else if constexpr (sizeof(From) == 1 && sizeof(To) == 4 && W >= lanes<To>) {
    Vec<std::int32_t, W> words;
#pragma GCC unroll 8
    for (int i = 0; i < words.parts; ++i) words.part[i] = widen_bytes(x.part[i / 4], i % 4);
    return convert<To>(words);
  } else if constexpr (sizeof(From) == 4 && sizeof(To) == 1 && W == lanes<From>) {
    return Vec<To, W>(narrow_to_bytes<To>(convert<std::int32_t>(x).part[0]));
#endif
  } else if constexpr (sizeof(To) > 2 * sizeof(From) || (sizeof(From) < 4 && std::is_floating_point_v<To>)) {
    return convert<To>(convert<SignedOfSize<2 * sizeof(From)>>(x));
  } else if constexpr (2 * sizeof(To) < sizeof(From) || (sizeof(To) < 4 && std::is_floating_point_v<From>)) {
    return convert<To>(convert<SignedOfSize<(std::is_same_v<From, std::int32_t> ? 2 : 4)>>(x));
  } else {
    Vec<To, W> result;
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i) {
      if constexpr (sizeof(To) == sizeof(From)) {
        result.part[i] = to_batch<To>(__builtin_convertvector(to_native(x.part[i]), Native<To>));
      } else if constexpr (sizeof(To) > sizeof(From)) {
        result.part[i] = i % 2 == 0 ? widen_half<To, 0>(x.part[i / 2], Sequence<lanes<To>>{})
                                    : widen_half<To, lanes<To>>(x.part[i / 2], Sequence<lanes<To>>{});
      } else {
        result.part[i] = narrow_pair<To>(x.part[2 * i], x.part[(2 * i + 1) % x.parts], Sequence<lanes<To>>{});
      }
    }
    return result;
  }
}

template <class T, int W>
INGOT_INLINE Vec<T, W> select(Mask<T, W> mask, Vec<T, W> a, Vec<T, W> b) {
  return by_part<Vec<T, W>>([](BatchMask<T> m, Batch<T> x, Batch<T> y) { return blend(m, x, y); }, mask, a,
                            b);
}

template <class T, int W>
INGOT_INLINE Mask<T, W> nonzero(Vec<T, W> x) {
  return by_part<Mask<T, W>>([](Batch<T> part) { return ~(part == broadcast(T{0})); }, x);
}

}  // namespace detail

// The same truth values, in the form that selects elements of type To.
template <class To, class From, int W>
INGOT_INLINE Mask<To, W> mask_for(Mask<From, W> mask) {
  if constexpr (std::is_same_v<To, From>) {
    return mask;
  } else if constexpr (sizeof(To) == sizeof(From)) {
    return by_part<Mask<To, W>>([](BatchMask<From> m) { return BatchMask<To>{m.data}; }, mask);
  } else if constexpr (sizeof(mask.part[0].data) < register_bytes) {
    // AVX-512's masks have one bit for each lane, whatever the type.
    std::uint64_t bits = 0;
#pragma GCC unroll 8
    for (int i = 0; i < mask.parts; ++i) bits |= std::uint64_t{mask.part[i].data} << (i * lanes<From>);
    Mask<To, W> result;
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i) {
      result.part[i].data = static_cast<typename BatchMask<To>::Register>(bits >> (i * lanes<To>));
    }
    return result;
  } else {
    using Source = SignedOfSize<sizeof(From)>;
    const auto bits = detail::select<Source, W>(mask_for<Source>(mask), Source{-1}, Source{0});
    return mask_for<To>(detail::nonzero(detail::convert<SignedOfSize<sizeof(To)>>(bits)));
  }
}

namespace detail {

// `convert` for integers that To can hold. x86 narrows those two registers at a time, by instructions that
// saturate and that work on each 128 bits by themselves.
template <class To, class From, int W>
INGOT_INLINE Vec<To, W> convert_fitting(Vec<From, W> x) {
#if INGOT_COMPRESSES
  if constexpr (std::is_integral_v<From> && sizeof(To) < sizeof(From) && sizeof(From) <= 4 &&
                W % lanes<To> == 0) {
    constexpr int ratio = sizeof(From) / sizeof(To);
    Vec<To, W> result;
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i) {
      const Batch<From>* from = x.part + ratio * i;
      if constexpr (ratio == 2) {
        result.part[i] =
            in_order_again<2>(interleaved_pack<To>(from[0], from[1]), Sequence<lanes<std::int64_t>>{});
      } else {
        result.part[i] =
            in_order_again<4>(interleaved_pack<To>(interleaved_pack<std::int16_t>(from[0], from[1]),
                                                   interleaved_pack<std::int16_t>(from[2], from[3])),
                              Sequence<lanes<std::int32_t>>{});
      }
    }
    return result;
  }
#endif
  return convert<To>(x);
}

// Float to integer: truncates and saturates, and NaN gives 0.
template <class To, class From, int W>
INGOT_INLINE Vec<To, W> saturate(Vec<From, W> x) {
  using Limits = std::numeric_limits<To>;
  constexpr bool max_is_exact = Limits::digits <= std::numeric_limits<From>::digits;
  constexpr auto top = static_cast<From>(Limits::max());
  constexpr From largest = max_is_exact ? top : top * (1 - std::numeric_limits<From>::epsilon() / 2);
  const auto bound = [](Batch<From> part) {
    const auto above_min = greater_or_second(part, broadcast(static_cast<From>(Limits::min())));
    const auto bounded = less_or_second(above_min, broadcast(From{largest}));
    // NaN has become the least value, which is right if that is 0.
    return std::is_unsigned_v<To> ? bounded : blend(part == part, bounded, broadcast(From{0}));
  };
  using Whole = std::conditional_t<(sizeof(To) < 4), std::int32_t, To>;
  const Vec<To, W> result = convert_fitting<To>(convert<Whole>(by_part<Vec<From, W>>(bound, x)));
  if constexpr (max_is_exact) {
    return result;
  } else {
    const auto over =
        by_part<Mask<From, W>>([](Batch<From> part) { return broadcast(From{top}) <= part; }, x);
    return select<To, W>(mask_for<To>(over), Limits::max(), result);
  }
}

}  // namespace detail

// scalar::cast in each lane. A cast to bool gives a mask.
template <class To, class From, int W>
INGOT_INLINE auto cast(Vec<From, W> x) {
  if constexpr (Narrow<From> && std::is_integral_v<To>) {
    return cast<To>(detail::widened(x));
  } else if constexpr (std::is_same_v<To, bool>) {
    return detail::nonzero(x);
  } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    return detail::saturate<To>(x);
  } else {
    return detail::convert<To>(x);
  }
}

template <class To, class From, int W>
INGOT_INLINE auto cast(Mask<From, W> mask) {
  if constexpr (std::is_same_v<To, bool>) {
    return mask;
  } else if constexpr (Narrow<To>) {
    return detail::convert<To>(cast<float>(mask));
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return detail::convert<To>(cast<SignedOfSize<sizeof(From)>>(mask));
  } else {
    return detail::select<To, W>(mask_for<To>(mask), To{1}, To{0});
  }
}

// `cast` for integers that To is known to hold.
template <class To, class From, int W>
INGOT_INLINE Vec<To, W> narrow(Vec<From, W> x) {
  return detail::convert_fitting<To>(x);
}

// The same bits as another type of the same size.
template <class To, class From, int W>
INGOT_INLINE Vec<To, W> reinterpret(Vec<From, W> x) {
  static_assert(sizeof(To) == sizeof(From));
  return by_part<Vec<To, W>>([](Batch<From> part) { return to_batch<To>(part.data); }, x);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
