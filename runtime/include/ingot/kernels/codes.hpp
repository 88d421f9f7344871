// Narrow weights as they lie in packed panels, and their way from there into registers of floats.
#pragma once

#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/steps.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// How a matrix's elements stand for floats: each is (code - zero) * scale. A column has one zero and one
// scale for each `Group` steps of depth. With `Nibbles`, a byte holds the codes of two steps, low bits first.
template <Index Group, bool Nibbles = false>
struct Encoding {
  static constexpr Index group = Group;
  static constexpr bool nibbles = Nibbles;
};

namespace detail {

// One register of floats from as many narrower elements. GCC 12 would widen bytes in two steps.
template <class T>
INGOT_INLINE Vec<float> load_as_floats(const T* from) {
  if constexpr (std::is_integral_v<T> && sizeof(T) == 1) {
#if defined(__AVX512F__)
    const __m128i x = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
    return Vec<float>(Batch<float>(
        _mm512_cvtepi32_ps(std::is_signed_v<T> ? _mm512_cvtepi8_epi32(x) : _mm512_cvtepu8_epi32(x))));
#elif defined(__AVX2__)
    const __m128i x = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
    return Vec<float>(Batch<float>(
        _mm256_cvtepi32_ps(std::is_signed_v<T> ? _mm256_cvtepi8_epi32(x) : _mm256_cvtepu8_epi32(x))));
#endif
  }
  return convert<float>(load_lanes<lanes<float>>(from));
}

// Nibble `position` of the eight in each lane, with a sign if T has one.
template <class T>
INGOT_INLINE Vec<float> nibbles_as_floats(const T* words, int position) {
  const auto bits = Native<std::uint32_t>(Batch<T>::load(words).data);
#if defined(__AVX512F__)
  // A lookup reads only the low four bits of its index, and so saves both the mask and the conversion.
  const Vec<float> values =
      generate<float, 16>([](int code) { return std::is_signed_v<T> && code >= 8 ? code - 16 : code; });
  return Vec<float>(Batch<float>(_mm512_permutexvar_ps(__m512i(bits >> (4 * position)), values.part[0])));
#else
  // With the right exponent above it, a nibble is the integer part of a float without being shifted. So once
  // the upper half of the lane is all ones, a conversion is only a mask and a subtraction. `rounded` keeps
  // the C++ compiler from setting those ones again for each nibble.
  const unsigned place = position % 4 * 4;
  const auto half = (std::is_signed_v<T> ? bits ^ 0x88888888U : bits) >> (position / 4 * 16);
  const auto under_ones = Native<std::uint32_t>(rounded(to_batch<float>(half | 0xFFFF0000U)).data);
  const std::uint32_t power = (127 + 23 - place) << 23U;
  return Vec<float>(to_batch<float>(under_ones & (power | 15U << place))) -
         (__builtin_bit_cast(float, power) + (std::is_signed_v<T> ? 8 : 0));
#endif
}

// The product for which a matrix of T with `Depth` rows is packed, if a product of `Shape` is to decode it.
template <class Shape, class T, Index Depth>
using PackedFor = Product<float, T, float, typename Shape::Stack, Axes<>, Axes<Depth>, Shape::columns>;

// One matrix of a stack of them, with its scales and zeros. `Width` is always that of the panel.
template <class Shape, class Form, class Scales, class Zeros>
class EncodedMatrix {
  using T = typename Shape::B;

 public:
  static constexpr Index depth = Shape::Depth::extent.fixed();
  static constexpr Index group = Form::group;
  static constexpr int code_bits = Form::nibbles ? 4 : 8 * sizeof(T);
  static constexpr Index groups = ceil_div(depth, group);
  // The steps that share a word, if there are nibbles. For other codes, `stretch` is how far their loop is
  // unrolled.
  static constexpr int stretch = Form::nibbles ? kernel_sizes::nibbles_in_lane : 2;
  static_assert(!Form::nibbles || groups == 1 || group % stretch == 0);

