// A graph file in a form that is easy to grow and to shrink.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/shape/type.hpp"

namespace ingot::hunt {

using Names = std::vector<std::string>;

// A value under a name, or a bare number.
struct Named {
  std::string name{};
  ir::Type type{};
};

struct Leaf {
  std::string section;  // "inputs", "params" or "state"
  Named value;
  bool has_gradient = false;
};

struct Step {
  std::string name{};
  std::string op{};
  Names arguments{};
  std::string attributes{};  // JSON members, each after a comma
  std::vector<Named> results{};
};

// A function, or the top level.
struct Body {
  std::string name{};
  Names arguments{};
  std::vector<Leaf> leaves{};
  std::vector<Step> steps{};
  Names results{};
};

struct Sketch {
  Index max_batch = 1;
  std::vector<ir::Symbol> ranges{};
  Body top{};
  std::vector<Body> functions{};
  Names loss_terms{};  // f32 scalars
  std::vector<std::pair<std::string, std::string>> updates{};
  bool is_to_time = false;
};

std::string to_json(const Sketch& sketch);
std::string size_json(const ir::Dim& size);
std::string shape_json(const ir::Shape& shape);

inline constexpr std::uint64_t first_with_dims = 1'000'000;
// From this one on, graphs are single large layers.
inline constexpr std::uint64_t first_layer = 2'000'000;
// From this one on, tensors are large enough to time, and too large for the evaluator. See bench/cliffs.py.
inline constexpr std::uint64_t first_to_time = 3'000'000;

// The same graph for the same seed, whatever the standard library.
Sketch random_sketch(std::uint64_t seed);

// A sketch that still fails, and from which nothing more can be taken.
Sketch shrink(Sketch sketch, const std::function<bool(const Sketch&)>& fails);

}  // namespace ingot::hunt
