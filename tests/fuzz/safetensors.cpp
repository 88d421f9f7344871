#include "tests/fuzz/support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ingot::fuzz;
  // An input may be an index, and then finds this shard beside it.
  static const bool has_shard{
      write_safetensors("shard", ingot::TensorFile{{{"a", {ingot::DType::u8, {0}, {}}}}, {}})};
  require(has_shard, "the working directory takes files");
  ingot::TensorFile file;
  if (read_safetensors(saved_as("input.safetensors", text_of(data, size)), file)) {
    for (const auto& [name, tensor] : file.tensors) check_whole(tensor);
  } else {
    require(file.tensors.empty() && file.metadata.empty(), "a refusal leaves the tensors alone");
  }
  return 0;
}
