// A graph file after reading: its declarations, and one Graph for each entry point.
#pragma once

#include <filesystem>

#include "ir/graph/graph.hpp"

namespace ingot::ir {

struct Init {
  enum Kind : std::uint8_t { constant, normal, uniform };

  Kind kind = constant;
  Literal first{0, 0};  // the constant, the mean or the lower bound
  double second = 0;    // the standard deviation or the upper bound

  std::vector<Literal> pattern{};  // if any: constants that repeat, in the place of `first`

  [[nodiscard]] std::vector<Literal> repeated() const {
    return pattern.empty() ? std::vector{first} : pattern;
  }
  // Uniform within ±1/√fan_in.
  static Init for_fan_in(Index fan_in);
};

// An input, a parameter or a piece of state.
struct Declaration {
  std::string name{};
  Type type{};
  bool has_gradient = false;
  Init init{};
  bool is_learned = false;  // state that training sets and inference needs, like a weight
};

// How an entry takes a range block by block. passes/stream derives such an entry's graph.
struct Stream {
  std::string range{};
  Index period = 1;  // a block's length must be a multiple of this
};

struct Entry {
  std::string name{};  // empty for the default entry
  // Its results are outputs, the loss and updates, with complex values as they are stored.
  Graph graph{};
  std::vector<Declaration> outputs{};
  std::optional<Declaration> loss{};
  std::vector<std::string> wrt{};          // the parameters that get a gradient
  std::vector<std::string> trained{};      // the parameters in `wrt` that the loss reaches
  std::map<std::string, Dim> next_dims{};  // the ranges of state that its updates change
  std::optional<Stream> stream{};
};

// How `--weights` keeps large matrices for inference.
enum class Encoding : std::uint8_t { f16, bf16, i8, i4 };
inline constexpr std::array<std::string_view, 4> encoding_names = {"f16", "bf16", "i8", "i4"};
constexpr std::string_view name_of(Encoding encoding) {
  return encoding_names[static_cast<std::size_t>(encoding)];
}
using ingot::name_of;

struct Module {
  std::string name{};
  Index max_batch = 0;
  std::vector<Declaration> inputs{};
  std::vector<Declaration> params{};
  std::vector<Declaration> state{};
  std::vector<Entry> entries{};                            // the default entry is the first
  std::filesystem::path weights{};                         // empty where the graph names none
  std::vector<std::filesystem::path> files{};              // all that were read
  std::vector<Symbol> ranges{};                            // the batch, and then the file's own
  std::vector<std::pair<std::string, Dim>> named_sizes{};  // the file's other dims
  std::optional<Encoding> encoding{};                      // without one, weights stay as they are
  std::vector<Error> warnings{};                           // for `check`

  // Whether State holds the range's value, as it is an axis of some state.
  [[nodiscard]] bool is_held_by_state(const Symbol& range) const;
};

// The axis of an input or an output along which blocks are joined, if it has one.
std::optional<Index> streamed_axis(const Entry& entry, const Type& type);

// Whether the caller may give one buffer for an input and for an output of this type, as audio hosts do.
bool may_replace_input(const Entry& entry, const Type& output);

const Declaration* find(const std::vector<Declaration>& declarations, std::string_view name);

}  // namespace ingot::ir
