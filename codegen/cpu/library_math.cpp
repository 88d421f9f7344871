#include "codegen/cpu/library_math.hpp"

#include "ir/ops/op.hpp"

namespace ingot::codegen {
namespace {

using ir::OpId;

// The costly ops that the runtime computes by itself. Any other is taken to need the library.
constexpr std::array own_in_any_dtype{OpId::div,   OpId::rem,   OpId::sqrt,
                                      OpId::rsqrt, OpId::hypot, OpId::random_bits};
constexpr std::array own_in_f32{OpId::exp, OpId::exp2, OpId::log, OpId::log2, OpId::log1p,   OpId::tanh,
                                OpId::erf, OpId::sin,  OpId::cos, OpId::tan,  OpId::sigmoid, OpId::softplus};

bool calls_library(const ir::Instruction<ir::Element>& x) {
  const auto* applies = x.as<ir::instruction::Apply>();
  return applies != nullptr && row_of(applies->op).costly && !ir::contains(own_in_any_dtype, applies->op) &&
         !(x.dtype == DType::f32 && ir::contains(own_in_f32, applies->op));
}

}  // namespace

bool needs_library_math(const ir::Program& program, const ir::Kernel& kernel) {
  const auto is_f64 = [&](const ir::Port& port) { return program.buffer_of(port).type.dtype == DType::f64; };
  const bool takes_exponentials = kernel.shape<ir::cpu::AttentionShape>() != nullptr;
  return (takes_exponentials && std::ranges::any_of(kernel.ports, is_f64)) ||
         std::ranges::any_of(kernel.body.instructions, calls_library);
}

}  // namespace ingot::codegen
