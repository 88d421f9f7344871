#include "ir/graph/loop.hpp"
#include "ir/limits.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

// Gives the node's value, or publishes each of several.
Value deliver(Call& call, const std::vector<NamedValue>& results) {
  if (results.size() == 1 && results[0].name.empty()) return results[0].value;
  for (const NamedValue& result : results) call.surroundings.publish(result);
  return {};
}

Value build_call(Call& call) {
  return deliver(call, call.surroundings.expand(call.text("function"), call.arguments, {}, ""));
}

// The number of steps, which all sequences must agree on.
Dim common_length(const Call& call, const Values& sequences) {
  if (sequences.empty() && !call.has("steps")) fail("scan needs a sequence, or a number of 'steps'");
  Dim length =
      call.has("steps") ? checked_size(call.dim("steps")) : sequences[0].size(call.axis_of(sequences[0]));
  for (const Value sequence : sequences) {
    if (sequence.size(call.axis_of(sequence)) == length) continue;
    if (call.has("steps")) fail("'steps' is {}, but {}", to_string(length), describe(sequence));
    fail("the sequences differ in length: {} and {}", describe(sequences[0]), describe(sequence));
  }
  if (length == 0)
    fail("scan needs at least one step, but {}", call.has("steps") ? "'steps' is 0" : describe(sequences[0]));
  if (length.max() > limits::axis) fail("scan takes at most {} steps", limits::axis);
  return length;
}

// A loop whose carries are the first arguments of a node, and the first results of its function.
struct Recurrence {
  Recurrence(const Call& call, Value loop, Index count) : loop(loop), arguments(call.arguments) {
    for (Index i = 0; i < count; ++i) {
      carries.push_back(carry(loop, to_stored(call[i])));
      arguments[i] = from_stored(carries.back(), call[i].dtype());
    }
  }

  void expand(const Call& call) {
    results = call.surroundings.expand(call.text("function"), arguments, loop, "");
    if (results.size() < carries.size() || results[0].name.empty()) {
      fail("the 'result' of function '{}' must be a list that starts with its {} next carries",
           call.text("function"), carries.size());
    }
    for (Index i = 0; i < std::ssize(carries); ++i) {
      if (results[i].value.type() != call[i].type())
        fail("a carry must keep its type, but {} and {}", describe(call[i]), describe(results[i].value));
      nexts.push_back(to_stored(results[i].value));
    }
  }

  Value loop;
  Values arguments, carries, nexts;
  std::vector<NamedValue> results;
};

Value build_scan(Call& call) {
  const Index carry_count = call.size("carries", 0);
  const Index sequence_end = carry_count + (call.has("sequences") ? call.size("sequences", 0)
                                            : call.has("steps")   ? 0
                                                                  : 1);
  if (sequence_end > std::ssize(call.arguments)) {
    fail("scan has {} arguments, too few for its carries and sequences", call.arguments.size());
  }
  const Dim length =
      common_length(call, {call.arguments.begin() + carry_count, call.arguments.begin() + sequence_end});
  Recurrence body(call, open_loop(call.graph, call.surroundings.loop(), {length, call.flag("reverse")}),
                  carry_count);
  for (Index i = carry_count; i < sequence_end; ++i) {
    const Value sequence = as_sequence(to_stored(call[i]), call.axis_of(call[i]));
    body.arguments[i] = from_stored(step(body.loop, sequence), call[i].dtype());
  }
  body.expand(call);

  const Value scan = close_loop(body.loop, body.carries, body.nexts);
  for (Index i = 0; i < std::ssize(body.results); ++i) {
    const auto& [name, value] = body.results[i];
    Value outside = i < carry_count ? last(scan, body.carries[i]) : stack(scan, to_stored(value));
    if (i >= carry_count) {
      const Index axis = call.axis_of(from_stored(outside, value.dtype()));
      outside = move_axis(outside, step_axis(value.shape()), axis);
    }
    call.surroundings.publish({name, from_stored(outside, value.dtype())});
  }
  return {};
}

// The step that ends the loop lowers its limit to the number of steps taken.
Value build_while(Call& call) {
  const Index carry_count = call.size("carries", 0), most = call.size("max_steps", 1);
  if (carry_count > std::ssize(call.arguments))
    fail("while has {} arguments, too few for its carries", call.arguments.size());
  const Value loop = open_loop(call.graph, call.surroundings.loop(), {.steps = most, .limited = true});
  const Value limit = carry(loop, size_as_value(call.graph, {DType::i32}, most));
  const Value went_on = carry(loop, splat(call.graph, {DType::boolean}, Literal::of(1)));
  Recurrence body(call, loop, carry_count);
  body.expand(call);
  const Value goes_on = body.results.back().value;
  if (std::ssize(body.results) != carry_count + 1 || goes_on.type() != Type{DType::boolean}) {
    fail("function '{}' must give its {} next carries and then a bool scalar, but it has {} results, and {}",
         call.text("function"), carry_count, body.results.size(), describe(goes_on));
  }

  Values carries{limit}, nexts{where(goes_on, limit, step_number(loop, DType::i32) + 1)};
  std::ranges::copy(body.carries, std::back_inserter(carries));
  std::ranges::copy(body.nexts, std::back_inserter(nexts));
  carries.push_back(went_on);
  nexts.push_back(goes_on);
  const Value scan = close_loop(loop, carries, nexts);
  for (std::size_t i = 1; auto& [name, value] : body.results)
    value = from_stored(last(scan, carries[i++]), value.dtype());
  return deliver(call, body.results);
}

