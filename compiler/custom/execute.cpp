// Calls are inlined and loops unrolled. Both arms of a branch run for every element, each under a condition
// that says which elements really take it, and `where` joins them again.
#include "compiler/custom/execute.hpp"

#include <filesystem>
#include <utility>

#include "compiler/custom/constant_folder.hpp"
#include "compiler/custom/exponentials.hpp"
#include "compiler/custom/library.hpp"
#include "compiler/custom/operators.hpp"
#include "compiler/custom/shield.hpp"
#include "ir/graph/build.hpp"

namespace ingot::custom {
namespace {

using ir::OpId;
using ir::Value;
using ir::Values;

constexpr Index max_passes = 1024;    // of one loop
constexpr Index max_steps = 200'000;  // expressions evaluated in all

// The elements that reach a point of a function, and their variables there.
struct Path {
  Value reached;
  Values variables;  // without a value until they are assigned
};

// The paths that have left the body of a loop or a `switch`.
struct Jumps {
  std::vector<Path> breaks{};
  std::vector<Path> continues{};
};

struct Return {
  Value reached;
  Value value;
};

// One call of a function.
struct Frame {
  Path path;
  std::vector<Return> returns{};
  Jumps jumps{};
};

bool is_conjunction(const Expression& e) {
  return e.kind == Expression::conditional && e.operands[2].kind == Expression::constant &&
         e.operands[2].number == ir::Number{};
}

class Executor {
 public:
  Executor(ConstantFolder& folder, ir::NodeId first)
      : folder_(folder), first_(first), frame_{{folder_.truth(true), {}}} {}

  Value call(const Function& function, Values arguments) {
    for (Value& x : arguments) x = folder_.fold(x);
    arguments.resize(function.slots);
    Frame caller = std::exchange(frame_, {{reached(), std::move(arguments)}});
    run(function.body);
    if (is_live()) refuse(function.location, "'{}' may end without returning a value", function.name);
    const std::vector<Return> returns = std::exchange(frame_, std::move(caller)).returns;

    Value result = returns.back().value;
    for (auto r = returns.rbegin(); r != returns.rend(); ++r)
      result = folder_.choose(r->reached, r->value, result);
    return result;
  }

 private:
  [[nodiscard]] Value reached() const { return frame_.path.reached; }
  bool is_live() { return !folder_.is_false(reached()); }

  // Takes the elements where `condition` fails out of the current path, and gives them as a path of their
  // own.
  Path split(Value condition) {
    Path rest{folder_.both(reached(), folder_.fold(~condition)), frame_.path.variables};
    frame_.path.reached = folder_.both(reached(), condition);
    return rest;
  }

  Path leave() { return split(folder_.truth(false)); }

  // Adds `other` to the current path. `in_other` tells its elements from those already there.
  void join(const Path& other, Value in_other) {
    if (folder_.is_false(other.reached)) return;
    if (!is_live()) {
      frame_.path = other;
      return;
    }
    for (std::size_t slot = 0; slot < other.variables.size(); ++slot) {
      Value& own = frame_.path.variables[slot];
      if (const Value theirs = other.variables[slot])
        own = own ? folder_.choose(in_other, theirs, own) : theirs;
    }
    frame_.path.reached = folder_.either(reached(), other.reached);
  }

  void join(const std::vector<Path>& others) {
    for (const Path& other : others) join(other, other.reached);
  }

  // Runs each arm that some element may take.
  template <class Arm>
  void branch(Value condition, Arm run_arm) {
    const Value before = reached();
    bool all_come_back = true;
    const auto take = [&](std::size_t arm) {
      const Value entered = reached();
      if (is_live()) run_arm(arm);
      all_come_back = all_come_back && reached() == entered;
    };
    Path other = split(condition);
    take(0);
    std::swap(frame_.path, other);
    take(1);
    join(other, condition);
    if (all_come_back) frame_.path.reached = before;
  }

  void run(const Statement& s) {
    if (!is_live()) return;
    switch (s.kind) {
      case Statement::block:
        for (const Statement& child : s.children) run(child);
        return;
      case Statement::evaluate:
        evaluate(s.expression);
        return;
      case Statement::branch:
        return branch(evaluate(s.expression), [&](std::size_t arm) { run(s.children[arm]); });
      case Statement::while_loop:
      case Statement::do_loop:
        return run_loop(s);
      case Statement::choice:
        return run_choice(s);
      case Statement::case_label:
      case Statement::default_label:
        return;
      case Statement::break_out:
        return frame_.jumps.breaks.push_back(leave());
      case Statement::continue_loop:
        return frame_.jumps.continues.push_back(leave());
      case Statement::return_value:
        const Value value = evaluate(s.expression);
        return frame_.returns.push_back({leave().reached, value});
    }
  }

  // The elements of each case are set aside, and join those that fall through to its label.
  void run_choice(const Statement& choice) {
    const Value before = reached();
    const auto escapes = [&] { return frame_.returns.size() + frame_.jumps.continues.size(); };
    const std::size_t escapes_before = escapes();
    std::vector<Path> outer_breaks = std::exchange(frame_.jumps.breaks, {});
    std::map<const Statement*, std::vector<Path>> waiting;
    const Statement* fallback = nullptr;
    for (const Statement& child : choice.children) {
      if (child.kind == Statement::case_label) waiting[&child] = {split(evaluate(child.expression))};
      if (child.kind == Statement::default_label) fallback = &child;
    }
    (fallback != nullptr ? waiting[fallback] : frame_.jumps.breaks).push_back(leave());
    for (const Statement& child : choice.children) {
      join(waiting[&child]);
      run(child);
    }
    join(std::exchange(frame_.jumps.breaks, std::move(outer_breaks)));
    if (escapes() == escapes_before) frame_.path.reached = before;
  }

