// Small models written as text, and the importer's verdict on them.
#pragma once

#include <onnx/onnx_pb.h>

#include <functional>

#include "compiler/onnx/model.hpp"
#include "tests/onnx/support.hpp"

namespace ingot::onnx_import::testing {

using Edit = std::function<void(ONNX_NAMESPACE::GraphProto&)>;

// A model from ONNX's text format. A float initializer that lists no values gets varied ones.
std::filesystem::path save(const std::string& graph, const Edit& edit = {},
                           const std::filesystem::path& folder = scratch_folder());

Tensor floats(const Ints& shape, const Reals& values);
Tensor indices(const Ints& shape, const Ints& values);

// The message, or "accepted".
std::string refusal(const std::filesystem::path& path, const Options& options = {});
Options with(const std::function<void(Options&)>& set);

}  // namespace ingot::onnx_import::testing
