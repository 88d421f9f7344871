#include "ingot/schedule.hpp"

#include <cmath>
#include <limits>
#include <numbers>

namespace ingot {
namespace {

double progress(std::int64_t taken, std::int64_t steps) {
  return taken >= steps ? 1.0 : static_cast<double>(taken) / static_cast<double>(steps);
}

}  // namespace

Schedule::Schedule(double rate) : rate_([rate](std::int64_t /*taken*/) { return rate; }) {}

Schedule Schedule::invalid(const char* message) {
  Schedule schedule(std::numeric_limits<double>::quiet_NaN());
  schedule.status_ = Status::failure(message);
  return schedule;
}

Schedule Schedule::step(double rate, double factor, std::int64_t period) {
  if (period < 1) return invalid("Schedule::step(rate, factor, period) needs a period of at least 1");
  return [=](std::int64_t taken) {
    const std::int64_t periods = taken / period;
    return rate * std::pow(factor, static_cast<double>(periods));
  };
}

Schedule Schedule::linear(double first, double last, std::int64_t steps) {
  if (steps < 1) return invalid("Schedule::linear(first, last, steps) needs at least 1 step");
  return [=](std::int64_t taken) { return std::lerp(first, last, progress(taken, steps)); };
}

Schedule Schedule::cosine(double first, double last, std::int64_t steps) {
  if (steps < 1) return invalid("Schedule::cosine(first, last, steps) needs at least 1 step");
  return [=](std::int64_t taken) {
    return std::lerp(last, first, (1 + std::cos(std::numbers::pi * progress(taken, steps))) / 2);
  };
}

Schedule Schedule::with_warm_up(std::int64_t steps) const {
  if (!status_) return *this;
  if (steps < 0) return invalid("a warm-up cannot have a negative number of steps");
  return [steps, rate = rate_](std::int64_t taken) { return rate(taken) * progress(taken + 1, steps); };
}

}  // namespace ingot
