// The gradients of attention. Its weights were never stored, so each block of them is computed again.
#pragma once

#include "ingot/kernels/attention_panel.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Adds to each key's row the queries' rows, each times its weight. The weights of one key lie `Pitch` after
// those of the one before, and go on to a whole register block. Here vectors run along the rows.
template <class T, Index Width, Index Pitch>
INGOT_KERNEL void add_to_keys(const T* weights, HeadRows<const T> from, Index queries, HeadRows<T> to,
                              Index keys) {
  using Columns = Panels<T, Width, vector_registers / 8>;
  constexpr int height = tallest_block(Columns::vectors, false);
  for (Index key = 0; key < keys; key += height) {
    Columns::each({0, Columns::count}, [&]<int Live>(Index first) INGOT_INLINE_LAMBDA {
      constexpr int vectors = ceil_div(Live, lanes<T>), tail = Live - (vectors - 1) * lanes<T>;
      const auto load = [&](const T* row, int v) INGOT_INLINE_LAMBDA {
        row += first + v * lanes<T>;
        return v + 1 < vectors ? load_lanes<lanes<T>>(row) : load_lanes<lanes<T>, tail>(row);
      };
      sum_outer_products<T, height, vectors>(
          queries, [&](int i, Index query) INGOT_INLINE_LAMBDA { return weights[(key + i) * Pitch + query]; },
          [&](Index query, int v) INGOT_INLINE_LAMBDA { return load(from.from(query).first, v); },
          [&](int i, int v, Vec<T> sum) INGOT_INLINE_LAMBDA {
            if (key + i >= keys) return;
            T* const row = to.from(key + i).first;
            T* const place = row + first + v * lanes<T>;
            sum = sum + load(row, v);
            v + 1 < vectors ? store_lanes<lanes<T>>(place, sum) : store_lanes<tail>(place, sum);
          });
    });
  }
}

// `Inputs` and `Gradients` are AttentionOperands.
template <class Shape, class Inputs, class Result, class Totals, class Upstream, class Gradients>
struct AttentionGradientTask {
  using T = typename Shape::Element;
  using V = Vec<T>;
  static constexpr int vectors =
      panel_vectors<Shape>(kernel_sizes::attention_gradient_stack(Shape::width, Shape::value_width));

  // Longer blocks of keys, where there is room, add to the queries' gradient less often.
  template <int Vectors>
  static constexpr Index keys_in_block() {
    constexpr Index longer = 2 * kernel_sizes::keys_for_gradient;
    constexpr Index stack = kernel_sizes::attention_gradient_stack(Shape::width, Shape::value_width, longer);
    return stack * Vectors * register_bytes <= kernel_sizes::attention_room * kernel_sizes::widest_register
               ? longer
               : kernel_sizes::keys_for_gradient;
  }

