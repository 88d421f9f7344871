// The values that kernels compute on: W lanes of any element type, and the masks that comparing them gives.
#pragma once

#include "ingot/kernels/batch_mask.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// W lanes of a wide type take several registers; those of a narrow one take the low part of one.
template <class T, int W>
inline constexpr int registers_for = W > lanes<T> ? W / lanes<T> : 1;

template <class T, int W = lanes<T>>
struct Vec {
  using Element = T;
  static constexpr int width = W;
  static constexpr int parts = registers_for<T, W>;

  Vec() = default;
  INGOT_INLINE Vec(T scalar) : Vec(broadcast(scalar)) {}

  // The same register in every part.
  INGOT_INLINE explicit Vec(Batch<T> each) {
#pragma GCC unroll 8
    for (int i = 0; i < parts; ++i) part[i] = each;
  }

  INGOT_INLINE T operator[](int lane) const { return to_native(part[lane / lanes<T>])[lane % lanes<T>]; }

  Batch<T> part[parts];
};

// W truth values, in the form that selects between elements of type T.
template <class T, int W = lanes<T>>
struct Mask {
  using Element = T;
  static constexpr int width = W;
  static constexpr int parts = registers_for<T, W>;

  BatchMask<T> part[parts];
};

// The mask that fills one register, for truth values that no comparison gave a type.
template <int W>
using BoolMask = Mask<SignedOfSize<(W < register_bytes ? register_bytes / W : 1)>, W>;

// What holds W elements of type T, bool included.
template <class T, int W>
using Lanes = std::conditional_t<std::is_same_v<T, bool>, BoolMask<W>, Vec<T, W>>;

template <class V>
inline constexpr bool is_vec = false;
template <class T, int W>
inline constexpr bool is_vec<Vec<T, W>> = true;

template <class V>
inline constexpr bool is_mask = false;
template <class T, int W>
inline constexpr bool is_mask<Mask<T, W>> = true;

template <class A>
concept VecOrScalar = is_vec<A> || std::is_arithmetic_v<A>;

// The Vec among operands of which the others may be scalars.
template <VecOrScalar A, VecOrScalar B>
requires(is_vec<A> || is_vec<B>) using VecOf = std::conditional_t<is_vec<A>, A, B>;

// Applies a function of registers to each part of its operands.
template <class Result, class Function, class... Operands>
INGOT_INLINE Result by_part(Function function, Operands... operands) {
  if constexpr (Result::parts == 1) {
    Result result;
    result.part[0] = function(operands.part[0]...);
    return result;
  } else {
    Result result;
#pragma GCC unroll 8
    for (int i = 0; i < Result::parts; ++i) result.part[i] = function(operands.part[i]...);
    return result;
  }
}

namespace detail {

template <class T, int W, int First, class Function, int... Lane>
INGOT_INLINE Batch<T> generate_register(Function function, std::integer_sequence<int, Lane...> /*lanes*/) {
  return to_batch<T>(Native<T>{(First + Lane < W ? static_cast<T>(function(First + Lane)) : T{})...});
}

template <class T, int W, int Count, class Function, int... Part>
INGOT_INLINE Vec<T, W> generate_parts(Function function, std::integer_sequence<int, Part...> /*parts*/) {
  Vec<T, W> result;
  ((result.part[Part] = generate_register<T, Count, Part * lanes<T>>(function, Sequence<lanes<T>>{})), ...);
  return result;
}

}  // namespace detail

// function(0) ... function(Count - 1), then zeros, assembled in registers.
template <class T, int W, int Count = W, class Function>
INGOT_INLINE Vec<T, W> generate(Function function) {
  return detail::generate_parts<T, W, Count>(function, Sequence<registers_for<T, W>>{});
}

// 0, 1, 2 ...
template <class T, int W>
INGOT_INLINE Vec<T, W> iota() {
  return generate<T, W>([](int lane) { return lane; });
}

// Applies a scalar function to each lane: the slow way, for what has no vector form.
template <class T, int W, class Function, class... Rest>
INGOT_INLINE Vec<T, W> by_lane(Function function, Vec<T, W> first, Rest... rest) {
  Vec<T, W> result = first;
  T values[W];
  for (int lane = 0; lane < W; ++lane) values[lane] = function(first[lane], rest[lane]...);
  __builtin_memcpy(static_cast<void*>(result.part), values, sizeof values);
  return result;
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
