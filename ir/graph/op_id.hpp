// The ops that nodes can have. Each is defined by its row in the file of ir/ops that its comment names.
#pragma once

#include <cstdint>

namespace ingot::ir {

// clang-format off
enum class OpId : std::uint8_t {
  none,  // the id of each op that is expanded as it is read, and so has no nodes
  argument, constant, training, positions, size, seed, random_bits,                             // sources
  identity, neg, abs, sign, sqrt, rsqrt, exp, exp2, expm1, log, log2, log1p, sin, cos, tan,     // unary
  asin, acos, atan, asinh, acosh, atanh,
  sinh, cosh, tanh, erf, floor, ceil, trunc, round, cast, narrow, quantise, nibbles,
  relu, sigmoid, softplus,                                                                      // activations
  add, sub, mul, div, rem, pow, maximum, minimum, shift_left, shift_right, clamp,               // arithmetic
  linear_combination, atan2, bit_and, bit_or, bit_xor,
  eq, ne, lt, le, gt, ge, logical_and, logical_or, logical_not, where, checked,                 // logic
  complex, hypot,                                                                               // complex
  reshape, transpose, broadcast, slice, concat, relabel,                                        // layout
  gather, scatter_add, scatter,                                                                 // indexing
  multi_hot, select, keep, sparse_product, sparse_outer, routed_product, routed_outer,          // sparse
  feature_sums,
  sum, dot, max, min,                                                                           // reductions
  cumsum, argsort,                                                                              // ordering
  fft, rfft, irfft,                                                                             // fourier
  cholesky, solve, det,                                                                         // matrices
  matmul, contract, decoding_product, affine,                                                   // products
  window, overlap_add, convolution, convolution_outer, depthwise,                               // windows
  softmax, log_softmax,                                                                         // normalising
  attention, attention_gradient, after_ring,                                                    // attention
  power_error,                                                                                  // losses
  stop_gradient, pass_through,                                                                  // gradients
  loop, carry, step, scan, last, stack, total,                                                  // structure
};
// clang-format on

// What kind of node an op makes. Passes ask for this instead of listing ops.
enum class Form : std::uint8_t {
  none,         // it is expanded as it is read
  source,       // has no operands
  elementwise,  // operands and result have one shape
  view,         // reads its operand through other strides
  reduction,    // keeps the rank
  concat,
  gather,
  scatter,  // its updates go to places that may repeat
  product,
  routine,    // an algorithm on its operands' last axes, run at each place in the other axes
  composite,  // stays whole for the rewrites or for its gradient, and is then expanded
  loop,
  loop_part,
  loop_exit,
};

Form form_of(OpId op);

}  // namespace ingot::ir
