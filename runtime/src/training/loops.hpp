// The optimisers' vector loops, included once for each instruction set. All give the same bits, so that a run
// can resume or spread over different CPUs: none fuses a multiply-add, and sums have a fixed number of lanes.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>

// GCC 12 warns about its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <xsimd/xsimd.hpp>
#pragma GCC diagnostic pop

#include "training/update.hpp"

namespace ingot::training {
namespace {

// V is T or a batch of T, so that one body serves whole vectors and the tail.
template <class V, class T>
V read(const T* from) {
  if constexpr (std::is_same_v<V, T>) {
    return *from;
  } else {
    return V::load_unaligned(from);
  }
}

template <class V, class T>
void write(T* to, V value) {
  if constexpr (std::is_same_v<V, T>) {
    *to = value;
  } else {
    value.store_unaligned(to);
  }
}

template <class T>
double norm_of(const T* values, std::size_t count) {
  using Batch = xsimd::batch<T>;
  constexpr std::size_t stride = 128 / sizeof(T);
  constexpr std::size_t accumulators = stride / Batch::size;
  Batch sums[accumulators];
  for (Batch& sum : sums) sum = Batch(T{0});
  std::size_t at = 0;
  for (; at + stride <= count; at += stride) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < accumulators; ++k) {
      const auto x = read<Batch>(values + at + k * Batch::size);
      sums[k] += x * x;
    }
  }
  T lanes[stride];
  for (std::size_t k = 0; k < accumulators; ++k) write(lanes + k * Batch::size, sums[k]);
  double sum = 0;
  for (const T lane : lanes) sum += lane;
  for (; at < count; ++at) sum += values[at] * values[at];
  if (std::isfinite(sum)) return std::sqrt(sum);

  // The squares of finite gradients can overflow, and those are just the ones that clipping is for.
  double norm = 0;
  for (at = 0; at < count; ++at) norm = std::hypot(norm, static_cast<double>(values[at]));
  return norm;
}

// Updates the elements from `at` on, as far as whole Vs reach, and returns where it stopped.
// The arguments are copies so that stores cannot alias them, and coefficients stay in registers.
template <class T, class V>
std::size_t sweep(const Update update, const Chunk chunk, std::size_t at) {
  using std::max, std::min, std::sqrt;
  constexpr std::size_t lanes = std::is_same_v<V, T> ? 1 : xsimd::batch<T>::size;
  const auto splat = [](double value) { return V(static_cast<T>(value)); };
  auto* weights = reinterpret_cast<T*>(chunk.weights);
  const auto* grads = reinterpret_cast<const T*>(chunk.grads);
  auto* first = reinterpret_cast<T*>(chunk.first_moment);
  auto* second = reinterpret_cast<T*>(chunk.second_moment);
  auto* slow = update.lookahead_rate ? reinterpret_cast<T*>(chunk.slow_weights) : nullptr;
  const V grad_scale = splat(update.grad_scale);
  const V coupled_decay = splat(update.coupled_decay);
  const V first_keep = splat(update.first_keep);
  const V first_take = splat(update.first_take);
  const V second_keep = splat(update.second_keep);
  const V second_take = splat(update.second_take);
  const V epsilon = splat(update.epsilon);
  const V weight_keep = splat(update.weight_keep);
  const V step_size = splat(update.step_size);
  const V low = splat(update.min);
  const V high = splat(update.max);
  const V lookahead_rate = splat(update.lookahead_rate.value_or(0));
  const bool decays = update.coupled_decay != 0;
  const bool clips = std::isfinite(update.min) || std::isfinite(update.max);

  for (; at + lanes <= chunk.count; at += lanes) {
    V w = read<V>(weights + at);
    V g = grad_scale * read<V>(grads + at);
    if (decays) g += coupled_decay * w;
    V direction = g;
    if (first != nullptr) {
      const V m = first_keep * read<V>(first + at) + first_take * g;
      write(first + at, m);
      direction = update.nesterov ? g + first_keep * m : m;
    }
    if (second != nullptr) {
      const V v = second_keep * read<V>(second + at) + second_take * g * g;
      write(second + at, v);
      if (update.adaptive) direction /= sqrt(v) + epsilon;
    }
    w = weight_keep * w - step_size * direction;
    if (slow != nullptr) {
      const V start = read<V>(slow + at);
      w = start + lookahead_rate * (w - start);
      write(slow + at, w);
    }
    if (clips) w = min(max(w, low), high);
    write(weights + at, w);
  }
  return at;
}

template <class T>
void apply_as(const Update& update, const Chunk& chunk) {
  const std::size_t tail = sweep<T, xsimd::batch<T>>(update, chunk, 0);
  sweep<T, T>(update, chunk, tail);
}

// Flattened, so that the linker cannot swap in a copy of a function built for another CPU.
[[gnu::flatten]] inline double grad_norm(const Chunk& chunk) {
  return chunk.is_double ? norm_of(reinterpret_cast<const double*>(chunk.grads), chunk.count)
                         : norm_of(reinterpret_cast<const float*>(chunk.grads), chunk.count);
}

[[gnu::flatten]] inline void apply(const Update& update, const Chunk& chunk) {
  return chunk.is_double ? apply_as<double>(update, chunk) : apply_as<float>(update, chunk);
}

}  // namespace
}  // namespace ingot::training
