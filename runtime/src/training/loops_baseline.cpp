#include "training/loops.hpp"

namespace ingot::training {

Loops baseline_loops() { return {grad_norm, apply}; }

}  // namespace ingot::training
