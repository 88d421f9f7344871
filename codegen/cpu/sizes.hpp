// How sizes that vary are spelled in the source.
#pragma once

#include "codegen/cpp/names.hpp"
#include "codegen/cpp/text.hpp"
#include "ir/program/compiled.hpp"

namespace ingot::codegen {

// Whether any size is more than a constant or a multiple of the batch. Only then does the code have `Dims`.
bool has_dims(const ir::Compiled& compiled);

class SizeSpeller {
 public:
  explicit SizeSpeller(const ir::Compiled& compiled);

  [[nodiscard]] bool has_dims() const { return has_dims_; }
  // The range's member of `Dims`.
  [[nodiscard]] const std::string& member(const std::string& range) const { return members_.at(range); }
  // An expression over the variable `dims` or, without dims, over `call`.
  [[nodiscard]] std::string value(const ir::Dim& size) const;
  // A kernel's template argument. It may add an entry to the call's table of sizes.
  std::string argument(const ir::Dim& size);

  // Defines a constant for each entry of that table, and the function `table::sizes` that computes them.
  void define_table(Text& text) const;

  // The names in the namespace `table`, which the entries share with the graph's constants.
  Scope table_names{{"sizes", "ranges", "rt", "Dims"}};

 private:
  bool has_dims_;
  Members members_;
  std::vector<std::pair<ir::Dim, std::string>> entries_;
};

}  // namespace ingot::codegen
