// What the function of a strided kernel may use. These names are stable, and the rest of `rt` is not.
#pragma once

#include "ingot/kernels/library_math.hpp"
#include "ingot/kernels/math_inverse.hpp"
#include "ingot/strided/complex.hpp"

namespace ingot::strided {
inline namespace INGOT_ISA {

using rt::Complex, rt::Mask, rt::Vec, rt::abs, rt::acos, rt::acosh, rt::asin, rt::asinh, rt::atan, rt::atan2,
    rt::atanh, rt::bit_and, rt::bit_or, rt::bit_xor, rt::cast, rt::ceil, rt::clamp, rt::conj, rt::cos,
    rt::cosh, rt::erf, rt::exp, rt::exp2, rt::expm1, rt::floor, rt::fma, rt::hypot, rt::log, rt::log1p,
    rt::log2, rt::maximum, rt::minimum, rt::pow, rt::relu, rt::rem, rt::round, rt::rsqrt, rt::shift_left,
    rt::shift_right, rt::sigmoid, rt::sign, rt::sin, rt::sinh, rt::softplus, rt::sqrt, rt::tan, rt::tanh,
    rt::trunc, rt::where;

}  // namespace INGOT_ISA
}  // namespace ingot::strided
