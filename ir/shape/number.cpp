#include "ir/shape/number.hpp"

#include <cmath>

#include "ir/error.hpp"

namespace ingot::ir {
namespace {

template <class From>
std::int64_t converted_bits(From x, DType dtype) {
  return with_element_type(dtype, [x]<class To>(To /*zero*/) -> std::int64_t {
    const To converted = scalar::cast<To>(x);
    if constexpr (std::is_integral_v<To>) {
      return converted;
    } else {
      return std::bit_cast<std::int64_t>(scalar::cast<double>(converted));
    }
  });
}

}  // namespace

Number Number::from_real(double x, DType dtype) { return Number(converted_bits(x, dtype)); }
Number Number::from_integer(std::int64_t x, DType dtype) { return Number(converted_bits(x, dtype)); }

std::string to_string(Number number, DType dtype) {
  if (widened(dtype) == DType::f32) return fmt::format("{}", static_cast<float>(number.real()));
  if (dtype == DType::f64) return fmt::format("{}", number.real());
  if (dtype == DType::boolean) return number.integer() != 0 ? "true" : "false";
  return std::to_string(number.integer());
}

Literal Literal::of(double x) {
  if (x == std::trunc(x) && x >= -0x1p63 && x < 0x1p63) return {x, static_cast<std::int64_t>(x)};
  return {x};
}

Number Literal::as(DType dtype) const {
  if (is_float(dtype)) return Number::from_real(real, dtype);
  if (!integer || Number::from_integer(*integer, dtype).integer() != *integer) {
    fail("{} cannot hold the number {}; cast to a dtype that can", name_of(dtype),
         integer ? std::to_string(*integer) : fmt::format("{}", real));
  }
  return Number::from_integer(*integer, dtype);
}

}  // namespace ingot::ir
