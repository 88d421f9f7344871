// What the kernels of routines share. A routine runs an algorithm on the last axes of its operands, their
// core, for each place in a stack of other axes. Most take a place for each lane of a vector.
#pragma once

#include "ingot/kernels/transpose.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// `CoreAxes` are those of each operand, and then the result's. Each view has strides (stack..., core...).
template <class T, class StackAxes, class FirstCore, class... CoreAxes>
struct Routine {
  using Element = T;
  using Stack = StackAxes;
  using Core = FirstCore;
  using ResultCore = decltype((void(FirstCore{}), ..., CoreAxes{}));
};

namespace detail {

template <class Stack, class Operand>
INGOT_INLINE auto* core_at(const Operand& view, Index place, Sizes sizes) {
  return view.data + locate<walk_of<Stack>(Operand::strides)>(place, sizes).a;
}

// The cores at up to one place for each lane. The spare lanes repeat the last one.
template <class T>
struct CoresInLanes {
  using Element = std::remove_const_t<T>;
  static constexpr int width = lanes<Element>;

  // `read` and `write` move `length` elements of each core, from `offset` on. Their sizes are arguments so
  // that a program has only one copy of their code.
  INGOT_KERNEL void read(Index offset, Index stride, int length, Vec<Element>* to) const {
    Batch<Element> square[width];
    if (stride != 1) {
      for (int i = 0; i < length; ++i)
        to[i] = generate<Element, width>([&](int lane) { return starts[lane][offset + i * stride]; });
      return;
    }
#pragma GCC unroll 16
    for (int lane = 0; lane < width; ++lane) {
      const T* from = starts[lane] + offset;
      square[lane] = length == width ? Batch<Element>::load(from) : load_first(from, length);
    }
    transpose_registers(square);
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) to[i] = Vec<Element>(square[i]);
  }

  INGOT_KERNEL void write(Index offset, Index stride, int length, const Vec<Element>* from) const {
    Batch<Element> square[width];
#pragma GCC unroll 16
    for (int i = 0; i < width; ++i) square[i] = from[least(i, length - 1)].part[0];
    transpose_registers(square);
#pragma GCC unroll 16
    for (int lane = 0; lane < width; ++lane) {
      T* to = starts[lane] + offset;
      if (stride != 1) {
        store_spaced(to, stride, Vec<Element>(square[lane]), length);
      } else if (length == width) {
        square[lane].store(to);
      } else {
        store_first(to, square[lane], length);
      }
    }
  }

  T* starts[width];
};

// Calls visit(cores, offset, stride, first, length) for runs of a core's elements, which count in row-major
// order.
template <class Stack, class Core, class Operand, class Visit>
INGOT_INLINE void each_run_of_cores(const Operand& view, Range places, Sizes sizes, const Visit& visit) {
  CoresInLanes<std::remove_pointer_t<decltype(view.data)>> cores;
  for (int lane = 0; lane < cores.width; ++lane)
    cores.starts[lane] = core_at<Stack>(view, least(places.begin + lane, places.end - 1), sizes);
  constexpr auto loops = walk_of<Core>(Operand::strides + Stack::rank);
  constexpr Index line = loops.extent[loops.rank - 1].fixed();
  const Index stride = line == 1 ? 1 : resolve<loops.a[loops.rank - 1]>(sizes);
  for (Index start = 0; start < Core::extent.fixed(); start += line) {
    for (Index i = 0; i < line; i += cores.width)
      visit(cores, locate<loops>(start, sizes).a + i * stride, stride, start + i,
            static_cast<int>(least(cores.width, line - i)));
  }
}

// place(i) gives the vector that holds element i of the cores.
template <class Stack, class Core, class Operand, class Place>
INGOT_INLINE void read_cores(const Operand& view, Range places, Sizes sizes, const Place& place) {
  each_run_of_cores<Stack, Core>(
      view, places, sizes,
      [&]<class Cores>(const Cores& cores, Index offset, Index stride, Index first, int length) {
        std::remove_cvref_t<decltype(place(0))> run[Cores::width];
        cores.read(offset, stride, length, run);
        for (int i = 0; i < length; ++i) place(first + i) = run[i];
      });
}

template <class Stack, class Core, class Operand, class Place>
INGOT_INLINE void write_cores(const Operand& view, Range places, Sizes sizes, const Place& place) {
  each_run_of_cores<Stack, Core>(
      view, places, sizes,
      [&]<class Cores>(const Cores& cores, Index offset, Index stride, Index first, int length) {
        std::remove_cvref_t<decltype(place(0))> run[Cores::width];
        for (int i = 0; i < length; ++i) run[i] = place(first + i);
        cores.write(offset, stride, length, run);
      });
}

// Calls work(places, memory) for blocks of `Block` places. Each thread has `Bytes` of memory: a slot of the
// scratch or, without that, a part of its stack. `steps` is the number of operations on vectors in one block.
template <class Stack, Index Block, Index Bytes, auto Slots, class Scratch, class Work>
INGOT_INLINE void for_blocks(const Scope& scope, Index steps, [[maybe_unused]] Scratch scratch,
                             const Work& work) {
  const Index places = Stack::count(scope), blocks = ceil_div(places, Block);
  const auto run = [&](Index part, Index parts) {
    alignas(64) std::byte own[is_given<Scratch> || Bytes == 0 ? 1 : Bytes];
    void* memory = own;
    if constexpr (is_given<Scratch>) memory = reinterpret_cast<std::byte*>(scratch) + part * Bytes;
    const TypeBarrier barrier;
    const Range own_blocks =
        parts == 1 ? Range{0, blocks} : Range{blocks * part / parts, blocks * (part + 1) / parts};
    for (Index block = own_blocks.begin; block < own_blocks.end; ++block)
      work(Range{block * Block, least(places, (block + 1) * Block)}, memory);
  };
  if constexpr (Stack::extent == 1) {
    run(0, 1);
  } else {
    Index parts = least(least(scope.threads.count, blocks), blocks * steps / steps_per_thread);
    if constexpr (is_given<Scratch>) parts = least(parts, resolve<Slots>(scope));
    parallel(scope.threads, static_cast<int>(most(parts, 1)), [&](int part) { run(part, most(parts, 1)); });
  }
}

}  // namespace detail

}  // namespace INGOT_ISA
}  // namespace ingot::rt
