#include "ingot/optimiser.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <limits>
#include <utility>

#include "files/failure.hpp"
#include "ingot/kernels/scope.hpp"
#include "training/methods.hpp"
#include "training/selection.hpp"
#include "training/tasks.hpp"

namespace ingot {
namespace {

using training::Chunk;
using training::Parameter;
using training::Task;

// With less to do, waking a thread costs more than it saves.
constexpr std::size_t min_bytes_per_thread = 64 * 1024;

// The optimiser's state in one block, with a table like a generated struct's.
class StateBlock {
 public:
  // Returns the new tensor's offset. Pointers into the block hold once the last tensor has been added.
  std::size_t add(std::string name, TensorInfo like) {
    like.name = names_.emplace_back(std::move(name));
    like.offset = lines_ * sizeof(Line);
    lines_ += (like.bytes() + sizeof(Line) - 1) / sizeof(Line);
    return table_.emplace_back(like).offset;
  }
  void allocate() { data_.resize(lines_); }

  [[nodiscard]] std::byte* at(std::size_t offset) {
    return reinterpret_cast<std::byte*>(data_.data()) + offset;
  }
  [[nodiscard]] Members members() { return {table_, at(0), {}, spare}; }

  std::vector<std::string> spare;

 private:
  struct alignas(64) Line {
    std::byte bytes[64];
  };

  std::deque<std::string> names_;
  std::vector<TensorInfo> table_;
  std::size_t lines_ = 0;
  std::vector<Line> data_;
};

}  // namespace

class Optimiser::Implementation {
 public:
  Implementation(Members params, ConstMembers grads, const Method& method, const OptimiserOptions& options)
      : learning_rate(std::visit([](const auto& chosen) { return chosen.learning_rate; }, method)),
        method_(method),
        name_(options.name),
        max_grad_norm_(options.max_grad_norm),
        threads_(options.threads) {
    const double weight_decay = std::visit([](const auto& chosen) { return chosen.weight_decay; }, method);
    set_up_ = training::validate(method);
    if (max_grad_norm_ && !(*max_grad_norm_ > 0)) set_up_ = Result::failure("max_grad_norm must be above 0");
    if (threads_.count < 1) set_up_ = Result::failure("it needs at least 1 thread");
    training::Selection selection;
    if (set_up_) set_up_ = training::select(params, grads, options, weight_decay, selection);
    parameters_ = std::move(selection.parameters);
    if (std::holds_alternative<Ranger>(method) && std::ranges::any_of(parameters_, &Parameter::is_sparse))
      set_up_ = Result::failure("Ranger moves all weights at each lookahead, so it has no sparse setting");
    lay_out(selection.idle);
  }

  Result status() const {
    if (!set_up_) return failure(set_up_.message());
    if (const Status schedule = learning_rate.status(); !schedule) return failure(schedule.message());
    return {};
  }

  Result step() {
    if (Result ready = status(); !ready) return ready;
    const std::int64_t taken = steps();
    if (taken < 0 || taken == std::numeric_limits<std::int64_t>::max()) {
      return failure("its step count is " + std::to_string(taken) + ", so its checkpoint was damaged");
    }
    const double rate = learning_rate(taken);
    if (!(rate >= 0 && std::isfinite(rate))) {
      return failure("the learning rate must be finite and at least 0, but is " + std::to_string(rate));
    }

    // The moments of weights that get no gradient decay into denormals, which are very slow.
    const rt::FlushDenormals flush;
    for_each_task([&](Task& task) { task.measure(loops_); });
    grad_norm = 0;
    for (const Task& task : tasks_) {
      if (task.grad_norm != 0) grad_norm = std::hypot(grad_norm, task.grad_norm);
    }
    if (!std::isfinite(grad_norm)) return failure(not_finite_message());

    plan_updates(taken + 1, rate);
    for_each_task([&](Task& task) {
      // Not at construction: the weights may have been initialised or loaded since.
      if (taken == 0) task.start_slow_weights();
      task.apply(loops_, updates_[task.parameter]);
    });
    set_steps(taken + 1);
    return {};
  }

  [[nodiscard]] std::int64_t steps() {
    std::int64_t count = 0;
    std::memcpy(&count, state.at(steps_offset_), sizeof count);
    return count;
  }

  Schedule learning_rate;
  StateBlock state;
  double grad_norm = 0;

 private:
  void set_steps(std::int64_t count) { std::memcpy(state.at(steps_offset_), &count, sizeof count); }

  Result failure(const std::string& cause) const { return Result::failure(name_ + ": " + cause); }

