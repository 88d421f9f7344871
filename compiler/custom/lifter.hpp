// Lifts scalar C++ functions from a graph's headers into graph ops.
#pragma once

#include <filesystem>
#include <memory>

#include "ir/graph/graph.hpp"

namespace ingot::custom {

struct Headers {
  std::vector<std::filesystem::path> files{};
  std::vector<std::filesystem::path> include_directories{};
  std::vector<std::string> definitions{};
};

class Lifter {
 public:
  virtual ~Lifter() = default;

  // Applies `function` to each element of the broadcast arguments. Throws ir::Error.
  virtual ir::Value lift(const std::string& function, const ir::Values& arguments) = 0;
  // The headers and all that they include, apart from the system's.
  [[nodiscard]] virtual std::vector<std::filesystem::path> files_read() const = 0;
};

std::unique_ptr<Lifter> make_lifter(const Headers& headers);

}  // namespace ingot::custom
