#include <algorithm>
#include <string>

#include "files/stored.hpp"
#include "ingot/tensor_file.hpp"

namespace ingot {
namespace {

template <class From, class To>
std::vector<std::byte> converted(const Tensor& tensor) {
  const auto values = tensor.values<From>();
  std::vector<std::byte> data(values.size() * sizeof(To));
  std::transform(values.begin(), values.end(), reinterpret_cast<To*>(data.data()), scalar::cast<To, From>);
  return data;
}

// Calls `function` with a zero of the float type that `dtype` names. Returns whether it names one.
template <class Function>
bool with_float_type(DType dtype, Function function) {
  switch (dtype) {
    case DType::f16:
      return function(f16{}), true;
    case DType::bf16:
      return function(bf16{}), true;
    case DType::f32:
      return function(float{}), true;
    case DType::f64:
      return function(double{}), true;
    default:
      return false;
  }
}

bool is_float(DType dtype) {
  return with_float_type(dtype, [](auto /*zero*/) {});
}

}  // namespace

Result convert(Tensor& tensor, DType dtype) {
  if (tensor.dtype == dtype) return {};
  const DType from = files::real_part(tensor.dtype);
  const DType to = files::real_part(dtype);
  const bool joins_pairs = files::is_complex(dtype) && !files::is_complex(tensor.dtype);
  const bool has_pairs = !tensor.shape.empty() && tensor.shape.back() == 2;
  const bool drops_imaginary = files::is_complex(tensor.dtype) && !files::is_complex(dtype);
  if (!is_float(from) || !is_float(to) || drops_imaginary || (joins_pairs && !has_pairs)) {
    return Result::failure(
        "cannot convert " + describe(tensor.dtype, tensor.shape) + " to " + std::string(name_of(dtype)) +
        (joins_pairs ? ": complex numbers are stored as floats with a last axis of 2" : ""));
  }
  if (from != to) {
    with_float_type(from, [&]<class From>(From /*zero*/) {
      with_float_type(to, [&]<class To>(To /*zero*/) { tensor.data = converted<From, To>(tensor); });
    });
  }
  if (joins_pairs) tensor.shape.pop_back();
  tensor.dtype = dtype;
  return {};
}

std::string describe(DType dtype, std::span<const Index> shape) {
  std::string text = std::string(name_of(dtype)) + "[";
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis > 0) text += ',';
    text += std::to_string(shape[axis]);
  }
  return text + "]";
}

}  // namespace ingot
