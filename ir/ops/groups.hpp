// The op table's groups, one to a file.
#pragma once

#include "ir/graph/build.hpp"
#include "ir/ops/call.hpp"
#include "ir/ops/op.hpp"

namespace ingot::ir {

// Short names, which keep the table's rows short.
using Rule = AttributeRule;
using P = const Pullback&;

std::vector<Op> source_ops();
std::vector<Op> unary_ops();
std::vector<Op> activation_ops();
std::vector<Op> arithmetic_ops();
std::vector<Op> logic_ops();
std::vector<Op> complex_ops();
std::vector<Op> layout_ops();
std::vector<Op> indexing_ops();
std::vector<Op> sparse_ops();
std::vector<Op> reduction_ops();
std::vector<Op> product_ops();
std::vector<Op> ordering_ops();
std::vector<Op> matrix_ops();
std::vector<Op> fourier_ops();
std::vector<Op> window_ops();
std::vector<Op> normalising_ops();
std::vector<Op> attention_ops();
std::vector<Op> loss_ops();
std::vector<Op> gradient_ops();
std::vector<Op> structure_ops();

// `build` for an elementwise primitive: broadcasts the arguments and applies the op.
Value pointwise(Call& call);
Value build_einsum(Call& call);

// The functions of complex numbers that are no products or quotients.
Value complex_exp(Call& call);
Value complex_log(Call& call);
Value complex_log1p(Call& call);
Value complex_sqrt(Call& call);
Value complex_rsqrt(Call& call);
Value complex_tanh(Call& call);

// For a routine's `evaluate`: calls `visit` with the last axes of each operand, and of the result, at each
// place in the others.
using Cores = std::vector<std::span<const Number>>;
Tensor evaluate_cores(const Evaluation& e, Index core_rank,
                      const std::function<void(const Cores& operands, std::span<Number> result)>& visit);

// The first two arguments of a product, ready to be multiplied, and the dtype of its sums.
struct Factors {
  Value a, b;
  DType sums = DType::f32;
};
Factors factors_of(const Call& call);
// `build_complex` for a linear op: builds it once for the real parts and once for the imaginary ones.
Value part_by_part(Call& call);

}  // namespace ingot::ir
