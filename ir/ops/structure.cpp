#include "ir/graph/loop.hpp"
#include "ir/ops/groups.hpp"

namespace ingot::ir {
namespace {

Value build_call(Call& call) {
  const auto results = call.surroundings.expand(call.text("function"), call.arguments, {});
  if (results.size() == 1 && results[0].name.empty()) return results[0].value;
  for (const NamedValue& result : results) call.surroundings.publish(result);
  return {};
}

// The number of steps, which all sequences must agree on.
Dim common_length(const Call& call, const Values& sequences) {
  Dim length = sequences[0].size(call.axis_of(sequences[0]));
  for (const Value sequence : sequences) {
    if (sequence.size(call.axis_of(sequence)) != length) {
      fail("the sequences differ in length: {} and {}", describe(sequences[0]), describe(sequence));
    }
  }
  if (length == 0) fail("scan needs at least one step, but {}", describe(sequences[0]));
  return length;
}

// x with `axis` where a sequence has its steps.
Value as_sequence(Value x, Index axis) {
  Shape slice = x.shape();
  slice.erase(slice.begin() + axis);
  return move_axis(x, axis, step_axis(slice));
}

Value build_scan(Call& call) {
  const Index carry_count = call.size("carries", 0);
  const Index sequence_end = carry_count + call.size("sequences", 1);
  if (sequence_end > std::ssize(call.arguments)) {
    fail("scan has {} arguments, too few for its carries and sequences", call.arguments.size());
  }
  const Dim length =
      common_length(call, {call.arguments.begin() + carry_count, call.arguments.begin() + sequence_end});
  const Value loop = open_loop(call.graph, call.surroundings.loop(), length, call.flag("reverse"));

  Values carries;
  Values arguments = call.arguments;
  for (Index i = 0; i < sequence_end; ++i) {
    const Value stored = to_stored(call[i]);
    if (i < carry_count) carries.push_back(carry(loop, stored));
    const Value inside =
        i < carry_count ? carries.back() : step(loop, as_sequence(stored, call.axis_of(call[i])));
    arguments[i] = from_stored(inside, call[i].dtype());
  }

  const auto results = call.surroundings.expand(call.text("function"), arguments, loop);
  if (std::ssize(results) < carry_count || results[0].name.empty()) {
    fail("the 'result' of function '{}' must be a list that starts with its {} next carries",
         call.text("function"), carry_count);
  }
  Values nexts;
  for (Index i = 0; i < carry_count; ++i) {
    if (results[i].value.type() != call[i].type()) {
      fail("a carry must keep its type, but {} and {}", describe(call[i]), describe(results[i].value));
    }
    nexts.push_back(to_stored(results[i].value));
  }
  const Value scan = close_loop(loop, carries, nexts);

  for (Index i = 0; i < std::ssize(results); ++i) {
    const auto& [name, value] = results[i];
    Value outside = i < carry_count ? last(scan, carries[i]) : stack(scan, to_stored(value));
    if (i >= carry_count) {
      const Index axis = call.axis_of(from_stored(outside, value.dtype()));
      outside = move_axis(outside, step_axis(value.shape()), axis);
    }
    call.surroundings.publish({name, from_stored(outside, value.dtype())});
  }
  return {};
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
           "A loop along `axis` of its sequences. The arguments are the carries, the sequences and the rest.",
       .arguments = anything,
       .attributes = {function,
                      {"carries", Rule::integer, "1"},
                      {"sequences", Rule::integer, "1"},
                      {"axis", Rule::integer, "1"},
                      {"reverse", Rule::flag, "false"}},
       .accepts = any_kind,
       .declares = true,
       .build = build_scan,
       .node = {OpId::scan, Form::loop_part}},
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
