// Builds nodes as one would write algebra. Each builder checks its operands, and is defined beside its op.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// For messages: "'x' is f32[batch,4]".
std::string describe(Value x);
// `axis` of `x`, counted from the front.
Index checked_axis(Value x, Index axis);
// A size that `what` needs to know at compile time.
Index fixed_size(const Dim& size, std::string_view what);
// Refuses a size that can be negative.
Dim checked_size(const Dim& size);

// Sources.
Value argument(Graph& graph, Role role, const std::string& name, const Type& type);
Value splat(Graph& graph, const Type& type, Literal value);
Value splat(Graph& graph, const Type& type, Number value);
Value full_like(Value x, double value);
// A tensor that holds `size` in each element.
Value size_as_value(Graph& graph, const Type& type, const Dim& size);
// Each element's place in row-major order.
Value positions(Graph& graph, const Type& type);
// Each element's index along `axis`, in i32.
Value indices_along(Graph& graph, const Shape& shape, Index axis);
Value random_uniform(Value stream, const Type& type);
// The one number that all of `x` holds, if that is known.
std::optional<Number> splat_of(Value x);
bool is_splat_of(Value x, double number);

// Elementwise. A double operand takes the other operands' type.
class Operand {
 public:
  Operand(Value value) : value_(value) {}
  Operand(double number) : number_(number) {}

  [[nodiscard]] Value value() const { return value_; }
  [[nodiscard]] Value like(Value model) const { return value_ ? value_ : full_like(model, number_); }

 private:
  Value value_;
  double number_ = 0;
};

// Broadcasts the operands and applies an elementwise primitive. The result has the last operand's dtype.
Value elementwise(OpId op, const Values& operands, Attributes attributes = {});
Value binary(OpId op, Operand a, Operand b);
// Applies `eq`, `ne`, `lt`, `le`, `gt` or `ge`.
Value compare(OpId op, Operand a, Operand b);
inline Value operator+(Operand a, Operand b) { return binary(OpId::add, a, b); }
inline Value operator-(Operand a, Operand b) { return binary(OpId::sub, a, b); }
inline Value operator*(Operand a, Operand b) { return binary(OpId::mul, a, b); }
inline Value operator/(Operand a, Operand b) { return binary(OpId::div, a, b); }
inline Value operator<(Operand a, Operand b) { return compare(OpId::lt, a, b); }
inline Value operator<=(Operand a, Operand b) { return compare(OpId::le, a, b); }
inline Value operator>(Operand a, Operand b) { return compare(OpId::gt, a, b); }
inline Value operator>=(Operand a, Operand b) { return compare(OpId::ge, a, b); }
inline Value equal(Operand a, Operand b) { return compare(OpId::eq, a, b); }
inline Value operator&(Value a, Value b) { return elementwise(OpId::logical_and, {a, b}); }
inline Value operator|(Value a, Value b) { return elementwise(OpId::logical_or, {a, b}); }
inline Value operator~(Value x) { return elementwise(OpId::logical_not, {x}); }
inline Value operator-(Value x) { return elementwise(OpId::neg, {x}); }
inline Value identity(Value x) { return elementwise(OpId::identity, {x}); }
inline Value stop_gradient(Value x) { return elementwise(OpId::stop_gradient, {x}); }
inline Value abs(Value x) { return elementwise(OpId::abs, {x}); }
inline Value sqrt(Value x) { return elementwise(OpId::sqrt, {x}); }
inline Value rsqrt(Value x) { return elementwise(OpId::rsqrt, {x}); }
inline Value exp(Value x) { return elementwise(OpId::exp, {x}); }
inline Value log(Value x) { return elementwise(OpId::log, {x}); }
inline Value sin(Value x) { return elementwise(OpId::sin, {x}); }
inline Value cos(Value x) { return elementwise(OpId::cos, {x}); }
inline Value sigmoid(Value x) { return elementwise(OpId::sigmoid, {x}); }
inline Value square(Value x) { return x * x; }
inline Value pow(Operand a, Operand b) { return binary(OpId::pow, a, b); }
inline Value clamp(Value x, Operand low, Operand high) {
  return elementwise(OpId::clamp, {x, low.like(x), high.like(x)});
}
Value where(Value condition, Operand a, Operand b);
Value cast(Value x, DType dtype);
// From bytes [..., n] to their halves [..., 2n], the low one first. Those of i8 are signed.
Value nibbles(Value x);
// `x`, and a run-time error that names the current node wherever `ok` is false.
Value checked(Value x, Value ok, std::string_view fault);
// Applies `div`, `rem`, `shift_left` or `shift_right`, with the checks that integers need.
Value checked_binary(OpId op, Value a, Value b);
Value linear_combination(const Values& terms, std::vector<Number> weights);
Value power_error(Value a, Value b, double power);

