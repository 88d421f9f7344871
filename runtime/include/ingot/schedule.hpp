#pragma once

#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>

#include "ingot/status.hpp"

namespace ingot {

// The learning rate as a function of the number of steps taken so far. A plain number is a constant schedule.
class Schedule {
 public:
  Schedule(double rate);
  template <class Function, class = std::enable_if_t<std::is_invocable_r_v<double, Function, std::int64_t>>>
  Schedule(Function rate) : rate_(std::move(rate)) {}

  // Starts at `rate`, and is multiplied by `factor` after each `period` steps.
  static Schedule step(double rate, double factor, std::int64_t period);
  // These go from `first` to `last` in `steps` steps, and stay there.
  static Schedule linear(double first, double last, std::int64_t steps);
  static Schedule cosine(double first, double last, std::int64_t steps);

  // Scales the first `steps` rates by 1/steps, 2/steps and so on.
  [[nodiscard]] Schedule with_warm_up(std::int64_t steps) const;

  double operator()(std::int64_t steps_taken) const { return rate_(steps_taken); }
  // Fails for a schedule made from impossible arguments.
  Status status() const { return status_; }

 private:
  static Schedule invalid(const char* message);

  std::function<double(std::int64_t)> rate_;
  Status status_;
};

}  // namespace ingot
