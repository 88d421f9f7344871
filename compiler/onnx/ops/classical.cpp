// What scikit-learn's linear models and MLPs need of the domain ai.onnx.ml.
#include <cmath>

#include "compiler/onnx/operators.hpp"

namespace ingot::onnx_import {
namespace {

// Such a model need not import the standard domain at all.
constexpr Index any_opset = 0;

Value numbers_in(const Operation& o, std::string_view name) {
  return reals(o.draft, o.attribute<Reals>(name));
}

Value features(const Operation& o) { return cast(o.input(0), DType::f32); }

Value linear_scores(const Operation& o, Index targets) {
  const Value x = o.input(0).rank() == 1 ? unsqueeze(features(o), {0}) : features(o);
  const Value weights = numbers_in(o, "coefficients");
  if (weights.dim(0) != x.dim(-1) * targets)
    refuse("it has {} coefficients for {} scores of {}", weights.size(0), targets, to_string(x.shape()));
  const Value scores = matmul(x, transpose(reshape(weights, {targets, x.dim(-1)}), {1, 0}));
  return o.has("intercepts") ? scores + numbers_in(o, "intercepts") : scores;
}

Value transformed(const Operation& o, const Value& scores) {
  const std::string_view transform = o.choice("post_transform", {"NONE", "LOGISTIC", "SOFTMAX"});
  if (transform == "NONE") return scores;
  return transform == "LOGISTIC" ? map("sigmoid", {scores}) : along("softmax", {scores}, -1);
}

Values classify(const Operation& o) {
  if (o.has("classlabels_strings")) refuse("its labels are text; fit the model to integer labels");
  const Value labels = integers(o.draft, o.attribute<Ints>("classlabels_ints"));
  const Value scores = linear_scores(o, labels.size(0));
  return {gather(labels, argmax(scores, -1), 0), transformed(o, scores)};
}

Value normalise(const Operation& o) {
  const Value x = features(o);
  const std::string_view norm = o.choice("norm", {"MAX", "L1", "L2"});
  const Value divisor = norm == "MAX"  ? reduce("max", x, {-1}, true)
                        : norm == "L1" ? reduce("sum", map("abs", {x}), {-1}, true)
                                       : reduce("norm", x, {-1}, true);
  return divided_by_norm(x, divisor);
}

Value scale(const Operation& o) {
  const Value centred = o.has("offset") ? features(o) - numbers_in(o, "offset") : features(o);
  return o.has("scale") ? centred * numbers_in(o, "scale") : centred;
}

Value impute(const Operation& o) {
  const Value x = o.input(0);
  const double missing = o.real("replaced_value_float", 0);
  const Value is_missing = std::isnan(missing) ? map("ne", {x, x}) : map("eq", {x, number(missing, x)});
  return where(is_missing, cast(numbers_in(o, "imputed_value_floats"), x.dtype()), x);
}

Value pick_features(const Operation& o) {
  const Value picked = gather(o.input(0), flatten(o.input(1), 0, o.input(1).rank()), -1);
  return picked.rank() == 1 ? unsqueeze(picked, {0}) : picked;
}

}  // namespace

Operators classical_operators() {
  using O = const Operation&;
  return {
      {"ai.onnx.ml.ArrayFeatureExtractor", 2, "", pick_features, any_opset},
      {"ai.onnx.ml.Binarizer", 1, "threshold",
       [](O o) { return cast(o.input(0) > o.real("threshold", 0), o.input(0).dtype()); }, any_opset},
      {"ai.onnx.ml.Imputer", 1, "imputed_value_floats replaced_value_float", impute, any_opset},
      {"ai.onnx.ml.LinearClassifier", 1,
       "classlabels_ints classlabels_strings coefficients intercepts multi_class post_transform", classify,
       any_opset},
      {"ai.onnx.ml.LinearRegressor", 1, "coefficients intercepts post_transform targets",
       [](O o) { return transformed(o, linear_scores(o, o.integer("targets", 1))); }, any_opset},
      {"ai.onnx.ml.Normalizer", 1, "norm", normalise, any_opset},
      {"ai.onnx.ml.Scaler", 1, "offset scale", scale, any_opset},
  };
}

}  // namespace ingot::onnx_import
