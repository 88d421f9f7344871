// Attention, for a panel of queries and a block of keys at a time, so that no scores leave the first-level
// cache. The softmax is a running one: where a block has a larger score than any before, the earlier sums
// decay.
#pragma once

#include "ingot/kernels/lone_query.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class T, int Vectors>
struct RunningSoftmax {
  using V = Vec<T>;
  static constexpr T infinity = std::numeric_limits<T>::infinity();

  INGOT_INLINE RunningSoftmax() {
    for (int v = 0; v < Vectors; ++v) largest[v] = -infinity, total[v] = T{0};
  }

  // Turns a block's products into weights, and sets `decay`.
  template <class Score>
  INGOT_INLINE void weigh(V* block, Index keys, const Score& score) {
    V tops[Vectors], shifts[Vectors], sums[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) tops[v] = largest[v];
    for (Index key = 0; key < keys; ++key) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        V& x = block[key * Vectors + v];
        tops[v] = larger(x = score(x, v, key), tops[v]);
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) {
      shifts[v] = shift_for(tops[v]);
      decay[v] = weight_of(largest[v] - shifts[v]);
      largest[v] = tops[v];
      sums[v] = T{0};
    }
    for (Index key = 0; key < keys; ++key) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        V& x = block[key * Vectors + v];
        sums[v] = sums[v] + (x = weight_of(x - shifts[v]));
      }
    }
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) total[v] = fma(total[v], decay[v], sums[v]);
  }

  // A query whose scores are all -inf has weights of 0.
  INGOT_INLINE static V shift_for(V top) { return where(top == -infinity, T{0}, top); }
  [[nodiscard]] INGOT_INLINE SoftmaxTotals<T> totals(int v) const {
    return {shift_for(largest[v]), T{1} / where(total[v] == T{0}, T{1}, total[v])};
  }

  V largest[Vectors], total[Vectors], decay[Vectors];
};

