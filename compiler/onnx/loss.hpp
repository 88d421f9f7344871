// The loss that --loss appends.
#pragma once

#include "compiler/onnx/printer.hpp"

namespace ingot::onnx_import {

// Declares the input "target". Refuses a trained parameter whose gradient would always be zero.
Value append_loss(Loss kind, const NamedValue& output);

}  // namespace ingot::onnx_import