  // Takes `a && b` as two tests, so that `b` can advance the counter for all elements that stay.
  void break_unless(const Expression& test) {
    if (!is_live()) return;
    if (is_conjunction(test)) {
      break_unless(test.operands[0]);
      break_unless(test.operands[1]);
    } else {
      frame_.jumps.breaks.push_back(split(evaluate(test)));
    }
  }

  // Elements that leave early are set aside until the end, so the counter stays a constant for the rest.
  void run_loop(const Statement& loop) {
    const Value before = reached();
    const std::size_t returns_before = frame_.returns.size();
    Jumps outer = std::exchange(frame_.jumps, {});
    for (Index pass = 0; is_live(); ++pass) {
      if (pass > 0 || loop.kind == Statement::while_loop) break_unless(loop.expression);
      if (pass == max_passes && is_live()) {
        refuse(loop.location,
               "this loop has no constant bound of at most {} passes; count them in an integer, "
               "and compare that with a constant",
               max_passes);
      }
      run(loop.children[0]);
      join(std::exchange(frame_.jumps.continues, {}));
      run(loop.children[1]);
    }
    join(std::exchange(frame_.jumps, std::move(outer)).breaks);
    if (frame_.returns.size() == returns_before) frame_.path.reached = before;
  }

  Value evaluate(const Expression& e) {
    if (++steps_ > max_steps && !e.location.file.empty()) {
      refuse(e.location, "unrolling loops and calls takes more than {} steps; make the loops shorter",
             max_steps);
    }
    Value result;
    switch (e.kind) {
      case Expression::constant:
        return folder_.constant(e.type.dtype, e.number);
      case Expression::variable:
        result = frame_.path.variables[e.slot];
        if (!result) refuse(e.location, "'{}' is read before it has a value", e.name);
        return result;
      case Expression::assignment:
        result = evaluate(e.operands[0]);
        return frame_.path.variables[e.slot] = result;
      case Expression::sequence:
        for (const Expression& operand : e.operands) result = evaluate(operand);
        return result;
      case Expression::conditional:
        return conditional(e);
      case Expression::element:
        return element(e);
      case Expression::call:
        return call(*e.callee, operands_of(e));
      default:
        return folder_.fold(without_overflow(apply(e, operands_of(e)), first_));
    }
  }

  Values operands_of(const Expression& e) {
    Values values;
    for (const Expression& operand : e.operands) values.push_back(evaluate(operand));
    if (e.kind == Expression::operation) return values;
    // A reference parameter sees what later arguments assign.
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (e.operands[i].kind == Expression::variable) values[i] = evaluate(e.operands[i]);
    }
    return values;
  }

  Value conditional(const Expression& e) {
    const Value condition = evaluate(e.operands[0]);
    Values arms(2);
    branch(condition, [&](std::size_t arm) { arms[arm] = evaluate(e.operands[arm + 1]); });
    if (!arms[0] || !arms[1]) return arms[0] ? arms[0] : arms[1];
    return folder_.choose(condition, arms[0], arms[1]);
  }

  Value element(const Expression& e) {
    const auto count = static_cast<double>(e.operands.size() - 1);
    Value index = evaluate(e.operands[0]);
    const Value not_negative = index >= 0;
    index = require(index, not_negative & (index < count), e, "an array index is out of range");
    if (const auto known = folder_.known(index)) return evaluate(e.operands[known->integer() + 1]);
    Value result = folder_.constant(e.type.dtype, {});
    for (std::size_t i = 1; i < e.operands.size(); ++i) {
      const Value item = evaluate(e.operands[i]);
      result = folder_.choose(equal(index, static_cast<double>(i - 1)), item, result);
    }
    return result;
  }

  // `x`, with an error for the elements that get here and are not `ok`.
  Value require(Value x, Value ok, const Expression& e, std::string_view fault) {
    if (folder_.is_true(ok)) return x;
    const Value passes = folder_.either(ok, folder_.fold(~reached()));
    if (folder_.is_false(passes)) refuse(e.location, "{}", fault);
    // Only the file's name, so that generated code is the same wherever the header lies.
    const std::string file = std::filesystem::path(e.location.file).filename().string();
    return checked(x, passes, fmt::format("{} at {}:{}", fault, file, e.location.line));
  }

  Value apply(const Expression& e, const Values& operands) {
    if (e.kind == Expression::library) return call_library(e, operands);
    const Scalar type = e.operands[0].type;
    if (e.kind == Expression::conversion) return convert(operands[0], type, e.type);
    if (operands.size() == 1) return unary_operator(e.name, operands[0]);

    Value right = operands[1];
    if (ir::is_integer(type.dtype) && (e.name == "/" || e.name == "%")) {
      right = require(right, compare(OpId::ne, right, 0), e, "integer division by zero");
    } else if (e.name == "<<" || e.name == ">>") {
      const int width = width_of(type.dtype);
      const Value not_negative = right >= 0;
      right = require(right, not_negative & (right < width), e,
                      fmt::format("a shift count is outside 0 to {}", width - 1));
    }
    return binary_operator(e.name, type, operands[0], folder_.fold(cast(right, type.dtype)));
  }

  ConstantFolder& folder_;
  ir::NodeId first_;  // of the nodes that the function adds
  Frame frame_;
  Index steps_ = 0;
};

}  // namespace

Value execute(const Function& function, const Values& arguments) {
  const ir::NodeId first = arguments[0].graph().size();
  ConstantFolder folder(arguments);
  return shield_gradients(Executor(folder, first).call(function, arguments), first, folder);
}

}  // namespace ingot::custom