template <class Shape, class Q, class K, class Values, class Keep, class Bias, class Result, class Totals>
struct AttentionTask {
  using T = typename Shape::Element;
  using V = Vec<T>;
  static constexpr int vectors =
      panel_vectors<Shape>(kernel_sizes::attention_stack(Shape::width, Shape::value_width));

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    for (Index head = region.stack.begin; head < region.stack.end; ++head) {
      each_query_panel<Shape, vectors>(region.rows, [&]<int Vectors>(Range queries) INGOT_INLINE_LAMBDA {
        const auto& task = *static_cast<const AttentionTask*>(operands);
        if constexpr (Vectors == 1 && !is_given<Totals> && LoneQuery<Shape>::suits) {
          if (queries.end == queries.begin + 1 && attend_alone(task, sizes, head, queries)) return;
        }
        attend<Vectors>(task, sizes, head, queries);
      });
    }
  }

  INGOT_INLINE static bool attend_alone(const AttentionTask& task, Sizes sizes, Index head, Range query) {
    const Masks<Shape, Keep, Bias> masks(task.keep, task.bias, task.scoring.hidden, head, sizes);
    const auto mask = [&](T* scores, Index first, Index count) INGOT_INLINE_LAMBDA {
      for (Index key = 0; (is_given<Keep> || is_given<Bias>)&&key < count; ++key)
        scores[key] = masks.score(scores[key], query.begin, first + key)[0];
    };
    return LoneQuery<Shape>::attend(rows_of<Shape>(task.q, head, sizes).from(query.begin).first,
                                    task.scoring.scale, rows_of<Shape>(task.k, head, sizes),
                                    rows_of<Shape>(task.v, head, sizes), masks.keys_for(query), mask,
                                    rows_of<Shape>(task.result, head, sizes).from(query.begin).first);
  }

  template <int Vectors>
  INGOT_KERNEL static void attend(const AttentionTask& task, Sizes sizes, Index head, Range queries) {
    using Panel = QueryPanel<T, Vectors>;
    const Masks<Shape, Keep, Bias> masks(task.keep, task.bias, task.scoring.hidden, head, sizes);
    const auto keys = rows_of<Shape>(task.k, head, sizes), values = rows_of<Shape>(task.v, head, sizes);
    const Index count = queries.end - queries.begin;
    V panel[Shape::width * Vectors], sums[Shape::value_width * Vectors],
        block[kernel_sizes::attended_keys * Vectors];
    Panel::load(rows_of<Shape>(task.q, head, sizes).from(queries.begin), count, Shape::width,
                task.scoring.scale, panel);
    for (V& sum : sums) sum = T{0};

    RunningSoftmax<T, Vectors> softmax;
    const Range seen = masks.keys_for(queries);
    for (Index first = seen.begin, length = 0; first < seen.end; first += length) {
      length = keys.run_from(first, least(kernel_sizes::attended_keys, seen.end - first));
      Panel::template multiply<Shape::width>(keys.from(first), length, panel, block);
      softmax.weigh(block, length, [&](V product, int v, Index key) INGOT_INLINE_LAMBDA {
        return masks.score(product, queries.begin + v * V::width, first + key);
      });
      Panel::template add_weighted<Shape::value_width>(values.from(first), length, block, softmax.decay,
                                                       sums);
    }

    for (int v = 0; v < Vectors; ++v) {
      const SoftmaxTotals<T> totals = softmax.totals(v);
      for (Index i = 0; i < Shape::value_width; ++i)
        sums[i * Vectors + v] = sums[i * Vectors + v] * totals.share;
      if (task.scoring.clears_nan && any(totals.share != totals.share)) [[unlikely]] {
        weigh_by_zeros(values, seen, totals.share, sums + v, Vectors);
      }
      if constexpr (is_given<Totals>) {
        reinterpret_cast<SoftmaxTotals<T>*>(
            of_head<Shape>(task.totals, head, sizes).data)[queries.begin / V::width + v] = totals;
      }
    }
    Panel::store(sums, count, Shape::value_width,
                 rows_of<Shape>(task.result, head, sizes).from(queries.begin));
  }

  // Gives weights of 0 to the queries whose share is NaN. Their sums are still NaN where a value is not
  // finite.
  template <class Rows>
  INGOT_KERNEL static void weigh_by_zeros(Rows values, Range keys, V share, V* sums, Index pitch) {
    for (Index i = 0; i < Shape::value_width; ++i) {
      T sum = 0;
      for (Index key = keys.begin; key < keys.end; ++key) sum += 0 * values.from(key).first[i];
      sums[i * pitch] = where(share != share, sum, sums[i * pitch]);
    }
  }

  Q q;
  K k;
  Values v;
  [[no_unique_address]] Keep keep;
  [[no_unique_address]] Bias bias;
  Result result;
  [[no_unique_address]] Totals totals;
  Scoring<T> scoring;
};

}  // namespace detail

// result = softmax(scores)·v. `q`, `k`, `v` and `result` have strides (stack..., row). `keep`, `bias` and
// `totals` may be Absent. `totals` has the stack's strides, and two aligned numbers for each query of whole
// vectors.
template <class Shape, class Q, class K, class Values, class Keep, class Bias, class Result, class Totals>
inline void attention(const Scope& scope, Q q, K k, Values v, Keep keep, Bias bias, Result result,
                      Totals totals, Scoring<typename Shape::Element> scoring) {
  using Task = detail::AttentionTask<Shape, Q, K, Values, Keep, Bias, Result, Totals>;
  detail::run_region(scope, detail::attention_steps<Shape>(scope),
                     {{0, Shape::Stack::count(scope)}, {0, resolve<Shape::queries>(scope)}, {0, 1}},
                     Task::vectors * lanes<typename Shape::Element>,
                     Task{q, k, v, keep, bias, result, totals, scoring});
}

// Attention whose first `Slots` keys and values lie in rings, which begin at slot `*start` and wrap around.
template <class Shape, Index Slots, class Q, class RingK, class RingV, class K, class Values, class Keep,
          class Bias, class Result>
inline void ring_attention(const Scope& scope, Q q, RingK ring_k, RingV ring_v, const std::int32_t* start,
                           K k, Values v, Keep keep, Bias bias, Result result,
                           Scoring<typename Shape::Element> scoring) {
  const Index slot =
      static_cast<std::uint32_t>(*start) % Slots;  // a damaged state must not lead outside the rings
  attention<Shape>(scope, q, detail::AfterRing<Slots, RingK, K>{ring_k, slot, k},
                   detail::AfterRing<Slots, RingV, Values>{ring_v, slot, v}, keep, bias, result, Absent{},
                   scoring);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
