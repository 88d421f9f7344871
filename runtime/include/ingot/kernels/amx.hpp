// Intel's matrix unit: eight registers of 16 rows, and an instruction that multiplies two of them.
#pragma once

#include <cstdint>
#include <type_traits>

#include "ingot/kernels/target.hpp"
#include "ingot/scalar.hpp"

#if INGOT_AMX
#include <sys/syscall.h>
#include <unistd.h>

namespace ingot::rt {
inline namespace INGOT_ISA {
namespace amx {

inline constexpr int rows = 16;

// Linux lends the registers only to a process that asks. It refuses on a CPU that has none, and where a
// thread's signal stack is too small to save them.
inline bool is_granted() {
  constexpr int request_permission = 0x1023, tile_data = 18;
  static int answer = 0;  // 1 for yes and -1 for no; a lock would not suit a real-time thread
  if (__atomic_load_n(&answer, __ATOMIC_ACQUIRE) == 0) {
    const bool granted = syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
    __atomic_store_n(&answer, granted ? 1 : -1, __ATOMIC_RELEASE);
  }
  return __atomic_load_n(&answer, __ATOMIC_ACQUIRE) > 0;
}

// Holds the unit, set up for sums of 32 x 32. Each step takes `Words` 32-bit groups of bytes from a row.
// Registers 0 to 3 are the sums, 4 and 5 the left operands, and 6 and 7 the right ones.
template <class TA, class TB, int Words>
class Unit {
 public:
  INGOT_INLINE Unit() { __asm__ volatile("ldtilecfg %0" : : "m"(layout) : "memory"); }
  Unit(const Unit&) = delete;
  Unit& operator=(const Unit&) = delete;
  INGOT_INLINE ~Unit() { __asm__ volatile("tilerelease" : : : "memory"); }

  INGOT_INLINE void clear() const {
    __asm__ volatile("tilezero %%tmm0; tilezero %%tmm1; tilezero %%tmm2; tilezero %%tmm3" : :);
  }

  // Strides are in bytes. Each load stands just before its first use, as the registers are not renamed.
  INGOT_INLINE void add(const TA* upper, const TA* lower, Index a_stride, const TB* left, const TB* right,
                        Index b_stride) const {
    load<4>(upper, a_stride);
    load_once<6>(left, b_stride);
    multiply<0, 4, 6>();
    load_once<7>(right, b_stride);
    multiply<1, 4, 7>();
    load<5>(lower, a_stride);
    multiply<2, 5, 6>();
    multiply<3, 5, 7>();
  }

  template <class Sum>
  INGOT_INLINE void store(Sum* left, Sum* right, Index pitch) const {
    store<0>(left, pitch * sizeof(Sum));
    store<1>(right, pitch * sizeof(Sum));
    store<2>(left + rows * pitch, pitch * sizeof(Sum));
    store<3>(right + rows * pitch, pitch * sizeof(Sum));
  }

 private:
  struct alignas(64) Layout {
    std::uint8_t palette = 1, reserved[15] = {};
    std::uint16_t bytes[16] = {64, 64, 64, 64, 4 * Words, 4 * Words, 64, 64};
    std::uint8_t heights[16] = {rows, rows, rows, rows, rows, rows, Words, Words};
  };
  static constexpr Layout layout{};

  template <int To>
  INGOT_INLINE static void load(const void* from, Index stride) {
    __asm__ volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "n"(To));
  }

  // The same for data that should not push others out of the first-level cache.
  template <int To>
  INGOT_INLINE static void load_once(const void* from, Index stride) {
    __asm__ volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" : : "r"(from), "r"(stride), "n"(To));
  }

  template <int From>
  INGOT_INLINE static void store(void* to, Index stride) {
    __asm__ volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(to), "r"(stride), "n"(From) : "memory");
  }

#define INGOT_MULTIPLY(instruction) \
  __asm__ volatile(instruction " %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "n"(Sum), "n"(A), "n"(B))
  template <int Sum, int A, int B>
  INGOT_INLINE static void multiply() {
    if constexpr (std::is_unsigned_v<TA> && std::is_unsigned_v<TB>) INGOT_MULTIPLY("tdpbuud");
    if constexpr (std::is_unsigned_v<TA> && std::is_signed_v<TB>) INGOT_MULTIPLY("tdpbusd");
    if constexpr (std::is_signed_v<TA> && std::is_unsigned_v<TB>) INGOT_MULTIPLY("tdpbsud");
    if constexpr (std::is_signed_v<TA> && std::is_signed_v<TB>) INGOT_MULTIPLY("tdpbssd");
  }
#undef INGOT_MULTIPLY
};

}  // namespace amx
}  // namespace INGOT_ISA
}  // namespace ingot::rt
#endif
