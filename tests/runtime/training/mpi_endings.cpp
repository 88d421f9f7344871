// mpi_endings STORY: the ways in which Worlds and ranks begin and end. Each needs a job of its own, on two
// ranks.
#include <mpi.h>

#include <memory>
#include <string_view>

#include "ingot/mpi.hpp"

namespace {

using ingot::mpi::World;

void require(bool holds) {
  if (!holds) ingot::Result::failure("the story went wrong").or_exit();
}

void average_ranks(const World& world) {
  double value = world.rank();
  world.average(value).or_exit();
  require(value == 0.5);
}

void several_worlds() {
  static std::unique_ptr<World> last;  // ends after `main`
  {
    auto first = std::make_unique<World>();
    const World second;
    average_ranks(*first);
    first.reset();
    average_ranks(second);
  }
  average_ranks(World());
  last = std::make_unique<World>();
  average_ranks(*last);
}

void leave_early() {
  const World world;
  average_ranks(world);
  if (world.rank() == 1) return;
  for (int call = 0; call < 2; ++call) {
    double value = 0;
    const ingot::Result result = world.average(value);
    require(!result && std::string_view(result.message()).starts_with("rank 1 has ended"));
  }
  require(!world.broadcast());
}

}  // namespace

int main(int /*count*/, char** words) {
  const std::string_view story = words[1];
  if (story == "several_worlds") several_worlds();
  if (story == "early_return") leave_early();
  if (story == "early_finalize") {
    MPI_Init(nullptr, nullptr);
    leave_early();
    MPI_Finalize();
  }
}
