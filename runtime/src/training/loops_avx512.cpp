#include "training/loops.hpp"

namespace ingot::training {

Loops avx512_loops() { return {grad_norm, apply}; }

}  // namespace ingot::training
