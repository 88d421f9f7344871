// An embedded snapshot of a graph with a custom op: docs/platforms.md and custom-ops.md.
#include "check.hpp"
#include "flash.hpp"
#include "flash_c.h"

int main() {
  constexpr flash::Workspace::Options options{.batch = 1, .serves = ingot::Serves::infer};
  static std::array<std::byte, flash::Workspace::bytes(options)> memory;
  flash::Workspace workspace{memory, options};
  const std::array<float, 3> x{1, -2, 2};
  std::array<float, 3> y{};
  flash::infer(flash::embedded_prepared(), {.x = x}, {.y = y}, workspace).or_exit();
  CHECK(are_near(y, {12, 21, 47}));

  static std::array<std::byte, FLASH_MOST_WORKSPACE_BYTES> memory_for_c;
  flash_workspace* for_c = flash_make_workspace(memory_for_c.data(), memory_for_c.size(), nullptr, nullptr);
  flash_inputs in{};
  in.x = {&x[2], 1};
  const flash_outputs out{.y = {y.data(), 1}};
  CHECK(flash_infer(flash_embedded_prepared(), &in, &out, for_c).code == INGOT_OK && is_near(y[0], 26));
}
