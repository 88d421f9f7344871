#include "training/update.hpp"

namespace ingot::training {

Loops baseline_loops();
Loops avx_loops();
Loops avx512_loops();

std::vector<Loops> supported_loops() {
  std::vector<Loops> loops{baseline_loops()};
#ifdef INGOT_X86_LOOPS
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx")) loops.push_back(avx_loops());
  if (__builtin_cpu_supports("avx512f")) loops.push_back(avx512_loops());
#endif
  return loops;
}

}  // namespace ingot::training
