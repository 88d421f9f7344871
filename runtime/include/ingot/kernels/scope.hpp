// What a kernel knows about the call around it: its rows, its threads and where its faults go.
#pragma once

#include "ingot/kernels/denormals.hpp"
#include "ingot/kernels/fork.hpp"
#include "ingot/kernels/intrinsics.hpp"
#include "ingot/kernels/size.hpp"
#include "ingot/threads.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// A call's run-time errors. The smallest id wins, so the report does not depend on the threads' timing.
class Faults {
 public:
  void raise(int id) {
    const auto raised = static_cast<unsigned>(id);
    unsigned seen = __atomic_load_n(&first_, __ATOMIC_RELAXED);
    while (raised < seen &&
           !__atomic_compare_exchange_n(&first_, &seen, raised, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
  }

  // -1 when there is none.
  [[nodiscard]] int first() const { return static_cast<int>(__atomic_load_n(&first_, __ATOMIC_RELAXED)); }

 private:
  unsigned first_ = ~0U;
};

struct Scope {
  Index rows = 1;   // what `batch` stands for
  Index first = 0;  // the tile's first row; pointers arrive already offset by it
  Threads threads{};
  Faults* faults = nullptr;
  const Index* table = nullptr;  // of the other sizes that vary

  INGOT_INLINE operator Sizes() const { return {rows, table}; }
};

// Keeps the accesses within its scope apart from all others, for where memory holds different types in turn.
struct TypeBarrier {
  INGOT_INLINE TypeBarrier() { __asm__ volatile("" : : : "memory"); }
  INGOT_INLINE ~TypeBarrier() { __asm__ volatile("" : : : "memory"); }
  TypeBarrier(const TypeBarrier&) = delete;
  TypeBarrier& operator=(const TypeBarrier&) = delete;
};

// The limit of a loop that ends early. Its memory may have held another type.
INGOT_INLINE Index step_limit(const std::int32_t* limit) {
  std::int32_t value = 0;
  __builtin_memcpy(&value, limit, sizeof value);
  return value;
}

// Refers to any function, so that what calls it is compiled once for all of them.
template <class Argument>
class Callback {
 public:
  Callback() = default;
  template <class Function>
  INGOT_INLINE Callback(const Function& function) : call_(call<Function>), function_(&function) {}

  INGOT_INLINE void operator()(Argument argument) const { call_(function_, argument); }
  INGOT_INLINE explicit operator bool() const { return call_ != nullptr; }

 private:
  template <class Function>
  [[gnu::noinline]] static void call(const void* function, Argument argument) {
    (*static_cast<const Function*>(function))(argument);
  }

  void (*call_)(const void* function, Argument argument) = nullptr;
  const void* function_ = nullptr;
};

namespace detail {

struct Job {
  Callback<int> run;
  std::uint64_t denormal_mode;
};

inline void work_on(void* context, int part) {
  const Job& job = *static_cast<const Job*>(context);
  const FlushDenormals as_the_caller(job.denormal_mode);
  job.run(part);
}

[[gnu::noinline]] inline void distribute(Threads threads, int parts, Callback<int> function) {
  Job job{function, FlushDenormals::current_mode()};
  if (threads.pool != nullptr) return threads.pool->run(parts, work_on, &job);
#ifdef _OPENMP
#pragma omp parallel for num_threads(threads.count) schedule(static)
#endif
  for (int part = 0; part < parts; ++part) work_on(&job, part);
}

}  // namespace detail

// Calls function(0) ... function(parts - 1). One part, or one thread, never enters the pool.
inline void parallel(Threads threads, int parts, Callback<int> function) {
  if (parts > 1 && threads.count > 1) return detail::distribute(threads, parts, function);
  for (int part = 0; part < parts; ++part) function(part);
}

}  // namespace INGOT_ISA
}  // namespace ingot::rt
