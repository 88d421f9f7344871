// Grows one body of a sketch. Draws need not be valid: the reader judges each, and gives its type.
#pragma once

#include <fmt/ranges.h>

#include "ir/ops/op.hpp"
#include "tests/random/dice.hpp"
#include "tests/random/sketch.hpp"

namespace ingot::hunt {

class Generator {
 public:
  Generator(Sketch& sketch, Dice& dice, int& names, int depth)
      : dice(dice), sketch_(sketch), names_(names), depth_(depth) {}

  void grow_top_level();
  void grow_layer();

  // Throws ir::Error where the reader refuses the node.
  Named add(std::string_view op, const std::vector<Named>& arguments, const std::string& attributes = "");
  // A leaf. Its name starts with `letter`, or else as its section does.
  Named fresh(const ir::Type& type, char letter = 0);
  // One that exists already, more often than not.
  Named of_type(const ir::Type& type);
  // A value, or a number, that broadcasts to x.
  Named partner(const Named& x);
  // Mostly from `low` to `high`.
  Named indices(const ir::Shape& shape, const ir::Dim& low, const ir::Dim& high);
  Named positive(const Named& x);
  Index size();
  // With dims, it often varies.
  ir::Dim extent();
  [[nodiscard]] ir::Dim batch() const { return ir::batch_up_to(sketch_.max_batch); }
  // Only then may the batch leave axis 0.
  [[nodiscard]] bool has_dims() const { return !sketch_.ranges.empty(); }
  ir::Shape shape();
  DType dtype();
  Index axis(const Named& x);

  Named call(const Named& x);
  Named scan(const Named& x);
  Named branch(const Named& x);
  Named repeat(const Named& x);
  // Some value that x may depend on.
  Named source_of(const Named& x);

  Dice& dice;

 private:
  std::string new_name(char letter) { return letter + std::to_string(names_++); }
  bool attempt(const std::function<void()>& draw);
  void grow(Index steps);
  // Chooses the outputs, the loss and the updates.
  void finish();
  void draw(std::string_view op);
  void draw_extremes();
  Named operand_for(const ir::Op& op);
  std::vector<Named> result_types(const Step& step, const std::vector<Named>& arguments);
  Named shaped_like(Named x, const ir::Type& type);
  void add_loss_term(Named x);
  void add_updates();
  Named grown(const Named& state);
  // What a function gives after its carries.
  enum class Ending : std::uint8_t { anything, nothing, condition };
  // Gives its name, as JSON.
  std::string define_function(const std::vector<Named>& arguments, Index carries,
                              Ending ending = Ending::anything);
  Named condition_on(const Named& x);

  Sketch& sketch_;
  int& names_;
  int depth_;
  Index most_elements_ =
      sketch_.is_to_time ? (Index{1} << 21) / sketch_.max_batch : 700;  // in one row of the batch
  Body body_;
  std::vector<Named> pool_;
};

// Adds a node of the op, with x as its main operand.
Named apply_op(Generator& g, const ir::Op& op, const Named& x);

template <class T>
std::string attribute(std::string_view key, const T& value) {
  if constexpr (std::is_same_v<T, ir::Shape>) {
    return attribute(key, shape_json(value));
  } else if constexpr (std::is_same_v<T, ir::Dim>) {
    return attribute(key, size_json(value));
  } else if constexpr (std::is_same_v<T, DType>) {
    return fmt::format(R"(, "{}": "{}")", key, name_of(value));
  } else {
    return fmt::format(", \"{}\": {}", key, value);
  }
}

}  // namespace ingot::hunt
