// From Clang's expressions and variables to ours. Statements and whole functions are in translate.cpp.
#pragma once

#include <map>

#include "compiler/custom/syntax.hpp"

namespace clang {
class ASTContext;
class BinaryOperator;
class CallExpr;
class Decl;
class DeclRefExpr;
class Expr;
class FunctionDecl;
class NamedDecl;
class QualType;
class Stmt;
class UnaryOperator;
class VarDecl;
}  // namespace clang

namespace llvm {
template <class T>
class ArrayRef;
}  // namespace llvm

namespace ingot::custom {

using Expressions = std::vector<Expression>;

// The functions that one translation reaches, each of which is translated once.
class Definitions {
 public:
  // `definition` is a function, or a constant that Clang does not fold, such as std::sqrt(2.0). The constant
  // becomes a function without parameters.
  std::shared_ptr<const Function> translated(const clang::NamedDecl& definition, const ir::Location& use);

 private:
  // An entry is null while its own translation is under way.
  std::map<const clang::Decl*, std::shared_ptr<const Function>> functions_;
  int depth_ = 0;
};

// Translates the expressions of one function, and gives each of its variables a slot.
class ExpressionTranslator {
 public:
  ExpressionTranslator(clang::ASTContext& context, Definitions& definitions)
      : context_(context), definitions_(definitions) {}

  ir::Location at(const clang::Decl* d) const;
  ir::Location at(const clang::Stmt* s) const;
  [[nodiscard]] Scalar scalar(clang::QualType type, const ir::Location& location) const;
  [[nodiscard]] Index slot_count() const { return slot_count_; }

  Expression expression(const clang::Expr* e);
  // The elements of a braced list or a constant array.
  Expressions elements(const clang::Expr* e);

  // Gives the variable a slot, and returns that as the target of an assignment.
  Expression declare(const clang::VarDecl& variable);
  // Declares a local variable, and returns the assignment of its initial value, if it has one.
  Expression declaration(const clang::VarDecl& variable);
  // Appends to `steps` the assignment of `value` to a new variable, and returns the variable.
  Expression temporary(const Expression& value, Expressions& steps);

 private:
  [[nodiscard]] std::optional<Scalar> as_scalar(clang::QualType type) const;
  Scalar type_of(const clang::Expr* e) const;
  [[nodiscard]] bool is_standard(const clang::FunctionDecl& f) const;

  Expressions expressions(llvm::ArrayRef<const clang::Expr*> list);
  Expression read(const clang::DeclRefExpr& e);
  Expression target(const clang::Expr* e);
  Expression unary(const clang::UnaryOperator& e);
  Expression binary(const clang::BinaryOperator& e);
  Expression element(const clang::Expr* e, const clang::Expr* array, const clang::Expr* index);
  Expression call(const clang::CallExpr& e);
  Expression library_call(const clang::CallExpr& e, const std::string& name);

  clang::ASTContext& context_;
  Definitions& definitions_;
  std::map<const clang::VarDecl*, Index> slots_;
  Index slot_count_ = 0;
};

// The message for a kind of expression or statement that has no translation.
std::string_view why_not_lifted(const clang::Stmt* s);

}  // namespace ingot::custom
