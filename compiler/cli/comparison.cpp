#include "compiler/cli/comparison.hpp"

#include <fmt/ranges.h>

#include <cmath>

#include "compiler/cli/text.hpp"
#include "compiler/onnx/json_text.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::cli {
namespace {

// Sums over pairs of elements, one from the plain run and one from the other.
class PairSums {
 public:
  void add(double plain, double other) {
    plain_squares_ += plain * plain;
    other_squares_ += other * other;
    products_ += plain * other;
    error_squares_ += (other - plain) * (other - plain);
  }

  [[nodiscard]] double relative_error() const {
    return error_squares_ == 0 ? 0 : std::sqrt(error_squares_ / plain_squares_);
  }
  // Two vectors of zeros have a cosine of 1, and one has a cosine of 0 with any other vector.
  [[nodiscard]] double cosine() const {
    if (error_squares_ == 0) return 1;
    const double lengths = std::sqrt(plain_squares_) * std::sqrt(other_squares_);
    return lengths == 0 ? 0 : std::clamp(products_ / lengths, -1.0, 1.0);
  }

 private:
  double plain_squares_ = 0, other_squares_ = 0, products_ = 0, error_squares_ = 0;
};

// The position of the first largest element. As in NumPy, NaN is the largest.
Index argmax(const ir::Tensor& tensor, Index start, Index length) {
  Index best = start;
  for (Index i = start; i < start + length && !std::isnan(tensor.as_double(best)); ++i) {
    if (!(tensor.as_double(i) <= tensor.as_double(best))) best = i;
  }
  return best;
}

// Rounded down, so that 100% means every element.
std::string share_text(double share) { return fmt::format("{:g}%", std::floor(share * 1e4) / 100); }

std::string number_json(std::optional<double> x) {
  return x && std::isfinite(*x) ? fmt::format("{}", *x) : "null";
}

}  // namespace

Difference difference_of(std::string name, const Tensor& plain, const Tensor& other) {
  Difference found{std::move(name), plain.dtype, plain.shape};
  const auto a = ir::Tensor::from_bytes(plain.dtype, plain.shape, plain.data);
  const auto b = ir::Tensor::from_bytes(other.dtype, other.shape, other.data);
  const Index size = std::ssize(a.elements);
  if (size == 0) return found;
  const bool is_float = ir::is_float(plain.dtype);
  const Index length = plain.shape.empty() ? 1 : plain.shape.back();

  PairSums whole;
  Index equal = 0;
  Index same_argmax = 0;
  double min_row_cosine = 1;
  for (Index start = 0; start < size; start += length) {
    PairSums row;
    for (Index i = start; i < start + length; ++i) {
      const double x = a.as_double(i);
      const double y = b.as_double(i);
      const bool is_equal =
          is_float ? x == y || (std::isnan(x) && std::isnan(y)) : a.elements[i] == b.elements[i];
      if (is_equal) ++equal;
      if (std::isfinite(x) && std::isfinite(y)) {
        found.max_abs_error = std::max(found.max_abs_error, std::abs(y - x));
        whole.add(x, y);
        row.add(x, y);
      } else if (!is_equal) {
        ++found.not_finite;
      }
    }
    min_row_cosine = std::min(min_row_cosine, row.cosine());
    if (argmax(a, start, length) == argmax(b, start, length)) ++same_argmax;
  }

  const auto share = [&](Index elements) {
    return static_cast<double>(elements) / static_cast<double>(size);
  };
  found.equal = share(equal);
  found.relative_error = whole.relative_error();
  found.cosine = whole.cosine();
  if (is_float && length > 1) {
    found.min_row_cosine = min_row_cosine;
    found.same_argmax = share(same_argmax * length);
  }
  return found;
}

std::string differences_text(std::span<const Difference> differences) {
  std::string text;
  for (const Difference& d : differences) {
    Rows rows;
    if (d.not_finite > 0)
      rows.push_back(
          {"NaN or infinite in one run", counted(d.not_finite, "element") + ", left out of the errors"});
    rows.push_back({"largest error", fmt::format("{:.3g}", d.max_abs_error)});
    rows.push_back({"relative error", fmt::format("{:.3g}", d.relative_error)});
    if (ir::is_float(d.dtype)) rows.push_back({"cosine", fmt::format("{:.7f}", d.cosine)});
    if (d.min_row_cosine)
      rows.push_back({"cosine of the worst row", fmt::format("{:.7f}", *d.min_row_cosine)});
    if (d.same_argmax) rows.push_back({"rows with the same argmax", share_text(*d.same_argmax)});
    rows.push_back({"equal elements", share_text(d.equal)});
    text += fmt::format("\n{}: {}\n{}", printable(d.name), describe(d.dtype, d.shape), table(rows));
  }
  return text;
}

std::string differences_json(std::span<const Difference> differences) {
  std::vector<std::string> items;
  for (const Difference& d : differences) {
    items.push_back(
        fmt::format(R"({}: {{"max_abs_error": {}, "relative_error": {}, "cosine": {}, "min_row_cosine": {}, )"
                    R"("same_argmax": {}, "equal": {}, "not_finite": {}}})",
                    onnx_import::json(d.name), number_json(d.max_abs_error), number_json(d.relative_error),
                    number_json(d.cosine), number_json(d.min_row_cosine), number_json(d.same_argmax), d.equal,
                    d.not_finite));
  }
  return fmt::format("{{\n  {}}}", fmt::join(items, ",\n  "));
}

}  // namespace ingot::cli
