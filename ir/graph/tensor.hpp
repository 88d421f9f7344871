#pragma once

#include <span>

#include "ir/shape/layout.hpp"
#include "ir/shape/number.hpp"

namespace ingot::ir {

// A value in the reference evaluator. Its shape is concrete, and it is never complex.
struct Tensor {
  Type type{};
  std::vector<Number> elements{};

  static Tensor zeros(const Type& type) { return {type, std::vector<Number>(count(type.shape).fixed())}; }
  static Tensor from_bytes(DType dtype, std::span<const Index> sizes, std::span<const std::byte> bytes);
  [[nodiscard]] std::vector<std::byte> to_bytes() const;

  [[nodiscard]] Layout layout() const { return Layout::dense(type.shape); }
  [[nodiscard]] double as_double(Index position) const { return elements[position].as_double(type.dtype); }
  // The element as an index into an axis of `size`. Throws an Error where it is out of range.
  [[nodiscard]] Index index_at(Index position, const Dim& size) const;
};

// A tensor of sums, kept in double or in wrapping 64-bit integers until they are complete.
class Sums {
 public:
  explicit Sums(const Type& type);

  void add(Index position, Number term) { add(position, term, one_); }
  void add(Index position, Number a, Number b);  // adds a * b
  [[nodiscard]] Tensor rounded() const;

 private:
  Type type_;
  Number one_;
  std::vector<double> reals_;
  std::vector<std::int64_t> integers_;
};

}  // namespace ingot::ir
