// loader_speed POSITIONS: the rate at which the chess sample's loader gives shuffled batches, and its memory.
#include <sys/resource.h>

#include <cstdio>
#include <fstream>

#include "loader.hpp"
#include "timing.hpp"

int main(int argc, char** argv) {
  chess::require(argc == 2, "usage: loader_speed POSITIONS");
  chess::DataFile file(std::make_unique<std::ifstream>(argv[1], std::ios::binary), argv[1]);
  double positions = 0;
  Fastest time;
  for (int turn = 0; turn < 3; ++turn) {
    time.run([&] {
      positions = 0;
      chess::Loader loader(file, {.batch = 16384});
      while (const std::optional<chess::Batch> batch = loader.next())
        positions += static_cast<double>(batch->pieces.size());
    });
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("%.0f positions, %.2f million a second, in %ld MiB\n", positions,
              positions / time.seconds / 1e6, usage.ru_maxrss / 1024);
}
