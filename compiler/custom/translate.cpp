#include "compiler/custom/translate.hpp"

#include <clang/AST/ASTContext.h>
#include <clang/AST/StmtCXX.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/custom/expressions.hpp"
#include "ir/limits.hpp"

namespace ingot::custom {
namespace {

using clang::dyn_cast;
using clang::isa;

// Translates one function and its statements.
class FunctionTranslator {
 public:
  FunctionTranslator(clang::ASTContext& context, Definitions& definitions)
      : context_(context), values_(context, definitions) {}

  Function function(const clang::FunctionDecl& f) {
    for (const clang::ParmVarDecl* parameter : f.parameters()) values_.declare(*parameter);
    Statement body = statement(f.getBody());
    return {f.getNameAsString(), at(&f), values_.scalar(f.getReturnType(), at(&f)), values_.slot_count(),
            std::move(body)};
  }

  Function function(const clang::VarDecl& constant) {
    Statement body{Statement::return_value, at(&constant), values_.expression(constant.getAnyInitializer())};
    return {constant.getNameAsString(), at(&constant), body.expression.type, values_.slot_count(), body};
  }

 private:
  ir::Location at(const auto* node) const { return values_.at(node); }

  template <class Guarded>
  Expression condition(const Guarded& s) {
    Expressions steps;
    if (s.getConditionVariable() != nullptr) steps.push_back(values_.declaration(*s.getConditionVariable()));
    steps.push_back(s.getCond() != nullptr ? values_.expression(s.getCond()) : number(1, {}));
    return in_turn(std::move(steps));
  }

  // A range-for becomes a loop over an index, each pass of which takes the next element.
  Statement range_loop(const clang::CXXForRangeStmt& s) {
    const Statement start = statement(s.getInit());
    Expressions steps;
    const Expression index = values_.temporary(number(0, {DType::i64}), steps);
    Expression item{Expression::element, {}, at(&s), {index}};
    for (const Expression& x : values_.elements(s.getRangeInit()))
      item.operands.push_back(values_.temporary(x, steps));
    item.type = item.operands.back().type;
    const Expression count = number(static_cast<double>(item.operands.size() - 1), index.type);
    const Expression next = operation("+", index.type, {index, number(1, index.type)}, at(&s));

    const Expression slot = values_.declare(*s.getLoopVariable());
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
    if (const auto* x = dyn_cast<clang::Expr>(s)) return evaluated(values_.expression(x));
    if (const auto* x = dyn_cast<clang::AttributedStmt>(s)) return statement(x->getSubStmt());
    if (const auto* x = dyn_cast<clang::CXXForRangeStmt>(s)) return range_loop(*x);
    if (const auto* x = dyn_cast<clang::SwitchStmt>(s)) return choice(*x);
    if (isa<clang::BreakStmt>(s)) return {Statement::break_out};
    if (isa<clang::ContinueStmt>(s)) return {Statement::continue_loop};
    Statement result{.location = at(s)};
    if (const auto* x = dyn_cast<clang::ReturnStmt>(s)) {
      result.kind = Statement::return_value;
      if (x->getRetValue() != nullptr) result.expression = values_.expression(x->getRetValue());
    } else if (const auto* x = dyn_cast<clang::CompoundStmt>(s)) {
      for (const clang::Stmt* child : x->body()) result.children.push_back(statement(child));
    } else if (const auto* x = dyn_cast<clang::DeclStmt>(s)) {
      for (const clang::Decl* d : x->decls()) {
        if (const auto* v = dyn_cast<clang::VarDecl>(d))
          result.children.push_back(evaluated(values_.declaration(*v)));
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
      return loop(Statement::do_loop, s, values_.expression(x->getCond()), x->getBody(), nullptr);
    } else {
      refuse(at(s), "{}", why_not_lifted(s));
    }
    return result;
  }

  Statement choice(const clang::SwitchStmt& s) {
    const Statement start = statement(s.getInit());
    Expressions steps;
    const Expression value = values_.temporary(condition(s), steps);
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
            operation("!=", {}, {value, converted(values_.expression(x->getLHS()), value.type)}, at(child));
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
  ExpressionTranslator values_;
};

}  // namespace

std::shared_ptr<const Function> Definitions::translated(const clang::NamedDecl& definition,
                                                        const ir::Location& use) {
  const auto [entry, is_new] = functions_.try_emplace(definition.getCanonicalDecl());
  if (depth_ > ir::limits::nesting) refuse(use, "calls nest more than {} deep", ir::limits::nesting);
  if (is_new) {
    FunctionTranslator translator(definition.getASTContext(), *this);
    const auto* constant = dyn_cast<clang::VarDecl>(&definition);
    ++depth_;
    entry->second = std::make_shared<Function>(
        constant != nullptr ? translator.function(*constant)
                            : translator.function(clang::cast<clang::FunctionDecl>(definition)));
    --depth_;
  }
  if (!entry->second)
    refuse(use, "'{}' is recursive; write it as a loop with constant bounds", definition.getNameAsString());
  return entry->second;
}

ir::Location locate(const clang::SourceManager& sources, clang::SourceLocation place) {
  const clang::PresumedLoc found = sources.getPresumedLoc(sources.getFileLoc(place));
  if (found.isInvalid() || found.getFilename() == own_file) return {};
  return {found.getFilename(), static_cast<int>(found.getLine()), static_cast<int>(found.getColumn())};
}

std::shared_ptr<const Function> translate(const clang::FunctionDecl& function) {
  Definitions definitions;
  return std::make_shared<Function>(
      FunctionTranslator(function.getASTContext(), definitions).function(function));
}

}  // namespace ingot::custom
