// The one rule that turns names into identifiers, and the escapes that keep them text everywhere else.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "ir/graph/module.hpp"

namespace ingot::codegen {

// Runs of anything but ASCII letters and digits become one underscore, and none is left at either end. A name
// that is then empty or starts with a digit gets an `n` in front; a keyword or a possible macro, `_` behind.
std::string identifier(std::string_view name);

// Hands out identifiers that differ from each other: a later claim to the same one gets `_2`, `_3` and so on.
class Scope {
 public:
  explicit Scope(std::set<std::string> reserved = {}) : taken_(std::move(reserved)) {}

  std::string claim(std::string_view name);

 private:
  std::set<std::string> taken_;
  std::unordered_map<std::string, int> last_suffix_;
};

// The members of one generated struct, by their names in the graph. A name that is already an identifier
// keeps it.
using Members = std::unordered_map<std::string, std::string>;
Members members(const std::vector<ir::Declaration>& declarations);
// The members of `Dims`, by the names of the ranges.
Members dim_members(const ir::Module& module);

// The graph's namespace, which also avoids the C library's global names.
std::string graph_namespace(std::string_view name);
// Each entry's namespace within the graph's; empty for the default entry.
std::vector<std::string> entry_namespaces(const ir::Module& module);
std::string file_stem(std::string_view name);
// Changes only ASCII letters, as ir::lowercase does.
std::string in_capitals(std::string_view text);

std::string string_literal(std::string_view text);
std::string comment_text(std::string_view text);
std::string_view cpp_type(DType dtype);

}  // namespace ingot::codegen