  INGOT_INLINE EncodedMatrix(const T* codes, Scales scales, Zeros zeros, Index matrix)
      : codes_(codes + matrix * packed_size<Codes>({})),
        scales_(of_matrix(scales, matrix)),
        zeros_(of_matrix(zeros, matrix)) {}

  // Where the codes of a step start. With nibbles, they share that place with the rest of their stretch.
  template <int Width>
  [[nodiscard]] INGOT_INLINE const T* codes_at(Index panel, Index step) const {
    return codes_ + PanelLayout<Codes>::template offset<Width>(
                        panel, Form::nibbles ? round_down(step, stretch) / 2 : step);
  }

  // A vector of codes, `position` steps after `first`. With nibbles, `first` starts a stretch.
  template <int Width>
  [[nodiscard]] INGOT_INLINE Vec<float> code(Index panel, Index first, int position, int vector) const {
    if constexpr (Form::nibbles) {
      return nibbles_as_floats(codes_at<Width>(panel, first) + vector * lanes<T>, position);
    } else {
      return load_as_floats(codes_at<Width>(panel, first + position) + vector * lanes<float>);
    }
  }

  template <int Width>
  [[nodiscard]] INGOT_INLINE Vec<float> centred(Vec<float> code, Index panel, Index of_group,
                                                int vector) const {
    if constexpr (std::is_same_v<Zeros, Absent>) {
      return code;
    } else {
      return code - load_for_group<Width>(zeros_, panel, of_group, vector);
    }
  }

  template <int Width>
  [[nodiscard]] INGOT_INLINE Vec<float> scaled(Vec<float> x, Index panel, Index of_group, int vector) const {
    if constexpr (std::is_same_v<Scales, Absent>) {
      return x;
    } else {
      return x * load_for_group<Width>(scales_, panel, of_group, vector);
    }
  }

  // Starts to load a group's scales and zeros. The panel may lie past the last.
  template <int Width>
  INGOT_INLINE void fetch_group(Index panel, Index of_group) const {
    fetch<Width>(scales_, panel, of_group);
    fetch<Width>(zeros_, panel, of_group);
  }

 private:
  // Four bytes of nibbles fill a lane, just as they would for a product of bytes.
  using Codes = std::conditional_t<
      Form::nibbles,
      Product<T, T, std::int32_t, typename Shape::Stack, Axes<>, Axes<depth / 2>, Shape::columns>,
      PackedFor<Shape, T, depth>>;

  INGOT_INLINE static Absent of_matrix(Absent none, Index /*matrix*/) { return none; }
  template <class U>
  INGOT_INLINE static Packed<const U> of_matrix(Packed<const U> stack, Index matrix) {
    return stack.data + matrix * packed_size<PackedFor<Shape, U, groups>>({});
  }

  template <int Width, class U>
  INGOT_INLINE static Vec<float> load_for_group(Packed<const U> table, Index panel, Index of_group,
                                                int vector) {
    using Layout = PanelLayout<PackedFor<Shape, U, groups>>;
    return load_as_floats(table.data + Layout::template offset<Width>(panel, of_group) +
                          vector * lanes<float>);
  }

  template <int Width>
  INGOT_INLINE static void fetch(Absent /*table*/, Index /*panel*/, Index /*of_group*/) {}
  template <int Width, class U>
  INGOT_INLINE static void fetch(Packed<const U> table, Index panel, Index of_group) {
    using Layout = PanelLayout<PackedFor<Shape, U, groups>>;
    const std::uintptr_t first = reinterpret_cast<std::uintptr_t>(table.data) +
                                 Layout::template offset<Width>(panel, of_group) * sizeof(U);
    fetch_bytes(first, Width * sizeof(U));
  }

  const T* codes_;
  [[no_unique_address]] Scales scales_;
  [[no_unique_address]] Zeros zeros_;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
