#include "compiler/custom/translate.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include <map>

#include "compiler/custom/library.hpp"
#include "ir/limits.hpp"

namespace ingot::custom {
namespace {

using clang::dyn_cast;
using clang::isa;
using Expressions = std::vector<Expression>;

// The functions of one translation. An entry is null while its own translation is under way.
using Functions = std::map<const clang::Decl*, std::shared_ptr<const Function>>;

// Without what changes nothing of a scalar's value.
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

// Such as a lambda that captures nothing.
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

std::string_view describe(const clang::Stmt* s) {
  if (isa<clang::SwitchCase>(s)) return "a label inside another statement of its 'switch' cannot be lifted";
  if (isa<clang::GotoStmt, clang::LabelStmt>(s)) return "'goto' and labels cannot be lifted";
  if (isa<clang::CXXThrowExpr, clang::CXXTryStmt>(s)) return "exceptions cannot be lifted";
  if (isa<clang::MemberExpr>(s))
    return "a member of an object cannot be lifted, unless the object is constexpr";
  return "this kind of C++ cannot be lifted; write it with scalar variables, arithmetic, 'if' and loops";
}

// Translates one function.
class Translator {
 public:
  Translator(clang::ASTContext& context, Functions& functions, int depth)
      : context_(context), functions_(functions), depth_(depth) {}

  Function function(const clang::FunctionDecl& f) {
    for (const clang::ParmVarDecl* parameter : f.parameters()) declare(*parameter);
    Statement body = statement(f.getBody());
    return {f.getNameAsString(), at(&f), scalar(f.getReturnType(), at(&f)), slot_count_, std::move(body)};
  }

  // A constant that Clang does not fold, such as std::sqrt(2.0), is a function without parameters.
  Function function(const clang::VarDecl& constant) {
    Statement body{Statement::return_value, at(&constant), expression(constant.getAnyInitializer())};
    return {constant.getNameAsString(), at(&constant), body.expression.type, slot_count_, body};
  }

 private:
  ir::Location at(const clang::Decl* d) const {
    return locate(context_.getSourceManager(), d->getLocation());
  }
  ir::Location at(const clang::Stmt* s) const {
    const auto* e = dyn_cast<clang::Expr>(s);
    return locate(context_.getSourceManager(), e != nullptr ? e->getExprLoc() : s->getBeginLoc());
  }

