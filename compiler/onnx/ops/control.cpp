// Ops that hold graphs.
#include "compiler/onnx/operators.hpp"
#include "ir/limits.hpp"

namespace ingot::onnx_import {
namespace {

const ModelGraph& subgraph(const Operation& o, std::string_view name) {
  return *o.attribute<std::shared_ptr<ModelGraph>>(name);
}

// A parameter that is trained does not keep the value that the import knows.
bool changes_in_training(const Value& x) {
  std::set<const Node*> seen;
  for (std::vector<const Node*> pending{x.node}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    if (node->trainable) return true;
    if (node->varies && seen.insert(node).second)
      pending.insert(pending.end(), node->args.begin(), node->args.end());
  }
  return false;
}

std::optional<Scalar> settled(const Value& x) {
  const Known* known = x.node->known;
  if (known == nullptr || known->size() != 1 || changes_in_training(x)) return std::nullopt;
  return known->front();
}

bool is_always_true(const Value& condition) {
  const auto value = settled(condition);
  return value && !value->varying && value->integer != 0;
}

Values branch(const Operation& o) {
  const auto results_of = [&](std::string_view name) { return o.translate_subgraph(subgraph(o, name), {}); };
  if (const auto known = settled(o.input(0)); known && !known->varying)
    return results_of(known->integer != 0 ? "then_branch" : "else_branch");
  Values first;
  const auto second = [&](const Values&) {
    Values results = results_of("else_branch");
    if (results.size() != first.size()) refuse("its branches differ in their number of outputs");
    for (std::size_t i = 0; i < results.size(); ++i) {
      const ir::Type a = first[i].node->built.type(), b = results[i].node->built.type();
      if (a == b) continue;
      refuse(
          "its branches give {} and {}, so its condition must be a constant; fix what decides it, with --set "
          "or --dim",
          to_string(a), to_string(b));
    }
    return results;
  };
  return o.draft.branch(
      reshape(o.input(0), {}), [&](const Values&) { return first = results_of("then_branch"); }, second);
}

// ONNX's Loop: a body that takes its step's number, a condition and the carries, and gives the next
// condition, the next carries and what is to be stacked.
class Loop {
 public:
  explicit Loop(const Operation& o) : o_(o), yes_(number(o.draft, 1, DType::boolean)) {
    for (std::size_t i = 2; i < o.operands.size(); ++i) carries_.push_back(o.input(i));
    if (subgraph(o, "body").outputs.size() <= carries_.size()) refuse("its body gives too few results");
  }

  Values translate() {
    if (auto results = counted()) return *results;
    for (std::size_t i = carries_.size(); i < o_.node.outputs.size(); ++i) {
      if (!o_.wants_output(i)) continue;
      refuse("the length of its output '{}' depends on the data; cut the model before it, with --output",
             o_.node.outputs[i]);
    }
    const Value first = number(o_.draft, 0, DType::i64);
    const Value starts = goes_on(first, o_.optional_input(1).value_or(yes_));
    const auto run = [&](const Values&) { return until_done(first); };
    return is_always_true(starts) ? run({})
                                  : o_.draft.branch(starts, run, [&](const Values&) { return carries_; });
  }

 private:
  [[nodiscard]] Values body(const Value& step, const Values& carries) const {
    Values inputs{step, yes_};
    inputs.insert(inputs.end(), carries.begin(), carries.end());
    return o_.translate_subgraph(subgraph(o_, "body"), inputs);
  }

  // A scan, if the count alone ends the loop. Only that has results of a known length.
  [[nodiscard]] std::optional<Values> counted() const {
    const auto count = o_.has_input(0) ? settled(o_.input(0)) : std::nullopt;
    if (!count || (!count->varying && (count->integer < 1 || count->integer > ir::limits::axis)) ||
        (o_.has_input(1) && !is_always_true(o_.input(1))))
      return std::nullopt;
    bool may_stop = false;
    const Values results =
        o_.draft.scan(carries_, {arange(o_.draft, count->as_size())}, 0, false, [&](const Values& in) {
          const Values out = body(in.back(), {in.begin(), in.end() - 1});
          may_stop = o_.has_input(1) && !is_always_true(out.front());
          return Values(out.begin() + 1, out.end());
        });
    return may_stop ? std::nullopt : std::optional(results);
  }

  // Without a condition as an input, the one that the body gives is ignored.
  [[nodiscard]] Value goes_on(const Value& step, const Value& condition) const {
    const Value wanted = o_.has_input(1) ? reshape(condition, {}) : yes_;
    return o_.has_input(0) ? map("and", {wanted, step < reshape(o_.input(0), {})}) : wanted;
  }

  [[nodiscard]] Values until_done(const Value& first_step) const {
    Values carries = carries_;
    carries.push_back(first_step);
    const auto count = o_.has_input(0) ? settled(o_.input(0)) : std::nullopt;
    const Index most = !count ? ir::limits::axis : count->varying ? count->as_size().max() : count->integer;
    Values results =
        o_.draft.repeat(carries, std::clamp<Index>(most, 1, ir::limits::axis), [&](const Values& in) {
          const Values out = body(in.back(), {in.begin(), in.end() - 1});
          Values next(out.begin() + 1, out.begin() + std::ssize(in));
          next.push_back(in.back() + 1);
          next.push_back(goes_on(next.back(), out.front()));
          return next;
        });
    results.pop_back();
    return results;
  }

  const Operation& o_;
  Value yes_;
  Values carries_;
};

// How each of Scan's sequences is laid out, from the attributes "PREFIX_axes" and "PREFIX_directions".
struct Sequences {
  Ints axes;
  Ints reversed;

  Sequences(const Operation& o, std::string_view prefix, std::size_t count)
      : axes(o.ints(fmt::format("{}_axes", prefix), Ints(count))),
        reversed(o.ints(fmt::format("{}_directions", prefix), Ints(count))) {
    if (axes.size() != count || reversed.size() != count)
      refuse("'{}' needs {} axes and directions", prefix, count);
  }
  [[nodiscard]] Value in_order(const Value& x, std::size_t i) const {
    return reversed[i] != 0 ? flip(x, 0) : x;
  }
};

Values scan_body(const Operation& o) {
  Values states = o.inputs();
  const Index count = o.integer("num_scan_inputs");
  if (count < 1 || count > std::ssize(states))
    refuse("attribute num_scan_inputs={} does not fit its inputs", count);
  Values sequences(states.end() - count, states.end());
  states.resize(states.size() - count);

  const Sequences inputs(o, "scan_input", sequences.size());
  for (std::size_t i = 0; i < sequences.size(); ++i) {
    sequences[i] = inputs.in_order(move_axis(sequences[i], inputs.axes[i], 0), i);
  }
  Values results = o.draft.scan(states, sequences, 0, false, [&](const Values& in) {
    return o.translate_subgraph(subgraph(o, "body"), in);
  });
  const auto stacked = std::span(results).subspan(states.size());
  const Sequences outputs(o, "scan_output", stacked.size());
  for (std::size_t i = 0; i < stacked.size(); ++i) {
    stacked[i] = move_axis(outputs.in_order(stacked[i], i), 0, outputs.axes[i]);
  }
  return results;
}

}  // namespace

Operators control_operators() {
  return {
      {"If", 1, "then_branch else_branch", branch},
      {"Loop", any_number, "body", [](const Operation& o) { return Loop(o).translate(); }},
      {"Scan", any_number,
       "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       scan_body, 9},
  };
}

}  // namespace ingot::onnx_import
