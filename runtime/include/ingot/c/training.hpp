// A descriptor's functions for optimisers and checkpoints. They need the library ingot::training.
#pragma once

#include "ingot/c/files.hpp"
#include "ingot/checkpoint.hpp"
#include "ingot/optimiser.hpp"

struct ingot_optimiser {
  explicit ingot_optimiser(ingot_thread_pool given) : pool(given) {}

  ingot::c::CallersPool pool;
  std::optional<ingot::Optimiser> optimiser;
};

namespace ingot::c {

// Calls visit(own, option) for each setting that a method has.
template <class Method, class Options, class Visit>
void for_each_setting(Method& own, Options& options, const Visit& visit) {
  visit(own.weight_decay, options.weight_decay);
  if constexpr (requires { own.momentum; }) {
    visit(own.momentum, options.momentum);
    visit(own.nesterov, options.nesterov);
  } else {
    visit(own.beta1, options.beta1);
    visit(own.beta2, options.beta2);
    visit(own.epsilon, options.epsilon);
  }
  if constexpr (requires { own.decoupled_weight_decay; })
    visit(own.decoupled_weight_decay, options.decoupled_weight_decay);
  if constexpr (requires { own.lookahead_rate; }) {
    visit(own.lookahead_period, options.lookahead_period);
    visit(own.lookahead_rate, options.lookahead_rate);
  }
}

inline Optimiser::Method method_numbered(std::int32_t method) {
  if (method == INGOT_SGD) return Sgd{};
  if (method == INGOT_RADAM) return RAdam{};
  if (method == INGOT_RANGER) return Ranger{};
  return AdamW{};
}

inline ingot_optimiser_options optimiser_defaults(std::int32_t method) {
  ingot_optimiser_options options{};
  options.method = method;
  std::visit(
      [&](const auto& own) {
        options.learning_rate = own.learning_rate(0);
        for_each_setting(own, options, [](auto setting, auto& option) { option = setting; });
      },
      method_numbered(method));
  return options;
}

inline ParameterSetting setting_from(const ingot_parameter_setting& given) {
  const auto optional = [](const auto* x) { return x != nullptr ? std::optional(*x) : std::nullopt; };
  return {given.pattern != nullptr ? given.pattern : "",
          optional(given.learning_rate_scale),
          optional(given.weight_decay),
          optional(given.min),
          optional(given.max),
          optional(given.frozen),
          optional(given.sparse)};
}

// A null list is an empty one.
template <class T>
static std::span<const T> list_at(const T* items, std::size_t count) {
  return {items, items != nullptr ? count : 0};
}

inline Needed need_optimiser(const ingot_optimiser* x) { return {x != nullptr, "the optimiser is null"}; }

inline ingot_status step(ingot_optimiser* x) {
  return allocating({need_optimiser(x)}, INGOT_BAD_DATA, [=] { return x->optimiser->step(); });
}

inline ingot_status set_learning_rate(ingot_optimiser* x, double rate) {
  return allocating({need_optimiser(x)}, INGOT_REFUSED, [=] {
    x->optimiser->set_learning_rate(rate);
    return Result{};
  });
}

namespace {

template <class Params, class Grads, class State>
struct Training {
  using Files = WeightFiles<Params, State>;

  static ingot_status make_optimiser(const ingot_model* model, const ingot_entry* entry, void* params,
                                     const void* grads, const ingot_optimiser_options* given,
                                     ingot_optimiser** result) {
    const Needed need_options{given != nullptr && INGOT_SGD <= given->method && given->method <= INGOT_RANGER,
                              "the optimiser's options are null, or name no method"};
    const Needed need_others{model != nullptr && entry != nullptr && result != nullptr,
                             "the model, the entry or the place for the optimiser is null"};
    return allocating(
        {need_params(params), need_grads(grads), need_options, need_others}, INGOT_REFUSED, [=] {
          Optimiser::Method method = method_numbered(given->method);
          std::visit(
              [&](auto& own) {
                own.learning_rate = given->learning_rate;
                for_each_setting(own, *given, [](auto& setting, auto option) { setting = option; });
              },
              method);
          std::vector<std::string_view> trained;
          for (const std::size_t place : std::span(entry->trained, entry->trained_count))
            trained.emplace_back(model->grads.items[place].name, model->grads.items[place].name_length);
          auto made = std::make_unique<ingot_optimiser>(given->pool);
          OptimiserOptions options{.trained = trained, .threads = made->pool.threads(given->threads)};
          if (given->max_grad_norm != 0) options.max_grad_norm = given->max_grad_norm;
          if (given->name != nullptr) options.name = given->name;
          for (const auto& setting : list_at(given->settings, given->setting_count))
            options.settings.push_back(setting_from(setting));
          Result status =
              made->optimiser
                  .emplace(members_of(as<Params>(params)), members_of(as<Grads>(grads)), method, options)
                  .status();
          if (status) *result = made.release();
          return status;
        });
  }

  template <auto Transfer, class Void>
  static ingot_status checkpoint(const char* path, Void* params, Void* state, const ingot_progress* given) {
    const auto optimisers = list_at(or_zeros(given).optimisers, or_zeros(given).optimiser_count);
    const auto counters = list_at(or_zeros(given).counters, or_zeros(given).counter_count);
    bool are_given = true;
    for (const ingot_optimiser* x : optimisers) are_given = are_given && x != nullptr;
    for (const auto& [name, value] : counters) are_given = are_given && name != nullptr && value != nullptr;
    const Needed need_progress{are_given, "an optimiser, or a counter's name or value, is null"};
    return allocating({need_path(path), need_params(params), Files::need_any_state(state), need_progress},
                      INGOT_FILE_ERROR, [=] {
                        auto parts = Files::parts(params, state);
                        for (ingot_optimiser* x : optimisers) parts.push_back(x->optimiser->members());
                        std::vector<Counter> kept;
                        kept.reserve(counters.size());
                        for (const auto& [name, value] : counters)
                          parts.push_back(kept.emplace_back(name, *value).members());
                        return Transfer(path, detail::Contents::checkpoint, parts);
                      });
  }

  static constexpr ingot_training functions{
      optimiser_defaults,
      make_optimiser,
      [](ingot_optimiser* x) { delete x; },
      step,
      [](const ingot_optimiser* x) { return x != nullptr ? x->optimiser->steps() : 0; },
      [](const ingot_optimiser* x) { return x != nullptr ? x->optimiser->grad_norm() : 0; },
      set_learning_rate,
      checkpoint<detail::save_members, const void>,
      checkpoint<detail::load_members, void>};
};

}  // namespace
}  // namespace ingot::c
