#include "compiler/cli/native/process_group.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>

#include "ir/error.hpp"

namespace ingot::cli {
namespace {

[[noreturn]] void watch(int lifeline) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  pollfd closing{lifeline, POLLIN, 0};
  poll(&closing, 1, -1);

  // A compiler gets a moment to remove its temporary files.
  constexpr int grace_ms = 200;
  kill(-getpid(), SIGTERM);
  poll(nullptr, 0, grace_ms);
  kill(-getpid(), SIGKILL);
  _exit(0);
}

}  // namespace

ProcessGroup::ProcessGroup() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) ir::fail("cannot make a pipe: {}", std::strerror(errno));
  const auto [watched, held] = ends;
  watchdog_ = fork();
  if (watchdog_ == 0) {
    close(held);
    watch(watched);
  }
  const int error = errno;
  close(watched);
  if (watchdog_ < 0) {
    close(held);
    ir::fail("cannot start a process: {}", std::strerror(error));
  }
  lifeline_ = held;
  setpgid(watchdog_, watchdog_);
}

ProcessGroup::~ProcessGroup() {
  kill(watchdog_, SIGKILL);
  waitpid(watchdog_, nullptr, 0);
  close(lifeline_);
}

}  // namespace ingot::cli
