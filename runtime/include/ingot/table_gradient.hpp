// The member of Grads for a large table, of which a batch touches only some rows.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "ingot/generated.hpp"
#include "ingot/kernels/target.hpp"

namespace ingot {

// It serves as a std::array, and knows which rows `backward` has touched, so that `zero_grads` and the
// optimisers can pass over the others. Whoever takes a reference that is not const could write anywhere at
// any time, so from then on all rows count as touched.
template <class T, std::size_t Rows, std::size_t Columns>
class TableGradient {
 public:
  using Array = std::array<T, Rows * Columns>;
  using value_type = T;

  TableGradient() = default;
  TableGradient(const TableGradient&) = default;
  ~TableGradient() = default;

  // A reference that was lent stays valid across assignments, so none of them clears `is_lent_`.
  TableGradient& operator=(const TableGradient& other) {
    if (this == &other) return *this;
    elements_ = other.elements_;
    is_lent_ |= other.is_lent_;
    __builtin_memcpy(marks_, other.marks_, sizeof marks_);
    return *this;
  }
  TableGradient& operator=(EmptyBraces) {
    elements_.fill(T{});
    __builtin_memset(marks_, 0, sizeof marks_);
    return *this;
  }
  TableGradient& operator=(const Array& other) {
    lend() = other;
    return *this;
  }
  operator const Array&() const { return elements_; }
  operator Array&() { return lend(); }
  friend bool operator==(const TableGradient& a, const TableGradient& b) {
    return a.elements_ == b.elements_;
  }
  friend bool operator==(const TableGradient& a, const Array& b) { return a.elements_ == b; }

  [[nodiscard]] static constexpr std::size_t size() { return Rows * Columns; }
  [[nodiscard]] static constexpr bool empty() { return false; }
  [[nodiscard]] const T* data() const { return elements_.data(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  [[nodiscard]] const T* cbegin() const { return begin(); }
  [[nodiscard]] const T* cend() const { return end(); }
  [[nodiscard]] const T& front() const { return elements_.front(); }
  [[nodiscard]] const T& back() const { return elements_.back(); }
  [[nodiscard]] const T& at(std::size_t i) const { return elements_.at(i); }
  const T& operator[](std::size_t i) const { return elements_[i]; }
  T* data() { return lend().data(); }
  T* begin() { return data(); }
  T* end() { return data() + size(); }
  T& front() { return lend().front(); }
  T& back() { return lend().back(); }
  T& at(std::size_t i) { return lend().at(i); }
  T& operator[](std::size_t i) { return lend()[i]; }
  void fill(const T& value) { lend().fill(value); }

  // The rest is for generated code, which marks each row that it adds to.
  T* unmarked_data() { return elements_.data(); }
  std::uint8_t* marks() { return marks_; }

  INGOT_ANY_CPU void clear() {
    auto* const first = reinterpret_cast<T*>(&elements_);
    if (is_lent_ != 0) __builtin_memset(static_cast<void*>(first), 0, sizeof elements_);
    for (std::size_t row = 0; row < Rows && is_lent_ == 0; ++row) {
      if (marks_[1 + row] != 0)
        __builtin_memset(static_cast<void*>(first + row * Columns), 0, Columns * sizeof(T));
    }
    __builtin_memset(marks_, 0, sizeof marks_);
  }

 private:
  Array& lend() {
    if (is_lent_ == 0) is_lent_ = 1;
    return elements_;
  }

  // BasicMembers counts on this layout.
  Array elements_;
  std::uint8_t is_lent_;
  std::uint8_t marks_[1 + Rows];  // the first is for the index -1
};

// `grads = {}`, for a Grads that has such members.
template <class Grads>
Grads& reset_gradients(Grads& grads) {
  for (const TensorInfo& info : Grads::tensors()) {
    std::byte* const elements = reinterpret_cast<std::byte*>(&grads) + info.offset;
    __builtin_memset(elements, 0, info.bytes());
    if (info.marks_rows)
      __builtin_memset(elements + info.bytes() + 1, 0, 1 + info.rows());  // all but `is_lent_`
  }
  return grads;
}

}  // namespace ingot
