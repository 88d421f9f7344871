// What a node holds beside its operands and its type. An op's row says which of these structs it has.
#pragma once

#include <variant>

#include "ir/shape/number.hpp"

namespace ingot::ir {

// What a value means to the caller of a generated function.
enum class Role : std::uint8_t {
  none,
  input,
  param,
  state,
  output,
  loss,
  update,
  param_grad,
  input_grad,
  row_marks
};

constexpr bool is_gradient(Role role) { return role == Role::param_grad || role == Role::input_grad; }

// A sliding window along one axis.
struct Window {
  Index size = 1;
  Index stride = 1;
  Index dilation = 1;

  // The elements from its first tap to its last.
  [[nodiscard]] Index span() const { return (size - 1) * dilation + 1; }
  bool operator==(const Window&) const = default;
};

// Each struct lists its `fields` with their names, which is all that printing, parsing and hashing need.
namespace attr {

struct None {
  static void fields(auto& /*self*/, auto /*visit*/) {}
  bool operator==(const None&) const = default;
};

struct Argument {
  Role role = Role::input;
  std::string name{};

  static void fields(auto& self, auto visit) { visit("role", self.role), visit("name", self.name); }
  bool operator==(const Argument&) const = default;
};

struct Constant {
  std::vector<Number> elements{};  // every element, or one for all

  static void fields(auto& self, auto visit) { visit("elements", self.elements); }
  bool operator==(const Constant&) const = default;
};

// The size that a `size` node gives as an i64 scalar.
struct Size {
  Dim size{};

  static void fields(auto& self, auto visit) { visit("size", self.size); }
  bool operator==(const Size&) const = default;
};

struct Combination {
  std::vector<Number> weights{};  // one for each operand

  static void fields(auto& self, auto visit) { visit("weights", self.weights); }
  bool operator==(const Combination&) const = default;
};

struct Power {
  Number exponent{};

  static void fields(auto& self, auto visit) { visit("exponent", self.exponent); }
  bool operator==(const Power&) const = default;
};

struct Check {
  std::string fault{};  // the run-time error's message

  static void fields(auto& self, auto visit) { visit("fault", self.fault); }
  bool operator==(const Check&) const = default;
};

struct Transpose {
  Axes order{};  // for each axis of the result, the operand's

  static void fields(auto& self, auto visit) { visit("order", self.order); }
  bool operator==(const Transpose&) const = default;
};

struct Slice {
  Index axis = 0;
  Dim start = 0;
  Index step = 1;

  static void fields(auto& self, auto visit) {
    visit("axis", self.axis), visit("start", self.start), visit("step", self.step);
  }
  bool operator==(const Slice&) const = default;
};

struct Concat {
  Index axis = 0;
  bool placed = false;  // the operands' kernels write straight into it

  static void fields(auto& self, auto visit) { visit("axis", self.axis), visit("placed", self.placed); }
  bool operator==(const Concat&) const = default;
};

// For an op that works along one axis.
struct Along {
  Index axis = 0;

  static void fields(auto& self, auto visit) { visit("axis", self.axis); }
  bool operator==(const Along&) const = default;
};

struct Scatter {
  Index axis = 0;
  bool in_place = false;  // the third operand is state, whose own memory changes

  static void fields(auto& self, auto visit) { visit("axis", self.axis), visit("in_place", self.in_place); }
  bool operator==(const Scatter&) const = default;
};

// The axes that a reduction or a contraction leaves with size 1, in ascending order.
struct Over {
  Axes axes{};

  static void fields(auto& self, auto visit) { visit("axes", self.axes); }
  bool operator==(const Over&) const = default;
};

// For a contraction whose second operand holds codes. Each code stands for (code - zero) * scale.
struct Decoding {
  Axes axes{};           // the summed axes
  Index group = 1;       // how many steps along `axes` share a zero and a scale
  bool nibbles = false;  // each byte holds the codes of two steps, low bits first

  static void fields(auto& self, auto visit) {
    visit("axes", self.axes), visit("group", self.group), visit("nibbles", self.nibbles);
  }
  bool operator==(const Decoding&) const = default;
};

struct Select {
  Index buckets = 1;

