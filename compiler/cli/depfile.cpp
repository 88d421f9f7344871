#include "compiler/cli/depfile.hpp"

#include <string_view>

#include "ir/error.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

// How one side of a rule spells a path.
struct Spelling {
  std::string_view escaped;  // these take a backslash
  std::string_view equals;
  std::string_view bad_endings;
};

// Make takes a line with a bare '=' for an assignment, and decides so before it calls functions.
// It takes a path that ends in ')' for a member of an archive.
constexpr Spelling make_target{" #:*?[%", "$(strip =)", ") :"};
constexpr Spelling make_prerequisite{" #:*?[|", "$(strip =)", ") :"};
constexpr Spelling ninja_path{" #", "=", ":"};

void refuse_unspellable(const std::string& path, const Spelling& spelling) {
  const auto refuse = [&](std::string_view part) {
    ir::fail("a depfile cannot name '{}', because of its '{}'; rename it", path, part);
  };
  // Make would run what follows some of these as a command, and takes the others for blanks or escapes.
  for (const std::string_view part : {";", "!=", "\n", "\r", "\t", "\v", "\f", "\\"}) {
    if (path.find(part) != std::string::npos) refuse(part);
  }
  if (spelling.bad_endings.find(path.back()) != std::string_view::npos) refuse({&path.back(), 1});
}

std::string spelled(const fs::path& path, const Spelling& spelling) {
  const std::string text = fs::absolute(path).string();
  refuse_unspellable(text, spelling);
  std::string word;
  for (const char c : text) {
    if (spelling.escaped.find(c) != std::string_view::npos) word += '\\';
    if (c == '$') word += '$';
    word += c == '=' ? spelling.equals : std::string_view(&c, 1);
  }
  return word;
}

}  // namespace

std::string depfile_rule(const std::vector<fs::path>& targets, const std::vector<fs::path>& prerequisites,
                         DepfileReader reader) {
  const bool for_make = reader == DepfileReader::make;
  std::string rule;
  for (const fs::path& path : targets) {
    if (!rule.empty()) rule += ' ';
    rule += spelled(path, for_make ? make_target : ninja_path);
  }
  rule += ':';
  for (const fs::path& path : prerequisites)
    rule += " \\\n  " + spelled(path, for_make ? make_prerequisite : ninja_path);
  return rule + '\n';
}

}  // namespace ingot::cli