// A branch is a loop of one step or none. Its results are zeros where it is not taken.
std::vector<NamedValue> branch(Call& call, std::string_view key, Value is_taken) {
  const Value loop = open_loop(call.graph, call.surroundings.loop(), {.limited = true});
  const Value limit = carry(loop, cast(is_taken, DType::i32));
  const NodeId outer_limit = std::exchange(call.graph.branch_limit, limit.id());
  Values arguments(call.arguments.begin() + 1, call.arguments.end());
  for (Value& x : arguments) x = within_branch(x);
  std::vector<NamedValue> results = call.surroundings.expand(call.text(key), arguments, loop, key);
  call.graph.branch_limit = outer_limit;

  const Value scan = close_loop(loop, {limit}, {limit});
  for (auto& [name, value] : results) {
    const Value stored = to_stored(value);
    value = from_stored(reshape(stack(scan, stored), stored.shape()), value.dtype());
  }
  return results;
}

Value build_if(Call& call) {
  const Value condition = call[0];
  if (condition.rank() != 0)
    fail("if needs a scalar condition, but {}; to choose by element, use where", describe(condition));
  std::vector<NamedValue> results = branch(call, "then", condition);
  const std::vector<NamedValue> others = branch(call, "else", ~condition);
  if (results.size() != others.size()) {
    fail("function '{}' has {} result(s), but '{}' has {}", call.text("then"), results.size(),
         call.text("else"), others.size());
  }
  for (std::size_t i = 0; auto& [name, value] : results) {
    const Value other = others[i++].value;
    if (value.type() != other.type()) {
      fail("both branches must give one type, but result {} is {} in '{}' and {} in '{}'", i,
           to_string(value.type()), call.text("then"), to_string(other.type()), call.text("else"));
    }
    value = from_stored(where(condition, to_stored(value), to_stored(other)), value.dtype());
  }
  return deliver(call, results);
}

}  // namespace

std::vector<Op> structure_ops() {
  const std::vector<Argument> anything{{"x", Argument::free, Argument::many}};
  const Rule function{"function", Rule::function};
  return {
      {.name = "call",
       .summary = "Expands one of the file's `functions`. Its parameters become `NAME.param`.",
       .arguments = anything,
       .attributes = {function},
       .accepts = any_kind,
       .declares = true,
       .build = build_call},
      {.name = "scan",
       .summary =
           "A loop along `axis` of its sequences. The arguments are the carries, the sequences and the rest. "
           "There is one sequence by default, or none where `steps` is given.",
       .arguments = anything,
       .attributes = {function,
                      {"carries", Rule::integer, "1"},
                      {"sequences", Rule::integer, Rule::optional},
                      {"steps", Rule::integer, Rule::optional},
                      {"axis", Rule::integer, "1"},
                      {"reverse", Rule::flag, "false"}},
       .accepts = any_kind,
       .declares = true,
       .build = build_scan,
       .node = {OpId::scan, Form::loop_part}},
      {.name = "if",
       .summary = "Calls one of two functions, by a bool scalar. Only that one runs, or can fail.",
       .arguments = {{"condition", Argument::condition}, anything[0]},
       .attributes = {{"then", Rule::function}, {"else", Rule::function}},
       .accepts = any_kind,
       .declares = true,
       .build = build_if},
      {.name = "while",
       .summary = "Calls a function on its own first results until its last, a bool scalar, is false.",
       .arguments = anything,
       .attributes = {function, {"max_steps"}, {"carries", Rule::integer, "1"}},
       .accepts = any_kind,
       .declares = true,
       .build = build_while},
      {.name = "custom",
       .summary = "Applies a scalar C++ function from the file's `includes` to each element.",
       .arguments = anything,
       .attributes = {{"function", Rule::text}},
       .accepts = comparable,
       .build = [](Call& c) { return c.surroundings.lift(c.text("function"), c.arguments); }},
      // See ir/graph/loop.hpp.
      {.name = "loop", .node = {OpId::loop, Form::loop, attr::Loop{}}},
      {.name = "carry", .node = {OpId::carry, Form::loop_part}},
      {.name = "step", .node = {OpId::step, Form::loop_part}},
      {.name = "last", .node = {OpId::last, Form::loop_exit}},
      {.name = "stack", .node = {OpId::stack, Form::loop_exit}},
      {.name = "total", .node = {OpId::total, Form::loop_exit}},
  };
}

}  // namespace ingot::ir
