// How far the results of one run lie from those of another, for `run --compare`.
#pragma once

#include <optional>
#include <span>

#include "ingot/tensor_file.hpp"

namespace ingot::cli {

// The errors and cosines are over the elements that are finite in both tensors.
struct Difference {
  std::string name{};
  DType dtype = DType::f32;
  std::vector<Index> shape{};
  double equal = 1;      // the share of elements; NaN equals NaN
  Index not_finite = 0;  // elements that differ, where either is NaN or infinite
  double max_abs_error = 0;
  double relative_error = 0;  // the length of the difference, over that of the plain tensor
  double cosine = 1;
  // Of floats whose rows, along the last axis, have several elements.
  std::optional<double> min_row_cosine{};
  std::optional<double> same_argmax{};  // the share of rows
};

// The tensors must have the same dtype and shape.
Difference difference_of(std::string name, const Tensor& plain, const Tensor& other);

std::string differences_text(std::span<const Difference> differences);
std::string differences_json(std::span<const Difference> differences);

}  // namespace ingot::cli
