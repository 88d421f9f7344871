// Reads the JSON graph format. Faults are thrown as ir::Error, with their place in the file.
#pragma once

#include "ir/graph/module.hpp"

namespace ingot::compiler {

// The sizes that `--dim` gives a name. They are one fixed size where both are equal.
struct DimOverride {
  Index min = 1;
  Index max = 1;
};
using DimOverrides = std::map<std::string, DimOverride>;

struct ReadOptions {
  // For the headers under "includes".
  std::vector<std::filesystem::path> include_directories{};
  std::vector<std::string> definitions{};
  DimOverrides dims{};
  std::string stream{};  // a range that the default entry streams, in the place of any loss
};

// Refuses a file that is larger than a graph may be.
std::string read_text(const std::filesystem::path& file);
ir::Module read_graph(const std::filesystem::path& file, const ReadOptions& options = {});

// `file` names the text in messages, and anchors relative paths and the default name.
ir::Module parse_graph(std::string_view text, const std::filesystem::path& file,
                       const ReadOptions& options = {});

// What a graph's names stand for. The graph need not be whole: it may lack entries, and inputs for its
// ranges.
struct Outline {
  std::map<std::string, ir::Dim> dims{};
  std::map<std::string, ir::Type> types{};  // of the top level's values, and of all that is declared
};
Outline outline_of(std::string_view text, const std::filesystem::path& file);

// "; did you mean 'x'?" for the candidate nearest to `word`, or nothing where none is near.
std::string suggestion(std::string_view word, const std::vector<std::string>& candidates);
// The message for a word that names no op.
std::string unknown_op(std::string_view word);

}  // namespace ingot::compiler
