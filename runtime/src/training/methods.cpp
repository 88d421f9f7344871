#include "training/methods.hpp"

#include <cmath>
#include <variant>

namespace ingot::training {
namespace {

MethodTraits traits(const Sgd& sgd) { return {"sgd", sgd.momentum != 0}; }
MethodTraits traits(const AdamW& /*adam*/) { return {"adamw", true, true}; }
MethodTraits traits(const RAdam& /*radam*/) { return {"radam", true, true}; }
MethodTraits traits(const Ranger& /*ranger*/) { return {"ranger", true, true, true}; }

bool is_decay_rate(double value) { return value >= 0 && value < 1; }

Status check(const Sgd& sgd) {
  if (!is_decay_rate(sgd.momentum)) return Status::failure("momentum must be at least 0 and below 1");
  if (sgd.nesterov && sgd.momentum == 0) return Status::failure("nesterov needs a momentum above 0");
  return {};
}

template <class Adam>
Status check(const Adam& adam) {
  if (!is_decay_rate(adam.beta1)) return Status::failure("beta1 must be at least 0 and below 1");
  if (!is_decay_rate(adam.beta2)) return Status::failure("beta2 must be at least 0 and below 1");
  // A smaller epsilon vanishes in f32, and a gradient of zero would then give 0 / 0.
  if (!(adam.epsilon >= 1e-30 && std::isfinite(adam.epsilon))) {
    return Status::failure("epsilon must be finite and at least 1e-30");
  }
  return {};
}

Status check(const Ranger& ranger) {
  if (ranger.lookahead_period < 1) return Status::failure("lookahead_period must be at least 1");
  if (!(ranger.lookahead_rate > 0 && ranger.lookahead_rate <= 1)) {
    return Status::failure("lookahead_rate must be above 0 and at most 1");
  }
  return check<Ranger>(ranger);
}

Update coefficients(const Sgd& sgd, const Step& step) {
  Update update;
  update.coupled_decay = step.weight_decay;
  update.first_keep = sgd.momentum;
  update.nesterov = sgd.nesterov;
  update.step_size = step.learning_rate;
  return update;
}

double bias_correction(double beta, const Step& step) {
  return 1 - std::pow(beta, static_cast<double>(step.number));
}

// What Adam's relatives share: both moments, and a step along the first.
template <class Adam>
Update moments(const Adam& adam, const Step& step, bool decoupled_decay) {
  Update update;
  update.first_keep = adam.beta1;
  update.first_take = 1 - adam.beta1;
  update.second_keep = adam.beta2;
  update.second_take = 1 - adam.beta2;
  update.step_size = step.learning_rate / bias_correction(adam.beta1, step);
  if (decoupled_decay) {
    update.weight_keep = 1 - step.learning_rate * step.weight_decay;
  } else {
    update.coupled_decay = step.weight_decay;
  }
  return update;
}

Update coefficients(const AdamW& adam, const Step& step) {
  // m / (sqrt(v) / root + epsilon) = root * m / (sqrt(v) + root * epsilon)
  const double root = std::sqrt(bias_correction(adam.beta2, step));
  Update update = moments(adam, step, true);
  update.adaptive = true;
  update.step_size *= root;
  update.epsilon = step.is_sparse ? adam.epsilon : adam.epsilon * root;  // where SparseAdam has it
  return update;
}

// RAdam divides by the second moment only once that rests on enough samples, and then damps the step.
template <class Adam>
Update rectified(const Adam& adam, const Step& step, bool decoupled_decay) {
  const double correction = bias_correction(adam.beta2, step);
  const double limit = 2 / (1 - adam.beta2) - 1;
  const double samples = limit - 2 * static_cast<double>(step.number) * (1 - correction) / correction;
  Update update = moments(adam, step, decoupled_decay);
  if (samples > 5) {
    const double variance_ratio =
        (samples - 4) * (samples - 2) * limit / ((limit - 4) * (limit - 2) * samples);
    update.adaptive = true;
    update.step_size *= std::sqrt(variance_ratio * correction);
    update.epsilon = adam.epsilon;
  }
  return update;
}

Update coefficients(const RAdam& radam, const Step& step) {
  return rectified(radam, step, radam.decoupled_weight_decay);
}

Update coefficients(const Ranger& ranger, const Step& step) {
  Update update = rectified(ranger, step, true);
  if (step.number % ranger.lookahead_period == 0) update.lookahead_rate = ranger.lookahead_rate;
  return update;
}

}  // namespace

MethodTraits traits_of(const Optimiser::Method& method) {
  return std::visit([](const auto& chosen) { return traits(chosen); }, method);
}

Status validate(const Optimiser::Method& method) {
  return std::visit([](const auto& chosen) { return check(chosen); }, method);
}

Update update_for(const Optimiser::Method& method, const Step& step) {
  return std::visit([&](const auto& chosen) { return coefficients(chosen, step); }, method);
}

}  // namespace ingot::training
