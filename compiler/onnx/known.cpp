#include "compiler/onnx/known.hpp"

#include <algorithm>
#include <cmath>
#include <compare>

namespace ingot::onnx_import {
namespace {

// Calls `visit` with a zero of the type that stores `dtype`.
template <class Visit>
auto with_type(DType dtype, Visit visit) {
  switch (dtype) {
    case DType::f32:
      return visit(float{});
    case DType::f64:
      return visit(double{});
    case DType::i8:
      return visit(std::int8_t{});
    case DType::u8:
      return visit(std::uint8_t{});
    case DType::i16:
      return visit(std::int16_t{});
    case DType::i32:
      return visit(std::int32_t{});
    case DType::boolean:
      return visit(bool{});
    default:
      return visit(std::int64_t{});
  }
}

template <class T>
Scalar widened(T x) {
  if constexpr (std::is_floating_point_v<T>) {
    return {.real = x};
  } else {
    return Scalar::of(Index{x});
  }
}

template <class From>
Scalar converted(From x, DType dtype) {
  return with_type(dtype, [&](auto zero) { return widened(scalar::cast<decltype(zero)>(x)); });
}

// Unordered if it depends on the batch, which is at least 1.
std::partial_ordering compare(const Scalar& a, const Scalar& b) {
  if (a.times_batch == b.times_batch) return a.integer <=> b.integer;
  if (a.times_batch && a.integer > std::max<Index>(b.integer, 0)) return std::partial_ordering::greater;
  if (b.times_batch && b.integer > std::max<Index>(a.integer, 0)) return std::partial_ordering::less;
  return std::partial_ordering::unordered;
}

std::optional<bool> fold_comparison(std::string_view op, std::partial_ordering order) {
  if (op == "eq") return std::is_eq(order);
  if (op == "ne") return std::is_neq(order);
  if (op == "lt") return std::is_lt(order);
  if (op == "le") return std::is_lteq(order);
  if (op == "gt") return std::is_gt(order);
  if (op == "ge") return std::is_gteq(order);
  return std::nullopt;
}

std::optional<double> fold_real(std::string_view op, double a, double b) {
  if (op == "add") return a + b;
  if (op == "sub") return a - b;
  if (op == "mul") return a * b;
  if (op == "div") return a / b;
  if (op == "pow") return std::pow(a, b);
  if (op == "neg") return -a;
  if (op == "abs") return std::abs(a);
  if (op == "square") return a * a;
  if (op == "sqrt") return std::sqrt(a);
  if (op == "reciprocal") return 1 / a;
  if (op == "floor") return std::floor(a);
  if (op == "ceil") return std::ceil(a);
  if (op == "round") return std::nearbyint(a);
  if (op == "maximum" && !std::isunordered(a, b)) return std::max(a, b);
  if (op == "minimum" && !std::isunordered(a, b)) return std::min(a, b);
  return fold_comparison(op, a <=> b);
}

std::optional<Scalar> fold_integer(std::string_view op, const Scalar& a, const Scalar& b) {
  const Index x = a.integer;
  const Index y = b.integer;
  const bool batched = a.times_batch || b.times_batch;
  const bool like_terms = a.times_batch == b.times_batch || x == 0 || y == 0;
  if (op == "add" && like_terms) return Scalar::of(scalar::add(x, y), batched);
  if (op == "sub" && like_terms) return Scalar::of(scalar::sub(x, y), batched);
  if (op == "neg") return Scalar::of(scalar::sub(Index{0}, x), batched);
  if (op == "abs") return Scalar::of(x < 0 ? scalar::sub(Index{0}, x) : x, batched);
  if (op == "mul" && !(a.times_batch && b.times_batch)) return Scalar::of(scalar::mul(x, y), batched);
  if (y != 0 && (!batched || (a.times_batch && scalar::rem(x, y) == 0))) {
    if (op == "div") return Scalar::of(scalar::div(x, y), a.times_batch && !b.times_batch);
    if (op == "rem") return Scalar::of(scalar::rem(x, y));
  }
  if (op == "not") return Scalar::of(x == 0);
  if (op == "and") return Scalar::of(x != 0 && y != 0);
  if (op == "or") return Scalar::of(x != 0 || y != 0);

  const auto order = compare(a, b);
  if (order == std::partial_ordering::unordered) return std::nullopt;
  if (op == "maximum") return std::is_gt(order) ? a : b;
  if (op == "minimum") return std::is_lt(order) ? a : b;
  if (const auto holds = fold_comparison(op, order)) return Scalar::of(*holds);
  return std::nullopt;
}

std::optional<Scalar> fold_cast(const Scalar& x, DType from, DType to) {
  if (!x.times_batch) return is_float(from) ? converted(x.real, to) : converted(x.integer, to);
  if (to == DType::i64 || (to == DType::i32 && converted(x.integer, to).integer == x.integer)) return x;
  return std::nullopt;
}

}  // namespace

Scalar Scalar::of(double real, DType dtype) { return converted(real, dtype); }

Scalar element(const Tensor& tensor, Index position) {
  return with_type(tensor.dtype,
                   [&](auto zero) { return widened(tensor.values<decltype(zero)>()[position]); });
}

Tensor tensor_of(DType dtype, const Ints& sizes, const Known& elements) {
  Tensor tensor{dtype, sizes, std::vector<std::byte>(elements.size() * size_of(dtype))};
  with_type(dtype, [&](auto zero) {
    using T = decltype(zero);
    std::ranges::transform(elements, tensor.values<T>().begin(), [](const Scalar& x) {
      return std::is_floating_point_v<T> ? static_cast<T>(x.real) : static_cast<T>(x.integer);
    });
  });
  return tensor;
}

std::optional<Scalar> fold(std::string_view op, std::span<const Scalar> operands, DType from, DType to) {
  const Scalar& a = operands.front();
  const Scalar& b = operands.back();
  if (op == "cast") return fold_cast(a, from, to);
  if (op == "where") return a.integer != 0 ? operands[1] : b;
  if (is_float(from)) {
    const auto result = fold_real(op, a.real, b.real);
    return result ? std::optional(converted(*result, to)) : std::nullopt;
  }
  const auto result = fold_integer(op, a, b);
  return result ? fold_cast(*result, DType::i64, to) : std::nullopt;
}

Ints strides_of(const Ints& sizes) {
  Ints strides(sizes.size(), 1);
  for (Index axis = std::ssize(sizes) - 1; axis > 0; --axis) strides[axis - 1] = strides[axis] * sizes[axis];
  return strides;
}

Known strided(const Known& source, const Ints& sizes, const Ints& strides, Index offset) {
  Known result(product(sizes));
  for (Index position = 0; position < std::ssize(result); ++position) {
    Index from = offset;
    for (Index axis = std::ssize(sizes) - 1, rest = position; axis >= 0; rest /= sizes[axis--]) {
      from += rest % sizes[axis] * strides[axis];
    }
    result[position] = source[from];
  }
  return result;
}

Known broadcast(const Known& source, const Shape& from, const Shape& to) {
  const Ints sizes = sizes_of(padded(from, rank_of(to)));
  Ints strides = strides_of(sizes);
  for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] == 1) strides[axis] = 0;
  }
  return strided(source, sizes_of(to), strides);
}

}  // namespace ingot::onnx_import
