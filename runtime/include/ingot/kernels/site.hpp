// A site is a place in a kernel's axes. It is all that the kernel's body knows about the loops around it.
#pragma once

#include "ingot/kernels/memory.hpp"
#include "ingot/kernels/scope.hpp"
#include "ingot/kernels/view.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// Stack storage for the values of one row, in whole Vecs. Its strides count lanes.
template <class T, int W, Index Slots, Index... Strides>
struct Cache {
  INGOT_INLINE Cache() {}  // unlike a defaulted one, this never clears the slots

  Lanes<T, W> slots[Slots];
};

// Covers `Live` of W lanes, from `index` on along `Axis`. With Live = some_lanes, `count` says how many.
template <int W, int Live, int Rank, int Axis = Rank - 1>
struct Site {
  static constexpr int width = W;
  static constexpr int vector_axis = Axis;

  Index index[Rank];
  int count = Live;

  [[nodiscard]] INGOT_INLINE int live() const { return Live == some_lanes ? count : Live; }

  // The same place, with another number of lanes.
  template <int Lanes>
  [[nodiscard]] INGOT_INLINE Site<W, Lanes, Rank, Axis> covering(int lane_count = Lanes) const {
    return covering<Lanes>(lane_count, Sequence<Rank>{});
  }

  template <class T>
  [[nodiscard]] INGOT_INLINE auto splat(T scalar) const {
    if constexpr (std::is_same_v<T, bool>) {
      return cast<bool>(Vec<typename BoolMask<W>::Element, W>(scalar));
    } else {
      // An i32 is written as an int, which on bare Arm is another type than int32_t.
      return Vec<std::conditional_t<std::is_same_v<T, int>, std::int32_t, T>, W>(scalar);
    }
  }

  template <class T, auto... Strides>
  [[nodiscard]] INGOT_INLINE auto load(View<T, Strides...> view) const {
    using Element = std::remove_const_t<T>;
    constexpr Size step = lane_step<Strides...>;
    const auto* from = reinterpret_cast<const Stored<Element>*>(view.data + offset(view));
    if constexpr (step == 0) {
      return splat(view.data[offset(view)]);
    } else if constexpr (step.varies()) {
      return from_stored<Element>(load_spaced<W>(from, view.template stride<Axis>(), live()));
    } else if constexpr (Narrow<Element>) {
      return load_lanes<W, Live, step.factor>(view.data + offset(view), count);
    } else {
      return from_stored<Element>(load_lanes<W, Live, step.factor>(from, count));
    }
  }

  template <class T, auto... Strides>
  [[nodiscard]] INGOT_INLINE Vec<T, W> load(Positions<T, Strides...> positions) const {
    const Index first = positions.start + offset(positions);
    if constexpr (lane_step<Strides...> == 0) {
      return static_cast<T>(first);
    } else {
      using Counter = std::conditional_t<std::is_integral_v<T>, T, std::int64_t>;
      return cast<T>(static_cast<Counter>(first) +
                     iota<Counter, W>() * static_cast<Counter>(positions.template stride<Axis>()));
    }
  }

  template <class T, Index Slots, Index... Strides>
  [[nodiscard]] INGOT_INLINE Lanes<T, W> load(const Cache<T, W, Slots, Strides...>& cache) const {
    return cache.slots[static_cast<std::size_t>(offset(Strided<Strides...>{})) / W];
  }

  template <class T, auto... Strides, class Value>
  INGOT_INLINE void store(View<T, Strides...> view, Value value) const {
    constexpr Size step = lane_step<Strides...>;
    auto* to = reinterpret_cast<Stored<T>*>(view.data + offset(view));
    if constexpr (step.varies()) {
      store_spaced(to, view.template stride<Axis>(), to_stored<T, W>(value), live());
    } else if constexpr (Narrow<T>) {
      store_lanes<Live, step.factor>(view.data + offset(view), Vec<T, W>(value), count);
    } else {
      store_lanes<Live, step.factor>(to, to_stored<T, W>(value), count);
    }
  }

  template <class T, Index Slots, Index... Strides, class Value>
  INGOT_INLINE void store(Cache<T, W, Slots, Strides...>& cache, Value value) const {
    auto& slot = cache.slots[static_cast<std::size_t>(offset(Strided<Strides...>{})) / W];
    if constexpr (is_mask<Value>) {
      slot = mask_for<typename BoolMask<W>::Element>(value);
    } else {
      slot = value;
    }
  }

  template <class T, auto... Strides, class Value>
  INGOT_INLINE void add(View<T, Strides...> view, Value value) const {
    if constexpr (lane_step<Strides...> != 0) {
      store(view, load(view) + value);
    } else {
      const Vec<T, W> terms = value;
      for (int lane = 0; lane < live(); ++lane) add_to(view.data[offset(view)], terms[lane]);
    }
  }

