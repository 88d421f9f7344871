// Moving the live lanes of a Vec to and from memory, at any stride.
#pragma once

#include "ingot/kernels/arithmetic.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// As a number of live lanes: fewer than all, and known only at run time.
inline constexpr int some_lanes = 0;

namespace detail {

template <class T, int... Lane>
INGOT_INLINE Batch<T> even_lanes(Batch<T> low, Batch<T> high, std::integer_sequence<int, Lane...> /*lanes*/) {
  return to_batch<T>(__builtin_shufflevector(to_native(low), to_native(high), (2 * Lane)...));
}

template <int Count, class T, int... Lane>
INGOT_INLINE Batch<T> reverse_first(Batch<T> x, std::integer_sequence<int, Lane...> /*lanes*/) {
  return to_batch<T>(
      __builtin_shufflevector(to_native(x), to_native(x), (Lane < Count ? Count - 1 - Lane : Lane)...));
}

// Up to 8 bytes, in pieces that are powers of two. One memcpy of 3 bytes would go through the stack, where
// the wider load that follows must wait for the stores.
template <std::size_t Bytes>
INGOT_INLINE std::uint64_t load_few_bytes(const void* from) {
  constexpr std::size_t piece = Bytes >= 8 ? 8 : Bytes >= 4 ? 4 : Bytes >= 2 ? 2 : 1;
  std::make_unsigned_t<SignedOfSize<piece>> low = 0;
  __builtin_memcpy(&low, from, piece);
  if constexpr (piece == Bytes) {
    return low;
  } else {
    return low | load_few_bytes<Bytes - piece>(static_cast<const std::byte*>(from) + piece) << (8 * piece);
  }
}

// One register, of whose lanes the first `Count` are read. Count may exceed the register.
template <Index Stride, int Count, class T>
INGOT_INLINE Batch<T> load_register(const T* from) {
  constexpr int size = lanes<T>;
  if constexpr (Count > size) {
    return load_register<Stride, size>(from);
  } else if constexpr (Count <= 0) {
    return broadcast(T{0});
  } else if constexpr (Stride == 1 && Count == size) {
    return Batch<T>::load(from);
  } else if constexpr (Stride == 1 && Count * sizeof(T) <= 8 && sizeof(T) < 4) {
    return to_batch<T>(Native<std::uint64_t>{load_few_bytes<Count * sizeof(T)>(from)});
#if defined(__AVX512F__)
  } else if constexpr (Stride == 1 && Count * sizeof(T) == 16 && sizeof(T) < 4) {
    return to_batch<T>(_mm512_zextsi128_si512(_mm_loadu_si128(reinterpret_cast<const __m128i*>(from))));
#endif
  } else if constexpr (Stride == 1 && Count > 1) {
    return load_first(from, Count);
  } else if constexpr (Stride == -1) {
    return reverse_first<Count>(load_register<1, Count>(from - (Count - 1)), Sequence<size>{});
  } else if constexpr ((Stride == 2 || Stride == 4) && Count > 4) {
    constexpr int span = 2 * Count - 1;
    const T* upper = span > size ? from + size * Stride / 2 : from;
    return even_lanes(load_register<Stride / 2, span>(from), load_register<Stride / 2, span - size>(upper),
                      Sequence<size>{});
  } else {
    return generate<T, size, Count>([=](int lane) { return from[lane * Stride]; }).part[0];
  }
}

template <int Count, class T>
INGOT_INLINE void store_register(T* to, Batch<T> x) {
  if constexpr (Count >= lanes<T>) {
    x.store(to);
  } else if constexpr (Count > 0 && (Count & (Count - 1)) == 0) {
    // A narrower plain store, which later loads can be forwarded from.
    __builtin_memcpy(to, &x.data, Count * sizeof(T));
  } else if constexpr (Count > 0) {
    store_first(to, x, Count);
  }
}

template <int W, int Live, Index Stride, class T, int... Part>
INGOT_INLINE Vec<T, W> load_parts(const T* from, std::integer_sequence<int, Part...> /*parts*/) {
  Vec<T, W> result;
  ((result.part[Part] = load_register<Stride, Live - Part * lanes<T>>(
        Part * lanes<T> < Live ? from + Part * lanes<T> * Stride : from)),
   ...);
  return result;
}

template <int Live, class T, int W, int... Part>
INGOT_INLINE void store_parts(T* to, Vec<T, W> x, std::integer_sequence<int, Part...> /*parts*/) {
  (store_register<Live - Part * lanes<T>>(to + Part * lanes<T>, x.part[Part]), ...);
}

}  // namespace detail

