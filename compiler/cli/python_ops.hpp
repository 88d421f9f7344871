// The source of python/ingot/ops.py, from the op table.
#pragma once

#include <string>

namespace ingot::cli {

std::string python_ops();

}  // namespace ingot::cli
