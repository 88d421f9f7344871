#include <cmath>

#include <fmt/ranges.h>

#include "compiler/cli/arguments.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/native/native.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/onnx/json_text.hpp"

namespace ingot::cli {
namespace {

// A quantile of the times, by the nearest-rank method.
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

double gigaflops(const KernelShare& row, double step_us) {
  return row.share > 0 ? static_cast<double>(row.kernel.flops) / (row.share * step_us * 1e3) : 0;
}

std::string profile_text(const Profile& profile, double step_us) {
  const auto percent = [](double share) { return fmt::format("{:4.1f}%", 100 * share); };
  Rows rows = {{"time", "share", "GFLOP/s", "kernel", "nodes"}};
  for (const KernelShare& row : profile.kernels) {
    const KernelSummary& kernel = row.kernel;
    const double rate = gigaflops(row, step_us);
    rows.push_back({time_text(row.share * step_us), percent(row.share),
                    rate > 0 ? fmt::format("{:7.1f}", rate) : "",
                    kernel.kind + (kernel.steps > 1 ? fmt::format(" x{}", kernel.steps) : ""),
                    fmt::format("{}", fmt::join(kernel.nodes, ", "))});
  }
  rows.push_back({time_text(profile.elsewhere * step_us), percent(profile.elsewhere), "", "outside kernels"});
  return "\nkernels, as shares of the fastest call\n" + table(rows);
}

std::string profile_json(const Profile& profile, double step_us) {
  using onnx_import::json;
  std::vector<std::string> rows;
  for (const KernelShare& row : profile.kernels) {
    std::vector<std::string> nodes;
    nodes.reserve(row.kernel.nodes.size());
    for (const std::string& node : row.kernel.nodes) nodes.push_back(json(node));
    rows.push_back(fmt::format(R"({{"function": {}, "kernel": {}, "nodes": [{}], "flops": {}, )"
                               R"("us": {:.4f}, "share": {:.4f}, "gflops": {:.2f}}})",
                               json(row.function), json(row.kernel.kind), fmt::join(nodes, ", "),
                               row.kernel.flops, row.share * step_us, row.share, gigaflops(row, step_us)));
  }
  return fmt::format(", \"kernels\": [\n  {}]", fmt::join(rows, ",\n  "));
}

}  // namespace

void execute(const BenchCommand& command) {
  Data data = read_data(command.data);
  const Model model = load_model(command.model, data);
  const Job job(model, command.job);
  ir::DimValues wanted = command.dims;
  if (job.options.incremental) wanted.emplace(ir::batch_name, 1);
  const Arguments arguments = arguments_to_time(job, std::move(data), wanted);
  const Profile profile = command.profile ? profile_native(job, arguments, command.seconds)
                                          : Profile{time_native(job, arguments, command.seconds)};
  const Timings& timings = profile.timings;

  const std::string_view mode = job.mode_name();
  const double median = microseconds_at(timings.groups, 0.5);
  const double least = microseconds_at(timings.groups, 0);
  const double tail = microseconds_at(timings.singles, 0.999);
  const double worst = microseconds_at(timings.singles, 1);
  std::vector<std::string> json_dims;
  std::string dims;
  for (const ir::Symbol& range : std::span(model.module.ranges).subspan(1)) {
    json_dims.push_back(fmt::format("{}: {}", onnx_import::json(range.name), arguments.dims.at(range.name)));
    dims += fmt::format(", {} {}", printable(range.name), arguments.dims.at(range.name));
  }
  if (command.json) {
    fmt::print(R"({{"mode": "{}", "batch": {}, "dims": {{{}}}, "threads": {}, "calls": {}, )"
               R"("median_us": {:.4f}, "min_us": {:.4f}, "p999_us": {:.4f}, "max_us": {:.4f}{}}})"
               "\n",
               mode, arguments.batch(), fmt::join(json_dims, ", "), job.options.threads,
               timings.singles.size(), median, least, tail, worst,
               command.profile ? profile_json(profile, least) : "");
    return;
  }
  const double rows_per_second = 1e6 * static_cast<double>(arguments.batch()) / median;
  fmt::print("{}: {}, batch {}{}, {}\n{}", printable(model.module.name), mode, arguments.batch(), dims,
             counted(job.options.threads, "thread"),
             table({{"median", time_text(median), fmt::format("{:.0f} rows/s", rows_per_second)},
                    {"fastest", time_text(least)},
                    {"99.9th percentile", time_text(tail)},
                    {"worst", time_text(worst), "of " + counted(std::ssize(timings.singles), "call")}}));
  if (command.profile) fmt::print("{}", profile_text(profile, least));
}

}  // namespace ingot::cli
