#include "common/progress.hpp"

#include <unistd.h>

#include <cstdio>
#include <utility>

namespace sample {

Progress::Progress(std::int64_t steps, std::string figure)
    : steps_(steps), figure_(std::move(figure)), on_terminal_(isatty(STDOUT_FILENO) != 0) {}

void Progress::advance(double value) {
  sum_ += value;
  ++done_;
  const int drawings = on_terminal_ ? 100 : 10;
  if (done_ * drawings / steps_ > drawn_ * drawings / steps_) draw();
}

void Progress::draw() {
  constexpr int width = 30;
  const std::string filled(done_ * width / steps_, '#');
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start_;
  std::printf("[%-*s] %3d%%  %s %-9.4g %5.1f s%c", width, filled.c_str(),
              static_cast<int>(done_ * 100 / steps_), figure_.c_str(),
              sum_ / static_cast<double>(done_ - drawn_), elapsed.count(),
              on_terminal_ && done_ < steps_ ? '\r' : '\n');
  std::fflush(stdout);
  drawn_ = done_;
  sum_ = 0;
}

}  // namespace sample
