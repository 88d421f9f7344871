#include "compiler/cli/native/snapshot.hpp"

#include <dlfcn.h>

#include "codegen/c/emit.hpp"
#include "compiler/cli/native/toolchain.hpp"
#include "ingot/model.h"

namespace ingot::cli {
namespace {

struct alignas(INGOT_ALIGNMENT) AlignedBytes {
  std::array<std::byte, INGOT_ALIGNMENT> bytes{};
};

}  // namespace

std::vector<std::byte> scalar_snapshot(const ir::Compiled& compiled, const codegen::Weights& weights) {
  const auto library = build_scalar_library(codegen::emit(compiled, {}), codegen::emit_descriptor(compiled));
  void* const handle = dlopen(library.c_str(), RTLD_NOW);
  if (handle == nullptr) ir::fail("{}; name a C++ compiler for this machine in CXX_FOR_BUILD", dlerror());
  const ingot_model& model =
      *reinterpret_cast<decltype(&ingot_get_model)>(dlsym(handle, "ingot_get_model"))();

  std::vector<AlignedBytes> params(model.params_bytes / INGOT_ALIGNMENT + 1);
  std::vector<AlignedBytes> prepared(model.prepared_bytes / INGOT_ALIGNMENT + 1);
  for (const ingot_tensor& tensor : std::span(model.params.items, model.params.count)) {
    std::ranges::copy(weights.at({tensor.name, tensor.name_length}),
                      std::as_writable_bytes(std::span(params)).subspan(tensor.offset).begin());
  }
  if (const ingot_status status = model.prepare(params.data(), prepared.data()); status.code != INGOT_OK)
    ir::fail("{}", status.message);
  const auto snapshot =
      std::as_bytes(std::span(prepared)).first(std::max<Index>(compiled.preparation.snapshot_bytes, 1));
  return {snapshot.begin(), snapshot.end()};
}

}  // namespace ingot::cli
