// What attention and its gradient do with one panel of queries. Vectors run along the queries, so a softmax
// needs no sums across lanes, and keys and values are read where they lie, one number at a time.
#pragma once

#include "ingot/kernels/blocking.hpp"
#include "ingot/kernels/math.hpp"
#include "ingot/kernels/transpose.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

inline constexpr Index not_causal = -1;

// A stack of heads. `Width` is that of a query or a key. With a `Lead`, query i sees only the keys up to
// i + Lead.
template <class T, class StackAxes, auto Queries, auto Keys, Index Width, Index ValueWidth,
          auto Lead = not_causal>
struct Attention {
  using Element = T;
  using Stack = StackAxes;
  static constexpr Size queries = Queries, keys = Keys, lead = Lead;
  static constexpr Index width = Width, value_width = ValueWidth;
  static constexpr bool is_causal = lead != not_causal;
};

// A score is `scale` times a query's product with a key, or `hidden` where the mask is false, plus the bias.
template <class T>
struct Scoring {
  T scale = 1;
  T hidden = -std::numeric_limits<T>::infinity();
  bool clears_nan = false;  // weights that are NaN count as 0
};

namespace detail {

// One head's part of an operand, whose strides start with the stack's.
template <class Shape, class Operand>
INGOT_INLINE Operand of_head(Operand operand, [[maybe_unused]] Index head, [[maybe_unused]] Sizes sizes) {
  if constexpr (is_given<Operand>) {
    operand.data += locate<walk_of<typename Shape::Stack>(Operand::strides)>(head, sizes).a;
  }
  return operand;
}

// A head's queries, keys or values, or their gradients. Each row is dense.
template <class T>
struct HeadRows {
  [[nodiscard]] INGOT_INLINE HeadRows from(Index row) const { return {first + row * stride, stride}; }
  // How many of the `wanted` rows from `row` on lie at one stride.
  [[nodiscard]] INGOT_INLINE static Index run_from(Index /*row*/, Index wanted) { return wanted; }

  T* first;
  Index stride;
};

template <class Shape, class T, auto... Strides>
INGOT_INLINE HeadRows<T> rows_of(View<T, Strides...> operand, Index head, Sizes sizes) {
  return {of_head<Shape>(operand, head, sizes).data, operand.template stride<Shape::Stack::rank>()};
}

// Keys or values of which the first `Slots` lie in a ring, which begins at `start` and wraps around.
template <Index Slots, class Earlier, class Later>
struct AfterRing {
  Earlier ring;
  Index start;
  Later block;
};

template <Index Slots, class T>
struct RingRows {
  [[nodiscard]] INGOT_INLINE HeadRows<T> from(Index row) const {
    return row >= Slots ? block.from(row - Slots)
                        : ring.from(start + row - (start + row < Slots ? 0 : Slots));
  }
  [[nodiscard]] INGOT_INLINE Index run_from(Index row, Index wanted) const {
    return row >= Slots ? wanted : least(wanted, (start + row < Slots ? Slots - start : Slots) - row);
  }

  HeadRows<T> ring, block;
  Index start;
};

template <class Shape, Index Slots, class Earlier, class Later>
INGOT_INLINE auto rows_of(const AfterRing<Slots, Earlier, Later>& operand, Index head, Sizes sizes) {
  return RingRows<Slots, const typename Shape::Element>{
      rows_of<Shape>(operand.ring, head, sizes), rows_of<Shape>(operand.block, head, sizes), operand.start};
}

template <class T>
INGOT_INLINE Vec<T> weight_of(Vec<T> lowered_score) {
  if constexpr (std::is_same_v<T, float>) {
    return f32::exp_as_weight(lowered_score);
  } else {
    return exp(lowered_score);
  }
}

// Sums row(i, step) times column(step, v) over the steps, and calls finish(i, v, sum). The terms are added in
// one order whatever the block's size, so the gradient recomputes exactly the scores from which attention
// took its maximum.
template <class T, int Height, int Vectors, class Row, class Column, class Finish>
INGOT_INLINE void sum_outer_products(Index steps, const Row& row, const Column& column,
                                     const Finish& finish) {
  Vec<T> sums[Height * Vectors];
#pragma GCC unroll 32
  for (Vec<T>& sum : sums) sum = T{0};
#pragma GCC unroll 2
  for (Index step = 0; step < steps; ++step) {
    Vec<T> columns[Vectors];
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) columns[v] = column(step, v);
    add_outer_product<Height, Vectors>(
        sums, [&](int i) INGOT_INLINE_LAMBDA { return Vec<T>(row(i, step)); }, columns,
        [](Vec<T> sum, Vec<T> x, Vec<T> y) INGOT_INLINE_LAMBDA { return fma(x, y, sum); });
  }
#pragma GCC unroll 32
  for (int i = 0; i < Height * Vectors; ++i) finish(i / Vectors, i % Vectors, sums[i]);
}