// A bool is a byte in memory and a mask in a kernel. A narrow float is moved as its bits.
template <class T, int W>
INGOT_INLINE Lanes<T, W> from_stored(Vec<Stored<T>, W> stored) {
  if constexpr (std::is_same_v<T, bool>) {
    return mask_for<typename BoolMask<W>::Element>(cast<bool>(stored));
  } else {
    return Vec<T, W>(stored);
  }
}

template <class T, int W, class Value>
INGOT_INLINE Vec<Stored<T>, W> to_stored(Value value) {
  if constexpr (is_mask<Value>) {
    return cast<Stored<T>>(value);
  } else if constexpr (Narrow<T>) {
    return Vec<T, W>(value).stored();
  } else {
    return value;
  }
}

// Like load_lanes and store_lanes, at a stride that only the call knows.
template <int W, class T>
INGOT_INLINE Vec<T, W> load_spaced(const T* from, Index stride, int count) {
  return generate<T, W>([=](int lane) { return from[(lane < count ? lane : 0) * stride]; });
}

template <class T, int W>
INGOT_INLINE void store_spaced(T* to, Index stride, Vec<T, W> x, int count) {
  for (int lane = 0; lane < count; ++lane) to[lane * stride] = x[lane];
}

// from[0], from[Stride] ... in the first `count` of W lanes. `Live` is that count, or some_lanes.
template <int W, int Live = W, Index Stride = 1, class T>
INGOT_INLINE Vec<T, W> load_lanes(const T* from, int count = Live) {
  if constexpr (Narrow<T> && Stride == 1 && Live == W && W % lanes<float> == 0) {
    Vec<T, W> result;
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i)
      __builtin_memcpy(&result.part[i], from + i * lanes<float>, sizeof(NarrowBits));
    return result;
  } else if constexpr (Narrow<T>) {
    return Vec<T, W>(load_lanes<W, Live, Stride>(reinterpret_cast<const Stored<T>*>(from), count));
  } else if constexpr (Stride == 0) {
    return *from;
  } else if constexpr (Live != some_lanes) {
    return detail::load_parts<W, Live, Stride>(from, Sequence<registers_for<T, W>>{});
  } else if constexpr (Stride == 1) {
    Vec<T, W> result = T{0};
#pragma GCC unroll 8
    for (int i = 0; i < result.parts; ++i) {
      const int left = count - i * lanes<T>;
      if (left > 0) result.part[i] = load_first(from + i * lanes<T>, left < lanes<T> ? left : lanes<T>);
    }
    return result;
  } else {
    return load_spaced<W>(from, Stride, count);
  }
}

template <int Live, Index Stride = 1, class T, int W>
INGOT_INLINE void store_lanes(T* to, Vec<T, W> x, int count = Live) {
  if constexpr (Narrow<T> && Stride == 1 && Live == W && W % lanes<float> == 0) {
#pragma GCC unroll 8
    for (int i = 0; i < x.parts; ++i)
      __builtin_memcpy(static_cast<void*>(to + i * lanes<float>), &x.part[i], sizeof(NarrowBits));
  } else if constexpr (Narrow<T>) {
    store_lanes<Live, Stride>(reinterpret_cast<Stored<T>*>(to), x.stored(), count);
  } else if constexpr (Stride == 1 && Live != some_lanes) {
    detail::store_parts<Live>(to, x, Sequence<(Live + lanes<T> - 1) / lanes<T>>{});
  } else if constexpr (Stride == 1) {
#pragma GCC unroll 8
    for (int i = 0; i < x.parts; ++i) {
      const int left = count - i * lanes<T>;
      if (left > 0) store_first(to + i * lanes<T>, x.part[i], left < lanes<T> ? left : lanes<T>);
    }
#if INGOT_AVX512
  } else if constexpr (Live == lanes<T> && W == Live && 1 < Stride && Stride <= 4) {
    store_spread<Stride, 0>(to, x.part[0], Sequence<W>{});
#endif
  } else if constexpr (Live != some_lanes) {
#pragma GCC unroll 16
    for (int lane = 0; lane < Live; ++lane) to[lane * Stride] = x[lane];
  } else {
    store_spaced(to, Stride, x, count);
  }
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
