// What a kernel computes at each element. Kernels and Programs share it, and differ in what a `Place` is.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::ir {

// The number of an instruction in its body.
using Register = int;

namespace instruction {

struct Constant {
  Number number{};
};

template <class Place>
struct Load {
  Place from{};
};

// The finished sum, in a product's epilogue.
struct Sum {};

struct Apply {
  OpId op = OpId::none;
  bool unrounded = false;  // a multiplication that fuses with its only reader, a sum
};

// Reduces its operands over the kernel's reduced axes.
struct Reduce {
  OpId op = OpId::none;
};

// Gives its second operand, and raises a run-time error wherever its first is false.
struct Check {
  int fault = 0;  // the error's number in the list of faults
};

}  // namespace instruction

template <class Place>
struct Instruction {
  using Load = instruction::Load<Place>;

  std::variant<instruction::Constant, Load, instruction::Sum, instruction::Apply, instruction::Reduce,
               instruction::Check>
      kind{};
  DType dtype = DType::f32;
  std::vector<Register> operands{};
  bool per_row = false;  // it does not vary along the reduced axes

  // Null where the instruction is of another kind.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::get_if<Kind>(&kind);
  }
  template <class Kind>
  [[nodiscard]] bool is() const {
    return as<Kind>() != nullptr;
  }
  [[nodiscard]] const Place* source() const { return is<Load>() ? &as<Load>()->from : nullptr; }
};

template <class Place>
struct Body {
  struct Store {
    Register value = 0;
    Place to{};
  };

  std::vector<Instruction<Place>> instructions{};
  std::vector<Store> stores{};
  // The nodes that were fused into it. The first names the kernel.
  std::vector<std::shared_ptr<const Origin>> origins{};

  Register add(Instruction<Place> instruction) {
    instructions.push_back(std::move(instruction));
    return static_cast<Register>(instructions.size()) - 1;
  }

  // Whether each instruction reads only earlier ones, and each store has its value.
  [[nodiscard]] bool is_ordered() const {
    for (Register i = 0; i < std::ssize(instructions); ++i) {
      if (std::ranges::any_of(instructions[i].operands, [i](Register x) { return x < 0 || x >= i; }))
        return false;
    }
    return std::ranges::all_of(
        stores, [&](const Store& s) { return s.value >= 0 && s.value < std::ssize(instructions); });
  }
};

// Joins lambdas into one visitor for a variant.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace ingot::ir
