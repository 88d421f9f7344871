// Runs a job as generated code, in a process of its own.
#pragma once

#include "compiler/cli/job.hpp"
#include "compiler/cli/kernel_list.hpp"

namespace ingot::cli {

// Gives the job's results in order.
std::vector<Tensor> run_native(const Job& job, const Arguments& arguments);

// Makes the calls on one state, and gives the outputs of each. A call keeps the tensors that it lacks.
std::vector<std::vector<Tensor>> run_native_in_turn(const Job& job, const std::vector<Arguments>& calls);

// Seconds for one step, in increasing order.
struct Timings {
  std::vector<double> groups{};   // means over enough steps to dwarf the clock's cost
  std::vector<double> singles{};  // each includes one reading of the clock
};

Timings time_native(const Job& job, const Arguments& arguments, double seconds);

struct KernelShare {
  std::string function{};
  KernelSummary kernel{};
  double share = 0;  // of the calling thread's time
};

struct Profile {
  Timings timings{};
  std::vector<KernelShare> kernels{};  // in the order in which they run
  double elsewhere = 0;                // the share that is in none of them
};

Profile profile_native(const Job& job, const Arguments& arguments, double seconds);

}  // namespace ingot::cli
