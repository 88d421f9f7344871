#pragma once

namespace ingot {

// Runs task(context, 0) ... task(context, count - 1), in any order, and returns when all have ended.
// Implement it to run Ingot's work on a pool of your own.
class ThreadPool {
 public:
  using Task = void (*)(void* context, int index);
  virtual void run(int count, Task task, void* context) = 0;

 protected:
  ~ThreadPool() = default;
};

// How many threads a call may use. Without a pool they are OpenMP's; without OpenMP, their shares run in
// turn.
struct Threads {
  int count = 1;
  ThreadPool* pool = nullptr;
};

}  // namespace ingot
