// Everything that generated code is written against.
#pragma once

#include "ingot/kernels/map.hpp"
#include "ingot/kernels/math.hpp"
