// What the hunt and the generated code's callers share.
#pragma once

#include <cstring>
#include <new>
#include <span>

#include "ingot/tensor_info.hpp"
#include "ingot/workspace.hpp"

namespace ingot::hunt {

// Becomes whichever span it initialises.
struct Bytes : std::span<std::byte> {
  template <class Span, class T = typename Span::element_type>
  operator Span() const {
    return {reinterpret_cast<T*>(data()), size() / sizeof(T)};
  }
};

class Bridge {
 public:
  WorkspaceOptions options{};
  std::uint64_t seed = 0;
  std::array<Index, max_ranges> dims{};
  std::array<Index, max_ranges> named_dims{};  // the same, with those unset that the spans must tell

  // Memory that is all NaN, and ends at a page that cannot be touched.
  virtual Bytes allocate(std::size_t size, std::size_t alignment) = 0;
  // The caller's tensor in such memory, or nothing. `role` is an ir::Role.
  virtual Bytes span(int role, std::string_view name) = 0;
  // Puts the caller's tensors into a struct's members.
  virtual void lend(int role, void* object, std::span<const TensorInfo> members) = 0;

  template <class Dims>
  static Dims as(const std::array<Index, max_ranges>& values) {
    Dims dims;
    std::memcpy(static_cast<void*>(&dims), values.data(), sizeof dims);
    return dims;
  }

  template <class T>
  T& make() {
    return *new (allocate(sizeof(T), alignof(T)).data()) T;
  }
  template <class T>
  T& make(int role) {
    T& object = make<T>();
    lend(role, &object, T::tensors());
    return object;
  }

 protected:
  ~Bridge() = default;
};

}  // namespace ingot::hunt
