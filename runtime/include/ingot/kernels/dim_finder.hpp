// Finds a call's dims from what its caller gave: by name, in the State, and through the sizes of spans.
#pragma once

#include <initializer_list>

#include "ingot/generated.hpp"
#include "ingot/kernels/target.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

struct DimRule {
  Index min;
  Index max;
  // The messages of the errors, each of which names the dim.
  const char* is_outside;
  const char* is_unknown;
  const char* is_not_the_state;
  const char* is_beyond_workspace;
};

// A span whose shape has `factor` elements, times the dims with these numbers.
struct Clue {
  std::size_t elements;
  Index factor;
  int rank;
  int dims[max_rank];
  bool optional = false;  // an optional span that is empty tells nothing
};

template <class Dims>
class DimFinder {
  static constexpr int count = sizeof(Dims) / sizeof(Index);

 public:
  DimFinder(const DimRule (&rules)[count], const Dims& given)
      : rules_(rules), values_(ingot::detail::values_of(given)) {}

  void take_from_state(int dim, Index value) {
    if (values_[dim] != unset && values_[dim] != value) fail(rules_[dim].is_not_the_state);
    if (value == unset) fail(rules_[dim].is_outside);
    values_[dim] = value;
  }

  // A dim that is not `needed` and stays unknown takes its least value. The spans' sizes are checked later.
  [[gnu::noinline]] Status find(std::initializer_list<Clue> clues, std::initializer_list<int> needed,
                                const WorkspaceState& workspace) {
    for (int dim = 0; dim < count; ++dim) {
      if (values_[dim] == unset && rules_[dim].min == rules_[dim].max) values_[dim] = rules_[dim].min;
      check_range(dim);
    }
    for (bool progress = true; progress && error_ == nullptr;) {
      progress = false;
      for (const Clue& clue : clues) progress |= error_ == nullptr && follow(clue);
    }
    for (const int dim : needed) {
      if (values_[dim] == unset) fail(rules_[dim].is_unknown);
      if (values_[dim] > workspace.most_dims[dim] && workspace.memory != nullptr)
        fail(rules_[dim].is_beyond_workspace);
    }
    std::array<Index, count> found{};
    for (int dim = 0; dim < count; ++dim) found[dim] = rules_[dim].min;
    for (const int dim : needed) found[dim] = values_[dim];
    values_ = found;
    return error_ == nullptr ? Status{} : Status::failure(error_);
  }

  [[nodiscard]] Dims dims() const { return __builtin_bit_cast(Dims, values_); }

 private:
  void fail(const char* message) { error_ = error_ == nullptr ? message : error_; }

  void check_range(int dim) {
    if (values_[dim] != unset && (values_[dim] < rules_[dim].min || values_[dim] > rules_[dim].max))
      fail(rules_[dim].is_outside);
  }

  // Whether the clue settles a dim: its only unknown one or, where it is empty, the only one that can be 0.
  bool follow(const Clue& clue) {
    const auto elements = static_cast<Index>(clue.elements);
    if (clue.optional && elements == 0) return false;
    bool may_be_empty = false;
    for (int axis = 0; axis < clue.rank; ++axis) may_be_empty |= rules_[clue.dims[axis]].min == 0;
    Index known = clue.factor;
    int sought = -1;
    int power = 0;
    for (int axis = 0; axis < clue.rank; ++axis) {
      const int dim = clue.dims[axis];
      if (values_[dim] != unset) known *= values_[dim];
      if (values_[dim] != unset || (elements == 0 && may_be_empty && rules_[dim].min > 0)) continue;
      if (sought >= 0 && sought != dim) return false;
      sought = dim;
      ++power;
    }
    if (sought < 0 || known == 0) return false;
    values_[sought] = root((elements + known - 1) / known, power);
    check_range(sought);
    return true;
  }

  // The `power`-th root of x, rounded up.
  static Index root(Index x, int power) {
    if (power == 1) return x;
    for (Index candidate = 0;; ++candidate) {
      Index product = 1;
      for (int i = 0; i < power; ++i) product *= candidate;
      if (product >= x) return candidate;
    }
  }

  const DimRule (&rules_)[count];
  std::array<Index, count> values_;
  const char* error_ = nullptr;
};

// `backward` takes the dims of its `forward`.
template <class Dims>
void keep_for_backward(const Dims& dims, WorkspaceState& workspace) {
  __builtin_memcpy(workspace.forward_dims.data(), &dims, sizeof dims);
}

template <class Dims>
Dims dims_of_forward(const WorkspaceState& workspace) {
  ingot::detail::DimArray<Dims> values;
  __builtin_memcpy(values.data(), workspace.forward_dims.data(), sizeof values);
  return __builtin_bit_cast(Dims, values);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