// Complex values exist only while a graph is read: each is a pair of real ones.
Value make_complex(Value re, Value im);
Value real_part(Value z);
Value imaginary_part(Value z);
// `multiply` gives the product of two real parts. Without it, the product is elementwise.
Value complex_product(Value a, Value b, Value (*multiply)(Value, Value));
Value complex_product(Value a, Value b);
Value complex_quotient(Value a, Value b);
// Convert between a complex value and its stored form, which is reals with a last axis of 2. Values of other
// dtypes pass unchanged.
Value to_stored(Value x);
Value from_stored(Value stored, DType dtype);

// Layout.
Value reshape(Value x, const Shape& shape);
Value unsqueeze(Value x, Index axis, Index count = 1);
Value squeeze(Value x, Axes axes);
Value transpose(Value x, const Axes& permutation);
Value move_axis(Value x, Index from, Index to);
// Aligns `x` with the end of `shape`.
Value broadcast(Value x, const Shape& shape);
Shape broadcast_shape(const Values& values);
Value slice(Value x, Index axis, const Dim& start, const Dim& length, Index step = 1);
inline Value flip(Value x, Index axis) { return slice(x, axis, x.size(axis) - 1, x.size(axis), -1); }
// Swaps the last two axes.
inline Value transpose(Value x) { return move_axis(x, x.rank() - 2, x.rank() - 1); }
// The axes before the last two, along which x holds its matrices.
inline Shape stack_of(Value x) { return {x.shape().begin(), x.shape().end() - 2}; }
Value concat(const Values& pieces, Index axis);
Value pad(Value x, Index axis, const Dim& low, const Dim& high, Literal value = {0, 0});

// Indexing. `indices` are i32, in range, and have the result's shape. In other axes than `axis`, `x` has that
// shape's size or 1.
Value gather(Value x, Value indices, Index axis);
// Adds the updates into zeros of the given shape.
Value scatter_add(Value indices, Value updates, Index axis, const Shape& shape);
// `x` with the updates in place of what the indices name. Of repeated indices, the last wins.
Value scatter(Value indices, Value updates, Index axis, Value x);
// Checks that `indices` lie in [low, size), and gives them in i32.
Value checked_indices(Value indices, const Dim& low, const Dim& size, std::string_view what);
Value select(Value x, Value bucket, Index buckets);
// `values` may be left out. The table's dtype may be narrower than that of the sums, here and below.
Value sparse_product(Value indices, Value table, Value values, DType sums);
// `start` plus the rows of `table` that the features name, which lie along the batch axis.
Value feature_sums(Value features, Value table, Value start);
// Row r is x[r] times matrices[route[r]].
Value routed_product(Value route, Value x, Value matrices, std::optional<DType> dtype = {});

// Reductions keep the rank.
Value reduce(OpId op, Value x, Axes axes);
inline Value sum(Value x, const Axes& axes) { return reduce(OpId::sum, x, axes); }
Value mean(Value x, const Axes& axes);
// How many elements of `x` go into each result of a reduction, as a scalar of its dtype.
Value reduced_count(Value x, const Axes& axes);
// -inf where the mask, if there is one, is false.
Value masked(Value x, Value mask);
Value softmax(Value x, Index axis);
Value log_softmax(Value x, Index axis);

// The sum of a * b over `axes`. The operands have one rank, and may have 1s against each other.
Value contract(Value a, Value b, Axes axes, DType dtype);
Value matmul(Value a, Value b);
// The same contraction as a sum of elementwise products.
Value as_sum_of_products(Value contraction);

}  // namespace ingot::ir
