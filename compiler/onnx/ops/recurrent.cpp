// RNN, GRU and LSTM, each direction as one scan.
#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

enum Input : std::uint8_t { x_input, weights, recurrence, biases, lengths, initial_h, initial_c, peepholes };

// One direction of a layer, with what each of its steps reads.
struct Direction {
  const Operation& o;
  Index index;
  Index hidden;
  std::vector<std::string_view> activations;

  // Gate `gate` of a value that has them side by side on its last axis.
  [[nodiscard]] Value gates(const Value& all, Index gate, Index count = 1) const {
    return slice(all, -1, gate * hidden, count * hidden);
  }
  [[nodiscard]] Value own(Input input) const { return pick(o.input(input), 0, index); }
  [[nodiscard]] Value activate(std::size_t which, Value x) const {
    if (o.has("clip")) x = map("clamp", {x, number(-o.real("clip", 0), x), number(o.real("clip", 0), x)});
    return map(activations[which], {x});
  }
};

struct Cell {
  Index gates;
  Index states;
  std::vector<std::string_view> activations;
  // Adds to `bias` what can join the input's product outside the loop, and gives the step: from the states,
  // and then the input's share of the gates, to the next states.
  Step (*prepare)(const Direction& d, Value& bias, const Value& recurrent_bias);
};

Value transposed(const Value& matrix) { return transpose(matrix, {1, 0}); }

Step simple_step(const Direction& d, Value& bias, const Value& recurrent_bias) {
  bias = bias + recurrent_bias;
  return [&d, r = transposed(d.own(recurrence))](const Values& in) -> Values {
    return {d.activate(0, in[1] + matmul(in[0], r))};
  };
}

// The gates are update, reset and candidate.
Step gru_step(const Direction& d, Value& bias, const Value& recurrent_bias) {
  const bool resets_last = d.o.flag("linear_before_reset");
  if (!resets_last) bias = bias + recurrent_bias;
  const Value r = transposed(d.own(recurrence));
  return [&d, resets_last, recurrent_bias, r, r_gates = d.gates(r, 0, 2),
          r_candidate = d.gates(r, 2)](const Values& in) -> Values {
    const Value& h = in[0];
    const Value product = resets_last ? matmul(h, r) + recurrent_bias : matmul(h, r_gates);
    const auto gate = [&](Index which) {
      const Value from_input = d.gates(in[1], which);
      return d.activate(0, from_input + d.gates(product, which));
    };
    const Value update = gate(0);
    const Value reset = gate(1);
    const Value memory = resets_last ? reset * d.gates(product, 2) : matmul(reset * h, r_candidate);
    const Value candidate = d.activate(1, d.gates(in[1], 2) + memory);
    return {candidate + update * (h - candidate)};
  };
}

// The gates are input, output, forget and candidate.
Step lstm_step(const Direction& d, Value& bias, const Value& recurrent_bias) {
  if (d.o.flag("input_forget")) refuse("attribute input_forget=1 is not supported");
  bias = bias + recurrent_bias;
  return [&d, r = transposed(d.own(recurrence))](const Values& in) -> Values {
    const Value all = in[2] + matmul(in[0], r);
    const auto gate = [&](Index which, const Value& c) {
      const Value x = d.gates(all, which);
      return d.activate(0, d.o.has_input(peepholes) ? x + d.gates(d.own(peepholes), which) * c : x);
    };
    const Value kept = gate(2, in[1]) * in[1];
    const Value admitted = gate(0, in[1]);
    const Value c = kept + admitted * d.activate(1, d.gates(all, 3));
    const Value output = gate(1, c);
    return {output * map(d.activations[2], {c}), c};
  };
}

std::vector<std::string_view> activations_of(const Operation& o, const Cell& cell, Index direction) {
  if (!o.has("activations")) return cell.activations;
  static const std::map<std::string_view, std::string_view> ops = {
      {"Relu", "relu"}, {"Sigmoid", "sigmoid"}, {"Softplus", "softplus"}, {"Tanh", "tanh"}};
  const auto& names = o.attribute<std::vector<std::string>>("activations");
  const std::size_t count = cell.activations.size();
  if (names.size() < (direction + 1) * count)
    refuse("attribute 'activations' needs {} for each direction", count);
  std::vector<std::string_view> chosen;
  for (const std::string& name : std::span(names).subspan(direction * count, count)) {
    if (!ops.contains(name)) refuse("the activation '{}' is not supported", name);
    chosen.push_back(ops.at(name));
  }
  return chosen;
}

