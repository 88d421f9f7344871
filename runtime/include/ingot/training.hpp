// All that a training program needs beside its generated header. Link ingot::training.
#pragma once

#include "ingot/checkpoint.hpp"
#include "ingot/optimiser.hpp"
#include "ingot/schedule.hpp"
#include "ingot/weights.hpp"
