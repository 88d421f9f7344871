// What lets objects built for different instruction sets link into one program: a namespace for each set, and
// inlining that leaves no copy of a library's function for the linker to share between them.
#pragma once

#if defined(__aarch64__) && defined(__ARM_NEON)
#define INGOT_NEON 1
#else
#define INGOT_NEON 0
#endif

// Any other CPU computes lane by lane.
#if defined(__SSE2__) || INGOT_NEON
#define INGOT_HAS_VECTORS 1
#else
#define INGOT_HAS_VECTORS 0
#endif

// Only on Linux do the kernels know how to ask for the matrix unit.
#if defined(__AMX_INT8__) && defined(__AVX512VNNI__) && defined(__linux__)
#define INGOT_AMX 1
#else
#define INGOT_AMX 0
#endif

#if !INGOT_HAS_VECTORS
#define INGOT_SET no_vectors
#elif INGOT_AMX
#define INGOT_SET avx512_amx
#elif defined(__AVX512VBMI2__) && defined(__AVX512VNNI__)
#define INGOT_SET avx512_vbmi2
#elif defined(__AVX512VNNI__)
#define INGOT_SET avx512_vnni
#elif defined(__AVX512F__)
#define INGOT_SET avx512
#elif defined(__AVXVNNI__)
#define INGOT_SET avx2_vnni
#elif defined(__AVX2__) && defined(__FMA__)
#define INGOT_SET avx2_fma
#elif defined(__AVX2__)
#define INGOT_SET avx2
#elif defined(__AVX__)
#define INGOT_SET avx
#elif defined(__SSE4_1__)
#define INGOT_SET sse4
#elif defined(__SSE2__)
#define INGOT_SET sse2
#elif defined(__ARM_FEATURE_DOTPROD)
#define INGOT_SET neon_dot
#else
#define INGOT_SET baseline
#endif

#define INGOT_PASTE(a, b) a##b
#define INGOT_JOIN(a, b) INGOT_PASTE(a, b)

// Objects with and without OpenMP differ too, in how they start threads.
#ifdef _OPENMP
#define INGOT_ISA INGOT_JOIN(INGOT_SET, _openmp)
#else
#define INGOT_ISA INGOT_SET
#endif

// INGOT_INLINE marks a piece of a kernel. Clang flattens one level at a time, so there each piece has
// `flatten` too.
#if !defined(__OPTIMIZE__)
#define INGOT_INLINE_LAMBDA
#elif defined(__clang__)
#define INGOT_INLINE_LAMBDA __attribute__((always_inline, flatten))
#else
#define INGOT_INLINE_LAMBDA __attribute__((always_inline))
#endif
#define INGOT_INLINE INGOT_INLINE_LAMBDA inline

// INGOT_KERNEL marks a function that is compiled once, with everything that it calls inlined into it.
#define INGOT_KERNEL __attribute__((noinline, flatten)) inline

// INGOT_ANY_CPU marks a function that keeps to the architecture's first instruction set, whatever -march
// says. It may call only other such functions, builtins and the C library: even std::array's members are
// built for -march. Clang keeps the sets that -march=native has listed, so those that it might use are taken
// away by name.
#if defined(__x86_64__)
#define INGOT_ANY_CPU \
  __attribute__((target("arch=x86-64,no-sse3,no-popcnt,no-lzcnt,no-bmi,no-bmi2,no-tbm,no-movbe")))
#elif defined(__aarch64__) && (!defined(__clang__) || __clang_major__ >= 16)
#define INGOT_ANY_CPU __attribute__((target("arch=armv8-a")))
#else
#define INGOT_ANY_CPU
#endif
