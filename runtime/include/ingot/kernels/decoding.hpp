// Products of floats with narrow weights, which become floats only in registers or in the first-level cache.
#pragma once

#include "ingot/kernels/codes.hpp"
#include "ingot/kernels/product.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// The right operand of a BlockedProduct, for several rows. Each block of a panel is decoded once for all of
// them.
template <class Matrix, class Columns>
struct DecodedPanels {
  static constexpr bool decodes = true;
  static constexpr Index block_depth = 16 * 1024 / (Columns::vectors * register_bytes);
  static constexpr Index tile_bytes =
      20 * 1024;  // with the block, about what other products keep on the stack

  static constexpr int readable(int width) { return round_up(width, lanes<float>); }
  static constexpr Index scale(int width) { return readable(width); }
  static constexpr bool streams() { return Matrix::depth * Columns::columns > panel_bytes; }

  template <int Width>
  INGOT_KERNEL static void decode(const Matrix matrix, Index panel, Range steps, float* to) {
    constexpr int vectors = ceil_div(Width, lanes<float>);
    for (Index step = steps.begin; step < steps.end; ++step) {
      const Index group = Matrix::groups == 1 ? 0 : static_cast<std::size_t>(step) / Matrix::group;
      const Index first = round_down(step, Matrix::stretch);
#pragma GCC unroll 8
      for (int v = 0; v < vectors; ++v, to += lanes<float>) {
        const Vec<float> code = matrix.template code<Width>(panel, first, step - first, v);
        store_lanes<lanes<float>>(
            to, matrix.template scaled<Width>(matrix.template centred<Width>(code, panel, group, v), panel,
                                              group, v));
      }
    }
  }

  template <int Width>
  INGOT_INLINE void decode(Index panel, Range steps) const {
    decode<Width>(matrix, panel, steps, decoded);
  }

  template <int Width>
  [[nodiscard]] INGOT_INLINE const float* block(Index /*panel*/, Index /*first_step*/) const {
    return decoded;
  }

  static constexpr Index bytes_per_step = ceil_div(Columns::width * Matrix::code_bits, 8);
  template <int Width>
  [[nodiscard]] INGOT_INLINE std::uintptr_t next_block(Index panel, Index first_step, Index steps) const {
    return reinterpret_cast<std::uintptr_t>(matrix.template codes_at<Width>(panel, first_step + steps));
  }

  Matrix matrix;
  float* decoded;
};

// One row uses each weight once, so it decodes in registers. It sums a group's terms before it scales them.
template <class Matrix, class Columns, Size Stride>
struct SingleRowProduct {
  using Sum = Vec<float>;

  // Several panels at once give enough independent sums, and as many streams from memory. Nibbles take a
  // second register for each sum. Where registers are left, more streams are faster, if they leave few panels
  // over.
  static constexpr int panels_together() {
    constexpr Index whole = Columns::columns / Columns::width;
    constexpr int sums = Matrix::code_bits == 4 ? vector_registers / 4 : chains_wanted;
    int count = (Matrix::code_bits == 4 || vector_registers < 32 ? sums : 20) / Columns::vectors;
    while (count * Columns::vectors > sums && 50 * (whole % count) > whole) --count;
    return static_cast<int>(least(whole, most(1, count)));
  }
  static constexpr int together = panels_together();

  template <class Finish>
  INGOT_INLINE void run(Range panels, const Finish& finish) const {
    Sum sums[together * Columns::vectors];
    for (Index panel = panels.begin; panel < panels.end;) {
      const bool are_together = panel + together <= panels.end && Columns::is_whole(panel + together - 1);
      if (are_together) {
        multiply<Columns::width, together>(*this, panel, sums);
      } else if (Columns::is_whole(panel)) {
        multiply<Columns::width, 1>(*this, panel, sums);
      } else {
        multiply<Columns::last_width, 1>(*this, panel, sums);
      }
      for (int i = 0; i < (are_together ? together : 1); ++i) finish(panel++, sums + i * Columns::vectors);
    }
  }

