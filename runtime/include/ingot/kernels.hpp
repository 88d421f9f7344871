// Everything that generated code is written against.
#pragma once

#include "ingot/kernels/accumulator.hpp"
#include "ingot/kernels/bands.hpp"
#include "ingot/kernels/cpu.hpp"
#include "ingot/kernels/dim_finder.hpp"
#include "ingot/kernels/init.hpp"
#include "ingot/kernels/map.hpp"
#include "ingot/kernels/math.hpp"
#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/prefetch.hpp"
#include "ingot/kernels/preparing.hpp"
#include "ingot/kernels/product.hpp"
#include "ingot/kernels/routed.hpp"
#include "ingot/kernels/saturation.hpp"
#include "ingot/kernels/sparse.hpp"
#include "ingot/kernels/sparse_outer.hpp"
#include "ingot/kernels/tiles.hpp"
