// All that the sample needs of qemu's mps2-an386. A real board has its maker's code for this.
#pragma once

#include <cstdint>

namespace board {

void print(const char* text);
void print(std::int32_t number);

// The instructions run since the start, to within 40.
std::int32_t instructions();

// The program itself. Returns whether all went well.
bool run();

}  // namespace board
