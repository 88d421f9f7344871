// Vectorised kernels over views whose shapes are known only at run time. See docs/strided-kernels.md.
#pragma once

#include "ingot/kernels/reduce.hpp"
#include "ingot/kernels/scope.hpp"
#include "ingot/strided/access.hpp"
#include "ingot/strided/lanes.hpp"
#include "ingot/strided/loops.hpp"

namespace ingot::strided {
inline namespace INGOT_ISA {
namespace detail {

template <int W>
INGOT_INLINE int lanes_left(Index done, Index extent) {
  return static_cast<int>(extent - done < W ? extent - done : W);
}

constexpr int most_shares = 64;

// A share is worth a thread's start-up only from some size on.
inline int shares_for(Index elements, Threads threads) {
  constexpr Index least_share = 1 << 15;
  return static_cast<int>(
      std::max<Index>(std::min<Index>({elements / least_share, threads.count, most_shares}), 1));
}

// One run of the inner loop. `Input` counts the inputs from 0; the destination's stride comes before theirs.
template <class Function, int... Input, class Out, class... In>
INGOT_KERNEL void map_run(const Function& function, Loop<1 + sizeof...(In)> run,
                          std::integer_sequence<int, Input...> /*inputs*/, Out* out, const In*... in) {
  constexpr int width = std::min({rt::lanes<Part<Out>>, rt::lanes<Part<In>>...});
  Index i = 0;
  if (run.strides[0] == 1 && ((run.strides[1 + Input] == 1) && ...)) {
    for (; i + width <= run.extent; i += width)
      store<width>(out + i, 1, width, function(load<width>(in + i, 1, width)...));
  }
  for (; i < run.extent; i += width) {
    const int count = lanes_left<width>(i, run.extent);
    const auto result =
        function(load<width>(in + i * run.strides[1 + Input], run.strides[1 + Input], count)...);
    store<width>(out + i * run.strides[0], run.strides[0], count, result);
  }
}

template <class Function, int... Input, class Out, class... In>
Status map_all(const Function& function, Threads threads, std::integer_sequence<int, Input...> inputs,
               const View<Out>& out, const View<In>&... in) {
  static_assert(!std::is_const_v<Out>, "the destination must be writable");
  const Status status =
      check({out, in...}, out.shape, "an input's shape does not broadcast to the destination's");
  if (!status || Operand(out).empty()) return status;
  Loops<1 + sizeof...(In)> loops;
  for (int axis = 0; axis < out.shape.rank(); ++axis) {
    loops.add({out.shape[axis], {out.strides[axis], stride_along(in, out.shape, axis)...}}, 0);
  }
  loops.merge();
  const int shares = shares_for(loops.steps(), threads);
  rt::parallel(threads, shares, [&](int share) {
    const auto own = loops.share(share, shares);
    own.each_run([&](const auto& at) {
      map_run(function, own.inner(), inputs, out.data + at[0], (in.data + at[1 + Input])...);
    });
  });
  return {};
}

template <class Op, class T>
using Total = rt::detail::Accumulator<Op, rt::Vec<T>, -1, 0>;

// One result, with lanes along the innermost reduced axis.
template <class Op, class T>
INGOT_KERNEL T reduce_row(const Loops<1>& reduced, const T* in) {
  constexpr int width = rt::lanes<T>;
  const Index extent = reduced.inner().extent;
  const Index stride = reduced.inner().strides[0];
  Total<Op, T> total;
  reduced.each_run([&](const Offsets<1>& at) {
    Index i = 0;
    if (stride == 1) {
      for (; i + width <= extent; i += width) total.take(rt::load_lanes<width>(in + at[0] + i));
    }
    for (; i < extent; i += width) {
      const int count = lanes_left<width>(i, extent);
      const auto terms = load_numbers<width>(in + at[0] + i * stride, stride, count);
      total.take(rt::where(rt::first_lanes<T, width>(count), terms, Op::template identity<T>));
    }
  });
  return Op::template across<width>(total.result())[0];
}

// `count` results that lie `stride` apart in the input, one in each lane.
template <class Op, class T>
INGOT_KERNEL rt::Vec<T> reduce_columns(const Loops<1>& reduced, const T* in, Index stride, int count) {
  const Loop<1> run = reduced.inner();
  Total<Op, T> total;
  reduced.each_run([&](const Offsets<1>& at) {
    for (Index i = 0; i < run.extent; ++i)
      total.take(load_numbers<rt::lanes<T>>(in + at[0] + i * run.strides[0], stride, count));
  });
  return total.result();
}

// `kept` has the strides of (out, in), and `reduced` those of `in`.
template <class Op, class T>
void reduce_each(const Loops<2>& kept, const Loops<1>& reduced, bool by_columns, T* out, const T* in) {
  constexpr int width = rt::lanes<T>;
  const Loop<2> run = kept.inner();
  kept.each_run([&](const Offsets<2>& at) {
    for (Index i = 0; i < run.extent; i += by_columns ? width : 1) {
      T* to = out + at[0] + i * run.strides[0];
      const T* from = in + at[1] + i * run.strides[1];
      if (by_columns) {
        const int count = lanes_left<width>(i, run.extent);
        store_numbers(to, run.strides[0], count, reduce_columns<Op>(reduced, from, run.strides[1], count));
      } else {
        *to = reduce_row<Op>(reduced, from);
      }
    }
  });
}

// One result, whose terms the threads share.
template <class Op, class T>
T reduce_together(const Loops<1>& reduced, const T* in, Threads threads) {
  const int shares = shares_for(reduced.steps(), threads);
  T partial[most_shares];
  rt::parallel(threads, shares,
               [&](int share) { partial[share] = reduce_row<Op>(reduced.share(share, shares), in); });
  Loops<1> in_order;
  in_order.add({shares, {1}}, 0);
  in_order.merge();
  return reduce_row<Op>(in_order, partial);
}

template <class Op, class T>
void reduce_all(const Loops<2>& kept, const Loops<1>& reduced, T* out, const T* in, Threads threads) {
  const Loop<2> run = kept.inner();
  const Loop<1> terms = reduced.inner();
  // Lanes follow the axis that is denser in memory, unless it is too short to fill many of them.
  const bool kept_is_denser = run.strides[1] < terms.strides[0];
  const bool by_columns = std::min(run.extent, terms.extent) < 4 ? run.extent > terms.extent : kept_is_denser;
  const int shares = shares_for(kept.steps() * reduced.steps(), threads);
  if (shares <= kept.steps()) {
    return rt::parallel(threads, shares, [&](int share) {
      reduce_each<Op>(kept.share(share, shares), reduced, by_columns, out, in);
    });
  }
  kept.each_run([&](const Offsets<2>& at) {
    for (Index i = 0; i < run.extent; ++i)
      out[at[0] + i * run.strides[0]] =
          reduce_together<Op>(reduced, in + at[1] + i * run.strides[1], threads);
  });
}

}  // namespace detail

// out = function(in), element by element. The function takes and gives lanes: Vec, Mask or Complex.
template <class Out, class In, class Function>
Status map_into(const View<Out>& out, const View<In>& in, const Function& function, Threads threads = {}) {
  return detail::map_all(function, threads, rt::Sequence<1>{}, out, in);
}

// out = function(a, b), likewise.
template <class Out, class A, class B, class Function>
Status zip_into(const View<Out>& out, const View<A>& a, const View<B>& b, const Function& function,
                Threads threads = {}) {
  return detail::map_all(function, threads, rt::Sequence<2>{}, out, a, b);
}

// The operations of reduce_into.
inline constexpr rt::detail::Sum sum;
inline constexpr rt::detail::Max max;
inline constexpr rt::detail::Min min;

// Reduces `in` along the axes that `out` would be broadcast along to match it.
template <class T, class In, class Op>
Status reduce_into(const View<T>& out, const View<In>& in, Op /*operation*/, Threads threads = {}) {
  constexpr bool is_sum = std::is_same_v<Op, rt::detail::Sum>;
  constexpr Index parts = detail::part_count<T>;
  static_assert(std::is_same_v<T, std::remove_const_t<In>>,
                "the destination must be writable, and of the input's type");
  static_assert(is_sum || parts == 1, "complex numbers have no order");
  static_assert(!is_sum || !std::is_same_v<T, bool>, "bools have no sum; max is `any`, and min is `all`");
  using Part = detail::Part<T>;

  const Status status = detail::check(
      {out, in}, in.shape, "the destination needs the input's shape, with 1 for each axis to reduce");
  if (!status || detail::Operand(out).empty()) return status;
  if (detail::Operand(in).empty()) {
    if (!is_sum) return Status::failure("max and min need at least one element along each reduced axis");
    const T zero{};
    return map_into(out, View(&zero, {}), [](auto x) { return x; });
  }

  detail::Loops<2> kept;
  detail::Loops<1> reduced;
  kept.add({parts, {1, 1}}, 1);
  for (int axis = 0; axis < in.shape.rank(); ++axis) {
    const Index out_stride = detail::stride_along(out, in.shape, axis) * parts;
    const Index in_stride = in.strides[axis] * parts;
    if (out_stride == 0) {
      reduced.add({in.shape[axis], {in_stride}}, 0);
    } else {
      kept.add({in.shape[axis], {out_stride, in_stride}}, 1);
    }
  }
  kept.merge();
  reduced.merge();
  detail::reduce_all<Op>(kept, reduced, reinterpret_cast<Part*>(out.data),
                         reinterpret_cast<const Part*>(in.data), threads);
  return {};
}

}  // namespace INGOT_ISA
}  // namespace ingot::strided
