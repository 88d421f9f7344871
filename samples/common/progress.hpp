#pragma once

#include <chrono>
#include <cstdint>
#include <string>

namespace sample {

// A progress bar with the recent mean of one figure. On a terminal it is redrawn in place; in a log it takes
// ten lines.
class Progress {
 public:
  Progress(std::int64_t steps, std::string figure);

  // Call it after each step.
  void advance(double value);

 private:
  void draw();

  std::int64_t steps_;
  std::string figure_;
  bool on_terminal_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::int64_t done_ = 0;
  std::int64_t drawn_ = 0;  // `done_` at the last drawing
  double sum_ = 0;          // of the values since then
};

}  // namespace sample
