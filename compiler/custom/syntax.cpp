#include "compiler/custom/syntax.hpp"

namespace ingot::custom {

Expression number(double value, Scalar type) {
  return {.type = type, .number = ir::Number::from_real(value, type.dtype)};
}

Expression converted(Expression x, Scalar type) {
  if (x.type == type) return x;
  Expression result{Expression::conversion, type, x.location};
  result.operands.push_back(std::move(x));
  return result;
}

Expression assigned(const Expression& variable, Expression value) {
  Expression result{.kind = Expression::assignment, .type = variable.type, .slot = variable.slot};
  result.operands.push_back(converted(std::move(value), variable.type));
  return result;
}

Expression operation(std::string symbol, Scalar type, std::vector<Expression> operands,
                     ir::Location location) {
  return {Expression::operation, type, std::move(location), std::move(operands), std::move(symbol)};
}

Expression called(std::shared_ptr<const Function> callee, std::vector<Expression> arguments,
                  ir::Location location) {
  Expression result{Expression::call, callee->result, std::move(location), std::move(arguments)};
  result.callee = std::move(callee);
  return result;
}

Expression in_turn(std::vector<Expression> steps) {
  if (steps.size() == 1) return std::move(steps[0]);
  const Scalar type = steps.back().type;
  return {Expression::sequence, type, {}, std::move(steps)};
}

Statement evaluated(Expression x) { return {.kind = Statement::evaluate, .expression = std::move(x)}; }

Statement block(std::vector<Statement> children) { return {.children = std::move(children)}; }

std::string prefix(const ir::Location& location) {
  if (location.file.empty()) return "";
  return fmt::format("{}:{}:{}: ", location.file, location.line, location.column);
}

}  // namespace ingot::custom
