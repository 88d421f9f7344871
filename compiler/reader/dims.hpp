// The names that a graph file's sizes may use.
#pragma once

#include "compiler/reader/json.hpp"
#include "compiler/reader/reader.hpp"

namespace ingot::compiler {

class DimTable {
 public:
  // Reads "dims" and "max_batch", and then applies `overrides`.
  DimTable(const Json& root, const DimOverrides& overrides);

  // An integer, or an expression in a string.
  [[nodiscard]] ir::Dim parse(const Json& size) const;
  // Null where no dim has that name.
  [[nodiscard]] const ir::Dim* find(std::string_view name) const;
  [[nodiscard]] Index max_batch() const { return find(ir::batch_name)->max(); }

  struct Named {
    std::string name;
    Place place;
    ir::Dim size;

    [[nodiscard]] bool is_range() const { return size.symbol() != nullptr && size.symbol()->name == name; }
  };
  // The batch, and then the file's own in its order.
  [[nodiscard]] const std::vector<Named>& all() const { return named_; }

 private:
  class Resolver;

  std::vector<Named> named_;
  std::map<std::string, std::size_t, std::less<>> numbers_;
};

}  // namespace ingot::compiler