  template <int Width, int Count>
  INGOT_KERNEL static void multiply(const SingleRowProduct self, Index panel, Sum* totals) {
    constexpr Index whole = Matrix::depth / Matrix::group;
    constexpr Index rest = Matrix::depth % Matrix::group;
    for (int i = 0; i < Count * Columns::vectors; ++i) totals[i] = 0.0F;
    for (Index group = 0; group < whole; ++group)
      self.template add_group<Width, Count, Matrix::group>(panel, group, totals);
    if constexpr (rest != 0) self.template add_group<Width, Count, rest>(panel, whole, totals);
  }

  template <int Width, int Count, Index Length>
  INGOT_INLINE void add_group(Index panel, Index group, Sum* __restrict totals) const {
    constexpr int vectors = ceil_div(Width, Sum::width);
    Sum sums[Count * vectors];
#pragma GCC unroll 32
    for (Sum& sum : sums) sum = 0.0F;
    const auto add_step = [&](Index first, int position) INGOT_INLINE_LAMBDA {
      const Sum factor = row[(first + position) * resolve<Stride>(sizes)];
#pragma GCC unroll 32
      for (int i = 0; i < Count * vectors; ++i) {
        const Index own = panel + i / vectors;
        const Sum code = matrix.template code<Width>(own, first, position, i % vectors);
        sums[i] = fma(factor, matrix.template centred<Width>(code, own, group, i % vectors), sums[i]);
      }
    };
    if constexpr (DecodedPanels<Matrix, Columns>::streams()) {
      // A panel's scales are too few for the processor to notice that they are read in order.
#pragma GCC unroll 32
      for (int i = Count; i < 2 * Count; ++i) matrix.template fetch_group<Width>(panel + i, group);
    }
    const Index start = group * Matrix::group;
    const Index end = start + round_down(Length, Matrix::stretch);
    for (Index first = start; first < end; first += Matrix::stretch) {
      if constexpr (DecodedPanels<Matrix, Columns>::streams()) fetch_ahead<Width, Count>(panel, first);
#pragma GCC unroll 8
      for (int position = 0; position < Matrix::stretch; ++position) add_step(first, position);
    }
    for (int position = 0; position < Length % Matrix::stretch; ++position) add_step(end, position);
#pragma GCC unroll 32
    for (int i = 0; i < Count * vectors; ++i)
      totals[i] = totals[i] + matrix.template scaled<Width>(sums[i], panel + i / vectors, group, i % vectors);
  }

  // Decoding takes so many instructions for each cache line that the processor alone would keep too few loads
  // in flight. Near the end of these panels, the fetches go on to the start of the next `Count` panels.
  template <int Width, int Count>
  INGOT_INLINE void fetch_ahead(Index panel, Index first) const {
    constexpr Index distance = (Count > 2 ? 2048 : 4096) * register_bytes / 64;
    const auto address = [&](Index own, Index step) INGOT_INLINE_LAMBDA {
      return reinterpret_cast<std::uintptr_t>(matrix.template codes_at<Width>(own, step));
    };
    const Index stretch = address(0, Matrix::stretch) - address(0, 0),
                whole = address(0, Matrix::depth) - address(0, 0);
    const Index ahead =
        distance + (first * (stretch / Matrix::stretch) + distance < whole ? 0 : (Count - 1) * whole);
#pragma GCC unroll 32
    for (int i = 0; i < Count; ++i) fetch_bytes(address(panel + i, first) + ahead, stretch);
  }

  const float* row;
  Matrix matrix;
  Sizes sizes;
};

template <class Shape, class Form, class A, class Scales, class Zeros, class Epilogue>
struct DecodingTask {
  using Stack = typename Shape::Stack;
  using Columns = ProductPanels<Shape>;
  using Matrix = EncodedMatrix<Shape, Form, Scales, Zeros>;
  using Rows = StridedRows<Shape, walk_of<typename Shape::Rows>(A::strides + Stack::rank)>;
  using B = DecodedPanels<Matrix, Columns>;

