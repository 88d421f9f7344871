// Gaussian elimination and Cholesky's method. Each is written once, for elements that are vectors of small
// matrices, or the numbers of a single matrix.
#pragma once

#include "ingot/kernels/math.hpp"
#include "ingot/kernels/routine.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace detail {

// Loops over a matrix of up to this side are unrolled, which keeps it in registers.
inline constexpr Index unrolled_side = 8;

template <Index Side, class Visit>
INGOT_INLINE void each_index(Index begin, Index end, const Visit& visit) {
  if constexpr (Side <= unrolled_side) {
#pragma GCC unroll 16
    for (Index i = begin; i < end; ++i) visit(i);
  } else {
    for (Index i = begin; i < end; ++i) visit(i);
  }
}

template <class Condition, class E>
INGOT_INLINE E choose(Condition condition, E a, std::type_identity_t<E> b) {
  if constexpr (is_vec<E>) {
    return where(condition, a, b);
  } else {
    return condition ? a : b;
  }
}

template <class E>
INGOT_INLINE E root_of(E x) {
  if constexpr (is_vec<E>) {
    return sqrt(x);
  } else {
    return square_root(x);
  }
}

// A dense matrix, whose first `Side` columns are square. E is a T, or a vector of them.
template <class T, class E, Index Side, Index Columns>
struct Matrix {
  INGOT_INLINE E* operator[](Index row) const { return elements + row * Columns; }
  INGOT_INLINE static void each(Index begin, Index end, const auto& visit) {
    each_index<Side>(begin, end, visit);
  }

  // Subtracts `factor` times row `other` from `row`, from `column` on.
  INGOT_INLINE void subtract(Index row, Index other, E factor, Index column) const {
    E* const to = (*this)[row];
    const E* const from = (*this)[other];
    if constexpr (is_vec<E>) {
      each(column, Columns, [&](Index j) INGOT_INLINE_LAMBDA { to[j] = fma(-factor, from[j], to[j]); });
    } else {
      for (; Side > unrolled_side && column + lanes<T> <= Columns; column += lanes<T>) {
        store_lanes<lanes<T>>(to + column, fma(-factor, load_lanes<lanes<T>>(from + column),
                                               load_lanes<lanes<T>>(to + column)));
      }
      each(column, Columns, [&](Index j) INGOT_INLINE_LAMBDA { to[j] -= factor * from[j]; });
    }
  }

  // Brings the row with the largest element in column k up to row k, and changes the sign for each swap.
  INGOT_INLINE void pivot(Index k, E& sign) const {
    const auto swap_if = [&](auto wins, Index row) INGOT_INLINE_LAMBDA {
      sign = choose(wins, -sign, sign);
      each(k, Columns, [&](Index j) INGOT_INLINE_LAMBDA {
        const E upper = (*this)[k][j], lower = (*this)[row][j];
        (*this)[k][j] = choose(wins, lower, upper);
        (*this)[row][j] = choose(wins, upper, lower);
      });
    };
    if constexpr (is_vec<E>) {
      each(k + 1, Side,
           [&](Index i) INGOT_INLINE_LAMBDA { swap_if(abs((*this)[i][k]) > abs((*this)[k][k]), i); });
    } else {
      Index best = k;
      T largest = magnitude((*this)[k][k]);
      each(k + 1, Side, [&](Index i) INGOT_INLINE_LAMBDA {
        const T size = magnitude((*this)[i][k]);
        best = size > largest ? i : best;
        largest = size > largest ? size : largest;
      });
      // Each swap has a constant row, as one that varies would take the matrix out of the registers.
      each(k + 1, Side, [&](Index i) INGOT_INLINE_LAMBDA {
        if (i == best) swap_if(true, i);
      });
    }
  }

  // Clears all below the diagonal, which it leaves inverted. Gives the determinant.
  [[nodiscard]] INGOT_INLINE E eliminate() const {
    E determinant = T{1};
    each(0, Side, [&](Index k) INGOT_INLINE_LAMBDA {
      pivot(k, determinant);
      const E top = (*this)[k][k];
      determinant = determinant * top;
      const E inverse = choose(top != T{0}, (*this)[k][k] = T{1} / top, T{0});
      each(k + 1, Side, [&](Index i) INGOT_INLINE_LAMBDA { subtract(i, k, (*this)[i][k] * inverse, k + 1); });
    });
    return determinant;
  }

  // After `eliminate`, turns the further columns into the solutions.
  INGOT_INLINE void substitute() const {
    each(0, Side, [&](Index done) INGOT_INLINE_LAMBDA {
      const Index k = Side - 1 - done;
      each(Side, Columns,
           [&](Index j) INGOT_INLINE_LAMBDA { (*this)[k][j] = (*this)[k][j] * (*this)[k][k]; });
      each(0, k, [&](Index i) INGOT_INLINE_LAMBDA { subtract(i, k, (*this)[i][k], Side); });
    });
  }

