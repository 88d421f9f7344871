// A process group that does not outlive this process, whichever signal ends it.
#pragma once

#include <sys/types.h>

namespace ingot::cli {

// Its leader is a watchdog, which waits on a pipe that only this process holds open. When the pipe closes, it
// ends the group. That needs no signal handler, and so covers SIGKILL and crashes too.
class ProcessGroup {
 public:
  ProcessGroup();
  ProcessGroup(const ProcessGroup&) = delete;
  ProcessGroup& operator=(const ProcessGroup&) = delete;
  ~ProcessGroup();  // dismisses the watchdog, and leaves the other members alone

  [[nodiscard]] pid_t id() const { return watchdog_; }

 private:
  pid_t watchdog_ = 0;
  int lifeline_ = -1;
};

}  // namespace ingot::cli