  static constexpr auto steps =
      walk_of<typename Shape::Depth>(A::strides + Stack::rank + Shape::Rows::rank, nullptr, 1);
  using Depth = StridedDepth<steps, B::block_depth, steps.has_varying_strides()>;

  static constexpr bool may_have_one_row = steps.rank == 1 && Shape::Rows::extent.factor == 1;
  static constexpr bool may_have_more = steps.rank > 1 || Shape::Rows::extent != 1;

  INGOT_KERNEL static void run(Sizes sizes, const Region& region, const void* operands) {
    const DecodingTask task = *static_cast<const DecodingTask*>(operands);
    for (Index i = region.stack.begin; i < region.stack.end; ++i) task.compute(sizes, region, i);
  }

  INGOT_INLINE void compute(Sizes sizes, const Region& region, Index of_stack) const {
    Rows rows{a.data + locate<walk_of<Stack>(A::strides)>(of_stack, sizes).a, {}, sizes};
    place<Stack, 0>(rows.origin, of_stack, sizes);
    const Matrix matrix(codes, scales, zeros, of_stack);
    if constexpr (may_have_one_row) {
      if (!may_have_more || Shape::Rows::count(sizes) == 1) {
        const SingleRowProduct<Matrix, Columns, steps.a[0]> product{rows.a, matrix, sizes};
        return product.run(region.panels, [&](Index panel, const Vec<float>* sums) INGOT_INLINE_LAMBDA {
          rows.each_site(0, 1, [&](auto at, int /*row*/) INGOT_INLINE_LAMBDA {
            Columns::finish(at, panel, sums, epilogue);
          });
        });
      }
    }
    if constexpr (may_have_more) {
      alignas(
          register_bytes) float decoded[least(B::block_depth, Matrix::depth) * B::readable(Columns::width)];
      const BlockedProduct<SingleTerms<float, float, float>, Columns, Rows, Depth, B> product{
          rows, Depth(sizes), {matrix, decoded}, Columns()};
      product.run(region.rows, region.panels, epilogue);
    }
  }

  A a;
  const typename Shape::B* codes;
  [[no_unique_address]] Scales scales;
  [[no_unique_address]] Zeros zeros;
  Epilogue epilogue;
};

}  // namespace detail

// As `product`, where the right operand is decoded by an Encoding. The scales and the zeros may be of any
// type, and are packed as matrices with a step of depth for each group.
template <class Shape, class Form, class A, class Scales, class Zeros, class Epilogue>
[[gnu::flatten]] inline void decoding_product(const Scope& scope, A a, Packed<const typename Shape::B> codes,
                                              Scales scales, Zeros zeros, const Epilogue& epilogue) {
  using Task = detail::DecodingTask<Shape, Form, A, Scales, Zeros, Epilogue>;
  detail::run_region(scope, detail::steps_of<Shape>(scope), detail::whole_of<Shape>(scope),
                     Task::Rows::Height::tall, Task{a, codes.data, scales, zeros, epilogue});
}

// The same without zeros, and without scales too.
template <class Shape, class Form, class A, class Scales, class Epilogue>
INGOT_INLINE void decoding_product(const Scope& scope, A a, Packed<const typename Shape::B> codes,
                                   Scales scales, const Epilogue& epilogue) {
  decoding_product<Shape, Form>(scope, a, codes, scales, Absent{}, epilogue);
}

template <class Shape, class Form, class A, class Epilogue>
INGOT_INLINE void decoding_product(const Scope& scope, A a, Packed<const typename Shape::B> codes,
                                   const Epilogue& epilogue) {
  decoding_product<Shape, Form>(scope, a, codes, Absent{}, epilogue);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
