// The op table. A row says how a graph file writes an op (`build`), what its nodes are (`node`), or both.
#pragma once

#include <array>

#include "ir/graph/graph.hpp"
#include "ir/graph/tensor.hpp"

namespace ingot::ir {

class Call;

// A set of dtypes.
enum Kinds : std::uint8_t {
  reals = 1,
  integers = 2,
  bools = 4,
  complexes = 8,
  narrow_floats = 16,
  numbers = reals | integers,
  inexact = reals | complexes,
  arithmetic = numbers | complexes,
  comparable = arithmetic | bools,
  any_kind = comparable | narrow_floats,
};

struct Argument {
  // `value` arguments share one dtype, which `Op::accepts` limits. The op itself checks the dtypes of `free`
  // and `variable` ones. A `variable` is what a derivative is taken by, so the file must give it as a name.
  enum Use : std::uint8_t { value, index, condition, free, variable };
  enum Count : std::uint8_t { one, optional, many };

  std::string_view name{};
  Use use = value;
  Count count = one;
};

struct AttributeRule {
  enum Kind : std::uint8_t {
    integer,
    integers,
    per_axis,
    number,
    numbers,
    tensor,
    flag,
    dtype,
    shape,
    new_shape,
    text,
    init,
    function  // the name of one of the file's functions
  };
  static constexpr std::string_view required = "required";
  static constexpr std::string_view optional = "optional";

  std::string_view name{};
  Kind kind = integer;
  std::string_view fallback = required;  // or the default, as JSON
};

// What an op's nodes are.
struct NodeKind {
  OpId id = OpId::none;
  Form form = Form::none;
  Attributes holds{};   // a default value of their attribute struct
  Index core_rank = 0;  // how many last axes a routine works on
};

// What a gradient rule sees. It gives the gradient of operand number `operand`, or no value for zero.
struct Pullback {
  Value result;
  Value upstream;
  Index operand = 0;
  Value x, y, z;  // the first operands
};

// What an evaluation rule sees.
struct Evaluation {
  const Attributes& attributes;
  Type type;  // fixed, like all sizes here
  std::vector<const Tensor*> operands;
  std::int64_t seed = 0;

  const Tensor& operator[](Index i) const { return *operands[i]; }
  template <class Struct>
  [[nodiscard]] const Struct& as() const {
    return std::get<Struct>(attributes);
  }
};

// What a view's rule sees: its operand's shape and layout, and its own shape.
struct Viewing {
  const Attributes& attributes;
  const Shape &from, &to;
  const Layout& layout;
};

using Reals = std::array<double, 3>;
using Integers = std::array<std::int64_t, 3>;

struct Op {
  std::string_view name{};

  // In the graph format.
  std::string_view summary{};
  std::vector<Argument> arguments{{"x"}};
  std::vector<AttributeRule> attributes{};
  Kinds accepts = reals;
  std::vector<std::string_view> results{};  // the names of its results, if it has several of its own
  bool declares = false;                    // it may declare parameters or state, so it takes `share`
  Value (*build)(Call&) = nullptr;
  Value (*build_complex)(Call&) = nullptr;  // used instead where the value arguments are complex

  // In the Graph.
  NodeKind node{};
  // In generated code, with {0} for the first operand and {type} for the result's dtype. By default, a call
  // of the runtime's function of its own name.
  std::string_view spelling{};
  bool costly = false;  // worth storing rather than computing again
  double (*on_reals)(Reals) = nullptr;
  std::int64_t (*on_integers)(Integers) = nullptr;
  Tensor (*evaluate)(const Evaluation&) = nullptr;
  // A view's layout from its operand's, if strides can express it.
  std::optional<Layout> (*view)(const Viewing&) = nullptr;
  // Whether a routine's operands have the dtypes and the last axes that its result needs.
  bool (*is_sound)(Value) = nullptr;
  Value (*expand)(Value) = nullptr;
  Value (*gradient)(const Pullback&) = nullptr;  // if null: through `expand`, or else zero
};

struct OpGroup {
  std::string_view title;
  std::vector<Op> ops;
};

const std::vector<OpGroup>& op_table();
// For the readers; the compiler itself goes by OpId.
const Op* find_op(std::string_view name);

// Where a view's elements lie if its operand has this layout. Empty where strides cannot express that.
std::optional<Layout> layout_of_view(Value view, const Layout& operand);
// The value whose memory x reads: x itself, unless it is a view.
Value without_views(Value x);
// Whether a view's shape differs from its operand's only in axes of size 1.
bool only_moves_units(Value view);

Kinds kind_of(DType dtype);
std::string to_string(Kinds kinds);

}  // namespace ingot::ir
