#include <numeric>

#include "compiler/reader/reader.hpp"
#include "ir/ops/op.hpp"

namespace ingot::compiler {
namespace {

// Edit distance, in which swapping two neighbours is one edit.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1);
  std::vector<std::size_t> previous(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(before, previous);
    std::swap(previous, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
        row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest = 64;
  // Of equally near candidates, one as long as the word is the likelier.
  std::pair least{word.size() / 3 + 2, false};
  const std::string* nearest = nullptr;
  for (const std::string& candidate : candidates) {
    if (word.size() > longest || candidate.size() > longest) continue;
    const std::pair rank{distance(ir::lowercase(word), ir::lowercase(candidate)),
                         candidate.size() != word.size()};
    if (rank >= least || rank.first >= word.size()) continue;
    least = rank;
    nearest = &candidate;
  }
  return nearest == nullptr ? "" : "; did you mean '" + *nearest + "'?";
}

// Many ops have short names, and the word is as likely another library's op as a slip. So this asks for a
// closer match.
std::string unknown_op(std::string_view word) {
  std::string stem = ir::lowercase(word.substr(0, 64));
  if (stem.ends_with("1d") || stem.ends_with("2d") || stem.ends_with("3d")) stem.resize(stem.size() - 2);
  std::vector<std::string> near;
  for (const ir::OpGroup& group : ir::op_table()) {
    for (const ir::Op& op : group.ops) {
      // In three letters, one that is replaced makes another word.
      const bool is_other_word =
          stem.size() < 4 && !std::ranges::is_permutation(stem, op.name) && op.name.size() <= stem.size();
      if (op.build != nullptr && !is_other_word && distance(stem, op.name) <= (stem.size() + 1) / 4)
        near.emplace_back(op.name);
    }
  }
  const std::string hint = suggestion(stem, near);
  return fmt::format(
      "unknown op '{}'{}", word,
      hint.empty() ? "; `ingot ops` lists them, and `custom` makes one of a C++ function" : hint);
}

}  // namespace ingot::compiler