// The operations on panels, which have `Vectors` vectors for each feature or key.
template <class T, int Vectors>
struct QueryPanel {
  using V = Vec<T>;
  static constexpr Index size = Vectors * lanes<T>;

  // The lanes after the last query hold zeros.
  INGOT_KERNEL static void load(HeadRows<const T> rows, Index queries, Index width, T factor, V* panel) {
    for (Index i = 0; queries < size && i < width * Vectors; ++i) panel[i] = T{0};
    transpose_band(rows.first, rows.stride, reinterpret_cast<T*>(panel), size, width, queries);
    for (Index i = 0; factor != 1 && i < width * Vectors; ++i) panel[i] = panel[i] * factor;
  }

  INGOT_INLINE static void store(const V* panel, Index queries, Index width, HeadRows<T> rows) {
    transpose_band(reinterpret_cast<const T*>(panel), size, rows.first, rows.stride, queries, width);
  }

  // Each key's products with the panel. The last key is repeated to fill a whole register block.
  template <Index Width>
  INGOT_KERNEL static void multiply(HeadRows<const T> keys, Index count, const V* panel, V* products) {
    constexpr int height = tallest_block(Vectors, false);
    static_assert(kernel_sizes::keys_for_gradient % height == 0 && kernel_sizes::attended_keys % height == 0);
    for (Index first = 0; first < count; first += height, products += height * Vectors) {
      const T* rows[height];
#pragma GCC unroll 8
      for (int i = 0; i < height; ++i) rows[i] = keys.from(least(first + i, count - 1)).first;
      sum_outer_products<T, height, Vectors>(
          Width, [&](int i, Index feature) INGOT_INLINE_LAMBDA { return rows[i][feature]; },
          [&](Index feature, int v) INGOT_INLINE_LAMBDA { return panel[feature * Vectors + v]; },
          [&](int i, int v, V sum) INGOT_INLINE_LAMBDA { products[i * Vectors + v] = sum; });
    }
  }

  // Multiplies the panel by `decay`, and adds each key's row times its weights.
  template <Index Width>
  INGOT_KERNEL static void add_weighted(HeadRows<const T> keys, Index count, const V* weights, const V* decay,
                                        V* panel) {
    using Height = Heights<Width, tallest_block(Vectors, true), Vectors>;
    const auto add_features = [&]<int Count>(Index first) INGOT_INLINE_LAMBDA {
      V* const own = panel + first * Vectors;
      sum_outer_products<T, Count, Vectors>(
          count, [&](int i, Index key) INGOT_INLINE_LAMBDA { return keys.from(key).first[first + i]; },
          [&](Index key, int v) INGOT_INLINE_LAMBDA { return weights[key * Vectors + v]; },
          [&](int i, int v, V sum)
              INGOT_INLINE_LAMBDA { own[i * Vectors + v] = fma(own[i * Vectors + v], decay[v], sum); });
    };
    constexpr Index whole = round_down(Width, Height::tall);
#pragma GCC unroll 1
    for (Index first = 0; first < whole; first += Height::tall)
      add_features.template operator()<Height::tall>(first);
    if constexpr (Height::low != 0) add_features.template operator()<Height::low>(whole);
  }
};

// The most vectors of queries in a panel, if each takes `stack` registers' worth of the stack. A causal panel
// also computes half a panel of hidden keys, so it holds at most a quarter of the queries.
template <class Shape>
constexpr int panel_vectors(Index stack) {
  constexpr int each = lanes<typename Shape::Element>;
  constexpr Index queries = Shape::queries.most();
  const Index wanted = Shape::is_causal ? queries / (4 * each) : ceil_div(queries, each);
  const Index room = kernel_sizes::attention_room * kernel_sizes::widest_register / register_bytes;
  return most(1, least(least(vector_registers / 8, wanted), room / stack));
}

