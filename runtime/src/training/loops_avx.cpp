#include "training/loops.hpp"

namespace ingot::training {

Loops avx_loops() { return {grad_norm, apply}; }

}  // namespace ingot::training
