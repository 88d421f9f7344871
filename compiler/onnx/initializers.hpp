// Declares each initializer as a parameter or as a constant.
#pragma once

#include "compiler/onnx/draft.hpp"
#include "compiler/onnx/selection.hpp"

namespace ingot::onnx_import {

class Initializers {
 public:
  Initializers(const Model& model, const Options& options)
      : model_(model), options_(options), uses_(model.graph), selection_(model, uses_, options) {}

  [[nodiscard]] const Selection& selection() const { return selection_; }
  Value declare(const Initializer& initializer, Draft& draft) const;

 private:
  Value declare_stored(const Initializer& initializer, Draft& draft) const;
  [[nodiscard]] bool is_constant(const Initializer& initializer, const Draft& draft) const;
  [[nodiscard]] std::string init(const Initializer& initializer) const;

  const Model& model_;
  const Options& options_;
  Uses uses_;
  Selection selection_;
};

}  // namespace ingot::onnx_import
