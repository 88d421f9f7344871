#pragma once

#include <algorithm>
#include <chrono>

// The least time that its runs have taken, which is the one that the machine's other work disturbed least.
struct Fastest {
  template <class Work>
  void run(const Work& work) {
    const auto start = std::chrono::steady_clock::now();
    work();
    seconds =
        std::min(seconds, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }

  double seconds = 1e9;
};
