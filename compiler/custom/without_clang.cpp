#include "compiler/custom/lifter.hpp"
#include "compiler/custom/verify.hpp"

namespace ingot::custom {
namespace {

[[noreturn]] void refuse(std::string_view feature) {
  ir::fail(
      "{} needs Clang's libTooling, and this ingot was built without it; install libclang-dev, "
      "libclang-cpp-dev and llvm-dev, and build it again",
      feature);
}

}  // namespace

std::unique_ptr<Lifter> make_lifter(const Headers& /*headers*/) { refuse("the op 'custom'"); }

void verify_source(const SourceFile& /*source*/, const SourceFile& /*header*/,
                   const std::vector<std::filesystem::path>& /*include_directories*/) {
  refuse("--verify");
}

}  // namespace ingot::custom
