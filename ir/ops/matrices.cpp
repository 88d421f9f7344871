// Linear algebra on the last two axes.
#include <cmath>

#include "ir/graph/build.hpp"
#include "ir/ops/call.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Index side_of(const Call& call) {
  const Value a = call[0];
  if (a.rank() < 2 || a.size(-1) != a.size(-2) || a.size(-1) == 0)
    fail("{} needs square matrices in the last two axes, but {}", call.op.name, describe(a));
  return fixed_size(a.size(-1), "the side of a matrix");
}

Value solved(Value a, Value b) { return a.graph().add(OpId::solve, {a, b}, b.type()); }

// A plain contraction, as a gradient must hold no composite.
Value product(Value a, Value b) {
  const Index depth = a.rank() - 1;
  const Value left = unsqueeze(a, depth + 1);
  return squeeze(contract(left, unsqueeze(b, depth - 1), {depth}, a.dtype()), {depth});
}

// The row's number less the column's.
Value below_diagonal(Value a) {
  const Shape square{a.size(-1), a.size(-1)};
  const Value rows = indices_along(a.graph(), square, 0);
  return rows - indices_along(a.graph(), square, 1);
}

Value build_solve(Call& call) {
  const Index side = side_of(call);
  const Value a = call[0], b = call[1];
  if (b.rank() < 2 || b.size(-2) != side)
    fail("solve needs b to be […, {}, k], but {}; reshape a vector to one column", side, describe(b));
  const Index columns = fixed_size(b.size(-1), "the number of b's columns");
  const auto corner = [](Value x) { return slice(slice(x, x.rank() - 2, 0, 1), x.rank() - 1, 0, 1); };
  Shape stack = broadcast_shape({corner(a), corner(b)});
  stack.resize(stack.size() - 2);
  const Value matrices = broadcast(a, joined(stack, {side, side}));
  return solved(matrices, broadcast(b, joined(stack, {side, columns})));
}

Value solve_gradient(P p) {
  const Value of_b = solved(transpose(p.x), p.upstream);
  return p.operand == 1 ? of_b : -product(of_b, transpose(p.result));
}

Value build_cholesky(Call& call) {
  side_of(call);
  return call.graph.add(OpId::cholesky, {call[0]}, call[0].type());
}

// The symmetric part of L⁻ᵀ·Φ(Lᵀ·g)·L⁻¹, where Φ keeps the lower triangle and halves the diagonal.
Value cholesky_gradient(P p) {
  const Value upper = transpose(p.result), place = below_diagonal(upper);
  const Value whole = product(upper, where(place >= 0, p.upstream, 0));
  const Value half = where(equal(place, 0), whole * 0.5, 0);
  const Value left = solved(upper, where(place > 0, whole, half));
  const Value both = solved(upper, transpose(left));
  return (both + transpose(both)) * 0.5;
}

Value build_det(Call& call) {
  side_of(call);
  const Shape stack = stack_of(call[0]);
  return reshape(call.graph.add(OpId::det, {call[0]}, {call[0].dtype(), joined(stack, {1, 1})}), stack);
}

Value det_gradient(P p) {
  const Value unit = broadcast(cast(equal(below_diagonal(p.x), 0), p.x.dtype()), p.x.shape());
  const Value scale = p.upstream * p.result;
  return scale * solved(transpose(p.x), unit);
}

using Matrix = std::vector<std::vector<double>>;

// The operands side by side.
Matrix rows_of(const Cores& operands, std::size_t side) {
  Matrix rows(side);
  for (const auto elements : operands) {
    for (std::size_t i = 0; i < elements.size(); ++i)
      rows[i / (elements.size() / side)].push_back(elements[i].real());
  }
  return rows;
}

// Gauss's method with partial pivoting. It gives the determinant.
double eliminate(Matrix& rows) {
  double determinant = 1;
  for (auto top = rows.begin(); top != rows.end(); ++top) {
    const std::size_t k = top - rows.begin();
    const auto pivot =
        std::ranges::max_element(top, rows.end(), {}, [&](const auto& row) { return std::abs(row[k]); });
    determinant *= pivot == top ? (*pivot)[k] : -(*pivot)[k];
    std::iter_swap(top, pivot);
    for (auto row = top + 1; row != rows.end(); ++row) {
      const double factor = (*row)[k] * ((*top)[k] == 0 ? 0 : 1 / (*top)[k]);
      for (std::size_t j = k; j < row->size(); ++j) (*row)[j] -= factor * (*top)[j];
    }
  }
  return determinant;
}

