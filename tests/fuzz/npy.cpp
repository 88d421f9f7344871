#include "tests/fuzz/support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace ingot::fuzz;
  ingot::Tensor tensor;
  if (read_npy(saved_as("input.npy", text_of(data, size)), tensor)) {
    check_whole(tensor);
  } else {
    require(tensor == ingot::Tensor{}, "a refusal leaves the tensor alone");
  }
  return 0;
}
