// Data-parallel training over MPI. Link ingot::mpi, and start the program with mpirun.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "ingot/members.hpp"
#include "ingot/result.hpp"

namespace ingot::mpi {

// All the processes of a run. A program started without mpirun is a world of one.
// Every rank must make the same calls in the same order, from the thread that made the World.
// Once a rank has ended, the calls of the others fail.
class World {
 public:
  // The first World starts MPI, which then lasts until the program ends, unless the program has started it
  // itself.
  World();
  World(const World&) = delete;
  World& operator=(const World&) = delete;
  ~World();

  [[nodiscard]] int rank() const { return rank_; }
  [[nodiscard]] int size() const { return size_; }

  // Gives every rank the first rank's Params, State, optimisers and counters.
  template <class... Parts>
  Result broadcast(Parts&&... parts) const {
    return broadcast_members({members_of(parts)...});
  }

  // For a loss that is a mean over the batch: gives every rank the gradient of the joined batch.
  // Ranks whose batches differ in size pass their own number of rows.
  template <TensorStruct Grads>
  Result average(Grads& grads, std::int64_t rows = 1) const {
    return average_members(members_of(grads), rows);
  }
  // The same for a number, such as the loss.
  Result average(double& value, std::int64_t rows = 1) const;

  // For a loss that is a sum over the batch.
  template <TensorStruct Grads>
  Result sum(Grads& grads) const {
    return sum_members(members_of(grads));
  }

  // Ends every rank at once.
  [[noreturn]] void abort(int exit_status) const;

 private:
  Result broadcast_members(std::initializer_list<Members> parts) const;
  Result average_members(Members grads, std::int64_t rows) const;
  Result sum_members(Members grads) const;

  int rank_ = 0;
  int size_ = 1;
};

}  // namespace ingot::mpi
