#include "by_hand.hpp"

// GCC 12 warns about the deliberately undefined operands inside its own AVX-512 intrinsics.
#pragma GCC diagnostic ignored "-Wuninitialized"
#include <immintrin.h>

namespace by_hand {
namespace {

#if defined(__AVX512BW__)
using Vector = __m512i;
#define SIMD(name) _mm512_##name
#elif defined(__AVX2__)
using Vector = __m256i;
#define SIMD(name) _mm256_##name
#else
using Vector = __m128i;
#define SIMD(name) _mm_##name
#endif

constexpr int vectors = sizeof(Row) / sizeof(Vector);

const Vector* vectors_of(const Row& row) { return reinterpret_cast<const Vector*>(&row); }

Vector add_dot(Vector sum, Vector a, Vector b) {
#if defined(__AVX512VNNI__)
  return _mm512_dpwssd_epi32(sum, a, b);
#else
  return SIMD(add_epi32)(sum, SIMD(madd_epi16)(a, b));
#endif
}

std::int32_t sum_lanes(Vector x) {
#if defined(__AVX512BW__)
  return _mm512_reduce_add_epi32(x);
#else
#if defined(__AVX2__)
  __m128i sum = _mm_add_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256(x, 1));
#else
  __m128i sum = x;
#endif
  sum = _mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0x4E));
  return _mm_cvtsi128_si32(_mm_add_epi32(sum, _mm_shuffle_epi32(sum, 0xB1)));
#endif
}

template <std::size_t Added, std::size_t Removed>
void update(const Row& parent, std::array<const Row*, Added> added, std::array<const Row*, Removed> removed,
            Row& child) {
#pragma GCC unroll 8
  for (int i = 0; i < vectors; ++i) {
    Vector sum = vectors_of(parent)[i];
#pragma GCC unroll 2
    for (const Row* row : added) sum = SIMD(add_epi16)(sum, vectors_of(*row)[i]);
#pragma GCC unroll 2
    for (const Row* row : removed) sum = SIMD(sub_epi16)(sum, vectors_of(*row)[i]);
    reinterpret_cast<Vector*>(&child)[i] = sum;
  }
}

}  // namespace

void add_sub(const Net& net, const Row& parent, int added, int removed, Row& child) {
  update<1, 1>(parent, {&net.table[added]}, {&net.table[removed]}, child);
}

void add_sub_sub(const Net& net, const Row& parent, int added, int removed, int captured, Row& child) {
  update<1, 2>(parent, {&net.table[added]}, {&net.table[removed], &net.table[captured]}, child);
}

void add_add_sub_sub(const Net& net, const Row& parent, const std::array<int, 2>& added,
                     const std::array<int, 2>& removed, Row& child) {
  update<2, 2>(parent, {&net.table[added[0]], &net.table[added[1]]},
               {&net.table[removed[0]], &net.table[removed[1]]}, child);
}

// x * x * w is taken as (x * w) * x, whose first product fits 16 bits. Four sums hide the latency.
std::int32_t evaluate(const Net& net, const Row& ours, const Row& theirs) {
  const Vector zero{};
  const Vector one = SIMD(set1_epi16)(255);
  const auto step = [&](Vector sum, const Row& row, const Row& weights, int i) {
    const Vector x = SIMD(min_epi16)(SIMD(max_epi16)(vectors_of(row)[i], zero), one);
    return add_dot(sum, SIMD(mullo_epi16)(x, vectors_of(weights)[i]), x);
  };
  Vector a = zero;
  Vector b = zero;
  Vector c = zero;
  Vector d = zero;
#pragma GCC unroll 4
  for (int i = 0; i < vectors; i += 2) {
    a = step(a, ours, net.weights[0], i);
    b = step(b, theirs, net.weights[1], i);
    c = step(c, ours, net.weights[0], i + 1);
    d = step(d, theirs, net.weights[1], i + 1);
  }
  const std::int32_t sum = sum_lanes(SIMD(add_epi32)(SIMD(add_epi32)(a, b), SIMD(add_epi32)(c, d)));
  return (sum / 255 + net.offset) * 400 / 16320;
}

}  // namespace by_hand
