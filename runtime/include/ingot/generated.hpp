// All that a generated header includes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <string_view>
#include <type_traits>

#include "ingot/inference.hpp"
#include "ingot/snapshot.hpp"
#include "ingot/status.hpp"
#include "ingot/tensor_info.hpp"
#include "ingot/workspace.hpp"

namespace ingot {

// Goes up whenever generated code and the runtime stop fitting each other, or a packed layout changes.
inline constexpr int generated_code_version = 5;

template <class T>
inline constexpr T infinity = std::numeric_limits<T>::infinity();
template <class T>
inline constexpr T not_a_number = std::numeric_limits<T>::quiet_NaN();

// The span of a tensor with one element, or one for each row, which a plain variable can also fill.
template <class T>
struct ScalarSpan : std::span<T> {
  using std::span<T>::span;
  constexpr ScalarSpan(std::span<T> elements) : std::span<T>(elements) {}
  // Never a temporary, which would be gone before the call.
  template <class Variable>
  requires std::is_convertible_v<Variable (*)[], T (*)[]>
  constexpr ScalarSpan(Variable& variable) : std::span<T>(&variable, 1) {}
};

// `object = {}` prefers an assignment from this type to the usual one, whose temporary might not fit on the
// stack. So the generated structs have such an assignment, which resets them in place.
enum class EmptyBraces : bool {};

// The initial value of a member of State, in which a pattern repeats.
template <class T, std::size_t N>
std::array<T, N> filled(std::initializer_list<T> pattern) {
  std::array<T, N> elements;
  for (std::size_t i = 0; i != N; ++i) elements[i] = pattern.begin()[i % pattern.size()];
  return elements;
}

// The same for a learned member, where the weights are embedded.
template <class T, std::size_t N>
std::array<T, N> copied(const char* bytes) {
  std::array<T, N> elements;
  std::string_view(bytes, sizeof elements).copy(reinterpret_cast<char*>(elements.data()), sizeof elements);
  return elements;
}

}  // namespace ingot
