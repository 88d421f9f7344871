// Checks a call's views, and turns their axes into as few loops as possible, in the order of memory.
#pragma once

#include "ingot/status.hpp"
#include "ingot/strided/overlap.hpp"

namespace ingot::strided {
inline namespace INGOT_ISA {
namespace detail {

inline Status check_form(const Operand& view) {
  if (view.shape.rank() > max_rank) return Status::failure("a view has more than 8 axes; merge some of them");
  if (view.strides.rank() != view.shape.rank())
    return Status::failure("a view needs one stride for each axis of its shape");
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] < 0)
      return Status::failure("a view has a negative extent; only strides may be negative");
  }
  if (view.address == 0 && !view.empty()) return Status::failure("a view has elements, but its data is null");
  return {};
}

inline bool broadcasts_to(const Operand& view, const PerAxis& shape) {
  const int missing = shape.rank() - view.shape.rank();
  if (missing < 0) return false;
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    if (view.shape[axis] != 1 && view.shape[axis] != shape[axis + missing]) return false;
  }
  return true;
}

// The view's stride along an axis of the shape that it is broadcast to.
inline Index stride_along(const Operand& view, const PerAxis& shape, int axis) {
  const int own = axis - (shape.rank() - view.shape.rank());
  return own < 0 || view.shape[own] == 1 ? 0 : view.strides[own];
}

inline bool same_view(const Operand& a, const Operand& b, const PerAxis& shape) {
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (stride_along(a, shape, axis) != stride_along(b, shape, axis)) return false;
  }
  return a.address == b.address && a.element_bytes == b.element_bytes;
}

// The destination is the first view. All must broadcast to `shape`, or else `mismatch` is the answer.
inline Status check(std::initializer_list<Operand> views, const PerAxis& shape, const char* mismatch) {
  for (const Operand& view : views) {
    if (const Status status = check_form(view); !status) return status;
  }
  const Operand& destination = *views.begin();
  if (overlaps_itself(destination))
    return Status::failure("the destination holds an element twice; give it strides that keep them apart");
  for (const Operand& view : views) {
    if (!broadcasts_to(view, shape)) return Status::failure(mismatch);
    if (!same_view(destination, view, shape) && overlap(destination, view)) {
      return Status::failure("the destination overlaps an input; pass the very same view, or other memory");
    }
  }
  return {};
}

// One number of elements for each of N views.
template <int N>
using Offsets = std::array<Index, N>;

template <int N>
struct Loop {
  Index extent = 1;
  Offsets<N> strides{};
};

// Loops over N views, innermost first.
template <int N>
class Loops {
 public:
  // Keeps the loops in the order of the strides of view `leader`, along which they all run forwards.
  void add(Loop<N> loop, int leader) {
    if (loop.extent == 1) return;
    if (loop.strides[leader] < 0) {
      for (int view = 0; view < N; ++view) {
        start_[view] += (loop.extent - 1) * loop.strides[view];
        loop.strides[view] = -loop.strides[view];
      }
    }
    int place = count_++;
    for (; place > 0 && loops_[place - 1].strides[leader] > loop.strides[leader]; --place)
      loops_[place] = loops_[place - 1];
    loops_[place] = loop;
  }

  // Joins neighbouring loops that walk every view as one longer loop would.
  void merge() {
    int last = 0;
    for (int next = 1; next < count_; ++next) {
      if (continues(loops_[last], loops_[next])) {
        loops_[last].extent *= loops_[next].extent;
      } else {
        loops_[++last] = loops_[next];
      }
    }
    count_ = last + 1;
  }

  [[nodiscard]] int count() const { return count_; }
  [[nodiscard]] const Loop<N>& inner() const { return loops_[0]; }

  [[nodiscard]] Index steps() const {
    Index all = 1;
    for (int loop = 0; loop < count_; ++loop) all *= loops_[loop].extent;
    return all;
  }

  // One of `parts` shares, which may be empty. Cutting an outer loop keeps the runs long.
  [[nodiscard]] Loops share(int part, int parts) const {
    constexpr Index even_enough = 4;
    int cut = count_ - 1;
    for (int loop = cut - 1; loop >= 0 && loops_[cut].extent < even_enough * parts; --loop) {
      if (loops_[loop].extent > loops_[cut].extent) cut = loop;
    }
    Loops own = *this;
    const Index first = loops_[cut].extent * part / parts;
    own.loops_[cut].extent = loops_[cut].extent * (part + 1) / parts - first;
    for (int view = 0; view < N; ++view) own.start_[view] += first * loops_[cut].strides[view];
    if (own.loops_[cut].extent == 0) own.count_ = 0;
    return own;
  }

  // Calls visit(offsets) at the start of each run of the inner loop.
  template <class Visit>
  void each_run(const Visit& visit) const {
    std::array<Index, capacity> index{};
    Offsets<N> offsets = start_;
    for (int loop = 0; loop < count_;) {
      visit(offsets);
      for (loop = 1; loop < count_; ++loop) {
        const bool wraps = ++index[loop] == loops_[loop].extent;
        const Index steps = wraps ? 1 - index[loop] : 1;
        for (int view = 0; view < N; ++view) offsets[view] += steps * loops_[loop].strides[view];
        if (!wraps) break;
        index[loop] = 0;
      }
    }
  }

 private:
  static constexpr int capacity = max_rank + 1;  // a complex number's two parts may be an axis

  static bool continues(const Loop<N>& inner, const Loop<N>& outer) {
    for (int view = 0; view < N; ++view) {
      if (outer.strides[view] != inner.strides[view] * inner.extent) return false;
    }
    return true;
  }

  std::array<Loop<N>, capacity> loops_{};
  Offsets<N> start_{};
  int count_ = 0;
};

}  // namespace detail
}  // namespace INGOT_ISA
}  // namespace ingot::strided
