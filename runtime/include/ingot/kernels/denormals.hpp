// The mode in which a thread takes denormals for zero.
#pragma once

#include <cstdint>

// WebAssembly borrows the names of SSE, but has no such mode.
#if defined(__SSE2__) && !defined(__wasm__)
#include <xmmintrin.h>
#endif

#include "ingot/kernels/target.hpp"

namespace ingot::rt {
inline namespace INGOT_ISA {

// The calling thread's floating-point control register, and its bits that flush denormals.
#if defined(__SSE2__) && !defined(__wasm__)
inline constexpr std::uint64_t flush_denormal_bits = 0x8040;
INGOT_INLINE std::uint64_t float_control() { return _mm_getcsr(); }
INGOT_INLINE void set_float_control(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#elif defined(__aarch64__)
inline constexpr std::uint64_t flush_denormal_bits = std::uint64_t{1} << 24U;
INGOT_INLINE std::uint64_t float_control() {
  std::uint64_t bits = 0;
  __asm__ volatile("mrs %0, fpcr" : "=r"(bits));
  return bits;
}
INGOT_INLINE void set_float_control(std::uint64_t bits) {
  __asm__ volatile("msr fpcr, %0" : : "r"(bits) : "memory");
}
#elif defined(__arm__) && defined(__ARM_FP)
inline constexpr std::uint64_t flush_denormal_bits = std::uint64_t{1} << 24U;
INGOT_INLINE std::uint64_t float_control() {
  std::uint32_t bits = 0;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(bits));
  return bits;
}
INGOT_INLINE void set_float_control(std::uint64_t bits) {
  __asm__ volatile("vmsr fpscr, %0" : : "r"(static_cast<std::uint32_t>(bits)) : "memory");
}
#else
inline constexpr std::uint64_t flush_denormal_bits = 0;
INGOT_INLINE std::uint64_t float_control() { return 0; }
INGOT_INLINE void set_float_control(std::uint64_t /*bits*/) {}
#endif

// Sets whether this thread flushes denormals, until the end of the scope.
class FlushDenormals {
 public:
  FlushDenormals() : FlushDenormals(flush_denormal_bits) {}
  explicit FlushDenormals(std::uint64_t mode)
      : saved_(float_control()), changes_((saved_ & flush_denormal_bits) != mode) {
    if (changes_) set_float_control((saved_ & ~flush_denormal_bits) | mode);
  }
  ~FlushDenormals() {
    if (changes_) set_float_control(saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

  // For a thread that flushes already. Even reading the mode takes time, as it drains the pipeline.
  static FlushDenormals already() { return FlushDenormals(Untouched{}); }

  static std::uint64_t current_mode() { return float_control() & flush_denormal_bits; }

 private:
  struct Untouched {};
  explicit FlushDenormals(Untouched /*tag*/) {}

  std::uint64_t saved_ = 0;
  bool changes_ = false;
};

}  // namespace INGOT_ISA
}  // namespace ingot::rt
