// Puts the file of weights beside a generated source into the program's read-only data.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>

#include "ingot/kernels/target.hpp"

#ifdef __linux__
#include <sys/auxv.h>
#include <sys/mman.h>
#endif

// The assembler looks in the working directory, and then in the folders of -I. A build that rewrites
// __FILE__, as -ffile-prefix-map does, defines this as a path that the assembler can find there.
#ifndef INGOT_EMBEDDED_FILE
#define INGOT_EMBEDDED_FILE __FILE__ ".bin"
#endif

#if defined(__APPLE__)
#define INGOT_EMBED_BEGIN(label) ".pushsection __TEXT,__const\n.private_extern " label
#define INGOT_EMBED_END(label, bytes) ".popsection"
#define INGOT_EMBED_HIDDEN __attribute__((visibility("hidden")))
#elif defined(_WIN32)
#define INGOT_EMBED_BEGIN(label) ".section .rdata,\"dr\""
#define INGOT_EMBED_END(label, bytes) ".text"
#define INGOT_EMBED_HIDDEN
#elif defined(__wasm__)
#define INGOT_EMBED_BEGIN(label) ".section .rodata." label ",\"\",@\n.type " label ",@object\n.hidden " label
#define INGOT_EMBED_END(label, bytes) ".size " label ", " bytes
#define INGOT_EMBED_HIDDEN __attribute__((visibility("hidden")))
#else
#define INGOT_EMBED_BEGIN(label) ".pushsection .rodata." label ",\"a\"\n.hidden " label
#define INGOT_EMBED_END(label, bytes) ".popsection"
#define INGOT_EMBED_HIDDEN __attribute__((visibility("hidden")))
#endif

// Clang's assembler cannot test a distance, but it refuses to move backwards.
#ifdef __clang__
#define INGOT_EMBED_CHECK(label, bytes) ".L" label ":\n.org 2 * (.L" label " - " label ") - " bytes "\n"
#else
#define INGOT_EMBED_CHECK(label, bytes) \
  ".if . - " label " - " bytes "\n.error \"the file of embedded weights is cut short\"\n.endif\n"
#endif

// Defines the array `name`. A file with fewer than `bytes` stops the build.
#define INGOT_EMBED_FILE(name, label, bytes)                                                              \
  __asm__(INGOT_EMBED_BEGIN(label) "\n.globl " label "\n.balign 64\n" label                               \
                                   ":\n.incbin \"" INGOT_EMBEDDED_FILE "\", 0, " #bytes                   \
                                   "\n" INGOT_EMBED_CHECK(label, #bytes) INGOT_EMBED_END(label, #bytes)); \
  INGOT_EMBED_HIDDEN extern const char name[] __asm__(label)

namespace ingot::rt {

// Has the system take the whole pages of an embedded parameter out of memory. It reads them from the
// program's file again if they are needed. MADV_DONTNEED would lose them where a packer has unpacked the
// program.
INGOT_ANY_CPU static inline void page_out_member([[maybe_unused]] const void* params,
                                                 [[maybe_unused]] std::size_t offset,
                                                 [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_PAGEOUT
  const std::size_t page = getauxval(AT_PAGESZ);
  char* const start = const_cast<char*>(static_cast<const char*>(params)) + offset;
  const std::size_t before = (0 - reinterpret_cast<std::uintptr_t>(start)) % page;
  if (bytes >= before + page) madvise(start + before, (bytes - before) / page * page, MADV_PAGEOUT);
#endif
}

}  // namespace ingot::rt
