// The C++ that can be lifted, as a plain tree. Clang has already resolved names, overloads and templates,
// and has made every conversion explicit.
#pragma once

#include <memory>

#include "ir/error.hpp"
#include "ir/shape/number.hpp"

namespace ingot::custom {

// An arithmetic type of C++.
struct Scalar {
  DType dtype = DType::boolean;
  bool is_unsigned = false;  // there is no such dtype, so the signed one of that width holds the bits

  bool operator==(const Scalar&) const = default;
};

struct Function;

struct Expression {
  enum Kind : std::uint8_t {
    constant,     // `number`
    variable,     // reads `slot`, whose name is `name`
    assignment,   // writes the operand to `slot`
    conversion,   // of the operand, to `type`
    operation,    // the operator `name`, on one operand or two
    conditional,  // a ? b : c, which also stands for && and ||
    sequence,     // all operands in turn, giving the last
    element,      // the first operand picks one of the others
    call,         // of `callee`
    library,      // a call of the standard function `name`
  };

  Kind kind = constant;
  Scalar type{};
  ir::Location location{};
  std::vector<Expression> operands{};
  std::string name{};
  Index slot = 0;
  ir::Number number{};
  std::shared_ptr<const Function> callee{};
};

struct Statement {
  enum Kind : std::uint8_t {
    block,
    evaluate,
    branch,      // on `expression`; the children are the two arms
    while_loop,  // while `expression` holds; the children are the body and the step
    do_loop,     // the same, but for the first test
    choice,      // a `switch`; the children are its labels and statements
    case_label,  // `expression` holds where it is not this case
    default_label,
    break_out,
    continue_loop,
    return_value,
  };

  Kind kind = block;
  ir::Location location{};
  Expression expression{};
  std::vector<Statement> children{};
};

struct Function {
  std::string name{};
  ir::Location location{};
  Scalar result{};
  Index slots = 0;  // of variables, the first of which are the parameters
  Statement body{};
};

Expression number(double value, Scalar type);
Expression converted(Expression x, Scalar type);
// Converts `value` to the variable's type.
Expression assigned(const Expression& variable, Expression value);
Expression operation(std::string symbol, Scalar type, std::vector<Expression> operands,
                     ir::Location location);
Expression called(std::shared_ptr<const Function> callee, std::vector<Expression> arguments,
                  ir::Location location);
Expression in_turn(std::vector<Expression> steps);
Statement evaluated(Expression x);
Statement block(std::vector<Statement> children);

// "file:line:column: ", or nothing for a place outside the user's files.
std::string prefix(const ir::Location& location);

// The error's own location is left for the graph's node, so the header's goes into the message.
template <class... Args>
[[noreturn]] void refuse(const ir::Location& location, fmt::format_string<Args...> format, Args&&... args) {
  throw ir::Error(prefix(location) + fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace ingot::custom
