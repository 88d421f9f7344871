#include "codegen/cpu/headers.hpp"

#include <map>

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

bool needs_library_math(const ir::Program& program, const ir::Kernel& kernel) {
  const auto is_f64 = [&](const ir::Port& port) { return program.buffer_of(port).type.dtype == DType::f64; };
  const bool takes_exponentials = kernel.shape<ir::cpu::AttentionShape>() != nullptr;
  return (takes_exponentials && std::ranges::any_of(kernel.ports, is_f64)) ||
         std::ranges::any_of(kernel.body.instructions, calls_library);
}

// The header of each of the runtime's functions that is not in core.hpp, nor in one of its own name.
const std::map<std::string_view, std::string_view> shared_headers{
    {"argsort", "ordering"},
    {"byte_convolution", "byte_winograd"},
    {"cholesky", "matrices"},
    {"cumsum", "ordering"},
    {"decoding_product", "decoding"},
    {"det", "matrices"},
    {"fft", "fourier"},
    {"irfft", "fourier"},
    {"pack_filters", "winograd_filters"},
    {"pack_table", "sparse"},
    {"rfft", "fourier"},
    {"ring_attention", "attention"},
    {"routed_outer", "routed"},
    {"routed_product", "routed"},
    {"solve", "matrices"},
    {"sparse_product", "sparse"},
    {"sparse_update", "accumulator"},
    {"unpack_columns", "pack"},
    {"unpack_filters", "winograd_filters"},
    {"unpack_table", "sparse_outer"},
    {"winograd_outer", "winograd"},
};

}  // namespace

std::set<std::string_view> headers_for(const ir::Program& program, const ir::Kernel& kernel) {
  std::set<std::string_view> headers;
  if (needs_library_math(program, kernel)) headers.insert("library_math");
  if (kernel.shape<ir::cpu::MapShape>() != nullptr && kernel.name() != "transpose") return headers;
  const auto shared = shared_headers.find(kernel.name());
  headers.insert(shared == shared_headers.end() ? kernel.name() : shared->second);
  return headers;
}

}  // namespace ingot::codegen
