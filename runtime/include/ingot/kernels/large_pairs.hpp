// x86's older instruction for bytes saturates where two neighbouring products overflow 16 bits, which only a
// few pairs of trained weights can cause. `pack` lists the vectors that hold such a pair. A product then
// takes that instruction for all its terms, and puts right the sums of the listed ones.
#pragma once

#include "ingot/kernels/dot.hpp"
#include "ingot/kernels/product_shape.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

template <class Shape>
inline constexpr bool lists_large_pairs =
    multiplies_by_signed_bytes<Shape>&& ByteDot<std::uint8_t, std::int8_t, true>::takes &&
    !ByteDot<std::uint8_t, std::int8_t, false>::takes;

// The lists follow the matrix. Each panel's list has its length, and then the numbers of the vectors.
template <class Columns, Index Depth>
class LargePairs {
 public:
  INGOT_KERNEL static void list(std::int8_t* matrix, Index panel, int vectors) {
    const std::int8_t* pair = matrix + panel * panel_size;
    std::int32_t length = 0;
    for (std::int32_t vector = 0; vector < steps * vectors && length <= room; ++vector) {
      int are_large = 0;
      for (int i = 0; i < register_bytes; i += 2, pair += 2)
        are_large |= static_cast<int>(pair[0] + pair[1] > largest_sum || pair[0] + pair[1] < -largest_sum);
      if (are_large != 0 && ++length <= room)
        __builtin_memcpy(matrix + place(panel, length), &vector, sizeof vector);
    }
    __builtin_memcpy(matrix + place(panel, 0), &length, sizeof length);
  }

  // Whether a panel's list fits its room. With more large pairs, it is faster to widen all bytes.
  INGOT_INLINE static bool are_few(const std::int8_t* matrix, Index panel) {
    return entry(matrix, panel, 0) <= room;
  }

  // Corrects the sums for the listed vectors. `Loops` walk A's depth in whole lanes.
  template <auto Loops, int Vectors, class Rows>
  INGOT_KERNEL static void mend(const Rows& a, const std::int8_t* matrix, Index panel, Sizes sizes,
                                Vec<std::int32_t>* sums) {
    using Sum = Batch<std::int32_t>;
    const Sum zero = broadcast(std::int32_t{0});
    for (Index i = entry(matrix, panel, 0); i > 0; --i) {
      // A cache's checksum does not cover the lists, so a damaged list must not lead outside the panel.
      const std::size_t vector = most(0, least(entry(matrix, panel, i), steps * Vectors - 1));
      const Index offset = locate<Loops>(vector / Vectors, sizes).a;
      const Sum b = load_words(matrix + panel * panel_size + vector * register_bytes);
#pragma GCC unroll 8
      for (int row = 0; row < Rows::height; ++row) {
        const Sum terms = repeated_word(a[row] + offset);
        Sum& sum = sums[row * Columns::vectors + vector % Vectors].part[0];
        sum = add_dot<std::uint8_t, std::int8_t>(sum, terms, b) -
              add_dot<std::uint8_t, std::int8_t, true>(zero, terms, b);
      }
    }
  }

 private:
  static constexpr int largest_sum = INT16_MAX / UINT8_MAX;
  static constexpr Index steps = ceil_div(Depth, 4), panel_size = Columns::width * steps * 4;
  static constexpr Index room = Columns::vectors * steps / kernel_sizes::vectors_for_large_pair;

  INGOT_INLINE static Index place(Index panel, Index i) {
    return kernel_sizes::packed_integer_matrix(Depth, Columns::columns) + (panel * (room + 1) + i) * 4;
  }

  INGOT_INLINE static std::int32_t entry(const std::int8_t* matrix, Index panel, Index i) {
    std::int32_t value = 0;
    __builtin_memcpy(&value, matrix + place(panel, i), sizeof value);
    return value;
  }
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::rt
