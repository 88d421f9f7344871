// The pieces that an optimiser's step is cut into, and which of their rows it needs to visit.
#pragma once

#include <vector>

#include "training/selection.hpp"
#include "training/update.hpp"

namespace ingot::training {

// A run of one parameter's elements. A table's run is whole rows, each of which is visited or passed over by
// itself.
class Task {
 public:
  // `whole` covers the parameter. The cuts are the same for any number of threads, and so is the norm.
  static void cut(std::size_t index, const Parameter& parameter, const Chunk& whole,
                  std::vector<Task>& tasks);

  // Sets `grad_norm`, and finds the rows that have a gradient, for `apply`.
  void measure(const Loops& loops);
  void apply(const Loops& loops, const Update& update) const;
  void start_slow_weights() const;

  std::size_t parameter = 0;
  double grad_norm = 0;

 private:
  [[nodiscard]] Chunk rows(std::size_t first, std::size_t count) const;

  Chunk first_row_;
  std::size_t rows_ = 1;
  bool is_sparse_ = false;
  const std::byte *is_lent_ = nullptr, *marks_ = nullptr;  // of a TableGradient
  std::uint64_t has_gradient_ = 0;                         // a bit for each row
};

}  // namespace ingot::training
