#include "compiler/reader/dims.hpp"

#include "compiler/reader/syntax.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

using ir::Dim;

std::string canonical(std::string_view name) {
  return std::string(ir::lowercase(name) == ir::batch_name ? ir::batch_name : name);
}

Dim parse_size(const Json& size, const std::function<Dim(std::string_view)>& meaning) {
  if (size.kind != Json::string) return size.integer();
  try {
    return ir::parse_dim(size.text, meaning);
  } catch (const ir::Error& error) {
    if (!error.location().file.empty()) throw;
    throw ir::Error(error.what(), size.place.location());
  }
}

[[noreturn]] void refuse_unknown(std::string_view name, const std::vector<DimTable::Named>& known) {
  std::vector<std::string> names;
  std::ranges::transform(known, std::back_inserter(names), &DimTable::Named::name);
  const std::string hint = suggestion(name, names);
  ir::fail("unknown dim '{}'{}", name, hint.empty() ? "; declare it under 'dims'" : hint);
}

}  // namespace

// Dims may be defined by each other, in any order.
class DimTable::Resolver {
 public:
  Resolver(DimTable& table, const DimOverrides& overrides, std::vector<const Json*> definitions)
      : table_(table),
        overrides_(overrides),
        definitions_(std::move(definitions)),
        states_(definitions_.size()) {}

  const Dim& resolve(std::size_t number) {
    Named& dim = table_.named_[number];
    if (states_[number] == done) return dim.size;
    if (states_[number] == open) fail_at(dim.place, "the dim '{}' is defined by itself", dim.name);
    if (++depth_ > ir::limits::nesting)
      fail_at(dim.place, "dims are defined by each other more than {} deep", ir::limits::nesting);
    states_[number] = open;
    dim.size = define(dim, definitions_[number]);
    states_[number] = done;
    --depth_;
    return dim.size;
  }

 private:
  enum State : std::uint8_t { waiting, open, done };

  Dim define(const Named& dim, const Json* json) {
    const bool is_batch = dim.name == ir::batch_name;
    if (const auto given = overrides_.find(dim.name); given != overrides_.end()) {
      const auto [min, max] = given->second;
      if (is_batch && (min < 1 || (min != 1 && min != max)))
        fail_at(dim.place, "the range of the batch starts at 1; give --dim batch=1:{}", max);
      return min == max ? Dim(min) : Dim(ir::Symbol{dim.name, min, max});
    }
    if (is_batch) return ir::batch_up_to(json == nullptr ? ir::default_max_batch : bound(*json, 1));
    if (json->kind == Json::number || json->kind == Json::string) return parse(*json);
    if (json->kind != Json::object) json->must_be(R"(a size, or a range such as {"min": 1, "max": 512})");
    check_keys(*json, {"min", "max", "doc"});
    const Index min = json->find("min") == nullptr ? 1 : bound(*json->find("min"), 0);
    const Index max = bound(json->required("max"), min);
    return min == max ? Dim(min) : Dim(ir::Symbol{dim.name, min, max});
  }

  Index bound(const Json& json, Index least) {
    const Dim size = parse(json);
    if (!size.is_fixed() || size.fixed() < least || size.fixed() > ir::limits::axis)
      json.must_be(fmt::format("from {} to {}", least, ir::limits::axis));
    return size.fixed();
  }

  Dim parse(const Json& json) {
    return parse_size(json, [&](std::string_view name) {
      const auto found = table_.numbers_.find(canonical(name));
      if (found == table_.numbers_.end()) refuse_unknown(name, table_.named_);
      return resolve(found->second);
    });
  }

  DimTable& table_;
  const DimOverrides& overrides_;
  std::vector<const Json*> definitions_;
  std::vector<State> states_;
  int depth_ = 0;
};

DimTable::DimTable(const Json& root, const DimOverrides& overrides)
    : named_{{std::string(ir::batch_name), root.place, {}}} {
  std::vector<const Json*> definitions{root.find("max_batch")};
  for (const Json& dim : section(root, "dims")) {
    if (canonical(dim.key) == ir::batch_name)
      fail_at(dim.place, "the batch is a dim already; set its range with 'max_batch'");
    if (!ir::is_dim_name(dim.key) || is_special_number(dim.key))
      fail_at(dim.place, "'{}' cannot name a dim; use letters, digits, '_' and '.', and start with a letter",
              dim.key);
    if (std::ssize(named_) > ir::limits::dims)
      fail_at(dim.place, "the graph has more than the limit of {} dims", ir::limits::dims);
    named_.push_back({dim.key, dim.place, {}});
    definitions.push_back(&dim);
  }
  for (std::size_t i = 0; i < named_.size(); ++i) numbers_[named_[i].name] = i;
  for (const auto& [name, range] : overrides) {
    try {
      if (!numbers_.contains(name)) refuse_unknown(name, named_);
    } catch (const ir::Error& error) {
      throw ir::Error(fmt::format("--dim: {}", error.what()), {*root.place.file});
    }
  }
  Resolver resolver(*this, overrides, definitions);
  for (std::size_t i = 0; i < named_.size(); ++i) resolver.resolve(i);
  if (std::count_if(named_.begin() + 1, named_.end(), std::mem_fn(&Named::is_range)) >= ir::limits::ranges)
    fail_at(root.place, "the graph has more than the limit of {} ranges", ir::limits::ranges - 1);
}

const Dim* DimTable::find(std::string_view name) const {
  const auto found = numbers_.find(canonical(name));
  return found == numbers_.end() ? nullptr : &named_[found->second].size;
}

Dim DimTable::parse(const Json& size) const {
  return parse_size(size, [&](std::string_view name) {
    if (find(name) == nullptr) refuse_unknown(name, named_);
    return *find(name);
  });
}

}  // namespace ingot::compiler
