#include <cstdio>

#include "first.hpp"
#include "renamed.hpp"

namespace {

constexpr std::array x = {-1.0F, 2.0F};

template <class Params, class Prepared, class Inputs, class Outputs, class Workspace>
bool print_inference() {
  static Params params;
  static Prepared prepared;
  Workspace workspace{ingot::Threads{2}};
  std::array<float, 2> y{};
  init(params, 0);
  if (!prepare(params, prepared) || !infer(prepared, Inputs{.x = x}, Outputs{.y = y}, workspace))
    return false;
  return std::printf("[%g %g]", y[0], y[1]) > 0;
}

}  // namespace

bool print_both() {
  return print_inference<first::Params, first::Prepared, first::Inputs, first::Outputs, first::Workspace>() &&
         print_inference<renamed::Params, renamed::Prepared, renamed::Inputs, renamed::Outputs,
                         renamed::Workspace>();
}