  [[nodiscard]] std::optional<Scalar> as_scalar(clang::QualType type) const {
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

  [[nodiscard]] Scalar scalar(clang::QualType type, const ir::Location& location) const {
    if (const auto found = as_scalar(type.getNonReferenceType())) return *found;
    refuse(location, "the {} '{}' cannot be lifted; use float, double, integers and bool",
           type->isPointerType() ? "pointer type" : "type", type.getAsString(context_.getPrintingPolicy()));
  }

  static Expression constant(const clang::APValue& value, Scalar type, const ir::Location& location) {
    if (value.isFloat()) return number(value.getFloat().convertToDouble(), type);
    if (!value.isInt()) refuse(location, "an address cannot be lifted");
    const auto bits = static_cast<std::int64_t>(value.getInt().extOrTrunc(64).getZExtValue());
    return {.type = type, .number = ir::Number::from_integer(bits, type.dtype)};
  }

  Expression declare(const clang::VarDecl& variable) {
    slots_[&variable] = slot_count_;
    return {.type = scalar(variable.getType(), at(&variable)), .slot = slot_count_++};
  }

  // Appends to `steps` the assignment of `value` to a new variable, and gives that.
  Expression temporary(const Expression& value, Expressions& steps) {
    Expression variable{.kind = Expression::variable, .type = value.type, .slot = slot_count_++};
    steps.push_back(assigned(variable, value));
    return variable;
  }

  Expression expression(const clang::Expr* e) {
    e = bare(e);
    clang::Expr::EvalResult folded;
    if (const auto type = as_scalar(e->getType()); type && e->EvaluateAsRValue(folded, context_) &&
                                                   !folded.HasSideEffects && !folded.HasUndefinedBehavior) {
      return constant(folded.Val, *type, at(e));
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
    refuse(at(e), "{}", describe(e));
  }

  Expressions expressions(llvm::ArrayRef<const clang::Expr*> list) {
    Expressions found;
    for (const clang::Expr* e : list) found.push_back(expression(e));
    return found;
  }

  Scalar type_of(const clang::Expr* e) const { return scalar(e->getType(), at(e)); }

  Expression read(const clang::DeclRefExpr& e) {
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
    return called(callee(*variable, &e), {}, at(&e));
  }

  // No function writes to another's variables, which is why a reference parameter can be a copy.
  Expression target(const clang::Expr* e) {
    const clang::VarDecl* variable = variable_in(e);
    if (variable != nullptr && variable->getType()->isReferenceType()) {
      refuse(at(e), "writing through the reference '{}' cannot be lifted; return the value instead",
             variable->getNameAsString());
    }
    Expression found = expression(e);
    if (found.kind != Expression::variable) refuse(at(e), "only a local variable can be assigned to");
    return found;
  }

  Expression unary(const clang::UnaryOperator& e) {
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

  Expression binary(const clang::BinaryOperator& e) {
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

  // Of a braced list or a constant array.
  Expressions elements(const clang::Expr* e) {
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
          constant(is_given ? value->getArrayInitializedElt(i) : value->getArrayFiller(), item, at(e)));
    }
    return found;
  }

  Expression element(const clang::Expr* e, const clang::Expr* array, const clang::Expr* index) {
    Expressions operands = elements(array);
    operands.insert(operands.begin(), converted(expression(index), {DType::i64}));
    return {Expression::element, type_of(e), at(e), std::move(operands)};
  }

  [[nodiscard]] bool is_standard(const clang::FunctionDecl& f) const {
    const bool is_global = f.getDeclContext()->getRedeclContext()->isTranslationUnit();
    const bool is_system = context_.getSourceManager().isInSystemHeader(f.getLocation());
    return f.isInStdNamespace() || (is_global && !f.hasBody() && (is_system || f.getBuiltinID() != 0));
  }

  Expression call(const clang::CallExpr& e) {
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
      refuse(at(&e),
             "a member function or a lambda with captures cannot be lifted; pass values as arguments");
    }
    if (f->isVariadic() || !f->hasBody(f)) {
      refuse(at(&e), "'{}' {}", f->getQualifiedNameAsString(),
             f->isVariadic() ? "is variadic, and cannot be lifted"
                             : "is not defined in the headers; define it there");
    }
    const auto function = callee(*f, &e);
    const llvm::ArrayRef<const clang::Expr*> arguments(e.getArgs(), e.getNumArgs());
    return called(function, expressions(arguments.take_back(f->getNumParams())), at(&e));
  }

  Expression library_call(const clang::CallExpr& e, const std::string& name) {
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

  template <class Definition>
  std::shared_ptr<const Function> callee(const Definition& definition, const clang::Expr* use) {
    const auto [entry, is_new] = functions_.try_emplace(definition.getCanonicalDecl());
    if (depth_ > ir::limits::nesting) refuse(at(use), "calls nest more than {} deep", ir::limits::nesting);
    if (is_new) {
      entry->second =
          std::make_shared<Function>(Translator(context_, functions_, depth_ + 1).function(definition));
    }
    if (!entry->second) {
      refuse(at(use), "'{}' is recursive; write it as a loop with constant bounds",
             definition.getNameAsString());
    }
    return entry->second;
  }

  // Constants that are static or arrays are looked up where they are read.
  Expression declaration(const clang::VarDecl& variable) {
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
      refuse(at(&variable), "the reference '{}' cannot be lifted; make it a copy",
             variable.getNameAsString());
    }
    const Expression slot = declare(variable);
    return variable.hasInit() ? assigned(slot, expression(variable.getInit())) : Expression{};
  }

  template <class Guarded>
  Expression condition(const Guarded& s) {
    Expressions steps;
    if (s.getConditionVariable() != nullptr) steps.push_back(declaration(*s.getConditionVariable()));
    steps.push_back(s.getCond() != nullptr ? expression(s.getCond()) : number(1, {}));
    return in_turn(std::move(steps));
  }

  // Each pass of a loop by an index takes the next element.
  Statement range_loop(const clang::CXXForRangeStmt& s) {
    const Statement start = statement(s.getInit());
    Expressions steps;
    const Expression index = temporary(number(0, {DType::i64}), steps);
    Expression item{Expression::element, {}, at(&s), {index}};
    for (const Expression& x : elements(s.getRangeInit())) item.operands.push_back(temporary(x, steps));
    item.type = item.operands.back().type;
    const Expression count = number(static_cast<double>(item.operands.size() - 1), index.type);
    const Expression next = operation("+", index.type, {index, number(1, index.type)}, at(&s));

    const Expression slot = declare(*s.getLoopVariable());
    const Statement body = block({evaluated(assigned(slot, item)), statement(s.getBody())});
    return block({start,
                  evaluated(in_turn(steps)),
                  {Statement::while_loop,
                   at(&s),
                   operation("<", {}, {index, count}, at(&s)),
                   {body, evaluated(assigned(index, next))}}});
  }

  Statement statement(const clang::Stmt* s) {
    if (s == nullptr || isa<clang::NullStmt>(s)) return {};
    if (const auto* x = dyn_cast<clang::Expr>(s)) return evaluated(expression(x));
    if (const auto* x = dyn_cast<clang::AttributedStmt>(s)) return statement(x->getSubStmt());
    if (const auto* x = dyn_cast<clang::CXXForRangeStmt>(s)) return range_loop(*x);
    if (const auto* x = dyn_cast<clang::SwitchStmt>(s)) return choice(*x);
    if (isa<clang::BreakStmt>(s)) return {Statement::break_out};
    if (isa<clang::ContinueStmt>(s)) return {Statement::continue_loop};
    Statement result{.location = at(s)};
    if (const auto* x = dyn_cast<clang::ReturnStmt>(s)) {
      result.kind = Statement::return_value;
      if (x->getRetValue() != nullptr) result.expression = expression(x->getRetValue());
    } else if (const auto* x = dyn_cast<clang::CompoundStmt>(s)) {
      for (const clang::Stmt* child : x->body()) result.children.push_back(statement(child));
    } else if (const auto* x = dyn_cast<clang::DeclStmt>(s)) {
      for (const clang::Decl* d : x->decls()) {
        if (const auto* v = dyn_cast<clang::VarDecl>(d))
          result.children.push_back(evaluated(declaration(*v)));
      }
    } else if (const auto* x = dyn_cast<clang::IfStmt>(s); x != nullptr && !x->isConsteval()) {
      result.children.push_back(statement(x->getInit()));
      Statement branch{Statement::branch, at(s), condition(*x)};
      const auto kept = x->getNondiscardedCase(context_);
      for (const clang::Stmt* arm : {x->getThen(), x->getElse()}) {
        branch.children.push_back(statement(!kept || *kept == arm ? arm : nullptr));
      }
      result.children.push_back(std::move(branch));
    } else if (const auto* x = dyn_cast<clang::ForStmt>(s)) {
      result.children.push_back(statement(x->getInit()));
      result.children.push_back(loop(Statement::while_loop, s, condition(*x), x->getBody(), x->getInc()));
    } else if (const auto* x = dyn_cast<clang::WhileStmt>(s)) {
      return loop(Statement::while_loop, s, condition(*x), x->getBody(), nullptr);
    } else if (const auto* x = dyn_cast<clang::DoStmt>(s)) {
      return loop(Statement::do_loop, s, expression(x->getCond()), x->getBody(), nullptr);
    } else {
      refuse(at(s), "{}", describe(s));
    }
    return result;
  }

  Statement choice(const clang::SwitchStmt& s) {
    const Statement start = statement(s.getInit());
    Expressions steps;
    const Expression value = temporary(condition(s), steps);
    Statement result{Statement::choice, at(&s)};
    const auto* body = dyn_cast<clang::CompoundStmt>(s.getBody());
    if (body == nullptr) refuse(at(&s), "a 'switch' needs braces to be lifted");
    for (const clang::Stmt* child : body->body()) {
      for (; isa<clang::SwitchCase>(child); child = llvm::cast<clang::SwitchCase>(child)->getSubStmt()) {
        Statement& label = result.children.emplace_back(Statement{Statement::default_label, at(child)});
        const auto* x = dyn_cast<clang::CaseStmt>(child);
        if (x == nullptr) continue;
        if (x->caseStmtIsGNURange()) refuse(at(child), "a range of cases cannot be lifted");
        label.kind = Statement::case_label;
        label.expression =
            operation("!=", {}, {value, converted(expression(x->getLHS()), value.type)}, at(child));
      }
      result.children.push_back(statement(child));
    }
    return block({start, evaluated(in_turn(std::move(steps))), result});
  }

  Statement loop(Statement::Kind kind, const clang::Stmt* s, Expression test, const clang::Stmt* body,
                 const clang::Stmt* step) {
    Statement result{kind, at(s), std::move(test)};
    for (const clang::Stmt* child : {body, step}) result.children.push_back(statement(child));
    return result;
  }

  clang::ASTContext& context_;
  Functions& functions_;
  int depth_;
  std::map<const clang::VarDecl*, Index> slots_;
  Index slot_count_ = 0;
};

}  // namespace

ir::Location locate(const clang::SourceManager& sources, clang::SourceLocation place) {
  const clang::PresumedLoc found = sources.getPresumedLoc(sources.getFileLoc(place));
  if (found.isInvalid() || found.getFilename() == own_file) return {};
  return {found.getFilename(), static_cast<int>(found.getLine()), static_cast<int>(found.getColumn())};
}

std::shared_ptr<const Function> translate(const clang::FunctionDecl& function) {
  Functions functions;
  return std::make_shared<Function>(Translator(function.getASTContext(), functions, 0).function(function));
}

}  // namespace ingot::custom
