// Optimisers for any generated Params and Grads.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ingot/members.hpp"
#include "ingot/result.hpp"
#include "ingot/schedule.hpp"
#include "ingot/threads.hpp"

namespace ingot {

// Sgd, AdamW and RAdam have the formulas and defaults of their namesakes in torch.optim.
struct Sgd {
  Schedule learning_rate = 1e-3;
  double weight_decay = 0;
  double momentum = 0;
  bool nesterov = false;
};

struct AdamW {
  Schedule learning_rate = 1e-3;
  double weight_decay = 1e-2;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
};

struct RAdam {
  Schedule learning_rate = 1e-3;
  double weight_decay = 0;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  bool decoupled_weight_decay = false;
};

// RAdam with decoupled decay, under Lookahead: after each `lookahead_period` steps, a slow copy of the
// weights moves `lookahead_rate` of the way towards them, and they restart from it.
struct Ranger {
  Schedule learning_rate = 1e-3;
  double weight_decay = 0;
  double beta1 = 0.95;
  double beta2 = 0.999;
  double epsilon = 1e-5;
  int lookahead_period = 6;
  double lookahead_rate = 0.5;
};

// Overrides for the parameters whose names match. Where several match, the last that sets a field decides it.
struct ParameterSetting {
  std::string pattern{};  // `*` stands for any run of characters
  std::optional<double> learning_rate_scale{};
  std::optional<double> weight_decay{};
  std::optional<double> min{};  // the weights are clipped to [min, max] after each step
  std::optional<double> max{};
  std::optional<bool> frozen{};
  // As torch.optim.SparseAdam: the rows that have no gradient keep their weights and moments.
  std::optional<bool> sparse{};
};

struct OptimiserOptions {
  // An entry's `trained`; else all that a loss reaches.
  std::optional<std::span<const std::string_view>> trained{};
  std::vector<ParameterSetting> settings{};
  std::optional<double> max_grad_norm{};  // as torch.nn.utils.clip_grad_norm_, but Grads stays as it is
  Threads threads{};                      // the result does not depend on them
  std::string name = "optimiser";         // tells optimisers apart in a checkpoint
};

// Keeps pointers to the parameters and gradients, which must outlive it.
class Optimiser {
 public:
  using Method = std::variant<Sgd, AdamW, RAdam, Ranger>;

  template <TensorStruct Params, TensorStruct Grads>
  Optimiser(Params& params, Grads& grads, const Method& method, const OptimiserOptions& options = {})
      : Optimiser(members_of(params), members_of(grads), method, options) {}
  Optimiser(Members params, ConstMembers grads, const Method& method, const OptimiserOptions& options = {});
  Optimiser(Optimiser&& other) noexcept;
  Optimiser& operator=(Optimiser&& other) noexcept;
  ~Optimiser();

  // Fails if the settings are impossible or a pattern matches nothing. Every `step` then fails likewise.
  Result status() const;

  // Updates the parameters, without allocating. If a gradient is not finite it fails and changes nothing.
  Result step();

  // The number of successful steps.
  [[nodiscard]] std::int64_t steps() const;
  // What the last call of `step` saw, before clipping.
  [[nodiscard]] double grad_norm() const;
  // The rate of the next step.
  [[nodiscard]] double learning_rate() const;
  void set_learning_rate(Schedule schedule);

  // Its state, for checkpoints and broadcasts.
  [[nodiscard]] Members members();
  [[nodiscard]] ConstMembers members() const;

 private:
  class Implementation;
  std::unique_ptr<Implementation> implementation_;
};

}  // namespace ingot
