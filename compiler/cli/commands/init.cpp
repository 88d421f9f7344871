#include <list>

#include "codegen/cpp/names.hpp"
#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/starter/files.hpp"
#include "compiler/cli/text.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

std::string with_name(std::string_view text, const std::string& name) {
  constexpr std::string_view mark = "%NAME%";
  std::string result(text);
  for (auto at = result.find(mark); at != std::string::npos; at = result.find(mark, at))
    result.replace(at, mark.size(), name);
  return result;
}

}  // namespace

void execute(const InitCommand& command) {
  const fs::path& folder = command.folder;
  make_folder(folder);
  const std::string name = codegen::graph_namespace(fs::canonical(folder).filename().string());

  std::list<AtomicFile> files;
  const auto stage = [&](const fs::path& path, std::string_view text) {
    if (fs::exists(fs::symlink_status(path)))
      ir::fail("'{}' is already there; name a new or empty folder", path.string());
    require(files.emplace_back(path).stage(with_name(text, name)));
  };
  stage(folder / "CMakeLists.txt", starter::cmake_lists);
  stage(folder / (name + ".json"), starter::graph);
  stage(folder / "main.cpp", starter::program);
  for (AtomicFile& file : files) require(file.commit());

  fmt::print("wrote {}.json, main.cpp and CMakeLists.txt to '{}'. In that folder, run:\n", name,
             printable(folder.string()));
  fmt::print("  cmake -B build && cmake --build build && build/train\n");
}

}  // namespace ingot::cli