// Calls visit<vectors>(queries) for whole panels while their last vector has a query, and then for single
// vectors.
template <class Shape, int Vectors, class Visit>
INGOT_INLINE void each_query_panel(Range queries, const Visit& visit) {
  constexpr int each = lanes<typename Shape::Element>;
  Index first = queries.begin;
  for (; first + (Vectors - 1) * each < queries.end; first += Vectors * each)
    visit.template operator()<Vectors>(Range{first, least(first + Vectors * each, queries.end)});
  if constexpr (Shape::queries.varies() || ceil_div(Shape::queries.fixed(), each) % Vectors != 0) {
    for (; first < queries.end; first += each)
      visit.template operator()<1>(Range{first, least(first + each, queries.end)});
  }
}

// What hides keys from one head's queries, or lowers their scores. `Keep` and `Bias` have strides (stack...,
// query, key). The queries' stride is 0, or else 1 with room for whole vectors.
template <class Shape, class Keep, class Bias>
class Masks {
  using T = typename Shape::Element;
  using V = Vec<T>;
  static constexpr int query_axis = Shape::Stack::rank;
  static constexpr T infinity = std::numeric_limits<T>::infinity();

 public:
  INGOT_INLINE Masks(Keep keep, Bias bias, T hidden, Index head, Sizes sizes)
      : keep_(of_head<Shape>(keep, head, sizes)),
        bias_(of_head<Shape>(bias, head, sizes)),
        hidden_(hidden),
        keys_(resolve<Shape::keys>(sizes)),
        lead_(resolve<Shape::lead>(sizes)) {}

  // The site of a vector of queries and one key.
  INGOT_INLINE static auto site_of(Index query, Index key) {
    Site<V::width, V::width, query_axis + 2, query_axis> at{};
    at.index[query_axis] = query;
    at.index[query_axis + 1] = key;
    return at;
  }

  [[nodiscard]] INGOT_INLINE V score(V product, Index query, Index key) const {
    product = if_kept(product, hidden_, query, key);
    if constexpr (is_given<Bias>) product = product + site_of(query, key).load(bias_);
    return if_past(product, -infinity, query, key);
  }

  [[nodiscard]] INGOT_INLINE V if_kept(V x, T otherwise, Index query, Index key) const {
    if constexpr (is_given<Keep>) x = where(site_of(query, key).load(keep_), x, otherwise);
    return x;
  }

  [[nodiscard]] INGOT_INLINE V if_past(V x, T otherwise, Index query, Index key) const {
    const Index blind = key - lead_ - query;  // lanes
    if (!Shape::is_causal || blind <= 0) return x;
    return where(first_lanes<T, V::width>(static_cast<int>(least(blind, V::width))), otherwise, x);
  }

  // The keys without those at either end that are masked for all these queries. Exporters mask by adding the
  // lowest number, which leaves equal weights to a query that has no other key.
  [[nodiscard]] INGOT_INLINE Range keys_for(Range queries) const {
    const Range all{0, Shape::is_causal ? least(keys_, queries.end + lead_) : keys_};
    if constexpr (!is_given<Keep> && !is_given<Bias>) return all;
    Range seen{all.end, 0};
    for (Index query = queries.begin; query < queries.end; query += V::width) {
      const int live = static_cast<int>(least(V::width, queries.end - query));
      const auto is_masked = [&](Index key) INGOT_INLINE_LAMBDA {
        return score(T{0}, query, key) <= std::numeric_limits<T>::lowest();
      };
      Range own = all;
      while (own.end > own.begin && !any(!is_masked(own.end - 1), live)) --own.end;
      while (own.end > own.begin && !any(!is_masked(own.begin), live)) ++own.begin;
      auto has_none = first_lanes<T, V::width>(live);
      for (Index key = own.begin; key < own.end && any(has_none); ++key) has_none = has_none & is_masked(key);
      if (any(has_none)) return all;
      seen = {least(seen.begin, own.begin), most(seen.end, own.end)};
    }
    return seen;
  }

 private:
  [[no_unique_address]] Keep keep_;
  [[no_unique_address]] Bias bias_;
  T hidden_;
  Index keys_, lead_;
};

// What attention leaves for its gradient, for each vector of queries: weight = e^(score - shift) * share.
template <class T>
struct SoftmaxTotals {
  Vec<T> shift, share;
};

template <class Shape>
INGOT_INLINE Index attention_steps(Sizes sizes) {
  return Shape::Stack::count(sizes) *
         ceil_div(resolve<Shape::queries>(sizes), lanes<typename Shape::Element>) *
         resolve<Shape::keys>(sizes) * (Shape::width + Shape::value_width);
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
