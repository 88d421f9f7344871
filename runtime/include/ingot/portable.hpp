// Picks among the builds of a source that `ingot compile --portable` wrote. That source is compiled plainly,
// and again with INGOT_FOR_SET for each wider set. The two with VNNI are optional, and the plain build is
// told of each by INGOT_WITH_SET. See docs/platforms.md.
#pragma once

#ifndef __x86_64__
#error "--portable is for x86-64; other architectures need only one build"
#endif

#define INGOT_PORTABLE

#include "ingot/kernels/core.hpp"

namespace ingot::portable {

// Each build defines the overloads that take its own tag first.
struct Sse2 {};
struct Avx2 {};
struct Avx2Vnni {};
struct Avx512 {};
struct Avx512Vnni {};

#if defined(INGOT_FOR_AVX512_VNNI)
using ThisBuild = Avx512Vnni;
#elif defined(INGOT_FOR_AVX2_VNNI)
using ThisBuild = Avx2Vnni;
#elif defined(INGOT_FOR_AVX512)
using ThisBuild = Avx512;
#elif defined(INGOT_FOR_AVX2)
using ThisBuild = Avx2;
#else
#define INGOT_FOR_SSE2
using ThisBuild = Sse2;

// Clang 14's __builtin_cpu_supports does not know F16C or AVX-VNNI.
static inline bool has_f16c() {
  static const bool has = (rt::cpu::cpuid(1).ecx >> 29U & 1U) != 0;
  return has;
}

static inline bool has_avx_vnni() {
  static const bool has = rt::cpu::cpuid(7).eax >= 1 && (rt::cpu::cpuid(7, 1).eax >> 4U & 1U) != 0;
  return has;
}

// Calls `function` with the tag of the widest build that the CPU and the operating system can run. The
// features are the options in ingot_add_graph.cmake.
template <class Function>
static auto dispatch(const Function& function) {
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2") && has_f16c();
  if (!avx2) return function(Sse2{});
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
#if defined(INGOT_WITH_AVX512_VNNI) && defined(INGOT_HAS_INTEGER_PRODUCTS)
  if (avx512 && __builtin_cpu_supports("avx512vnni")) return function(Avx512Vnni{});
#endif
#if defined(INGOT_WITH_AVX2_VNNI) && defined(INGOT_HAS_INTEGER_PRODUCTS)
  if (!avx512 && has_avx_vnni()) return function(Avx2Vnni{});
#endif
  return avx512 ? function(Avx512{}) : function(Avx2{});
}
#endif

}  // namespace ingot::portable
