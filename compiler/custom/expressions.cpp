#include "compiler/custom/expressions.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/custom/library.hpp"
#include "compiler/custom/translate.hpp"

namespace ingot::custom {
namespace {

using clang::dyn_cast;
using clang::isa;

// The expression inside any parentheses and wrappers that leave a scalar's value as it is.
const clang::Expr* bare(const clang::Expr* e) {
  e = e->IgnoreParens();
  if (const auto* x = dyn_cast<clang::FullExpr>(e)) return bare(x->getSubExpr());
  if (const auto* x = dyn_cast<clang::MaterializeTemporaryExpr>(e)) return bare(x->getSubExpr());
  if (const auto* x = dyn_cast<clang::CXXDefaultArgExpr>(e)) return bare(x->getExpr());
  return e;
}

const clang::VarDecl* variable_in(const clang::Expr* e) {
  const auto* name = dyn_cast<clang::DeclRefExpr>(e->IgnoreParenImpCasts());
  return name == nullptr ? nullptr : dyn_cast<clang::VarDecl>(name->getDecl());
}

// Whether objects of the type hold nothing, as a lambda without captures does.
bool is_stateless(clang::QualType type) {
  const auto* record = type->getAsCXXRecordDecl();
  return record != nullptr && record->isEmpty() && record->isTriviallyCopyable() &&
         !record->hasUserDeclaredConstructor() && record->field_empty();
}

bool is_array(clang::QualType type) {
  const auto* record = type->getAsCXXRecordDecl();
  return type->isConstantArrayType() ||
         (record != nullptr && record->isInStdNamespace() && record->getName() == "array");
}

Expression constant_from(const clang::APValue& value, Scalar type, const ir::Location& location) {
  if (value.isFloat()) return number(value.getFloat().convertToDouble(), type);
  if (!value.isInt()) refuse(location, "an address cannot be lifted");
  const auto bits = static_cast<std::int64_t>(value.getInt().extOrTrunc(64).getZExtValue());
  return {.type = type, .number = ir::Number::from_integer(bits, type.dtype)};
}

}  // namespace

std::string_view why_not_lifted(const clang::Stmt* s) {
  if (isa<clang::SwitchCase>(s)) return "a label inside another statement of its 'switch' cannot be lifted";
  if (isa<clang::GotoStmt, clang::LabelStmt>(s)) return "'goto' and labels cannot be lifted";
  if (isa<clang::CXXThrowExpr, clang::CXXTryStmt>(s)) return "exceptions cannot be lifted";
  if (isa<clang::MemberExpr>(s))
    return "a member of an object cannot be lifted, unless the object is constexpr";
  return "this kind of C++ cannot be lifted; write it with scalar variables, arithmetic, 'if' and loops";
}

ir::Location ExpressionTranslator::at(const clang::Decl* d) const {
  return locate(context_.getSourceManager(), d->getLocation());
}
ir::Location ExpressionTranslator::at(const clang::Stmt* s) const {
  const auto* e = dyn_cast<clang::Expr>(s);
  return locate(context_.getSourceManager(), e != nullptr ? e->getExprLoc() : s->getBeginLoc());
}

std::optional<Scalar> ExpressionTranslator::as_scalar(clang::QualType type) const {
  if (const auto* enumeration = type->getAs<clang::EnumType>())
    type = enumeration->getDecl()->getIntegerType();
  if (type->isBooleanType()) return Scalar{DType::boolean};
  if (type->isSpecificBuiltinType(clang::BuiltinType::Float)) return Scalar{DType::f32};
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double)) return Scalar{DType::f64};
  if (!type->isIntegerType() || !type->isBuiltinType()) return std::nullopt;
  for (const DType dtype : {DType::i8, DType::i16, DType::i32, DType::i64}) {
    if (context_.getTypeSize(type) != 8 * size_of(dtype)) continue;
    const bool is_unsigned = type->isUnsignedIntegerType();
    return is_unsigned && dtype == DType::i8 ? Scalar{DType::u8} : Scalar{dtype, is_unsigned};
  }
  return std::nullopt;
}

