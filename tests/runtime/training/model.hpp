// A model as the compiler would generate it, with every trainable dtype and sizes that leave vector tails.
#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "ingot/members.hpp"

namespace model {

using ingot::DType;
using ingot::TensorInfo;

struct Params {
  alignas(64) std::array<std::int32_t, 4> table{};
  alignas(64) std::array<float, 35> fc_weight{};
  alignas(64) std::array<double, 5> fc_bias{};
  alignas(64) std::array<std::complex<float>, 3> filter{};
  alignas(64) std::array<std::complex<double>, 2> phase{};

  static constexpr std::array<TensorInfo, 5> tensors() {
    return {{{"table", DType::i32, 1, {4}, offsetof(Params, table)},
             {"fc.weight", DType::f32, 2, {5, 7}, offsetof(Params, fc_weight)},
             {"fc.bias", DType::f64, 1, {5}, offsetof(Params, fc_bias)},
             {"filter", DType::c64, 1, {3}, offsetof(Params, filter)},
             {"phase", DType::c128, 1, {2}, offsetof(Params, phase)}}};
  }
  bool operator==(const Params&) const = default;
};

struct Grads {
  alignas(64) std::array<float, 35> fc_weight{};
  alignas(64) std::array<double, 5> fc_bias{};
  alignas(64) std::array<std::complex<float>, 3> filter{};
  alignas(64) std::array<std::complex<double>, 2> phase{};

  static constexpr std::array<TensorInfo, 4> tensors() {
    return {{{"fc.weight", DType::f32, 2, {5, 7}, offsetof(Grads, fc_weight)},
             {"fc.bias", DType::f64, 1, {5}, offsetof(Grads, fc_bias)},
             {"filter", DType::c64, 1, {3}, offsetof(Grads, filter)},
             {"phase", DType::c128, 1, {2}, offsetof(Grads, phase)}}};
  }
};

struct State {
  alignas(64) std::array<bool, 3> seen{};

  static constexpr std::array<TensorInfo, 1> tensors() {
    return {{{"seen", DType::boolean, 1, {3}, offsetof(State, seen), true}}};
  }
  bool operator==(const State&) const = default;
};

struct Empty {
  static constexpr std::array<TensorInfo, 0> tensors() { return {}; }
};

// Two entries' lists.
inline constexpr std::array<std::string_view, 2> dense_trained{"fc.weight", "fc.bias"};
inline constexpr std::array<std::string_view, 2> complex_trained{"filter", "phase"};

template <class T, std::size_t N>
std::span<T> reals(std::array<T, N>& values) {
  return values;
}

template <class T, std::size_t N>
std::span<T> reals(std::array<std::complex<T>, N>& values) {
  return {reinterpret_cast<T*>(values.data()), 2 * N};
}

// Calls visit(a's numbers, b's numbers) for each trainable parameter.
template <class A, class B, class Visit>
void zip(A& a, B& b, Visit visit) {
  visit(reals(a.fc_weight), reals(b.fc_weight));
  visit(reals(a.fc_bias), reals(b.fc_bias));
  visit(reals(a.filter), reals(b.filter));
  visit(reals(a.phase), reals(b.phase));
}

// A noisy bowl: the same as `set_gradient` in data/record.py.
template <class T>
void set_gradients(std::span<T> weights, std::span<T> grads, std::int64_t step) {
  for (std::int64_t i = 0; i < std::ssize(weights); ++i) {
    grads[i] = weights[i] / 2 + static_cast<T>((7 * i + 13 * step + i * step) % 23 - 11) / 8;
  }
}

inline void set_gradients(Params& params, Grads& grads, std::int64_t step) {
  zip(params, grads, [&](auto weights, auto out) { set_gradients(weights, out, step); });
}

}  // namespace model
