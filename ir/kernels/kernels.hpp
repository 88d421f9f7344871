// The Kernels: what runs together, and in which order. Their operands are values of a Graph, with their
// logical axes. Nothing here has a place in memory, or depends on a CPU.
#pragma once

#include <set>
#include "ir/graph/attention.hpp"
#include "ir/kernels/body.hpp"

namespace ingot::ir {

// A function that is to be generated, apart from its code.
struct Signature {
  enum Kind : std::uint8_t { prepare, infer, forward, backward, forward_backward };

  Kind kind = infer;
  std::string name{};
  std::vector<std::string> inputs{};  // the inputs that the caller must give
  bool takes_workspace = true;
  std::vector<std::string> dims{};  // the ranges whose values a call must know
  bool is_shortcut = false;         // no function of its own: `infer` runs it for a stream's shortest block

  [[nodiscard]] bool gives_gradients() const { return kind == backward || kind == forward_backward; }
  // Whether the caller may leave the result out. What `prepare` gives is always wanted.
  [[nodiscard]] bool may_omit(Role role) const {
    return kind != prepare && (role == Role::output || role == Role::input_grad);
  }
};

namespace kernels {

// A tensor's element at the kernel's position. With `indices`, they give its position along `axis` instead.
struct Element {
  Value tensor{};
  Value indices{};
  Index axis = 0;
};

using Body = ir::Body<Element>;

// Elementwise work, with any reductions over the same axes. Shapes leave out the axes of size 1.
struct Map {
  Shape shape{};
  Axes reduced{};
  Body body{};
  bool needs_all_rows = false;  // it reduces its first axis, other than by a sum over the batch
};

// A map whose first store goes to places that may repeat: by its indices, or into overlapping windows.
struct Scatter {
  Value result, updates;
  Value base{};  // what it starts from, where that is not zeros
  bool replaces = false;
  bool in_place = false;
  Body body{};
};

// The sum of a·b over the axes `summed`. A product's body is an epilogue, which gets each finished sum.
struct Contraction {
  Value result, a, b;
  Axes summed{};
  Body body{};
};

// A Contraction whose b is decoded from `codes`. `zeros` may be missing, and then `scales` may be too.
struct DecodingProduct {
  Value result, a, codes, scales, zeros;
  attr::Decoding decoding{};
  Body body{};
};

// The ops `convolution`, `depthwise` and `convolution_outer`. Their attributes are on `result`.
struct Convolution {
  Value result, picture, filters;
  Body body{};
};
struct Depthwise {
  Value result, picture, filters;
  Body body{};
};
struct ConvolutionOuter {
  Value result, picture, gradient;
};

struct Attention {
  Value result;
  AttentionOperands operands;
};

// All the gradients of one attention that are wanted, as they share most of their work.
struct AttentionGradient {
  AttentionOperands results, operands;
  attr::Attention rules;
  Value attended, upstream;
};

// Row r is rows[r] times matrices[route[r]].
struct RoutedProduct {
  Value result, route, rows, matrices;
  Body body{};
};

// Sums the outer product of left[r] and right[r] into matrix route[r].
struct RoutedOuter {
  Value result, route, left, right;
};

// Each row sums the rows of `table` that its indices name, each times its value if there are values.
struct SparseProduct {
  Value result, indices, table, values;
  Body body{};
};

// Adds each of `rows` into the rows of the result that its indices name.
struct SparseOuter {
  Value result, indices, rows, values;
};

// `start` plus the rows of `table` that a list of features names.
struct FeatureSums {
  Value result, table, start;
};

// A node of Form::routine. Its operands are in memory.
struct Routine {
  Value result;
};

// A View or a Concat computes nothing. It costs a copy only where strides cannot do its work.
struct View {
  Value result;
};
struct Concat {
  Value result;
};

struct Step;

struct Loop {
  Value scan;
  std::vector<Step> steps;
  Values exits;
};

struct Step {
  std::variant<Map, Scatter, Contraction, DecodingProduct, Convolution, ConvolutionOuter, Depthwise,
               Attention, AttentionGradient, RoutedProduct, RoutedOuter, SparseProduct, SparseOuter,
               FeatureSums, Routine, View, Concat, Loop>
      kind;
  Value node;  // the node that the step is built around, whose loop and function it shares
};

// Whether the kernel of x adds into its destination, rather than writing it once.
bool accumulates(Value x);
// Looks through the views that only add or drop axes of size 1.
Value without_aliases(Value x);

}  // namespace kernels

// The steps of functions that hand values on to each other, such as forward and backward.
struct Kernels {
  std::unique_ptr<Graph> graph;  // of primitives; each result names its function
  std::vector<Signature> functions{};
  Dim batch{};
  std::map<std::string, Type> state_types{};  // of the state that is updated, before the update
  std::set<std::string> late_outputs{};       // outputs to be written only after all inputs are read

  std::vector<std::vector<kernels::Step>> steps{};  // for each function
  std::vector<std::uint8_t> function_of{};          // the function that computes each node
  std::vector<std::string> faults{};                // the run-time errors, earliest first

  // Whether the result is written only once its function is known to succeed.
  [[nodiscard]] bool is_committed(const Result& result) const {
    return result.role == Role::update || (result.role == Role::output && late_outputs.contains(result.name));
  }
  [[nodiscard]] bool starts_with_prepare() const { return functions[0].kind == Signature::prepare; }
};

std::string to_string(const Kernels& kernels);
// Throws std::logic_error where a step reads, or a function gives, a value that no earlier step has stored.
void verify(const Kernels& kernels);

}  // namespace ingot::ir