  // All queries add to each key's gradient, so a head stays on one thread.
  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const auto& task = *static_cast<const AttentionGradientTask*>(operands);
    for (Index head = region.stack.begin; head < region.stack.end; ++head) {
      clear<Shape::width>(task.gradients.k, head, sizes);
      clear<Shape::value_width>(task.gradients.v, head, sizes);
      each_query_panel<Shape, vectors>({0, resolve<Shape::queries>(sizes)},
                                       [&]<int Vectors>(Range queries) INGOT_INLINE_LAMBDA {
                                         pull_back<Vectors>(task, sizes, head, queries);
                                       });
    }
  }

  template <Index Width, class Gradient>
  INGOT_INLINE static void clear([[maybe_unused]] Gradient gradient, [[maybe_unused]] Index head,
                                 [[maybe_unused]] Sizes sizes) {
    if constexpr (is_given<Gradient>) {
      const HeadRows<T> rows = rows_of<Shape>(gradient, head, sizes);
      for (Index key = 0; key < resolve<Shape::keys>(sizes); ++key)
        __builtin_memset(rows.from(key).first, 0, Width * sizeof(T));
    }
  }

  template <int Vectors>
  INGOT_KERNEL static void pull_back(const AttentionGradientTask& task, Sizes sizes, Index head,
                                     Range queries) {
    using Panel = QueryPanel<T, Vectors>;
    constexpr Index width = Shape::width, value_width = Shape::value_width, block = keys_in_block<Vectors>();
    const Inputs in = task.inputs;
    const Gradients out = task.gradients;
    const Scoring<T> scoring = task.scoring;
    const Masks<Shape, decltype(in.keep), decltype(in.bias)> masks(in.keep, in.bias, scoring.hidden, head,
                                                                   sizes);
    const auto rows = [&](auto operand) INGOT_INLINE_LAMBDA { return rows_of<Shape>(operand, head, sizes); };
    const auto* const totals =
        reinterpret_cast<const SoftmaxTotals<T>*>(of_head<Shape>(task.totals, head, sizes).data) +
        queries.begin / V::width;
    const HeadRows<const T> query_rows = rows(in.q).from(queries.begin),
                            upstream_rows = rows(task.upstream).from(queries.begin);
    const Index count = queries.end - queries.begin;

    V panel[width * Vectors], upstream[value_width * Vectors], sums[most(width, value_width) * Vectors];
    Panel::load(query_rows, count, width, scoring.scale, panel);
    Panel::load(upstream_rows, count, value_width, 1, upstream);
    // The softmax's gradient subtracts the weighted mean of the weights' gradients. That mean is the dot
    // product of the result with the result's gradient.
    V means[Vectors], ones[Vectors];
    Panel::load(rows(task.result).from(queries.begin), count, value_width, 1, sums);
    for (int v = 0; v < Vectors; ++v) {
      V mean = T{0};
      for (Index i = 0; i < value_width; ++i)
        mean = fma(sums[i * Vectors + v], upstream[i * Vectors + v], mean);
      means[v] = mean;
      ones[v] = T{1};
    }
    for (V& sum : sums) sum = T{0};

    V weights[block * Vectors], slopes[block * Vectors];
    const Range seen = masks.keys_for(queries);
    for (Index first = seen.begin; first < seen.end; first += block) {
      const Index length = least(block, seen.end - first);
      Panel::template multiply<width>(rows(in.k).from(first), length, panel, weights);
      Panel::template multiply<value_width>(rows(in.v).from(first), length, upstream, slopes);
      for (Index key = first, i = 0; key < first + length; ++key) {
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v, ++i) {
          const Index query = queries.begin + v * V::width;
          const V weight = weight_of(masks.score(weights[i], query, key) - totals[v].shift) * totals[v].share;
          const V of_score = masks.if_past(weight * (slopes[i] - means[v]), 0, query, key);
          if constexpr (is_given<decltype(out.bias)>)
            masks.site_of(query, key).store(of_head<Shape>(out.bias, head, sizes), of_score);
          weights[i] = scoring.clears_nan ? where(weight != weight, T{0}, weight) : weight;
          slopes[i] = masks.if_kept(of_score, 0, query, key) * scoring.scale;
        }
      }
      if constexpr (is_given<decltype(out.q)>)
        Panel::template add_weighted<width>(rows(in.k).from(first), length, slopes, ones, sums);
      if constexpr (is_given<decltype(out.k)>)
        add_to_keys<T, width, Panel::size>(reinterpret_cast<const T*>(slopes), query_rows, count,
                                           rows(out.k).from(first), length);
      if constexpr (is_given<decltype(out.v)>)
        add_to_keys<T, value_width, Panel::size>(reinterpret_cast<const T*>(weights), upstream_rows, count,
                                                 rows(out.v).from(first), length);
    }
    if constexpr (is_given<decltype(out.q)>)
      Panel::store(sums, count, width, rows(out.q).from(queries.begin));
  }

  Inputs inputs;
  Result result;
  Totals totals;
  Upstream upstream;
  Gradients gradients;
  Scoring<T> scoring;
};

template <class Q, class K, class V, class Keep, class Bias>
struct AttentionOperands {
  Q q;
  K k;
  V v;
  Keep keep;
  Bias bias;
};

}  // namespace detail

// Takes what `attention` took and gave, and the result's gradient. Any of the four gradients may be Absent.
// The bias's gradient has an element for every score. It must start as zeros, since skipped keys are not
// written.
template <class Shape, class Q, class K, class V, class Keep, class Bias, class Result, class Totals,
          class Upstream, class OfQ, class OfK, class OfV, class OfBias>
inline void attention_gradient(const Scope& scope, Q q, K k, V v, Keep keep, Bias bias, Result result,
                               Totals totals, Upstream upstream, OfQ of_q, OfK of_k, OfV of_v, OfBias of_bias,
                               Scoring<typename Shape::Element> scoring) {
  using Task =
      detail::AttentionGradientTask<Shape, detail::AttentionOperands<Q, K, V, Keep, Bias>, Result, Totals,
                                    Upstream, detail::AttentionOperands<OfQ, OfK, OfV, Absent, OfBias>>;
  detail::run_region(
      scope, 2 * detail::attention_steps<Shape>(scope), {{0, Shape::Stack::count(scope)}, {0, 1}, {0, 1}}, 1,
      Task{{q, k, v, keep, bias}, result, totals, upstream, {of_q, of_k, of_v, {}, of_bias}, scoring});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
