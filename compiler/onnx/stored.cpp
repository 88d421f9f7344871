#include "compiler/onnx/stored.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "compiler/onnx/json_text.hpp"

namespace ingot::onnx_import {
namespace {

std::span<const std::byte> bytes_at(const Tensor& tensor, Index position) {
  const std::size_t size = size_of(tensor.dtype);
  return std::span(tensor.data).subspan(position * size, size);
}

// Where a matrix keeps the element that its transpose has at `position`.
Index mirrored(const Tensor& matrix, Index position) {
  return position % matrix.shape[0] * matrix.shape[1] + position / matrix.shape[0];
}

}  // namespace

bool has_few_values(const Tensor& tensor, std::size_t count) {
  std::vector<Scalar> seen;
  for (Index position = 0, end = product(tensor.shape); position < end && seen.size() <= count; ++position) {
    const Scalar x = element(tensor, position);
    if (std::ranges::count(seen, x) == 0) seen.push_back(x);
  }
  return seen.size() <= count;
}

Tensor transposed(const Tensor& matrix) {
  Tensor result{matrix.dtype, {matrix.shape[1], matrix.shape[0]}, std::vector<std::byte>(matrix.data.size())};
  auto next = result.data.begin();
  for (Index position = 0; next != result.data.end(); ++position) {
    next = std::ranges::copy(bytes_at(matrix, mirrored(matrix, position)), next).out;
  }
  return result;
}

bool is_transpose_of(const Tensor& a, const Tensor& b) {
  if (a.dtype != b.dtype || b.shape.size() != 2 || a.shape != Ints{b.shape[1], b.shape[0]}) return false;
  for (Index position = 0, end = product(a.shape); position < end; ++position) {
    if (!std::ranges::equal(bytes_at(a, position), bytes_at(b, mirrored(b, position)))) return false;
  }
  return true;
}

std::string init_like(const Tensor& tensor) {
  if (is_uniform(tensor)) return json(tensor.data.empty() ? Scalar{} : element(tensor, 0), tensor.dtype);
  double count = 0;
  double sum = 0;
  double squares = 0;
  double low = std::numeric_limits<double>::max();
  double high = -low;
  for (Index position = 0, end = product(tensor.shape); position < end; ++position) {
    const double x = element(tensor, position).real;
    if (!std::isfinite(x * x)) continue;
    count += 1;
    sum += x;
    squares += x * x;
    low = std::min(low, x);
    high = std::max(high, x);
  }
  if (count == 0) return "0";
  // The range stays within that of the values, so that a divisor keeps its sign.
  const double mean = std::clamp(sum / count, low, high);
  const double reach = std::sqrt(3 * std::max(squares / count - mean * mean, 0.0));
  return fmt::format(R"({{"type": "uniform", "low": {:.4g}, "high": {:.4g}}})", std::max(mean - reach, low),
                     std::min(mean + reach, high));
}

}  // namespace ingot::onnx_import
