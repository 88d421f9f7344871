// How the runtime has a generated source fill a snapshot, from weights that need not be in memory together.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ingot::detail {

// Lends `prepare` one parameter at a time, which it names by its offset in Params. It has no virtual
// functions, since the linker would share those among sources that are built for different instruction sets.
struct ParamSource {
  const void* owner;
  const void* (*lend)(const void* owner, std::size_t offset);  // null on failure
  void (*take_back)(const void* owner, std::size_t offset, std::size_t bytes);
};

// What tells whether the bytes of one program's Prepared mean the same to another.
struct SnapshotFormat {
  std::uint64_t code = 0;  // a checksum of the generated code and of its release
  const char* instruction_set = "";
  std::uint64_t features = 0;    // those of that set which the build may use
  std::size_t index_bytes = 0;   // the first bytes, which may hold indices that `infer` trusts
  std::size_t tensor_bytes = 0;  // all bytes but the flags at the end
};

}  // namespace ingot::detail
