// Copies of matrices and tables in the order in which the kernels read them.
#pragma once

#include "passes/cpu/kernel_builder.hpp"
#include "passes/cpu/placement.hpp"

namespace ingot::passes {

// The right operand of a product, with the product's dtypes. Its other axes are a stack.
struct Matrix {
  Value value;
  Axes depth;
  Index column;
  std::array<DType, 3> types;
};

// The operand that has the axis `column`.
Matrix right_operand(const kernels::Contraction& product, Index column);
// The codes, and then any scales and zeros.
std::vector<Matrix> matrices_of(const kernels::DecodingProduct& product);

// A product's axes, sorted into their groups. Axes of size 1 are left out, and the others numbered anew.
struct SortedAxes {
  // `a` and `b` are the operands' shapes, and `summed` and `column` count all their axes.
  SortedAxes(const Shape& a, const Shape& b, const Axes& summed, Index column);

  Shape joint;
  Shape extents = without_units(joint);
  ProductAxes groups{};
  Axes of_result{};
  Index result_column = 0;  // the column's position in `of_result`
};

inline constexpr std::array all_in_f32{DType::f32, DType::f32, DType::f32};

// The axes of a kernel that packs or unpacks a convolution's filters.
inline const ProductAxes filter_axes{.depth = {0, 1, 2}, .columns = {3}};
Index winograd_points(Value filters, cpu::DownAndAcross tile);
// In floats.
Index packed_filters_size(Value filters, cpu::DownAndAcross tile);

class Packer {
 public:
  Packer(Draft& draft, Placement& placement) : draft_(draft), placement_(placement) {}

  // Packs the right operand of a product. `source` has a stride for each of `extents`.
  Access matrix(Value b, const Access& source, Shape extents, const ProductAxes& axes,
                const std::array<DType, 3>& types);
  Access matrix(const Matrix& b);
  // Packs a convolution's filters, transformed to the points of Winograd's tiles.
  Access filters(Value filters, cpu::DownAndAcross tile);
  // Packs a sparse product's table, in panels whose width suits the dtype of the sums.
  Access table(Value table, const Access& source, DType sums);
  // A packed buffer that gathers a table's gradient, until `unpack_gradients` adds it to the real one.
  Access gradient(Value like, const Access& gradient);
  void unpack_gradients();

 private:
  struct Packing {
    Kernel kernel;
    Value operand;
  };

  // Emits a kernel that packs `operand` into a new buffer of `shape`, or finds an earlier one's buffer.
  template <class Kind>
  BufferId shared(Kernel kernel, Value operand, const Shape& shape);

  Draft& draft_;
  Placement& placement_;
  std::multimap<BufferId, Packing> packings_;  // by their source
  std::vector<Kernel> unpackings_;
};

}  // namespace ingot::passes
