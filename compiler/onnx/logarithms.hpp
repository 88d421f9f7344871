// The logarithm, written so that a sum of exponentials beneath it does not overflow.
#pragma once

#include "compiler/onnx/draft.hpp"

namespace ingot::onnx_import {

Value logarithm(const Value& x);

}  // namespace ingot::onnx_import
