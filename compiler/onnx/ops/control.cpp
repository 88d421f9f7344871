// Ops that hold graphs.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

const ModelGraph& subgraph(const Operation& o, std::string_view name) {
  return *o.attribute<std::shared_ptr<ModelGraph>>(name);
}

Values branch(const Operation& o) {
  return o.translate_subgraph(subgraph(o, o.constant_scalar(0).integer != 0 ? "then_branch" : "else_branch"),
                              {});
}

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
      {"Scan", any_number,
       "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes scan_output_directions",
       scan_body, 9},
  };
}

}  // namespace ingot::onnx_import
