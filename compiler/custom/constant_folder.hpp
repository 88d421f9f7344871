// Works out constants while a function is lifted, so that loops end and decided branches vanish.
#pragma once

#include <unordered_map>

#include "ir/graph/graph.hpp"

namespace ingot::custom {

// All values have one shape, which is that of the arguments.
class ConstantFolder {
 public:
  explicit ConstantFolder(const ir::Values& arguments);

  [[nodiscard]] ir::Value constant(DType dtype, ir::Number number) const;
  [[nodiscard]] ir::Value truth(bool value) const;

  // The one number that all of `x` holds, if that is known.
  std::optional<ir::Number> known(ir::Value x) { return facts_about(x).number; }
  bool is_true(ir::Value condition);
  bool is_false(ir::Value condition);
  // Whether a gradient can flow from `x` to an argument, even to one that is a constant.
  bool has_gradient(ir::Value x) { return facts_about(x).has_gradient; }

  // `x`, or a constant that can stand for it.
  ir::Value fold(ir::Value x);
  ir::Value both(ir::Value a, ir::Value b) { return choose(a, b, truth(false)); }
  ir::Value either(ir::Value a, ir::Value b) { return choose(a, truth(true), b); }
  ir::Value choose(ir::Value condition, ir::Value a, ir::Value b);

 private:
  struct Facts {
    std::optional<ir::Number> number{};
    bool has_gradient = false;
  };

  Facts facts_about(ir::Value x);

  ir::Value model_;
  std::unordered_map<ir::NodeId, Facts> facts_;
};

}  // namespace ingot::custom
