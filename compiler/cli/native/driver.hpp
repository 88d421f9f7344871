// The generated half of a job's program: it hands the harness's memory to the graph's functions.
#pragma once

#include "compiler/cli/job.hpp"
#include "ir/program/program.hpp"

namespace ingot::cli {

// The record in which the program gives a result.
std::string record_name(ir::Role role, std::string_view name);

// C++ that defines harness::drive, to follow the generated source.
std::string driver_source(const Job& job, const ir::Compiled& compiled);

}  // namespace ingot::cli
