// The MPI calls of release 0.1. It is enough that they compile.
#include "ingot/mpi.hpp"
#include "ingot/training.hpp"
#include "net.hpp"

double share_a_step(net::Params& params, net::Grads& grads, ingot::Optimiser& optimiser, double loss) {
  const ingot::mpi::World world;
  if (!world.broadcast(params, optimiser) || world.rank() >= world.size()) world.abort(1);
  world.average(grads).or_exit();
  world.average(grads, 4).or_exit();
  world.sum(grads).or_exit();
  world.average(loss, 4).or_exit();
  return loss;
}
