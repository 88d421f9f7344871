// Lets a child of `fork` use OpenMP.
#pragma once

#if defined(_OPENMP) && !defined(_WIN32)
#include <omp.h>
#include <pthread.h>

#include "ingot/kernels/target.hpp"

namespace ingot::rt {

// GCC's OpenMP keeps idle workers for each thread that has led a team. A child has none of them, and would
// wait for them for ever. So the forking thread dismisses its own, and both processes start new ones at need.
INGOT_ANY_CPU static void dismiss_workers() { omp_pause_resource_all(omp_pause_soft); }

// At load time, since the workers may be those of the program's own loops.
[[gnu::constructor(101)]] INGOT_ANY_CPU static void dismiss_workers_before_forks() {
  pthread_atfork(dismiss_workers, nullptr, nullptr);
}

}  // namespace ingot::rt
#endif