  void lay_out(std::span<const std::string_view> idle) {
    struct Slot {
      bool needed;
      const char* folder;
      std::byte* Chunk::*pointer;
      std::vector<std::size_t> offsets{};  // one for each parameter
    };
    const training::MethodTraits traits = training::traits_of(method_);
    Slot slots[] = {{traits.first_moment, "first_moment/", &Chunk::first_moment},
                    {traits.second_moment, "second_moment/", &Chunk::second_moment},
                    {traits.slow_weights, "slow_weights/", &Chunk::slow_weights}};

    const std::string folder = "ingot/" + std::string(traits.name) + "/" + name_ + "/";
    steps_offset_ = state.add(folder + "steps", {"", DType::i64});
    for (Slot& slot : slots) {
      if (!slot.needed) continue;
      // Checkpoints of release 0.1 have slots for parameters that the loss does not reach.
      for (const std::string_view name : idle) state.spare.push_back((folder + slot.folder).append(name));
      for (const Parameter& parameter : parameters_) {
        slot.offsets.push_back(
            state.add((folder + slot.folder).append(parameter.info->name), *parameter.info));
      }
    }
    state.allocate();

    std::size_t total_bytes = 0;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Parameter& parameter = parameters_[index];
      const bool is_double = parameter.info->dtype == DType::f64 || parameter.info->dtype == DType::c128;
      const std::size_t bytes = parameter.info->bytes();
      Chunk whole{is_double, bytes / (is_double ? sizeof(double) : sizeof(float)), parameter.weights,
                  parameter.grads};
      for (const Slot& slot : slots) {
        if (slot.needed) whole.*slot.pointer = state.at(slot.offsets[index]);
      }
      Task::cut(index, parameter, whole, tasks_);
      total_bytes += bytes;
    }
    parts_ =
        std::max<std::size_t>(1, std::min<std::size_t>(threads_.count, total_bytes / min_bytes_per_thread));
    updates_.resize(parameters_.size());
  }

  // Threads take turns, as the touched rows of a table lie close together.
  template <class Work>
  void for_each_task(Work work) {
    constexpr std::size_t turn = 4;
    rt::parallel(threads_, static_cast<int>(parts_), [&](int part) {
      for (std::size_t first = part * turn; first < tasks_.size(); first += parts_ * turn) {
        for (std::size_t index = first; index < std::min(first + turn, tasks_.size()); ++index)
          work(tasks_[index]);
      }
    });
  }

  void plan_updates(std::int64_t number, double rate) {
    constexpr double norm_epsilon = 1e-6;  // PyTorch's
    const double grad_scale =
        max_grad_norm_ ? std::min(1.0, *max_grad_norm_ / (grad_norm + norm_epsilon)) : 1.0;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
      const Parameter& parameter = parameters_[index];
      training::Update& update = updates_[index];
      update = training::update_for(method_, {number, rate * parameter.learning_rate_scale,
                                              parameter.weight_decay, parameter.is_sparse});
      update.grad_scale = grad_scale;
      update.min = parameter.min;
      update.max = parameter.max;
    }
  }

  [[nodiscard]] std::string not_finite_message() const {
    std::string names;
    std::optional<std::size_t> last;
    for (const Task& task : tasks_) {
      if (std::isfinite(task.grad_norm) || task.parameter == last) continue;
      names += (last ? ", " : " in ") + files::quote(parameters_[task.parameter].info->name);
      last = task.parameter;
    }
    return "the gradient is not finite" + names + "; the step changed nothing";
  }

  Method method_;
  std::string name_;
  std::optional<double> max_grad_norm_;
  Threads threads_;
  training::Loops loops_ = training::supported_loops().back();
  Result set_up_;
  std::vector<Parameter> parameters_;
  std::vector<training::Update> updates_;  // one for each parameter
  std::vector<Task> tasks_;
  std::size_t parts_ = 1;
  std::size_t steps_offset_ = 0;
};

Optimiser::Optimiser(Members params, ConstMembers grads, const Method& method,
                     const OptimiserOptions& options)
    : implementation_(std::make_unique<Implementation>(params, grads, method, options)) {}
Optimiser::Optimiser(Optimiser&& other) noexcept = default;
Optimiser& Optimiser::operator=(Optimiser&& other) noexcept = default;
Optimiser::~Optimiser() = default;

Result Optimiser::status() const { return implementation_->status(); }
Result Optimiser::step() { return implementation_->step(); }
std::int64_t Optimiser::steps() const { return implementation_->steps(); }
double Optimiser::grad_norm() const { return implementation_->grad_norm; }
double Optimiser::learning_rate() const { return implementation_->learning_rate(steps()); }
void Optimiser::set_learning_rate(Schedule schedule) { implementation_->learning_rate = std::move(schedule); }
Members Optimiser::members() { return implementation_->state.members(); }
ConstMembers Optimiser::members() const { return implementation_->state.members(); }

}  // namespace ingot
