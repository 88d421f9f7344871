#include "ir/graph/tensor.hpp"

#include <cstring>

#include "ir/error.hpp"

namespace ingot::ir {

Tensor Tensor::from_bytes(DType dtype, std::span<const Index> sizes, std::span<const std::byte> bytes) {
  const Type type{dtype, {sizes.begin(), sizes.end()}};
  Tensor tensor = zeros(type);
  with_element_type(type.dtype, [&]<class T>(T /*zero*/) {
    for (std::size_t i = 0; i < tensor.elements.size(); ++i) {
      std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> x{};  // a file may hold any byte
      std::memcpy(&x, &bytes[i * sizeof x], sizeof x);
      tensor.elements[i] = Number::of(x, dtype);
    }
  });
  return tensor;
}

std::vector<std::byte> Tensor::to_bytes() const {
  std::vector<std::byte> bytes(type.bytes().fixed());
  with_element_type(type.dtype, [&]<class T>(T /*zero*/) {
    for (std::size_t i = 0; i < elements.size(); ++i) {
      const T x = elements[i].as<T>();
      std::memcpy(&bytes[i * sizeof x], &x, sizeof x);
    }
  });
  return bytes;
}

Index Tensor::index_at(Index position, const Dim& size) const {
  const Index index = elements[position].integer();
  if (index < 0 || index >= size.fixed()) fail("the unchecked index {} is out of range", index);
  return index;
}

Sums::Sums(const Type& type)
    : type_(type),
      one_(Number::from_integer(1, type.dtype)),
      reals_(is_real(type.dtype) ? count(type.shape).fixed() : 0),
      integers_(is_real(type.dtype) ? 0 : count(type.shape).fixed()) {}

void Sums::add(Index position, Number a, Number b) {
  if (is_real(type_.dtype)) {
    reals_[position] += a.real() * b.real();
  } else {
    integers_[position] = scalar::add(integers_[position], scalar::mul(a.integer(), b.integer()));
  }
}

Tensor Sums::rounded() const {
  Tensor result{type_};
  for (const double sum : reals_) result.elements.push_back(Number::from_real(sum, type_.dtype));
  for (const std::int64_t sum : integers_) result.elements.push_back(Number::from_integer(sum, type_.dtype));
  return result;
}

}  // namespace ingot::ir