Scalar ExpressionTranslator::scalar(clang::QualType type, const ir::Location& location) const {
  if (const auto found = as_scalar(type.getNonReferenceType())) return *found;
  refuse(location, "the {} '{}' cannot be lifted; use float, double, integers and bool",
         type->isPointerType() ? "pointer type" : "type", type.getAsString(context_.getPrintingPolicy()));
}

Expression ExpressionTranslator::declare(const clang::VarDecl& variable) {
  slots_[&variable] = slot_count_;
  return {.type = scalar(variable.getType(), at(&variable)), .slot = slot_count_++};
}

Expression ExpressionTranslator::temporary(const Expression& value, Expressions& steps) {
  Expression variable{.kind = Expression::variable, .type = value.type, .slot = slot_count_++};
  steps.push_back(assigned(variable, value));
  return variable;
}

Expression ExpressionTranslator::expression(const clang::Expr* e) {
  e = bare(e);
  clang::Expr::EvalResult folded;
  if (const auto type = as_scalar(e->getType()); type && e->EvaluateAsRValue(folded, context_) &&
                                                 !folded.HasSideEffects && !folded.HasUndefinedBehavior) {
    return constant_from(folded.Val, *type, at(e));
  }
  if (const auto* x = dyn_cast<clang::CastExpr>(e)) {
    Expression operand = expression(x->getSubExpr());
    return x->getType()->isVoidType() ? operand : converted(std::move(operand), type_of(e));
  }
  if (const auto* x = dyn_cast<clang::DeclRefExpr>(e)) return read(*x);
  if (const auto* x = dyn_cast<clang::UnaryOperator>(e)) return unary(*x);
  if (const auto* x = dyn_cast<clang::BinaryOperator>(e)) return binary(*x);
  if (const auto* x = dyn_cast<clang::CallExpr>(e)) return call(*x);
  if (const auto* x = dyn_cast<clang::ArraySubscriptExpr>(e)) return element(e, x->getBase(), x->getIdx());
  if (const auto* x = dyn_cast<clang::ConditionalOperator>(e)) {
    Expressions operands = expressions({x->getCond(), x->getTrueExpr(), x->getFalseExpr()});
    return {Expression::conditional, type_of(e), at(e), std::move(operands)};
  }
  if (const auto* x = dyn_cast<clang::InitListExpr>(e); x != nullptr && x->getNumInits() == 1) {
    return converted(expression(x->getInit(0)), type_of(e));
  }
  if (isa<clang::CXXScalarValueInitExpr>(e)) return {};  // void()
  refuse(at(e), "{}", why_not_lifted(e));
}

Expressions ExpressionTranslator::expressions(llvm::ArrayRef<const clang::Expr*> list) {
  Expressions found;
  for (const clang::Expr* e : list) found.push_back(expression(e));
  return found;
}

Scalar ExpressionTranslator::type_of(const clang::Expr* e) const { return scalar(e->getType(), at(e)); }

Expression ExpressionTranslator::read(const clang::DeclRefExpr& e) {
  const std::string name = e.getDecl()->getNameAsString();
  const Scalar type = type_of(&e);
  const auto* variable = dyn_cast<clang::VarDecl>(e.getDecl());
  if (slots_.contains(variable)) return {Expression::variable, type, at(&e), {}, name, slots_[variable]};
  if (variable == nullptr || variable->hasLocalStorage()) {
    refuse(at(&e), "'{}' is not a constant, and so cannot be used here", name);
  }
  if (!variable->getType().isConstQualified() || variable->getType().isVolatileQualified()) {
    refuse(at(&e), "'{}' is a mutable global; make it constexpr, or pass it as an argument", name);
  }
  if (variable->getAnyInitializer() == nullptr) refuse(at(&e), "the headers give '{}' no value", name);
  return called(definitions_.translated(*variable, at(&e)), {}, at(&e));
}

