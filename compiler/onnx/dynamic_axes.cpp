#include "compiler/onnx/dynamic_axes.hpp"

#include "compiler/onnx/json_text.hpp"
#include "compiler/reader/syntax.hpp"

namespace ingot::onnx_import {
namespace {

const std::string batch_axis_name(ir::batch_name);

// "/encoder/past len" becomes "encoder_past_len".
std::string as_dim_name(std::string_view written) {
  std::string name;
  for (const char c : written) {
    if (ir::is_dim_name(std::string{'_', c})) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  return ir::is_dim_name(name) && !compiler::is_special_number(name) ? name : "dim_" + name;
}

// Exporters write these for an axis that has no name, so two of them need not agree.
bool is_placeholder(const std::string& name) {
  return name.empty() || name == "?" || name == "None" || name == "-1";
}

bool is_expression(std::string_view name) { return name.find_first_of("+-*/") != std::string_view::npos; }

const compiler::DimOverride* range_given(const Options& options, const std::string& written) {
  auto found = options.dims.find(written);
  if (found == options.dims.end() && !written.empty()) found = options.dims.find(as_dim_name(written));
  return found == options.dims.end() ? nullptr : &found->second;
}

std::string place_name(const ModelInput& input, Index axis) { return fmt::format("{}.{}", input.name, axis); }

// The name of the group that an axis joins, unless it is a first axis or has the name of a first axis.
std::string own_name(const ModelInput& input, Index axis, const Options& options) {
  const std::string& name = input.axes[axis].name;
  const bool goes_by_place = range_given(options, place_name(input, axis)) != nullptr ||
                             (is_placeholder(name) && range_given(options, name) == nullptr);
  return goes_by_place                           ? place_name(input, axis)
         : ir::lowercase(name) == ir::batch_name ? batch_axis_name
                                                 : name;
}

Dim size_in_range(const std::string& name, Index min, Index max) {
  return min == max ? Dim(min) : Dim(ir::Symbol{name, min, max});
}

// The size that `range` must have for `excess` to be 0, if that is a multiple of it plus other terms.
std::optional<Dim> root_of(const Dim& excess, const ir::Symbol& range) {
  const auto at = [&](Index value) {
    return excess.substituted(
        [&](const ir::Symbol& s) { return s.name == range.name ? Dim(value) : Dim(s); });
  };
  try {
    const Dim slope = at(2) - at(1);
    const Dim rest = at(1) - slope;
    if (slope * Dim(range) + rest == excess) return exact_quotient(-rest, slope);
  } catch (const ir::Error&) {
    return std::nullopt;  // `range` is in a divisor
  }
  return std::nullopt;
}

}  // namespace

DynamicAxes::DynamicAxes(const std::vector<ModelInput>& inputs, const StatePairs& state,
                         const Options& options)
    : has_data_(!options.data_shapes.empty()) {
  std::set<std::string> names_of_batch;
  for (const ModelInput& input : inputs) {
    if (input.axes.empty() || input.axes[0].size) continue;
    const std::string name = own_name(input, 0, options);
    if (range_given(options, name) == nullptr) names_of_batch.insert(name);
  }
  std::set<std::string> accepted;
  std::set<std::string> usual_names;
  for (const ModelInput& input : inputs) {
    for (Index axis = 0; axis < std::ssize(input.axes); ++axis) {
      if (input.axes[axis].size) continue;
      const std::string name = own_name(input, axis, options);
      Group& group =
          group_for(names_of_batch.contains(name) ? batch_axis_name : name, {input.name, axis}, options);
      group.is_of_state = group.is_of_state || state.contains(input.name);
      const auto data = options.data_shapes.find(input.name);
      if (!group.in_data && data != options.data_shapes.end() && data->second.size() == input.axes.size())
        group.in_data = data->second[axis];
      const std::string& declared = input.axes[axis].name;
      accepted.insert({name, as_dim_name(name), group.written, declared, axis == 0 ? batch_axis_name : name});
      usual_names.insert(as_dim_name(is_placeholder(declared) ? place_name(input, axis) : declared));
    }
  }
  for (const auto& [name, range] : options.dims) {
    if (accepted.contains(name)) continue;
    const auto others = joined({usual_names.begin(), usual_names.end()}, ", ");
    bad_options_.push_back(fmt::format("--dim {}: the model has no such dynamic axis; it has {}", name,
                                       others.empty() ? "none" : others));
  }
}

DynamicAxes::Group& DynamicAxes::group_for(const std::string& written, const Place& place,
                                           const Options& options) {
  const auto found = std::ranges::find(groups_, written, &Group::written);
  group_at_[place] = found - groups_.begin();
  if (found != groups_.end()) return *found;

  const bool is_batch = written == ir::batch_name;
  std::string name = as_dim_name(written);
  while (!is_batch &&
         (ir::lowercase(name) == ir::batch_name || std::ranges::count(groups_, name, &Group::name) > 0))
    name += '_';
  constexpr Index wide = 1 << 16;
  compiler::DimOverride range{1, !is_batch                ? wide
                                 : options.max_batch != 0 ? options.max_batch
                                                          : ir::default_max_batch};
  const compiler::DimOverride* given = range_given(options, written);
  if (given != nullptr) range = *given;
  if (is_batch && range.min != 1 && range.min != range.max)
    refuse("the range of the batch starts at 1; give --dim batch=1:{}", range.max);
  return groups_.emplace_back(
      Group{written, name, size_in_range(name, range.min, range.max), place, is_batch || given != nullptr});
}

void DynamicAxes::keep_those_of(const std::vector<ModelInput>& inputs) {
  std::vector<bool> is_used(groups_.size());
  for (const ModelInput& input : inputs) {
    for (Index axis = 0; axis < std::ssize(input.axes); ++axis) {
      if (!input.axes[axis].size) is_used[group_at_.at({input.name, axis})] = true;
    }
  }
  for (std::size_t i = 0; i < groups_.size(); ++i) {
    if (!is_used[i]) groups_[i] = {};
  }
  const auto batch = std::ranges::find(groups_, batch_axis_name, &Group::name);
  batch_awaits_fixing_ =
      batch != groups_.end() && batch->size == 1 && std::ranges::any_of(groups_, &Group::lacks_range);
  if (batch_awaits_fixing_) batch->size = ir::batch_up_to(ir::default_max_batch);
}

Shape DynamicAxes::shape_of(const ModelInput& input) const {
  Shape shape;
  for (const ModelAxis& axis : input.axes)
    shape.push_back(axis.size ? *axis.size : groups_[group_at_.at({input.name, rank_of(shape)})].size);
  return shape;
}

std::vector<ir::Symbol> DynamicAxes::ranges() const {
  std::vector<ir::Symbol> all;
  for (const Group& group : groups_) {
    if (group.is_free()) all.push_back(*group.size.symbol());
  }
  return all;
}

std::string DynamicAxes::option_name(const std::string& input, Index axis) const {
  const auto found = group_at_.find({input, axis});
  if (found == group_at_.end()) return "";
  const std::string& written = groups_[found->second].written;
  return as_dim_name(written == ir::batch_name ? fmt::format("{}.{}", input, axis) : written);
}

void DynamicAxes::replace(const std::string& name, const Dim& size) {
  for (Group& group : groups_)
    group.size = group.size.substituted([&](const ir::Symbol& s) { return s.name == name ? size : Dim(s); });
}

// The data may give an axis the size 1 where the model broadcasts it, and is then not to be contradicted.
bool DynamicAxes::agrees_with_data(const Group& group, const Dim& size) const {
  if (group.has_range || !group.in_data) return true;
  const Dim in_data = size.substituted([&](const ir::Symbol& range) {
    const std::optional<Index>& given = std::ranges::find(groups_, range.name, &Group::name)->in_data;
    return given ? Dim(*given) : Dim(range);
  });
  return !in_data.is_fixed() || in_data == *group.in_data;
}

bool DynamicAxes::solve_for(Group& group, const Equation& equation) {
  const ir::Symbol range = *group.size.symbol();
  const std::optional<Dim> size = root_of(equation.left - equation.right, range);
  if (!size || size->min() < 0 || range.is_batch() || !agrees_with_data(group, *size)) return false;
  // The user's range gives way only to other ranges, and only where the model or the axis's name says so.
  if (size->is_fixed() && (group.has_range || !equation.is_required)) return false;
  if (group.has_range && !equation.is_required && !is_expression(group.written)) return false;
  // State holds its own sizes, so those of a call cannot set them.
  const auto is_set_by_calls = [&](const ir::Symbol& other) {
    return !other.is_batch() && !std::ranges::find(groups_, other.name, &Group::name)->is_of_state;
  };
  if (group.is_of_state && std::ranges::any_of(size->symbols(), is_set_by_calls)) return false;

  const ir::Symbol* other = size->symbol();
  if (other == nullptr || !group.has_range) {
    replace(range.name, *size);
    return true;
  }
  const Index min = other->is_batch() ? 1 : std::max(range.min, other->min);
  const Index max = std::min(range.max, other->max);
  if (min > max) return false;
  replace(range.name, *size);
  replace(other->name, size_in_range(other->name, min, max));
  return true;
}

bool DynamicAxes::tie(const std::vector<Equation>& equations) {
  for (const Equation& equation : equations) {
    // An axis without a range gives way before one with a range, and a later one before an earlier one.
    for (const bool has_range : {false, true}) {
      if (has_range && batch_awaits_fixing_) break;
      for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
        if (group->is_free() && group->has_range == has_range && solve_for(*group, equation)) return true;
      }
    }
  }
  return false;
}

std::optional<Dim> DynamicAxes::spelled_size(const Group& group) const {
  std::string text = group.written;
  for (std::size_t at = text.find("//"); at != std::string::npos; at = text.find("//")) text.erase(at, 1);
  try {
    Dim size = ir::parse_dim(text, [&](std::string_view name) {
      const auto named = std::ranges::find(groups_, name, &Group::written);
      if (named == groups_.end() || named->lacks_range()) refuse("no size");
      return named->size;
    });
    if (size.min() >= 0 && agrees_with_data(group, size)) return size;
  } catch (const Refusal&) {
    return std::nullopt;
  }
  return std::nullopt;
}

bool DynamicAxes::settle_one(const NextSizes& growing) {
  if (std::exchange(batch_awaits_fixing_, false)) {
    replace(batch_axis_name, 1);
    return true;
  }
  // The sizes of state, and then those that are named by expressions, may follow from the ones before them.
  const auto turn_of = [](const Group& group) {
    return is_expression(group.written) ? 2 : group.is_of_state ? 1 : 0;
  };
  for (const int turn : {0, 1, 2}) {
    for (Group& group : groups_) {
      if (!group.lacks_range() || turn_of(group) != turn) continue;
      std::optional<Dim> size = is_expression(group.written) ? spelled_size(group) : std::nullopt;
      if (!size && group.in_data) size = *group.in_data;
      if (has_data_ && growing.contains(group.name)) {
        ir::DimValues before;
        const Index now = before[group.name] = group.in_data.value_or(0);
        size = size_in_range(group.name, 0, std::max(now, growing.at(group.name).at(before)));
      }
      if (!size) continue;
      group.has_range = true;
      replace(group.name, *size);
      return true;
    }
  }
  return false;
}

bool DynamicAxes::start_empty(const NextSizes& growing) {
  for (const ir::Symbol& range : ranges()) {
    if (range.min == 0 || !growing.contains(range.name)) continue;
    replace(range.name, Dim(ir::Symbol{range.name, 0, range.max}));
    return true;
  }
  return false;
}

std::vector<std::string> DynamicAxes::problems() const {
  std::vector<std::string> all = bad_options_;
  const auto is_plain = [](const Group& group) {
    return group.lacks_range() && !is_expression(group.written);
  };
  const bool has_plain = std::ranges::any_of(groups_, is_plain);
  for (const Group& group : groups_) {
    if (!group.lacks_range() || (has_plain && !is_plain(group))) continue;
    all.push_back(
        fmt::format("input '{}': axis {} is dynamic; give its range, as with --dim {}=1:512, or one size",
                    group.first_place.first, group.first_place.second, as_dim_name(group.written)));
  }
  return all;
}

}  // namespace ingot::onnx_import
