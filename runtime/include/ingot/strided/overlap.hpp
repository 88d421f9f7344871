// Whether strided views share memory. Comparing their ends is not enough: views may interleave.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "ingot/kernels/target.hpp"
#include "ingot/strided/view.hpp"

namespace ingot::strided {
inline namespace INGOT_ISA {
namespace detail {

// A view without its element type.
struct Operand {
  template <class T>
  Operand(const View<T>& view)
      : address(reinterpret_cast<Index>(view.data)),
        element_bytes(sizeof(T)),
        shape(view.shape),
        strides(view.strides) {}

  [[nodiscard]] bool empty() const {
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (shape[axis] == 0) return true;
    }
    return false;
  }

  Index address;
  Index element_bytes;
  PerAxis shape;
  PerAxis strides;
};

// The numbers that can be written as a start plus, for each term, a step taken from 0 to `most` times.
class Reachable {
 public:
  explicit Reachable(Index start) : start_(start) {}

  void add(Index step, Index most) {
    if (step == 0 || most == 0) return;
    if (step < 0) start_ += step * most;
    step = std::abs(step);
    int place = 0;
    while (place < count_ && terms_[place].step > step) ++place;
    if (place < count_ && terms_[place].step == step) {
      terms_[place].most += most;
      return;
    }
    for (int later = count_++; later > place; --later) terms_[later] = terms_[later - 1];
    terms_[place] = {step, most};
  }

  // The question is NP-hard, so the search gives up after a while, with the safe answer.
  [[nodiscard]] bool may_hold_zero() const {
    Index tries_left = 1 << 20;
    return search(0, -start_, tries_left);
  }

 private:
  struct Term {
    Index step;
    Index most;
  };

  // Long steps come first, which in the usual layouts leaves one or two choices for each.
  bool search(int first, Index target, Index& tries_left) const {
    if (first == count_ || target <= 0) return target == 0;
    const auto [step, most] = terms_[first];
    Index reach_of_rest = 0;
    Index divisor = step;
    for (int later = first + 1; later < count_; ++later) {
      reach_of_rest += terms_[later].step * terms_[later].most;
      divisor = std::gcd(divisor, terms_[later].step);
    }
    if (target % divisor != 0) return false;
    for (Index times = std::min(most, target / step); times >= 0 && target - times * step <= reach_of_rest;
         --times) {
      if (--tries_left < 0 || search(first + 1, target - times * step, tries_left)) return true;
    }
    return false;
  }

  Index start_;
  std::array<Term, 2 * max_rank + 1> terms_{};
  int count_ = 0;
};

inline bool overlap(const Operand& a, const Operand& b) {
  if (a.empty() || b.empty()) return false;
  // Elements are compared in pieces of the largest size that all of them start and end on.
  const Index piece = std::gcd(std::gcd(a.element_bytes, b.element_bytes), a.address - b.address);
  Reachable distances(a.address - b.address);
  const auto add = [&](const Operand& view, Index direction) {
    distances.add(direction * piece, view.element_bytes / piece - 1);
    for (int axis = 0; axis < view.shape.rank(); ++axis) {
      distances.add(direction * view.strides[axis] * view.element_bytes, view.shape[axis] - 1);
    }
  };
  add(a, 1);
  add(b, -1);
  return distances.may_hold_zero();
}

// Whether two places in the view are one element. `axis` is the first along which they differ.
inline bool overlaps_itself(const Operand& view) {
  if (view.empty()) return false;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] == 1) continue;
    Reachable distances(view.strides[axis]);
    distances.add(view.strides[axis], view.shape[axis] - 2);
    for (int later = axis + 1; later < view.shape.rank(); ++later) {
      distances.add(view.strides[later], view.shape[later] - 1);
      distances.add(-view.strides[later], view.shape[later] - 1);
    }
    if (distances.may_hold_zero()) return true;
  }
  return false;
}

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::strided