// No function writes to another's variables, which is why a reference parameter can be a copy.
Expression ExpressionTranslator::target(const clang::Expr* e) {
  const clang::VarDecl* variable = variable_in(e);
  if (variable != nullptr && variable->getType()->isReferenceType()) {
    refuse(at(e), "writing through the reference '{}' cannot be lifted; return the value instead",
           variable->getNameAsString());
  }
  Expression found = expression(e);
  if (found.kind != Expression::variable) refuse(at(e), "only a local variable can be assigned to");
  return found;
}

Expression ExpressionTranslator::unary(const clang::UnaryOperator& e) {
  if (e.getOpcode() == clang::UO_Deref || e.getOpcode() == clang::UO_AddrOf) {
    refuse(at(&e), "pointers cannot be lifted; pass and return values");
  }
  const std::string symbol = clang::UnaryOperator::getOpcodeStr(e.getOpcode()).str();
  if (!e.isIncrementDecrementOp()) {
    if (symbol.size() > 1) refuse(at(&e), "'{}' cannot be lifted", symbol);
    return operation(symbol, type_of(&e), {expression(e.getSubExpr())}, at(&e));
  }
  const Expression variable = target(e.getSubExpr());
  Expressions steps;
  const Expression before = temporary(variable, steps);
  steps.push_back(assigned(
      variable, operation(symbol.substr(1), variable.type, {before, number(1, variable.type)}, at(&e))));
  if (e.isPostfix()) steps.push_back(before);
  return in_turn(std::move(steps));
}

Expression ExpressionTranslator::binary(const clang::BinaryOperator& e) {
  const std::string symbol = e.getOpcodeStr().str();
  if (e.getOpcode() == clang::BO_Assign) {
    const Expression variable = target(e.getLHS());
    return assigned(variable, expression(e.getRHS()));
  }
  if (const auto* compound = dyn_cast<clang::CompoundAssignOperator>(&e)) {
    const Expression variable = target(e.getLHS());
    const Scalar type = scalar(compound->getComputationResultType(), at(&e));
    Expressions steps;
    const Expressions operands{converted(variable, type), temporary(expression(e.getRHS()), steps)};
    steps.push_back(
        assigned(variable, operation(symbol.substr(0, symbol.size() - 1), type, operands, at(&e))));
    return in_turn(std::move(steps));
  }
  Expressions operands = expressions({e.getLHS(), e.getRHS()});
  if (e.isCommaOp()) return in_turn(std::move(operands));
  if (!e.isLogicalOp()) return operation(symbol, type_of(&e), std::move(operands), at(&e));
  const bool is_or = e.getOpcode() == clang::BO_LOr;
  operands.insert(operands.begin() + (is_or ? 1 : 2), number(is_or ? 1 : 0, {}));
  return {Expression::conditional, {}, at(&e), std::move(operands)};
}

Expressions ExpressionTranslator::elements(const clang::Expr* e) {
  if (const auto* list = dyn_cast<clang::CXXStdInitializerListExpr>(e->IgnoreParenImpCasts())) {
    const auto* items = clang::cast<clang::InitListExpr>(bare(list->getSubExpr()));
    return expressions({items->getInits(), items->getNumInits()});
  }
  const clang::VarDecl* array = variable_in(e);
  const bool is_table = array != nullptr && is_array(array->getType()) &&
                        array->getType().isConstant(context_) && array->getAnyInitializer(array) != nullptr;
  const clang::APValue* value = is_table ? array->evaluateValue() : nullptr;
  if (value == nullptr) refuse(at(e), "only a constexpr array of numbers can be lifted");
  clang::QualType type = array->getType();
  if (value->isStruct()) {
    type = type->getAsCXXRecordDecl()->field_begin()->getType();
    value = &value->getStructField(0);
  }
  if (!value->isArray()) return {};
  Expressions found;
  const Scalar item = scalar(context_.getAsArrayType(type)->getElementType(), at(e));
  for (unsigned i = 0; i < value->getArraySize(); ++i) {
    const bool is_given = i < value->getArrayInitializedElts();
    found.push_back(
        constant_from(is_given ? value->getArrayInitializedElt(i) : value->getArrayFiller(), item, at(e)));
  }
  return found;
}

