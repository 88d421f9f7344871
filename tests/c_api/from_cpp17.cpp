// A target that links a graph's API in C keeps its own standard.
#include <array>

#include "Plug-in_c.h"

static_assert(__cplusplus == 201703L);

int main() {
  plug_in_params params{};
  plug_in_prepared prepared{};
  std::array<unsigned char, PLUG_IN_MOST_WORKSPACE_BYTES> memory{};
  const std::array<float, PLUG_IN_X_SIZE> x{1, 2};
  std::array<float, PLUG_IN_Y_SIZE> y{};
  const plug_in_inputs in{{x.data(), x.size()}};
  const plug_in_outputs out{{y.data(), y.size()}, {}};
  plug_in_init_params(&params, 0);
  plug_in_prepare(&params, &prepared);
  plug_in_infer(&prepared, &in, &out, plug_in_make_workspace(memory.data(), memory.size(), nullptr, nullptr));
  return y[1] == 6 ? 0 : 1;
}