  template <class T, auto... Strides, class I, auto... IndexStrides>
  [[nodiscard]] INGOT_INLINE auto gather(View<T, Strides...> view, View<I, IndexStrides...> indices,
                                         Index stride) const {
    if constexpr (lane_step<IndexStrides...> == 0) {
      return load(view.moved_by(indices.data[offset(indices)] * stride));
    } else {
      using Element = std::remove_const_t<T>;
      const int last = live() - 1;
      return from_stored<Element>(generate<Stored<Element>, W, (Live == some_lanes ? W : Live)>(
          [=, place = places(view, indices, stride)](int wanted) {
            return *reinterpret_cast<const Stored<Element>*>(place(wanted < last ? wanted : last));
          }));
    }
  }

  template <class T, auto... Strides, class I, auto... IndexStrides, class Value>
  INGOT_INLINE void scatter_add(View<T, Strides...> view, View<I, IndexStrides...> indices, Index stride,
                                Value value) const {
    if constexpr (lane_step<IndexStrides...> == 0) {
      add(view.moved_by(indices.data[offset(indices)] * stride), value);
    } else {
      const auto place = places(view, indices, stride);
      const Vec<T, W> terms = value;
      for (int lane = 0; lane < live(); ++lane) add_to(*place(lane), terms[lane]);
    }
  }

  template <class T, auto... Strides, class I, auto... IndexStrides, class Value>
  INGOT_INLINE void scatter(View<T, Strides...> view, View<I, IndexStrides...> indices, Index stride,
                            Value value) const {
    if constexpr (lane_step<IndexStrides...> == 0 && lane_step<Strides...> != 0) {
      store(view.moved_by(indices.data[offset(indices)] * stride), value);
    } else {
      const auto place = places(view, indices, stride);
      const auto updates = to_stored<T, W>(value);
      for (int lane = 0; lane < live(); ++lane) *reinterpret_cast<Stored<T>*>(place(lane)) = updates[lane];
    }
  }

  // Raises fault `id` if a live lane is false.
  template <class T>
  INGOT_INLINE void require(Mask<T, W> ok, const Scope& scope, int id) const {
    if (any(!ok, live())) [[unlikely]] {
      scope.faults->raise(id);
    }
  }

  // Where this site lies at the given strides.
  template <auto... Strides>
  [[nodiscard]] INGOT_INLINE Index offset(const Strided<Strides...>& strides) const {
    static_assert(sizeof...(Strides) == Rank, "a view has one stride for each axis of its kernel");
    return offset(strides, Sequence<Rank>{});
  }

 private:
  // The distance between neighbouring lanes.
  template <auto... Strides>
  static constexpr Size lane_step = Strided<Strides...>::strides[Axis];

  template <class Strides, int... Axes>
  [[nodiscard]] INGOT_INLINE Index offset(const Strides& strides,
                                          std::integer_sequence<int, Axes...> /*axes*/) const {
    return (... + (index[Axes] * strides.template stride<Axes>()));
  }

  // A function from a lane to its element of `view`, moved by `stride` times its index.
  [[nodiscard]] INGOT_INLINE auto places(auto view, auto indices, Index stride) const {
    return [=, first = view.data + offset(view),
            chosen = indices.data + offset(indices)](int lane) INGOT_INLINE_LAMBDA {
      return first +
             (lane * view.template stride<Axis>() + chosen[lane * indices.template stride<Axis>()] * stride);
    };
  }

  template <int Lanes, int... Axes>
  [[nodiscard]] INGOT_INLINE Site<W, Lanes, Rank, Axis> covering(
      int lane_count, std::integer_sequence<int, Axes...> /*axes*/) const {
    return {{index[Axes]...}, lane_count};
  }

  template <class T>
  INGOT_INLINE static void add_to(T& total, T term) {
    if constexpr (std::is_integral_v<T>) {
      total = scalar::add(total, term);
    } else {
      total += term;
    }
  }
};

// The site at the given indices, of which the last is along the vector axis: site<16, 10>(row, column).
template <int W, int Live = W, class... Indices>
INGOT_INLINE Site<W, Live, sizeof...(Indices)> site(Indices... indices) {
  return {{static_cast<Index>(indices)...}};
}

// Reads `view`, moved by Stride times each of `indices`, which must be in range.
template <auto Stride, class At, class Source, class Indices>
INGOT_INLINE auto gather(const At& at, Source view, Indices indices, Sizes sizes = {}) {
  return at.gather(view, indices, resolve<Stride>(sizes));
}

// Adds to the elements that gather would read, in the lanes' order.
template <auto Stride, class At, class Target, class Indices, class Value>
INGOT_INLINE void scatter_add(const At& at, Target view, Indices indices, Value value, Sizes sizes = {}) {
  at.scatter_add(view, indices, resolve<Stride>(sizes), value);
}

// Overwrites them instead, so that of repeated indices the last wins.
template <auto Stride, class At, class Target, class Indices, class Value>
INGOT_INLINE void scatter(const At& at, Target view, Indices indices, Value value, Sizes sizes = {}) {
  at.scatter(view, indices, resolve<Stride>(sizes), value);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
