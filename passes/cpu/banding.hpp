// What bands.cpp and strips.cpp share. They cut one example into bands of rows, of matrices and of pictures.
#pragma once

#include "passes/cpu/private_copies.hpp"
#include "passes/cpu/target.hpp"

namespace ingot::passes {

// The leading axes, along which the kernel's work is independent. Empty for kinds that do not go by bands.
Shape leading_axes(const Kernel& kernel);
// Replaces the kernel's leading axes by `axes`. A product's stack is then empty.
void lead_with(Kernel& kernel, const Shape& axes);
// How many elements lie from the first that a port touches to its last, at one place of the leading axes.
// `within` has the port's strides along the other axes. Empty where indices decide that, or a stride is
// negative.
std::optional<Dim> reach_of(const Kernel& kernel, PortId port, const Strides& within);

// A block of a Program, in which kernels are gathered into BandLoops.
struct Banding {
  // Whether the buffer is too large to stay in the cache as it is.
  [[nodiscard]] bool is_large(BufferId id) const;
  // Gives a buffer the shape of one band. In a tile loop each thread needs its own, so there the buffer has
  // one band for each row of the batch.
  void shrink(BufferId id, const Shape& band) const;
  // The fewest rows of the loop that repay a thread, for this work on each.
  [[nodiscard]] Dim rows_per_thread(const Dim& work) const;

  Program& program;
  const Target& target;
  const std::map<BufferId, int>& uses;  // how many ports in the whole Program use each buffer
  bool in_tile;
};

// Calls `gather` for the body of each function and each tile loop, and sums the loops that it makes.
int band_blocks(Program& program, const Target& target, int (*gather)(const Banding&, Block&));
// A banded kernel's work on one row.
Dim work_per_band_row(const Kernel& kernel);

}  // namespace ingot::passes
