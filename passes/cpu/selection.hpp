// From Kernels to a Program. Each kind of step has one `select`, which chooses the runtime's kernel for it,
// the axis that vectors run along and what is packed, and asks the Placement for its operands.
#pragma once

#include "passes/cpu/tied_tables.hpp"

namespace ingot::passes {

struct Selection {
  Draft draft;
  Destinations destinations{draft};
  Placement placement{draft, destinations};
  Packer packer{draft, placement};
  TiedTables tied_tables{draft, placement, packer};
  std::map<NodeId, Access> masks_by_query{};  // copies that the layers of attention share
  std::map<NodeId, Access> softmax_totals{};  // what each attention has left for its gradient
};

// In maps.cpp.
void select(const kernels::Map& map, Selection& s);
void select(const kernels::Scatter& scatter, Selection& s);
// In products.cpp.
void select(const kernels::Contraction& product, Selection& s);
void select(const kernels::DecodingProduct& product, Selection& s);
void select(const kernels::RoutedProduct& product, Selection& s);
void select(const kernels::RoutedOuter& outer, Selection& s);
// In convolutions.cpp.
void select(const kernels::Convolution& convolution, Selection& s);
void select(const kernels::ConvolutionOuter& outer, Selection& s);
void select(const kernels::Depthwise& convolution, Selection& s);
// Whether a product's left operand has the strides of 3 × 3 windows of bytes, over pictures that repay
// Winograd's tiles.
bool is_byte_convolution(const Strides& left, const SortedAxes& sorted, const std::array<DType, 3>& types,
                         const Target& target);
// `builder` must end in a further axis of size 1. That stands for the pictures where there is only one.
Kernel finish_byte_convolution(KernelBuilder& builder, std::array<PortId, 2> operands,
                               const std::array<DType, 3>& types, const SortedAxes& sorted, Value x,
                               Selection& s);
// In attention_kernels.cpp.
void select(const kernels::Attention& attention, Selection& s);
void select(const kernels::AttentionGradient& gradient, Selection& s);
// In routines.cpp.
void select(const kernels::Routine& routine, Selection& s);

// In sparse_products.cpp.
void select(const kernels::SparseProduct& product, Selection& s);
void select(const kernels::SparseOuter& outer, Selection& s);
void select(const kernels::FeatureSums& sums, Selection& s);

}  // namespace ingot::passes
