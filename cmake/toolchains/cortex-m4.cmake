# A Cortex-M4 with its floating-point unit and no operating system, with Debian's gcc-arm-none-eabi and
# libstdc++-arm-none-eabi-newlib. qemu-system-arm runs programs that are linked for its board, as in samples/cortex_m4.
set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_SYSTEM_PROCESSOR arm)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_CXX_COMPILER arm-none-eabi-g++)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)

set(CMAKE_C_FLAGS_INIT "-mcpu=cortex-m4 -mthumb -mfloat-abi=hard -mfpu=fpv4-sp-d16 -ffunction-sections -fdata-sections")
set(CMAKE_CXX_FLAGS_INIT "${CMAKE_C_FLAGS_INIT} -fno-exceptions -fno-rtti -fno-threadsafe-statics -Wno-psabi")
set(CMAKE_EXE_LINKER_FLAGS_INIT "--specs=nano.specs -Wl,--gc-sections")

# With -icount, each instruction takes a nanosecond of the board's time.
set(CMAKE_CROSSCOMPILING_EMULATOR
  qemu-system-arm -machine mps2-an386 -display none -nic none -semihosting -icount shift=0 -kernel)
