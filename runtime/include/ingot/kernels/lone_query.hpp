// Attention for one query, as a decoder has for each token. A panel would have one lane in use, so here
// vectors run along the features.
#pragma once

#include "ingot/kernels/attention_panel.hpp"
#include "ingot/kernels/reduce.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class Shape>
struct LoneQuery {
  using T = typename Shape::Element;
  using V = Vec<T>;
  static constexpr int each = V::width;
  static constexpr Index key_vectors = Shape::width / each, value_vectors = Shape::value_width / each;
  static constexpr bool suits = Shape::width % each == 0 && Shape::value_width % each == 0 &&
                                (Shape::queries.varies() || Shape::queries.most() % each == 1);
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  // The query's products with a vector of keys. The lanes after the last key repeat it.
  INGOT_INLINE static V products(const V* query, HeadRows<const T> keys, Index count) {
    Batch<T> square[each];
#pragma GCC unroll 16
    for (int key = 0; key < each; ++key) {
      const T* row = keys.from(least(key, count - 1)).first;
      V sum = T{0};
#pragma GCC unroll 8
      for (Index i = 0; i < key_vectors; ++i) sum = fma(query[i], load_lanes<each>(row + i * each), sum);
      square[key] = sum.part[0];
    }
    transpose_registers<T>(square);
    V total = T{0};
#pragma GCC unroll 16
    for (const Batch<T>& terms : square) total = total + V(terms);
    return total;
  }

  // `mask(scores, first, count)` applies the masks. Where a weight is NaN, `attend` writes no result and
  // returns false.
  template <class Rows, class Mask>
  INGOT_KERNEL static bool attend(const T* q, T scale, Rows all_keys, Rows all_values, Range seen,
                                  const Mask& mask, T* result) {
    constexpr Index block = 8 * each;
    V query[key_vectors], sums[value_vectors], total = T{0}, largest = -infinity;
    for (Index i = 0; i < key_vectors; ++i) query[i] = load_lanes<each>(q + i * each) * scale;
    for (V& sum : sums) sum = T{0};
    for (Index first = seen.begin, count = 0; first < seen.end; first += count) {
      count = all_keys.run_from(first, least(block, seen.end - first));
      const HeadRows<const T> keys = all_keys.from(first), values = all_values.from(first);
      T weights[block];
      for (Index key = 0; key < count; key += each) {
        store_lanes<each>(weights + key, products(query, keys.from(key), count - key));
        for (Index ahead = key; ahead < least(key + each, count); ++ahead) {
          for (Index i = 0; i < Shape::value_width; i += line_bytes / sizeof(T))
            __builtin_prefetch(values.from(ahead).first + i);
        }
      }
      mask(weights, first, count);
      for (Index key = count; key % each != 0; ++key) weights[key] = -infinity;

      V top = largest;
      for (Index key = 0; key < count; key += each) top = larger(load_lanes<each>(weights + key), top);
      top = Max::across<each>(top)[0];
      const V shift = where(top == -infinity, T{0}, top), decay = weight_of(largest - shift);
      largest = top;
      total = total * decay;
      for (V& sum : sums) sum = sum * decay;
      for (Index key = 0; key < count; key += each) {
        const V weight = weight_of(load_lanes<each>(weights + key) - shift);
        store_lanes<each>(weights + key, weight);
        total = total + weight;
      }
      for (Index key = 0; key < count; ++key) {
#pragma GCC unroll 8
        for (Index i = 0; i < value_vectors; ++i)
          sums[i] = fma(V(weights[key]), load_lanes<each>(values.from(key).first + i * each), sums[i]);
      }
    }
    const T all = Sum::across<each>(total)[0];
    if (all != all) return false;
    for (Index i = 0; i < value_vectors; ++i)
      store_lanes<each>(result + i * each, sums[i] * (all == 0 ? 1 : 1 / all));
    return true;
  }
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