Tensor evaluate_solve(const Evaluation& e) {
  const std::size_t side = e[0].type.shape.back().fixed(), columns = e.type.shape.back().fixed();
  return evaluate_cores(e, 2, [&](const Cores& operands, std::span<Number> x) {
    Matrix rows = rows_of(operands, side);
    eliminate(rows);
    for (std::size_t i = side; i-- > 0;) {
      for (std::size_t j = side; j < side + columns; ++j) {
        for (std::size_t k = i + 1; k < side; ++k) rows[i][j] -= rows[i][k] * rows[k][j];
        x[i * columns + j - side] = Number::from_real(rows[i][j] /= rows[i][i], e.type.dtype);
      }
    }
  });
}

Tensor evaluate_det(const Evaluation& e) {
  return evaluate_cores(e, 2, [&](const Cores& operands, std::span<Number> result) {
    Matrix rows = rows_of(operands, e[0].type.shape.back().fixed());
    result[0] = Number::from_real(eliminate(rows), e.type.dtype);
  });
}

Tensor evaluate_cholesky(const Evaluation& e) {
  const std::size_t side = e.type.shape.back().fixed();
  return evaluate_cores(e, 2, [&](const Cores& operands, std::span<Number> factor) {
    Matrix rows = rows_of(operands, side);
    for (std::size_t i = 0; i < side; ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        double rest = (rows[i][j] + rows[j][i]) / 2;
        for (std::size_t k = 0; k < j; ++k) rest -= rows[i][k] * rows[j][k];
        if (i == j && !(rest > 0))
          return void(std::ranges::fill(factor, Number::from_real(NAN, e.type.dtype)));
        rows[i][j] = i == j ? std::sqrt(rest) : rest / rows[j][j];
        factor[i * side + j] = Number::from_real(rows[i][j], e.type.dtype);
      }
    }
  });
}

bool takes_square(Value x, Index arity) {
  const Value a = x.operand(0);
  return x.arity() == arity && is_real(x.dtype()) && a.dtype() == x.dtype() && a.size(-1).is_fixed() &&
         a.size(-1) == a.size(-2);
}

}  // namespace

std::vector<Op> matrix_ops() {
  return {
      {.name = "solve",
       .summary = "The x with a·x = b, for `[…, n, n]` and `[…, n, k]`, by partial pivoting.",
       .arguments = {{"a"}, {"b"}},
       .build = build_solve,
       .node = {OpId::solve, Form::routine, {}, 2},
       .evaluate = evaluate_solve,
       .is_sound =
           [](Value x) {
             return takes_square(x, 2) && x.operand(1).type() == x.type() &&
                    x.size(-2) == x.operand(0).size(-1) && x.size(-1).is_fixed();
           },
       .gradient = solve_gradient},
      // The primitive takes a symmetric matrix.
      {.name = "cholesky",
       .summary = "The lower factor of each (a + aᵀ)/2. It is all NaN where that is not positive definite.",
       .arguments = {{"a"}},
       .build = build_cholesky,
       .node = {OpId::cholesky, Form::routine, {}, 2},
       .evaluate = evaluate_cholesky,
       .is_sound = [](Value x) { return takes_square(x, 1) && x.operand(0).type() == x.type(); },
       .gradient = cholesky_gradient},
      // The primitive keeps the rank.
      {.name = "det",
       .summary = "The determinant of each matrix. Its gradient is not finite where that is 0.",
       .arguments = {{"a"}},
       .build = build_det,
       .node = {OpId::det, Form::routine, {}, 2},
       .evaluate = evaluate_det,
       .is_sound = [](Value x) { return takes_square(x, 1) && x.size(-2) == 1 && x.size(-1) == 1; },
       .gradient = det_gradient},
  };
}

}  // namespace ingot::ir
