#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "ingot/result.hpp"
#include "tests/support/catch.hpp"

namespace training_test {

namespace fs = std::filesystem;

inline fs::path recorded(const std::string& name) {
  return INGOT_SOURCE_DIR "/tests/runtime/training/data/" + name;
}

inline void succeeds(const ingot::Result& result) { REQUIRE(std::string(result.message()) == "ok"); }

inline void fails(const ingot::Result& result, std::string_view cause) {
  INFO("expected \"" << cause << "\" in \"" << result.message() << '"');
  CHECK((!result && std::string_view(result.message()).find(cause) != std::string_view::npos));
}

inline std::string content_of(const fs::path& path) {
  std::ifstream stream(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

class Folder {
 public:
  Folder() {
    std::string name = (fs::temp_directory_path() / "ingot test é XXXXXX").string();
    REQUIRE(mkdtemp(name.data()) != nullptr);
    path_ = name;
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() { fs::remove_all(path_); }

  fs::path operator/(std::string_view name) const { return path_ / name; }
  [[nodiscard]] auto file_count() const { return std::distance(fs::directory_iterator(path_), {}); }

  [[nodiscard]] fs::path file_with(std::string_view content) const {
    std::ofstream(path_ / "file", std::ios::binary) << content;
    return path_ / "file";
  }

 private:
  fs::path path_;
};

}  // namespace training_test
