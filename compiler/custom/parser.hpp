// Runs Clang. No header of this folder includes any of Clang's, which are slow to compile.
#pragma once

#include "compiler/custom/lifter.hpp"
#include "compiler/custom/syntax.hpp"

namespace ingot::custom {

class Parser {
 public:
  // Parses the headers, once for all calls. Throws Clang's errors as an ir::Error.
  explicit Parser(const Headers& headers);

  // A function of `dtypes` that calls `name`, as C++ resolves that call.
  [[nodiscard]] std::shared_ptr<const Function> parse_call(const std::string& name,
                                                           const std::vector<DType>& dtypes) const;
  [[nodiscard]] const std::vector<std::filesystem::path>& files_read() const { return files_read_; }

 private:
  std::vector<std::string> options_;
  std::string precompiled_;
  std::vector<std::filesystem::path> files_read_;
};

}  // namespace ingot::custom