Expression ExpressionTranslator::element(const clang::Expr* e, const clang::Expr* array,
                                         const clang::Expr* index) {
  Expressions operands = elements(array);
  operands.insert(operands.begin(), converted(expression(index), {DType::i64}));
  return {Expression::element, type_of(e), at(e), std::move(operands)};
}

bool ExpressionTranslator::is_standard(const clang::FunctionDecl& f) const {
  const bool is_global = f.getDeclContext()->getRedeclContext()->isTranslationUnit();
  const bool is_system = context_.getSourceManager().isInSystemHeader(f.getLocation());
  return f.isInStdNamespace() || (is_global && !f.hasBody() && (is_system || f.getBuiltinID() != 0));
}

Expression ExpressionTranslator::call(const clang::CallExpr& e) {
  const clang::FunctionDecl* f = e.getDirectCallee();
  if (f == nullptr) refuse(at(&e), "a call through a pointer cannot be lifted; call the function by name");
  if (is_standard(*f)) return library_call(e, f->getNameAsString());

  const auto* method = dyn_cast<clang::CXXMethodDecl>(f);
  const bool is_operator = method != nullptr && isa<clang::CXXOperatorCallExpr>(e);
  if (is_operator && f->getOverloadedOperator() == clang::OO_Subscript) {
    return element(&e, e.getArg(0), e.getArg(1));
  }
  if (is_operator ? !is_stateless(e.getArg(0)->getType()) || e.getArg(0)->HasSideEffects(context_)
                  : method != nullptr && !method->isStatic()) {
    refuse(at(&e), "a member function or a lambda with captures cannot be lifted; pass values as arguments");
  }
  if (f->isVariadic() || !f->hasBody(f)) {
    refuse(at(&e), "'{}' {}", f->getQualifiedNameAsString(),
           f->isVariadic() ? "is variadic, and cannot be lifted"
                           : "is not defined in the headers; define it there");
  }
  const auto function = definitions_.translated(*f, at(&e));
  const llvm::ArrayRef<const clang::Expr*> arguments(e.getArgs(), e.getNumArgs());
  return called(function, expressions(arguments.take_back(f->getNumParams())), at(&e));
}

Expression ExpressionTranslator::library_call(const clang::CallExpr& e, const std::string& name) {
  if (name == "__assert_fail") refuse(at(&e), "'assert' cannot be lifted; remove it, or define NDEBUG");
  if (!is_in_library(name)) {
    refuse(at(&e),
           "'{}' is not among the standard functions that can be lifted; docs/custom-ops.md lists them",
           name);
  }
  Expressions operands;
  for (const clang::Expr* argument : e.arguments()) {
    const bool is_list = isa<clang::CXXStdInitializerListExpr>(argument->IgnoreParenImpCasts());
    if (!is_list) type_of(argument);  // refuses a comparator
    for (Expression& x : is_list ? elements(argument) : Expressions{expression(argument)}) {
      operands.push_back(std::move(x));
    }
  }
  if (operands.empty()) refuse(at(&e), "'{}' needs at least one value", name);
  return {Expression::library, type_of(&e), at(&e), std::move(operands), name};
}

// Constants that are static or arrays are looked up where they are read.
Expression ExpressionTranslator::declaration(const clang::VarDecl& variable) {
  const clang::QualType type = variable.getType();
  if (variable.isStaticLocal() && !type.isConstant(context_)) {
    refuse(at(&variable), "the static variable '{}' is mutable; keep state in the graph's 'state'",
           variable.getNameAsString());
  }
  const bool is_table = is_array(type) && type.isConstant(context_) && variable.hasInit() &&
                        variable.evaluateValue() != nullptr;
  if (!variable.hasLocalStorage() || variable.isConstexpr() || is_table || is_stateless(type)) return {};
  if (is_array(type)) refuse(at(&variable), "only a constexpr array of numbers can be lifted");
  if (type->isReferenceType()) {
    refuse(at(&variable), "the reference '{}' cannot be lifted; make it a copy", variable.getNameAsString());
  }
  const Expression slot = declare(variable);
  return variable.hasInit() ? assigned(slot, expression(variable.getInit())) : Expression{};
}

}  // namespace ingot::custom