  static void fields(auto& self, auto visit) { visit("buckets", self.buckets); }
  bool operator==(const Select&) const = default;
};

struct SparseProduct {
  bool activated = false;  // fuse-sparse-activation has dealt with it

  static void fields(auto& self, auto visit) { visit("activated", self.activated); }
  bool operator==(const SparseProduct&) const = default;
};

struct Sliding {
  std::vector<Window> windows{};  // one for each axis between the first and the last

  static void fields(auto& self, auto visit) { visit("windows", self.windows); }
  bool operator==(const Sliding&) const = default;
};

// For a convolution that has a kernel of its own. Each member has two numbers: down, then across.
struct Convolution {
  Axes padding{};  // the zeros before the picture; those after it follow from the shapes
  Axes stride{}, dilation{};
  Axes tile{};  // the results that Winograd's method computes together, if it is used

  static void fields(auto& self, auto visit) {
    visit("padding", self.padding), visit("stride", self.stride), visit("dilation", self.dilation),
        visit("tile", self.tile);
  }
  bool operator==(const Convolution&) const = default;
};

// A score is `scale` times a query's product with a key, or `hidden` where the mask is false, plus the bias.
struct Attention {
  Number scale{}, hidden{};
  bool causal = false;  // query i sees only the keys up to i + `lead`
  Dim lead = 0;
  bool clears_nan = false;  // weights that are NaN count as 0, as exporters have it

  static void fields(auto& self, auto visit) {
    visit("scale", self.scale), visit("hidden", self.hidden), visit("causal", self.causal);
    visit("lead", self.lead), visit("clears_nan", self.clears_nan);
  }
  bool operator==(const Attention&) const = default;
};

struct AttentionGradient {
  Attention attention{};
  Index operand = 0;  // the attention's operand whose gradient this is

  static void fields(auto& self, auto visit) {
    Attention::fields(self.attention, visit), visit("operand", self.operand);
  }
  bool operator==(const AttentionGradient&) const = default;
};

struct Order {
  bool descending = false;
  static void fields(auto& self, auto visit) { visit("descending", self.descending); }
  bool operator==(const Order&) const = default;
};

struct Loop {
  Dim steps = 1;
  bool backwards = false;
  bool limited = false;  // by its first carry, as ir/graph/loop.hpp describes
  static void fields(auto& self, auto visit) {
    visit("steps", self.steps), visit("backwards", self.backwards), visit("limited", self.limited);
  }
  bool operator==(const Loop&) const = default;
};

}  // namespace attr

using Attributes =
    std::variant<attr::None, attr::Argument, attr::Constant, attr::Size, attr::Combination, attr::Power,
                 attr::Check, attr::Transpose, attr::Slice, attr::Concat, attr::Along, attr::Scatter,
                 attr::Over, attr::Decoding, attr::Select, attr::SparseProduct, attr::Sliding,
                 attr::Convolution, attr::Attention, attr::AttentionGradient, attr::Order, attr::Loop>;

// Calls visit(name, field) for each field. `attributes` may be const or not.
void for_each_field(auto& attributes, auto visit) {
  std::visit([&](auto& own) { own.fields(own, visit); }, attributes);
}

// Calls `visit` for each field that is a size.
void for_each_dim(auto& attributes, auto visit) {
  for_each_field(attributes, [&](std::string_view /*name*/, auto& field) {
    if constexpr (std::is_same_v<std::remove_cvref_t<decltype(field)>, Dim>) visit(field);
  });
}

// The attributes with each axis that they name replaced by renumber(axis).
Attributes renumbered(Attributes attributes, auto renumber) {
  std::visit(
      [&](auto& own) {
        if constexpr (requires { own.axis; }) own.axis = renumber(own.axis);
        if constexpr (requires { own.axes; }) {
          std::ranges::transform(own.axes, own.axes.begin(), renumber);
          std::ranges::sort(own.axes);
        }
      },
      attributes);
  return attributes;
}

}  // namespace ingot::ir
