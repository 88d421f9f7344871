#include "compiler/cli/native/process.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "compiler/cli/native/process_group.hpp"
#include "ir/error.hpp"

namespace ingot::cli {
namespace {

std::string contents(std::FILE* file) {
  std::rewind(file);
  std::string text;
  std::array<char, 16384> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), file))
    text.append(block.data(), count);
  return text;
}

pid_t spawn(Words command, Errors errors, std::FILE* input, std::FILE* output, const ProcessGroup& group) {
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (input != nullptr) posix_spawn_file_actions_adddup2(&actions, fileno(input), STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
  if (errors == Errors::captured) posix_spawn_file_actions_adddup2(&actions, fileno(output), STDERR_FILENO);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
  posix_spawnattr_setpgroup(&attributes, group.id());
  // The group is in the terminal's background, where writing an error could otherwise stop it.
  sigset_t blocked;
  sigemptyset(&blocked);
  sigaddset(&blocked, SIGTTOU);
  posix_spawnattr_setsigmask(&attributes, &blocked);

  pid_t child = 0;
  const int error = posix_spawnp(&child, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run '" + command[0] + "'");
  return child;
}

}  // namespace

File temporary_file() {
  File file(std::tmpfile(), std::fclose);
  if (!file) ir::fail("cannot make a temporary file: {}", std::strerror(errno));
  return file;
}

Finished run_process(const Words& command, Errors errors, std::FILE* input) {
  if (input != nullptr) {
    if (std::fflush(input) != 0 || std::ferror(input) != 0) {
      ir::fail("cannot write a temporary file: {}", std::strerror(errno));
    }
    std::rewind(input);
  }
  const File output = temporary_file();
  const ProcessGroup group;
  const pid_t child = spawn(command, errors, input, output.get(), group);
  int status = 0;
  while (waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) ir::fail("cannot wait for '{}': {}", command[0], std::strerror(errno));
  }
  if (WIFSIGNALED(status)) {
    return {128 + WTERMSIG(status), fmt::format("was ended by a signal ({})", strsignal(WTERMSIG(status))),
            contents(output.get())};
  }
  return {WEXITSTATUS(status), fmt::format("exited with {}", WEXITSTATUS(status)), contents(output.get())};
}

}  // namespace ingot::cli
