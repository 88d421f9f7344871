// Whether the CPU has the instruction sets that this source file was compiled for. The answer differs from
// file to file, so all that is here has internal linkage.
#pragma once

#include <cstdint>

#include "ingot/kernels/target.hpp"
#include "ingot/status.hpp"

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace ingot::rt {
namespace cpu {

// An instruction set that a compiler may use unasked, or that a kernel uses.
struct Feature {
  bool is_needed;
  int word;  // an index into the words that `describe` fills
  int bit;
  Status refusal;
};

// The compiler defines a set's macro as 1. An undefined macro is spelt as its own name, which never starts
// with 1.
#define INGOT_SPELLING(token) #token
#define INGOT_FEATURE(macro, name, word, bit)                                                   \
  Feature {                                                                                     \
    INGOT_SPELLING(macro)                                                                       \
    [0] == '1', word, bit,                                                                      \
        Status::failure(INGOT_SPELLING(macro)[0] != '1'                                         \
                            ? nullptr                                                           \
                            : "this CPU lacks " name                                            \
                              ", an instruction set that the graph was built for; build it on " \
                              "this machine, or with ARCH portable",                            \
                        Status::Code::old_cpu)                                                  \
  }

#if defined(__x86_64__)

// CPUID's registers by leaf, and the registers that the operating system saves.
enum Word { ecx_1, ebx_7, ecx_7, edx_7, eax_7_1, edx_7_1, ecx_extended, xcr0, words };

constexpr Feature features[] = {
    INGOT_FEATURE(__AVX512F__, "AVX-512", ebx_7, 16),
    INGOT_FEATURE(__AVX2__, "AVX2", ebx_7, 5),
    INGOT_FEATURE(__AVX__, "AVX", ecx_1, 28),
    INGOT_FEATURE(__AVX512F__, "the operating system's support for AVX-512", xcr0, 7),
    INGOT_FEATURE(__AVX__, "the operating system's support for AVX", xcr0, 2),
    INGOT_FEATURE(__SSE3__, "SSE3", ecx_1, 0),
    INGOT_FEATURE(__SSSE3__, "SSSE3", ecx_1, 9),
    INGOT_FEATURE(__FMA__, "FMA", ecx_1, 12),
    INGOT_FEATURE(__SSE4_1__, "SSE4.1", ecx_1, 19),
    INGOT_FEATURE(__SSE4_2__, "SSE4.2", ecx_1, 20),
    INGOT_FEATURE(__MOVBE__, "MOVBE", ecx_1, 22),
    INGOT_FEATURE(__POPCNT__, "POPCNT", ecx_1, 23),
    INGOT_FEATURE(__F16C__, "F16C", ecx_1, 29),
    INGOT_FEATURE(__BMI__, "BMI", ebx_7, 3),
    INGOT_FEATURE(__BMI2__, "BMI2", ebx_7, 8),
    INGOT_FEATURE(__AVX512DQ__, "AVX-512 DQ", ebx_7, 17),
    INGOT_FEATURE(__AVX512IFMA__, "AVX-512 IFMA", ebx_7, 21),
    INGOT_FEATURE(__AVX512CD__, "AVX-512 CD", ebx_7, 28),
    INGOT_FEATURE(__AVX512BW__, "AVX-512 BW", ebx_7, 30),
    INGOT_FEATURE(__AVX512VL__, "AVX-512 VL", ebx_7, 31),
    INGOT_FEATURE(__AVX512VBMI__, "AVX-512 VBMI", ecx_7, 1),
    INGOT_FEATURE(__AVX512VBMI2__, "AVX-512 VBMI2", ecx_7, 6),
    INGOT_FEATURE(__GFNI__, "GFNI", ecx_7, 8),
    INGOT_FEATURE(__AVX512VNNI__, "AVX-512 VNNI", ecx_7, 11),
    INGOT_FEATURE(__AVX512BITALG__, "AVX-512 BITALG", ecx_7, 12),
    INGOT_FEATURE(__AVX512VPOPCNTDQ__, "AVX-512 VPOPCNTDQ", ecx_7, 14),
    INGOT_FEATURE(__AVX512FP16__, "AVX-512 FP16", edx_7, 23),
    INGOT_FEATURE(__AVXVNNI__, "AVX-VNNI", eax_7_1, 4),
    INGOT_FEATURE(__AVX512BF16__, "AVX-512 BF16", eax_7_1, 5),
    INGOT_FEATURE(__AVXIFMA__, "AVX-IFMA", eax_7_1, 23),
    INGOT_FEATURE(__AVXVNNIINT8__, "AVX-VNNI-INT8", edx_7_1, 4),
    INGOT_FEATURE(__AVXVNNIINT16__, "AVX-VNNI-INT16", edx_7_1, 10),
    INGOT_FEATURE(__APX_F__, "APX", edx_7_1, 21),
    INGOT_FEATURE(__LZCNT__, "LZCNT", ecx_extended, 5),
    INGOT_FEATURE(__XOP__, "XOP", ecx_extended, 11),
    INGOT_FEATURE(__FMA4__, "FMA4", ecx_extended, 16),
    INGOT_FEATURE(__TBM__, "TBM", ecx_extended, 21),
#ifdef __clang__  // GCC never picks these instructions, so its builds for AMD's cores run on Intel's
    INGOT_FEATURE(__SSE4A__, "SSE4a", ecx_extended, 6),
#endif
};

struct Registers {
  std::uint32_t eax, ebx, ecx, edx;
};

INGOT_ANY_CPU static inline Registers cpuid(std::uint32_t leaf, std::uint32_t subleaf = 0) {
  Registers r{};
  __asm__ volatile("cpuid" : "=a"(r.eax), "=b"(r.ebx), "=c"(r.ecx), "=d"(r.edx) : "a"(leaf), "c"(subleaf));
  return r;
}

// __builtin_cpu_supports would not do: it knows too few sets, and none on the CPUs of smaller makers.
INGOT_ANY_CPU static inline void describe(std::uint64_t (&word)[words]) {
  word[ecx_1] = cpuid(1).ecx;
  word[ecx_extended] = cpuid(0x80000001).ecx;
  constexpr std::uint64_t has_xgetbv = 1U << 27U;
  if ((word[ecx_1] & has_xgetbv) != 0) __asm__ volatile("xgetbv" : "=a"(word[xcr0]) : "c"(0) : "rdx");
  if (cpuid(0).eax < 7) return;
  const Registers first = cpuid(7);
  const Registers second = first.eax < 1 ? Registers{} : cpuid(7, 1);
  word[ebx_7] = first.ebx;
  word[ecx_7] = first.ecx;
  word[edx_7] = first.edx;
  word[eax_7_1] = second.eax;
  word[edx_7_1] = second.edx;
}

#elif defined(__aarch64__) && defined(__linux__)

enum Word { hwcap, hwcap2, words };

constexpr Feature features[] = {
    INGOT_FEATURE(__ARM_FEATURE_SVE, "SVE", hwcap, 22),
    INGOT_FEATURE(__ARM_FEATURE_SVE2, "SVE2", hwcap2, 1),
    INGOT_FEATURE(__ARM_FEATURE_DOTPROD, "DotProd", hwcap, 20),
    INGOT_FEATURE(__ARM_FEATURE_ATOMICS, "LSE", hwcap, 8),
    INGOT_FEATURE(__ARM_FEATURE_FP16_VECTOR_ARITHMETIC, "FP16", hwcap, 10),
    INGOT_FEATURE(__ARM_FEATURE_QRDMX, "RDM", hwcap, 12),
    INGOT_FEATURE(__ARM_FEATURE_COMPLEX, "FCMA", hwcap, 14),
    INGOT_FEATURE(__ARM_FEATURE_SHA3, "SHA3", hwcap, 17),
    INGOT_FEATURE(__ARM_FEATURE_MATMUL_INT8, "I8MM", hwcap2, 13),
};

INGOT_ANY_CPU static inline void describe(std::uint64_t (&word)[words]) {
  word[hwcap] = getauxval(AT_HWCAP);
  word[hwcap2] = getauxval(AT_HWCAP2);
}

#else

constexpr int words = 1;
constexpr Feature features[] = {{}};
static inline void describe(std::uint64_t (&/*word*/)[words]) {}

#endif
#undef INGOT_FEATURE
#undef INGOT_SPELLING

[[maybe_unused]] static bool is_known_to_fit = false;

[[maybe_unused, gnu::cold, gnu::noinline]] INGOT_ANY_CPU static const Status* ask() {
  std::uint64_t word[words] = {};
  describe(word);
  for (const Feature& feature : features) {
    if (feature.is_needed && ((word[feature.word] >> feature.bit) & 1U) == 0) return &feature.refusal;
  }
  __atomic_store_n(&is_known_to_fit, true, __ATOMIC_RELAXED);
  return nullptr;
}

}  // namespace cpu

// Null if the CPU can run this file's code. It asks on first use, since a static initialiser may make a call.
INGOT_ANY_CPU static inline const Status* cpu_refusal() {
  return __atomic_load_n(&cpu::is_known_to_fit, __ATOMIC_RELAXED) ? nullptr : cpu::ask();
}

// The first parameter of the overload that does a public function's work, once the CPU has passed.
struct CpuFits {};

}  // namespace ingot::rt
