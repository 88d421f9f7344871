// All that the compiler hands to the emitter: the Programs, and what their callers see of derived entries.
#pragma once

#include <map>

#include "ir/graph/module.hpp"
#include "ir/program/program.hpp"

namespace ingot::ir {

// One generated type. It is a run of bytes, with a row of sums for each table.
struct AccumulatorType {
  std::vector<std::string> inputs{};  // the inputs that feed exactly these tables, in the file's order
  std::vector<Index> offsets{};       // where each table's sums start, in bytes
  Index bytes = 0;
  Index features = 0;  // the rows of the shortest table
};

// Incremental inference: the caller keeps the sums of an index input's sparse products between calls.
struct Accumulators {
  // The names of the two derived entries. `update` has one kernel for each table of each type, in order.
  static constexpr std::string_view infer = "infer_from_accumulators";
  static constexpr std::string_view update = "update_accumulator";

  std::vector<AccumulatorType> types{};
  // The `infer` entry reads an input's accumulators through stand-in inputs, one for each dtype in them. This
  // maps each stand-in's name to the real input's.
  std::map<std::string, std::string> stand_ins{};
  std::map<std::string, std::string> obstacles{};  // why each other input of indices has none
};

// A cast of weights to integers. `prepare` counts the elements that do not fit, in an output of this `name`.
struct WeightCast {
  std::string name{};
  std::string parameter{};
  std::string node{};

  static std::string name_at(std::size_t position) { return "misfits[" + std::to_string(position) + ']'; }
};

struct CompiledEntry {
  std::string name{};
  std::vector<Declaration> inputs{};  // the members of its Inputs
  std::vector<Program> programs{};
  bool takes_seed_in_training = false;
  bool takes_seed_in_inference = false;
  Accumulators accumulators{};
  std::vector<WeightCast> weight_casts{};
  std::optional<Stream> stream{};
};

struct Compiled {
  Module module{};
  std::vector<CompiledEntry> entries{};  // one for each of the module's
  // The `prepare` that runs, in place of the entries' own. It has no function if no entry infers.
  Program preparation{};
  std::vector<WeightCast> weight_casts{};  // the casts whose misfits `preparation` counts
};

}  // namespace ingot::ir
