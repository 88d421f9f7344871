// What any generated source may need. It adds the headers of the kernels that it calls.
#pragma once

#include "ingot/kernels/bands.hpp"
#include "ingot/kernels/cpu.hpp"
#include "ingot/kernels/dim_finder.hpp"
#include "ingot/kernels/init.hpp"
#include "ingot/kernels/map.hpp"
#include "ingot/kernels/math.hpp"
#include "ingot/kernels/math_inverse.hpp"
#include "ingot/kernels/prefetch.hpp"
#include "ingot/kernels/preparing.hpp"
#include "ingot/kernels/quantise.hpp"
#include "ingot/kernels/saturation.hpp"
#include "ingot/kernels/tiles.hpp"
