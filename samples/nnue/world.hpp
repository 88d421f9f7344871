// The processes of a run. Without MPI there is one.
#pragma once

#ifdef NNUE_HAS_MPI
#include "ingot/mpi.hpp"
#else
#include <cstdint>
#include <cstdlib>

#include "ingot/status.hpp"
#endif

namespace chess {

#ifdef NNUE_HAS_MPI
using World = ingot::mpi::World;
#else
struct World {
  static int rank() { return 0; }
  static int size() { return 1; }
  static ingot::Status average(auto& /*grads*/, std::int64_t /*rows*/) { return {}; }
  static void abort(int status) { std::exit(status); }
};
#endif

}  // namespace chess
