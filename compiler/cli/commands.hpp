// The commands, and what the command line tells each. A command prints its results, and throws its faults.
#pragma once

#include "codegen/emit.hpp"
#include "compiler/cli/depfile.hpp"
#include "compiler/cli/job.hpp"
#include "compiler/cli/model.hpp"

namespace ingot::cli {

struct CompileCommand {
  ModelOptions model{};
  passes::Options passes{};
  std::filesystem::path directory{};
  std::string name{};
  std::filesystem::path weights_file{};
  std::filesystem::path depfile{};
  DepfileReader depfile_reader = DepfileReader::make;
  bool inference_only = false;
  codegen::Embeds embeds = codegen::Embeds::nothing;
  bool portable = false;
  bool verify = false;
};

struct BuildCommand {
  ModelOptions model{};
  passes::Options passes{};
  std::filesystem::path weights_file{};
  bool inference_only = false;
};

struct CheckCommand {
  ModelOptions model{};
};

struct RunCommand {
  ModelOptions model{};
  JobOptions job{};
  std::vector<std::string> data{};
  std::filesystem::path output{};
  Index block = 0;  // 0 for the largest
  bool interpret = false;
  bool compare = false;
  bool json = false;
};

struct BenchCommand {
  ModelOptions model{};
  JobOptions job{};
  std::vector<std::string> data{};
  ir::DimValues dims{};  // from --batch and --at
  double seconds = 1;
  bool profile = false;
  bool json = false;
};

struct ExplainCommand {
  ModelOptions model{};
  passes::Options passes{};
  std::string entry{};
  bool json = false;
  bool dot = false;
  std::filesystem::path html{};
};

struct OptCommand {
  ModelOptions model{};
  passes::Round passes{};
  std::string entry{};
  bool training = false;
};

struct PassesCommand {
  bool markdown = false;
};

struct ImportCommand {
  ModelOptions model{};
  std::filesystem::path output{};
  bool force = false;
};

struct InitCommand {
  std::filesystem::path folder{};
};

struct OpsCommand {
  std::string name{};
  bool markdown = false;
  bool schema = false;
  bool python = false;
};

void execute(const CompileCommand& command);
void execute(const BuildCommand& command);
void execute(const CheckCommand& command);
void execute(const RunCommand& command);
void execute(const BenchCommand& command);
void execute(const ExplainCommand& command);
void execute(const OptCommand& command);
void execute(const PassesCommand& command);
void execute(const ImportCommand& command);
void execute(const InitCommand& command);
void execute(const OpsCommand& command);

}  // namespace ingot::cli
