// From data to a job's arguments.
#pragma once

#include "compiler/cli/data.hpp"

namespace ingot::cli {

// Every input that the job needs and every parameter must be there, and the data sets the dims.
Arguments arguments_to_run(const Job& job, Data data);

// Takes as much of the data as `wanted` says, and by default as much as fits. Missing inputs are made up.
Arguments arguments_to_time(const Job& job, Data data, const ir::DimValues& wanted);

}  // namespace ingot::cli
