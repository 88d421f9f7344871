// Any generated Params, Grads or State, seen through its table. Files, optimisers and MPI use nothing else.
#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "ingot/tensor_info.hpp"

namespace ingot {

template <class T>
concept TensorStruct = requires {
  { *T::tensors().data() } -> std::convertible_to<TensorInfo>;
};

// Owns nothing.
template <class Byte>
struct BasicMembers {
  std::span<const TensorInfo> table{};
  Byte* base = nullptr;
  std::string_view prefix{};             // goes before each name in a file
  std::span<const std::string> spare{};  // the names of tensors that a file may hold to no effect

  [[nodiscard]] std::span<Byte> bytes(const TensorInfo& info) const {
    if constexpr (!std::is_const_v<Byte>) lend(info);
    return {base + info.offset, info.bytes()};
  }
  // Tells a TableGradient that any of its rows may be written.
  void lend(const TensorInfo& info) const {
    if (info.marks_rows) base[info.offset + info.bytes()] = std::byte{1};
  }
  // What a TableGradient keeps after its elements: a byte that is set once it is lent, and the marks.
  [[nodiscard]] const std::byte* marks(const TensorInfo& info) const {
    return info.marks_rows ? base + info.offset + info.bytes() : nullptr;
  }
  [[nodiscard]] BasicMembers members() const { return *this; }
  operator BasicMembers<const std::byte>() const requires(!std::is_const_v<Byte>) {
    return {table, base, prefix, spare};
  }
};

using Members = BasicMembers<std::byte>;
using ConstMembers = BasicMembers<const std::byte>;

// It is `static` so that its table is too: two plug-ins whose graphs have one name would otherwise share it.
template <TensorStruct T>
static auto members_of(T& object) {
  static constexpr auto table = T::tensors();
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return BasicMembers<Byte>{table, reinterpret_cast<Byte*>(&object)};
}

// For whatever describes itself, as an Optimiser does.
template <class T>
requires(!TensorStruct<T>) auto members_of(T& object) -> decltype(object.members()) {
  return object.members();
}

template <class T>
using MembersOf = decltype(members_of(std::declval<T&>()));

// What `prefixed` gives. Its type remembers the struct, so that `save` and `load` can tell what they are
// given.
template <class T>
struct Prefixed : MembersOf<T> {};

// Lets one file hold two sets of the same names, or reads a file whose names start with "module.".
template <TensorStruct T>
Prefixed<T> prefixed(std::string_view prefix, T& object) {
  Prefixed<T> members{members_of(object)};
  members.prefix = prefix;
  return members;
}

}  // namespace ingot
