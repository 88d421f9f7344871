#include <cmath>

#include "compiler/cli/commands.hpp"
#include "compiler/cli/data.hpp"
#include "compiler/cli/native/native.hpp"
#include "compiler/cli/text.hpp"

namespace ingot::cli {
namespace {

// By nearest rank.
double microseconds_at(const std::vector<double>& sorted, double quantile) {
  const double rank = std::ceil(quantile * static_cast<double>(sorted.size()));
  return 1e6 * sorted[static_cast<std::size_t>(std::max(rank, 1.0)) - 1];
}

std::string time_text(double microseconds) {
  if (microseconds < 1) return fmt::format("{:.1f} ns", microseconds * 1e3);
  if (microseconds < 1e3) return fmt::format("{:.2f} µs", microseconds);
  if (microseconds < 1e6) return fmt::format("{:.2f} ms", microseconds / 1e3);
  return fmt::format("{:.2f} s", microseconds / 1e6);
}

}  // namespace

void execute(const BenchCommand& command) {
  const Model model = load_model(command.model);
  const Job job(model, command.job);
  const Arguments arguments = arguments_to_time(job, read_data(command.data), command.batch);
  const Timings timings = time_native(job, arguments, command.seconds);

  const std::string_view mode = mode_names.at(static_cast<std::size_t>(job.options.mode));
  const double median = microseconds_at(timings.groups, 0.5);
  const double least = microseconds_at(timings.groups, 0);
  const double tail = microseconds_at(timings.singles, 0.999);
  const double worst = microseconds_at(timings.singles, 1);
  if (command.json) {
    fmt::print(R"({{"mode": "{}", "batch": {}, "threads": {}, "calls": {}, )"
               R"("median_us": {:.4f}, "min_us": {:.4f}, "p999_us": {:.4f}, "max_us": {:.4f}}})"
               "\n",
               mode, arguments.batch, job.options.threads, timings.singles.size(), median, least, tail,
               worst);
    return;
  }
  const double rows_per_second = 1e6 * static_cast<double>(arguments.batch) / median;
  fmt::print("{}: {}, batch {}, {}\n{}", printable(model.module.name), mode, arguments.batch,
             counted(job.options.threads, "thread"),
             table({{"median", time_text(median), fmt::format("{:.0f} rows/s", rows_per_second)},
                    {"fastest", time_text(least)},
                    {"99.9th percentile", time_text(tail)},
                    {"worst", time_text(worst), "of " + counted(std::ssize(timings.singles), "call")}}));
}

}  // namespace ingot::cli
