// Where each value is wanted. Destinations travel backwards, from results, concats and loops through views,
// so that a kernel can write straight to where its value would otherwise be copied.
#pragma once

#include "ir/graph/loop.hpp"
#include "passes/cpu/draft.hpp"

namespace ingot::passes {

struct Destination {
  Access access{};
  bool adds = false;
  bool optional = false;  // the caller may leave it out

  [[nodiscard]] Port::Use use() const { return adds ? Port::adds : Port::writes; }
  // Whether the place is useless to other readers of the value, as it holds a sum or may be missing.
  [[nodiscard]] bool is_exclusive() const { return adds || optional; }
};

// Where a carry is in the present step, in the next, before the first and after the last.
struct CarryPlaces {
  Access present, next, first, last;
};

class Destinations {
 public:
  explicit Destinations(Draft& draft);

  [[nodiscard]] const std::optional<Destination>& of(Value x) const { return wanted_[x.id()]; }
  // As `of`, but first forgets a destination whose strides vary.
  const std::optional<Destination>& with_fixed_strides(Value x);
  // Replaces any destination by a buffer of its own, without padding.
  void make_dense(Value x) { wanted_[x.id()] = {draft_.new_buffer(x)}; }
  Destination of(const Result& result);
  // Where each step puts the value that `exit` takes out of its loop.
  [[nodiscard]] Destination within(Value exit) const;
  // Each piece's part of a concat's destination.
  [[nodiscard]] std::vector<Destination> of_pieces(Value concat) const;
  const CarryPlaces& of(Carry carry);

  [[nodiscard]] bool has_one_reader(Value x) const { return readings_[x.id()].count == 1; }
  [[nodiscard]] bool is_only_stepped(Value x) const {
    return readings_[x.id()].count == readings_[x.id()].steps;
  }
  [[nodiscard]] bool is_read_by_attention_gradient(Value x) const {
    return readings_[x.id()].by_attention_gradient;
  }
  // A new buffer for x, padded to suit the ways in which x is read.
  Access buffer_for(Value x) { return staggered_buffer(x.type(), name_of(x), readings_[x.id()]); }

 private:
  struct Reading {
    int count = 0;
    int steps = 0;          // how many of the readers are a `step`
    bool reshaped = false;  // some view of it merges or splits axes
    bool stepped = false;   // a loop reads or writes it step by step
    bool by_attention_gradient = false;
  };

  Access staggered_buffer(Type type, const std::string& name, Reading reading);
  [[nodiscard]] bool only_grows(const Result& result) const;
  void offer(Value x, const Destination& destination, NodeId loop, int function);
  void pass_back(const std::vector<kernels::Step>& steps);
  void pass_through(Value x);
  void pass_into(const kernels::Loop& loop);
  void keep_history(const kernels::Loop& loop, Carry carry);

  Draft& draft_;
  Graph& graph_;
  std::vector<Reading> readings_;
  std::vector<std::optional<Destination>> wanted_;
  std::map<NodeId, CarryPlaces> carries_;
};

// The part of a sequence that `slice`, a value in `loop`, takes in each step.
Access at_step(Access sequence, Value slice, NodeId loop);

}  // namespace ingot::passes