  // To the lower factor of the symmetric part, which is first put in the upper triangle. The square roots
  // come in a last sweep, once elimination has finished with every row.
  INGOT_INLINE void factorise() const {
    each(0, Side, [&](Index k) INGOT_INLINE_LAMBDA {
      each(k + 1, Side,
           [&](Index i) INGOT_INLINE_LAMBDA { (*this)[k][i] = ((*this)[k][i] + (*this)[i][k]) * T{0.5}; });
    });
    E fault = T{0};
    each(0, Side, [&](Index k) INGOT_INLINE_LAMBDA {
      fault = choose((*this)[k][k] > T{0}, fault, std::numeric_limits<T>::quiet_NaN());
      const E inverse = T{1} / (*this)[k][k];
      each(k + 1, Side, [&](Index i) INGOT_INLINE_LAMBDA { subtract(i, k, (*this)[k][i] * inverse, i); });
    });
    each(0, Side, [&](Index k) INGOT_INLINE_LAMBDA {
      const E root = root_of((*this)[k][k]) + fault, inverse = T{1} / root;
      (*this)[k][k] = root;
      each(k + 1, Side, [&](Index i) INGOT_INLINE_LAMBDA {
        (*this)[i][k] = (*this)[k][i] * inverse;
        (*this)[k][i] = fault;
      });
    });
  }

  E* elements;
};

// Moves the elements of the matrices at some places: of several if E is a vector, and else of one.
template <class Stack, class E>
struct MatrixMover {
  // place(row, column) gives each element's place in the kernel's own memory.
  template <class Core, bool Reads, class Operand, class Place>
  INGOT_INLINE void move(const Operand& view, const Place& place) const {
    constexpr Index rows = Core::extents[0].fixed(), columns = Core::extents[1].fixed();
    [[maybe_unused]] const auto by_number = [&](std::size_t i) -> E& {
      return place(i / columns, i % columns);
    };
    if constexpr (is_vec<E> && Reads) {
      read_cores<Stack, Core>(view, places, sizes, by_number);
    } else if constexpr (is_vec<E>) {
      write_cores<Stack, Core>(view, places, sizes, by_number);
    } else {
      auto* const core = core_at<Stack>(view, places.begin, sizes);
      each_index<rows>(0, rows, [&](Index i) INGOT_INLINE_LAMBDA {
        each_index<rows>(0, columns, [&](Index j) INGOT_INLINE_LAMBDA {
          auto& element =
              core[i * view.template stride<Stack::rank>() + j * view.template stride<Stack::rank + 1>()];
          if constexpr (Reads) {
            place(i, j) = element;
          } else {
            element = place(i, j);
          }
        });
      });
    }
  }

  Range places;
  Sizes sizes;
};

// Calls work(matrix, mover) for all matrices of `a`, which it has read into the first columns.
template <class Shape, Index Columns, auto Slots, class A, class Scratch, class Work>
INGOT_INLINE void for_matrices(const Scope& scope, A a, Scratch scratch, const Work& work) {
  using T = typename Shape::Element;
  using Stack = typename Shape::Stack;
  constexpr Index side = Shape::Core::extents[0].fixed();
  constexpr bool in_lanes = side * Columns <= kernel_sizes::matrix_in_lanes && Stack::extent != 1;
  const auto run = [&]<class E>(Range places, E* memory) INGOT_INLINE_LAMBDA {
    const Matrix<T, E, side, Columns> matrix{memory};
    const MatrixMover<Stack, E> mover{places, scope};
    mover.template move<typename Shape::Core, true>(a, [&](Index i, Index j) -> E& { return matrix[i][j]; });
    work(matrix, mover);
  };
  for_blocks<Stack, in_lanes ? lanes<T> : 1, kernel_sizes::matrix_scratch(side, Columns, sizeof(T)), Slots>(
      scope, side * side * Columns / (in_lanes ? 1 : lanes<T>), scratch, [&](Range places, void* memory) {
        if constexpr (in_lanes) {
          if (places.end - places.begin > 1) return run(places, static_cast<Vec<T>*>(memory));
        }
        if constexpr (side <= unrolled_side && Columns <= 2 * unrolled_side) {
          T in_registers[side * Columns];
          run(places, in_registers + 0);
        } else {
          run(places, static_cast<T*>(memory));
        }
      });
}

}  // namespace detail

template <class Shape, auto Slots, class A, class B, class Result, class Scratch>
inline void solve(const Scope& scope, A a, B b, Result result, Scratch scratch) {
  using Core = typename Shape::ResultCore;
  constexpr Index side = Core::extents[0].fixed(), columns = side + Core::extents[1].fixed();
  detail::for_matrices<Shape, columns, Slots>(scope, a, scratch,
                                              [&](auto matrix, auto mover) INGOT_INLINE_LAMBDA {
                                                const auto beside = [&](Index i, Index j) -> auto& {
                                                  return matrix[i][side + j];
                                                };
                                                mover.template move<Core, true>(b, beside);
                                                static_cast<void>(matrix.eliminate());
                                                matrix.substitute();
                                                mover.template move<Core, false>(result, beside);
                                              });
}

template <class Shape, auto Slots, class A, class Result, class Scratch>
inline void det(const Scope& scope, A a, Result result, Scratch scratch) {
  constexpr Index side = Shape::Core::extents[0].fixed();
  detail::for_matrices<Shape, side, Slots>(
      scope, a, scratch, [&](auto matrix, auto mover) INGOT_INLINE_LAMBDA {
        auto determinant = matrix.eliminate();
        mover.template move<Axes<1, 1>, false>(
            result, [&](Index /*row*/, Index /*column*/) -> auto& { return determinant; });
      });
}

template <class Shape, auto Slots, class A, class Result, class Scratch>
inline void cholesky(const Scope& scope, A a, Result result, Scratch scratch) {
  constexpr Index side = Shape::Core::extents[0].fixed();
  detail::for_matrices<Shape, side, Slots>(
      scope, a, scratch, [&](auto matrix, auto mover) INGOT_INLINE_LAMBDA {
        matrix.factorise();
        mover.template move<typename Shape::Core, false>(
            result, [&](Index i, Index j) -> auto& { return matrix[i][j]; });
      });
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
