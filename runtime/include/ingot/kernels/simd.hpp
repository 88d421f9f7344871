// One vector register, over the compiler's own vector types. A CPU without vectors computes on 16 bytes, lane
// by lane.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

#if defined(__SSE2__)
#include "ingot/kernels/x86.hpp"
#elif INGOT_NEON
#include <arm_neon.h>
#endif

#if defined(__AVX512BW__) && defined(__AVX512DQ__)
#define INGOT_AVX512 1
#else
#define INGOT_AVX512 0
#endif

namespace ingot::rt {
inline namespace INGOT_ISA {

#if defined(__AVX512F__)
inline constexpr int register_bytes = 64;
#elif defined(__AVX__)
inline constexpr int register_bytes = 32;
#else
inline constexpr int register_bytes = 16;
#endif

// The elements of type T in one register.
template <class T>
inline constexpr int lanes = register_bytes / sizeof(T);

// How an element lies in memory and in a register.
template <class T>
using Stored =
    std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, std::conditional_t<Narrow<T>, std::int16_t, T>>;

template <std::size_t Bytes>
using SignedOfSize = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <int N>
using Sequence = std::make_integer_sequence<int, N>;

// `InMemory` has the alignment of T, without which a Cortex-M loads floats through its integer registers.
template <class T, int N>
struct NativeType {
  using Type __attribute__((vector_size(N * sizeof(T)))) = T;
  using InMemory __attribute__((vector_size(N * sizeof(T)), aligned(alignof(T)), may_alias)) = T;
};

template <class T, int N = lanes<T>>
using Native = typename NativeType<T, N>::Type;

// The lanes of the type that intrinsics take. Those of x86 have one type for all integers.
#if defined(__EMSCRIPTEN__)
template <class T>
using IntrinsicLane = std::conditional_t<std::is_integral_v<T>, std::int32_t, T>;
#elif defined(__SSE2__)
template <class T>
using IntrinsicLane = std::conditional_t<std::is_integral_v<T>, long long, T>;
#else
template <class T>
using IntrinsicLane = T;
#endif

// Intrinsics take it and give it as it is. Its integer arithmetic wraps.
template <class T>
struct Batch {
  using Register = Native<IntrinsicLane<T>>;

  Batch() = default;
  INGOT_INLINE Batch(Register bits) : data(bits) {}
  INGOT_INLINE operator Register() const { return data; }

  INGOT_INLINE static Batch load(const T* from) { return Register(*reinterpret_cast<const InMemory*>(from)); }
  INGOT_INLINE void store(T* to) const { *reinterpret_cast<InMemory*>(to) = Native<T>(data); }

  INGOT_INLINE friend Batch operator+(Batch a, Batch b) { return Register(Terms(a.data) + Terms(b.data)); }
  INGOT_INLINE friend Batch operator-(Batch a, Batch b) { return Register(Terms(a.data) - Terms(b.data)); }
  INGOT_INLINE friend Batch operator*(Batch a, Batch b) { return Register(Terms(a.data) * Terms(b.data)); }

  Register data;

 private:
  using InMemory = typename NativeType<T, lanes<T>>::InMemory;
  using Terms = Native<
      typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>, std::type_identity<T>>::type>;
};

template <class T>
INGOT_INLINE Native<T> to_native(Batch<T> x) {
  return Native<T>(x.data);
}

// Any register's bits as a batch of T.
template <class T, class Bits>
INGOT_INLINE Batch<T> to_batch(Bits x) {
  return __builtin_bit_cast(typename Batch<T>::Register, x);
}

template <class T>
INGOT_INLINE Batch<T> broadcast(T x) {
  return to_batch<T>(x - Native<T>{});
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
