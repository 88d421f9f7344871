#include "passes/snapshot/sharing.hpp"

#include "ir/program/footprint.hpp"
#include "passes/snapshot/equal_buffers.hpp"
#include "passes/snapshot/order.hpp"

namespace ingot::passes {
namespace {

class Sharing {
 public:
  void add(Program& inference, const std::vector<WeightCast>& casts) {
    const Function& own = inference.functions[0];
    if (shared_.functions.empty()) shared_.functions.push_back({Signature(own)});
    shared_.named_pointers = inference.named_pointers;
    shared_.mixes_types = shared_.mixes_types || inference.mixes_types;

    std::map<BufferId, BufferId> images;
    std::map<std::string, BufferId> outputs;
    for (const BufferId id : Footprint(own.body).all()) {
      Buffer& buffer = inference.buffers[id];
      images[id] = static_cast<BufferId>(shared_.buffers.size());
      if (buffer.role == Role::output) outputs[buffer.name] = images[id];
      if (buffer.home == Home::snapshot) kept_.emplace_back(&buffer, images[id]);
      shared_.buffers.push_back({is_arena(buffer.home) ? Home::temporary : buffer.home, buffer.type,
                                 buffer.name, buffer.role, false, buffer.elements});
    }
    for (const WeightCast& cast : casts) counts_.emplace_back(cast, outputs.at(cast.name));
    for (const Statement& statement : own.body) {
      auto kernel = std::get<Kernel>(statement.kind);  // loops vary with the data, so `prepare` has none
      for (Port& port : kernel.ports) port.access.buffer = images.at(port.access.buffer);
      for (auto& x : kernel.body.instructions) {
        if (auto* check = std::get_if<instruction::Check>(&x.kind))
          check->fault = fault_number(inference.faults[check->fault]);
      }
      body().push_back({std::move(kernel)});
    }
  }

  void finish(Compiled& compiled, Manager& manager) {
    if (shared_.functions.empty()) return;
    first_equal_ = first_equal_buffers(shared_.buffers, body());
    read_first_equals();
    for (const auto& [own, id] : kept_) shared_.buffers[first_equal_[id]].home = Home::snapshot;
    compiled.weight_casts = number_counts();
    drop_repeated_work();
    body() = in_frugal_order(shared_.buffers, std::move(body()));
    manager.plan(shared_);
    for (const auto& [own, id] : kept_) own->offset = shared_.buffers[first_equal_[id]].offset;
    compiled.preparation = std::move(shared_);
  }

 private:
  Block& body() { return shared_.functions[0].body; }

  int fault_number(const std::string& message) {
    const auto [found, is_new] = fault_numbers_.emplace(message, shared_.faults.size());
    if (is_new) shared_.faults.push_back(message);
    return found->second;
  }

  // A buffer equals another only once it is complete, so reads before its last write stay as they are.
  void read_first_equals() {
    std::vector<bool> is_incomplete(shared_.buffers.size());
    for (auto statement = body().rbegin(); statement != body().rend(); ++statement) {
      std::vector<Port>& ports = statement->as<Kernel>()->ports;
      for (const Port& port : ports) {
        if (port.use != Port::reads) is_incomplete[port.access.buffer] = true;
      }
      for (Port& port : ports) {
        if (!is_incomplete[port.access.buffer]) port.access.buffer = first_equal_[port.access.buffer];
      }
    }
  }

  // Each entry has numbered its own counts from 0.
  std::vector<WeightCast> number_counts() {
    for (std::size_t i = 0; i < counts_.size(); ++i)
      shared_.buffers[counts_[i].second].name = WeightCast::name_at(i);
    std::vector<WeightCast> casts;
    casts.reserve(counts_.size());
    for (const auto& [cast, id] : counts_)
      casts.push_back({shared_.buffers[first_equal_[id]].name, cast.parameter, cast.node});
    return casts;
  }

  void drop_repeated_work() {
    std::vector<bool> is_needed(shared_.buffers.size());
    for (const auto& [own, id] : kept_) is_needed[first_equal_[id]] = true;
    for (const auto& [cast, id] : counts_) is_needed[first_equal_[id]] = true;
    Block needed;
    for (auto statement = body().rbegin(); statement != body().rend(); ++statement) {
      const Kernel& kernel = *statement->as<Kernel>();
      const auto matters = [&](const Port& port) {
        const BufferId id = port.access.buffer;
        return port.use != Port::reads &&
               (is_needed[id] || (first_equal_[id] == id && !kernel.faults().empty()));
      };
      if (std::ranges::none_of(kernel.ports, matters)) continue;
      for (const Port& port : kernel.ports) {
        if (port.use == Port::reads || port.use == Port::adds) is_needed[port.access.buffer] = true;
      }
      needed.push_back(std::move(*statement));
    }
    std::ranges::reverse(needed);
    body() = std::move(needed);
  }

  Program shared_;
  std::vector<std::pair<Buffer*, BufferId>> kept_;  // the entries' buffers in the snapshot, with their images
  std::vector<std::pair<WeightCast, BufferId>> counts_;
  std::map<std::string, int> fault_numbers_;
  std::vector<BufferId> first_equal_;
};

}  // namespace

void share_snapshot(Compiled& compiled, Manager& manager) {
  Sharing sharing;
  for (CompiledEntry& entry : compiled.entries) {
    for (Program& program : entry.programs) {
      if (program.functions[0].kind == Signature::prepare) sharing.add(program, entry.weight_casts);
    }
  }
  sharing.finish(compiled, manager);
}

}  // namespace ingot::passes
