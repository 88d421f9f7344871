#include "compiler/custom/lifter.hpp"

namespace ingot::custom {

std::unique_ptr<Lifter> make_lifter(Headers /*headers*/) {
  ir::fail(
      "custom ops need Clang's libTooling, and this ingot was built without it; install libclang-dev, "
      "libclang-cpp-dev and llvm-dev, and build it again");
}

}  // namespace ingot::custom
