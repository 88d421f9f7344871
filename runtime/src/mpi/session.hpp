// What the Worlds of a process share. MPI can be started only once, so it outlasts them all.
#pragma once

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "ingot/result.hpp"

namespace ingot::mpi::session {

// A World calls these as it begins and ends.
void enter();
void leave();

// All ranks, on a communicator that the program's own messages cannot cross.
MPI_Comm ranks();

struct Roll {
  Result result{};
  std::vector<std::int64_t> rows{};  // of each rank
};

// Every call starts with this. A rank that is ending answers too, so that no other waits for it for ever.
// It fails on all ranks alike, if one has ended or their digests differ.
Roll call_roll(std::int64_t digest, std::int64_t rows = 0);

}  // namespace ingot::mpi::session