// Gives the last states, and then h at every step. x is [steps, examples, features].
Values run_direction(const Direction& d, const Cell& cell, const Value& x, bool reverse) {
  const Operation& o = d.o;
  const Value both_biases =
      o.has_input(biases) ? d.own(biases) : full(o.draft, {2 * cell.gates * d.hidden}, {}, x.dtype());
  Value bias = d.gates(both_biases, 0, cell.gates);
  const Step step = cell.prepare(d, bias, d.gates(both_biases, cell.gates, cell.gates));

  Values states;
  for (const Index state : iota(cell.states, initial_h)) {
    const Shape shape{x.dim(1), d.hidden};
    states.push_back(o.has_input(state)
                         ? expand(pick(o.input(state), o.flag("layout") ? 1 : 0, d.index), shape)
                         : full(o.draft, shape, {}, x.dtype()));
  }
  Values sequences{matmul(x, transposed(d.own(weights))) + bias};
  if (o.has_input(lengths)) {
    const Value steps = laid_along(arange(o.draft, x.dim(0), o.input(lengths).dtype()), 0, 3);
    sequences.push_back(steps < laid_along(o.input(lengths), 1, 3));
  }
  // A batch stays on the first axis, where it is tiled.
  const Index step_axis = x.dim(1).is_batch() ? 1 : 0;
  for (Value& sequence : sequences) sequence = move_axis(sequence, 0, step_axis);
  Values results = o.draft.scan(states, sequences, step_axis, reverse, [&](const Values& in) {
    Values next = step(in);
    Value y = next.front();
    if (o.has_input(lengths)) {
      const Value& is_running = in.back();
      y = where(is_running, y, number(0, y));
      for (std::size_t i = 0; i < next.size(); ++i) next[i] = where(is_running, next[i], in[i]);
    }
    next.push_back(y);
    return next;
  });
  results.back() = move_axis(results.back(), step_axis, 0);
  return results;
}

Values recurrent_layer(const Operation& o, const Cell& cell) {
  const bool examples_first = o.flag("layout");
  const Value x = transpose(o.input(x_input), examples_first ? Ints{1, 0, 2} : Ints{0, 1, 2});
  const auto direction = o.choice("direction", {"forward", "reverse", "bidirectional"});
  const Index directions = direction == "bidirectional" ? 2 : 1;
  const Index hidden = o.integer("hidden_size", o.input(recurrence).size(-1));
  if (o.input(recurrence).shape() != Shape{directions, cell.gates * hidden, hidden}) {
    refuse("the recurrent weights {} do not fit a hidden size of {}", to_string(o.input(recurrence).shape()),
           hidden);
  }
  Values steps;
  std::vector<Values> last_states(cell.states);
  for (const Index index : iota(directions)) {
    const Direction d{o, index, hidden, activations_of(o, cell, index)};
    const Values results = run_direction(d, cell, x, index == 1 || direction == "reverse");
    steps.push_back(unsqueeze(results.back(), {1}));
    for (const Index state : iota(cell.states)) last_states[state].push_back(unsqueeze(results[state], {0}));
  }
  Values outputs{concat(steps, 1)};
  for (const Values& state : last_states) outputs.push_back(concat(state, 0));
  if (examples_first) {
    for (Value& output : outputs) output = move_axis(output, -2, 0);
  }
  return outputs;
}

}  // namespace

Operators recurrent_operators() {
  using O = const Operation&;
  return {
      {"RNN", 6, "activations clip direction hidden_size layout",
       [](O o) {
         return recurrent_layer(o, {1, 1, {"tanh"}, simple_step});
       },
       7},
      {"GRU", 6, "activations clip direction hidden_size layout linear_before_reset",
       [](O o) {
         return recurrent_layer(o, {3, 1, {"sigmoid", "tanh"}, gru_step});
       },
       7},
      {"LSTM", 8, "activations clip direction hidden_size layout input_forget",
       [](O o) {
         return recurrent_layer(o, {4, 2, {"sigmoid", "tanh", "tanh"}, lstm_step});
       },
       7},
  };
}

}  // namespace ingot::onnx_import
