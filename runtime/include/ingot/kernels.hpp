// Everything that generated code is written against.
#pragma once

#include "ingot/kernels/init.hpp"
#include "ingot/kernels/map.hpp"
#include "ingot/kernels/math.hpp"
#include "ingot/kernels/tiles.hpp"
