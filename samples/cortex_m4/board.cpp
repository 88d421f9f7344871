#include "board.hpp"

#include <algorithm>
#include <charconv>

extern "C" char data_in_flash[], data_start[], data_end[], bss_start[], bss_end[];  // see board.ld

namespace board {
namespace {

constexpr std::uintptr_t coprocessor_access = 0xE000ED88;
constexpr std::uintptr_t tick_control = 0xE000E010, tick_reload = 0xE000E014, tick_value = 0xE000E018;
constexpr std::uint32_t most_ticks = 0xFFFFFF, instructions_per_tick = 40;

volatile std::uint32_t& device(std::uintptr_t address) {
  return *reinterpret_cast<volatile std::uint32_t*>(address);  // NOLINT(performance-no-int-to-ptr)
}

// Arm's semihosting has the debugger, or qemu, do the work.
enum class Request { write_text = 0x04, exit = 0x18 };
void ask_host(Request request, std::uintptr_t argument) {
  __asm__ volatile("mov r0, %0\n mov r1, %1\n bkpt 0xAB"
                   :
                   : "r"(request), "r"(argument)
                   : "r0", "r1", "memory");
}

void stop(bool succeeded) { ask_host(Request::exit, succeeded ? 0x20026 : 0x20023); }

void start() {
  device(coprocessor_access) = 0xFU << 20U;  // the floating-point unit is off after a reset
  __asm__ volatile("dsb\n isb" : : : "memory");
  std::copy_n(data_in_flash, data_end - data_start, data_start);
  std::fill(bss_start, bss_end, 0);
  device(tick_reload) = most_ticks;
  device(tick_control) = 5;  // it counts the processor's clock
  stop(run());
}

void fail() { stop(false); }

[[gnu::section(".vectors"), gnu::used]] void (*const handlers[])() = {start, fail, fail};

}  // namespace

void print(const char* text) { ask_host(Request::write_text, reinterpret_cast<std::uintptr_t>(text)); }

void print(std::int32_t number) {
  char digits[12] = {};
  std::to_chars(digits, digits + 11, number);
  print(digits);
}

std::int32_t instructions() {
  return static_cast<std::int32_t>((most_ticks - device(tick_value)) * instructions_per_tick);
}

}  // namespace board
