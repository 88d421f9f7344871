#include "passes/snapshot/order.hpp"

#include <deque>
#include <numeric>

#include "ir/program/footprint.hpp"

namespace ingot::passes {
namespace {

class FrugalOrder {
 public:
  FrugalOrder(const std::vector<Buffer>& buffers, const Block& kernels)
      : tasks_(kernels.size()), users_(buffers.size()) {
    // Each buffer's last writer, and its readers since then.
    std::vector<std::optional<std::size_t>> writer(buffers.size());
    std::vector<std::vector<std::size_t>> readers(buffers.size());
    for (std::size_t index = 0; index < kernels.size(); ++index) {
      const Footprint footprint(kernels[index]);
      Task& task = tasks_[index];
      for (const BufferId id : footprint.all()) {
        if (writer[id]) task.waits_for.push_back(*writer[id]);
        if (footprint.written.contains(id) || footprint.added.contains(id)) {
          std::ranges::copy(std::exchange(readers[id], {}), std::back_inserter(task.waits_for));
          writer[id] = index;
        } else {
          readers[id].push_back(index);
        }
        if (buffers[id].home != Home::temporary && buffers[id].role != Role::param) continue;
        task.holds.emplace(buffers[id].type.bytes().fixed(), id);
        users_[id].push_back(index);
      }
    }
  }

  std::vector<std::size_t> find() {
    std::vector<std::size_t> starts(tasks_.size());
    std::iota(starts.begin(), starts.end(), 0);
    std::ranges::stable_sort(starts, std::greater{}, [&](std::size_t index) {
      return tasks_[index].holds.empty() ? 0 : tasks_[index].holds.begin()->first;
    });
    for (const std::size_t start : starts) {
      run(start);
      while (!held_.empty()) advance_largest();
    }
    return std::move(order_);
  }

 private:
  using BySize = std::set<std::pair<Index, BufferId>, std::greater<>>;

  struct Task {
    std::vector<std::size_t> waits_for;
    BySize holds;  // its parameters and temporaries
    bool has_run = false;
  };

  // Takes one step towards letting go of the largest buffer that is held.
  void advance_largest() {
    std::deque<std::size_t>& users = users_[held_.begin()->second];
    if (users.empty()) {
      held_.erase(held_.begin());
      return;
    }
    run(users.front());
    users.pop_front();
  }

  // Runs a task after all those that it waits for. It uses no recursion, as a chain may be very long.
  void run(std::size_t goal) {
    for (std::vector<std::size_t> path{goal}; !path.empty();) {
      Task& task = tasks_[path.back()];
      if (!task.waits_for.empty()) {
        path.push_back(task.waits_for.back());
        task.waits_for.pop_back();
        continue;
      }
      if (!std::exchange(task.has_run, true)) order_.push_back(path.back());
      held_.merge(task.holds);
      path.pop_back();
    }
  }

  std::vector<Task> tasks_;
  std::vector<std::deque<std::size_t>> users_;  // the tasks that use each parameter or temporary
  BySize held_;
  std::vector<std::size_t> order_;
};

}  // namespace

Block in_frugal_order(const std::vector<Buffer>& buffers, Block kernels) {
  Block ordered;
  for (const std::size_t index : FrugalOrder(buffers, kernels).find())
    ordered.push_back(std::move(kernels[index]));
  return ordered;
}

}  // namespace ingot::passes
