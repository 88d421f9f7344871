// What `prepare` needs beside its kernels: its parameters, its temporaries, and the name of its layout.
#pragma once

#include <cstdlib>

#include "ingot/kernels/cpu.hpp"
#include "ingot/snapshot.hpp"
#include "ingot/workspace_needs.hpp"

namespace ingot::rt {

// The two halves of a ParamSource whose owner is a whole Params.
INGOT_ANY_CPU static inline const void* lend_member(const void* params, std::size_t offset) {
  return static_cast<const std::byte*>(params) + offset;
}
INGOT_ANY_CPU static inline void keep_member(const void* /*params*/, std::size_t /*offset*/,
                                             std::size_t /*bytes*/) {}

// Callers never see this message: the ParamSource knows the cause, and reports that instead.
constexpr Status unreadable_parameter = Status::failure("a parameter cannot be read");

// Packed matrices are laid out for the registers and instructions of this build.
#define INGOT_QUOTE(token) #token
#define INGOT_NAME_OF(macro) INGOT_QUOTE(macro)
static inline ingot::detail::SnapshotFormat snapshot_format(std::uint64_t code, std::size_t index_bytes,
                                                            std::size_t tensor_bytes) {
  static_assert(std::size(cpu::features) <= 64);
  std::uint64_t features = 0;
  for (const cpu::Feature& feature : cpu::features) features = 2 * features + (feature.is_needed ? 1 : 0);
  return {code, INGOT_NAME_OF(INGOT_SET), features, index_bytes, tensor_bytes};
}
#undef INGOT_NAME_OF
#undef INGOT_QUOTE

inline namespace INGOT_ISA {

template <class T>
INGOT_INLINE const T* borrow(const ingot::detail::ParamSource& source, std::size_t offset) {
  return static_cast<const T*>(source.lend(source.owner, offset));
}

INGOT_INLINE void give_back(const ingot::detail::ParamSource& source, std::size_t offset, std::size_t bytes) {
  source.take_back(source.owner, offset, bytes);
}

// Memory for one call. A little fits on the stack, so that a small net's `prepare` does not allocate.
template <std::size_t Bytes>
class Temporaries {
 public:
  INGOT_INLINE Temporaries() : block_(allocates ? std::malloc(Bytes + alignment) : stack_) {}
  Temporaries(const Temporaries&) = delete;
  Temporaries& operator=(const Temporaries&) = delete;
  INGOT_INLINE ~Temporaries() {
    if constexpr (allocates) std::free(block_);
  }

  INGOT_INLINE explicit operator bool() const { return block_ != nullptr; }

  template <class T>
  [[nodiscard]] INGOT_INLINE T* buffer(Index offset) {
    const std::size_t padding = (0 - reinterpret_cast<std::uintptr_t>(block_)) % alignment;
    return reinterpret_cast<T*>(static_cast<std::byte*>(block_) + padding + offset);
  }

 private:
  static constexpr std::size_t alignment = WorkspaceNeeds::alignment;
  static constexpr bool allocates = Bytes > (8 << 10);

  std::byte stack_[allocates ? 1 : Bytes + alignment];
  void* block_;
};

}  // namespace INGOT_ISA
}  // namespace ingot::rt
