// The sizes of the dynamic axes of a model's inputs.
//
// ONNX does not say which of them must agree, and their names may mislead: exporters call an attention mask's
// length "past_sequence_length + 1" however many tokens there are. So each name starts as a range of its own,
// and the equations that a translation then fails on tell which ranges follow from others.
#pragma once

#include "compiler/onnx/draft.hpp"
#include "compiler/onnx/edits.hpp"

namespace ingot::onnx_import {

// The ranges of state that a call changes, each with its next size.
using NextSizes = std::map<std::string, Dim>;

class DynamicAxes {
 public:
  DynamicAxes(const std::vector<ModelInput>& inputs, const StatePairs& state, const Options& options);
  // Forgets the axes of the inputs that are gone, for which --dim may still be given.
  void keep_those_of(const std::vector<ModelInput>& inputs);

  [[nodiscard]] Shape shape_of(const ModelInput& input) const;
  [[nodiscard]] std::vector<ir::Symbol> ranges() const;
  // What --dim calls an axis. Empty if it is not dynamic.
  [[nodiscard]] std::string option_name(const std::string& input, Index axis) const;

  // Each of these three says whether it changed a size.
  // Solves the first equation that it can for one of the ranges.
  bool tie(const std::vector<Equation>& equations);
  // Gives one axis without a range the size that its name spells, or else that of the data.
  bool settle_one(const NextSizes& growing);
  // State starts at the least size of its ranges, and one that grows must start with nothing in it.
  bool start_empty(const NextSizes& growing);

  // Each --dim that names no axis, and each axis that is still without a range.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  using Place = std::pair<std::string, Index>;  // an input, and one of its axes

  // All the axes that go by one name.
  struct Group {
    std::string written;  // the model's name, "INPUT.AXIS" or "batch"
    std::string name;     // of its dim
    Dim size;
    Place first_place;
    bool has_range = false;  // if false, it has a wide range for the time being
    bool is_of_state = false;
    std::optional<Index> in_data{};

    [[nodiscard]] bool is_free() const { return size.symbol() != nullptr && size.symbol()->name == name; }
    [[nodiscard]] bool lacks_range() const { return is_free() && !has_range; }
  };

  Group& group_for(const std::string& written, const Place& place, const Options& options);
  void replace(const std::string& name, const Dim& size);
  bool solve_for(Group& group, const Equation& equation);
  [[nodiscard]] bool agrees_with_data(const Group& group, const Dim& size) const;
  [[nodiscard]] std::optional<Dim> spelled_size(const Group& group) const;

  std::vector<Group> groups_;
  bool has_data_;
  // A batch of one broadcasts against anything, and would hide which axes follow it. So it is fixed late.
  bool batch_awaits_fixing_ = false;
  std::map<Place, std::size_t> group_at_;
  std::vector<std::string> bad_options_;
};

}  // namespace ingot::onnx_import
