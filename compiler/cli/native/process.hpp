// Runs other programs, never through a shell.
#pragma once

#include <cstdint>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace ingot::cli {

using Words = std::vector<std::string>;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

// The file has no name, so nothing is left behind however this program ends.
File temporary_file();

struct Finished {
  int status = 0;        // 128 and more after a signal
  std::string ending{};  // as in "exited with 1"
  std::string output{};
};

enum class Errors : std::uint8_t { shown, captured };

// Looks the program up on the PATH, and waits for it. `input` is read from its start.
// If this process is ended meanwhile, so are the program and all that it has started.
Finished run_process(const Words& command, Errors errors, std::FILE* input = nullptr);

}  // namespace ingot::cli
