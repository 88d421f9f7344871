// The state of one graph's way into a Program. Its parts are defined in the files that the comments name.
#pragma once

#include <map>

#include "ir/loop.hpp"
#include "passes/lower/fusion.hpp"
#include "passes/lower/kernel_builder.hpp"

namespace ingot::passes {

// Where a value should end up. Its kernel writes there if it can; otherwise the value is copied.
struct Destination {
  ir::Access access{};
  bool adds = false;
  bool optional = false;  // the caller may leave it out

  // Nothing else can read the value from there.
  [[nodiscard]] bool is_exclusive() const { return adds || optional; }
};

class Lowering {
 public:
  Lowering(ir::Graph& graph, const Phases& phases, const Fusion& fusion, Index max_batch);

  // Kernels and step loops in order, without tiles or offsets.
  ir::Program run();

 private:
  class Body;
  struct Reading {
    bool reshaped = false;  // some view of it merges or splits axes
    bool stepped = false;   // a loop reads or writes it step by step
  };

  // lowering.cpp: the walk over the schedule.
  void lower(const ir::Schedule& items);
  void lower_concat(ir::Value concat);
  void deliver_results(int phase);
  void read_from_copies(ir::Role role);
  // The open block in which x is computed.
  ir::Block& block_of(ir::Value x);
  static void emit(ir::Kernel kernel, ir::Block& block);

  // places.cpp: where values are.
  ir::Access new_buffer(const ir::Type& type, const std::string& name);
  ir::Access new_buffer(ir::Value x);
  ir::Access staggered_buffer(ir::Type type, const std::string& name, Reading reading);
  ir::Access staggered_buffer(ir::Value x);
  ir::Access caller_buffer(ir::Role role, const std::string& name, const ir::Type& type);
  Destination destination_of(const ir::Result& result);
  void pass_destinations_back(const ir::Schedule& items);
  void pass_destination_back(ir::Value x);
  void offer(ir::Value x, const Destination& destination, ir::NodeId loop, int phase);
  const ir::Access& access(ir::Value x);
  ir::Access locate(ir::Value x);
  ir::Access in_memory(ir::Value x);
  ir::Access copy_in(ir::Value x, ir::Block& block);

  // scans.cpp: loops, and where their carries and sequences are.
  ir::Access at_step(ir::Access sequence, ir::Value slice, ir::NodeId loop);
  Destination destination_within(ir::Value exit);
  void pass_into_loop(const ir::Item& item);
  void keep_history(const ir::Item& item, ir::Carry carry);
  void lower_loop(const ir::Item& item);
  void pass_on_carries(ir::Value scan, ir::Block& body);

  // maps.cpp: kernels without a product.
  void lower_group(int index);
  void lower_map(int index);
  void lower_scatter(int index);
  void save_for_rollback(ir::Value scatter);
  // Settles where a kernel puts x: at its destination if that is `suitable`, else in a new buffer.
  Destination settle(ir::Value x, bool suitable);
  void deliver(ir::Value x, const Destination& destination, ir::Block& block);
  void deliver_zeros(ir::Value like, const ir::Access& to, ir::Block& block);
  ir::Kernel copy_kernel(ir::Value x, const ir::Access& from, const Destination& to);
  ir::Kernel copy_kernel(const ir::Type& type, std::shared_ptr<const ir::Origin> origin,
                         const ir::Access& from, const Destination& to);
  ir::Kernel fill_kernel(const ir::Type& type, std::shared_ptr<const ir::Origin> origin, ir::Number number,
                         const Destination& to);

  // updates.cpp
  void lower_updates();

  // products.cpp
  void lower_contract(int index);
  void lower_routed(int index);
  Index column_axis(int index);
  [[nodiscard]] bool is_prepared(ir::Value x) const;
  ir::Access dense(ir::Value x);
  ir::Access copy_with_last(ir::Value x, Index axis);
  ir::Access packed(ir::Value b, const ir::Access& source, const ir::Shape& extents,
                    const std::vector<ir::Axes>& groups, const std::vector<DType>& types,
                    ir::Kernel::Kind kind);

  // sparse_products.cpp
  void lower_sparse(int index);
  ir::Access packed_gradient(ir::Value x, const ir::Access& gradient);

  ir::Graph& graph_;
  const Phases& phases_;
  const Fusion& fusion_;
  Index max_batch_;
  ir::Program program_;

  int phase_ = 0;
  std::vector<std::pair<ir::NodeId, ir::Block*>> open_loops_;
  std::vector<int> uses_;
  std::vector<Reading> readings_;
  std::vector<std::optional<Destination>> destinations_;
  std::vector<ir::Access> accesses_;
  // A carry's value in the present step, in the next, before the first and after the last.
  struct CarryPlaces {
    ir::Access present, next, first, last;
  };
  std::map<ir::NodeId, CarryPlaces> carries_;
  std::map<std::pair<ir::Role, std::string>, ir::BufferId> caller_buffers_;
  std::map<std::string, int> fault_numbers_;
  struct Packing {
    ir::Kernel kernel;
    ir::Access result;
    ir::Value operand;
  };
  std::multimap<ir::BufferId, Packing> packings_;
  std::vector<ir::Kernel> unpackings_;  // for the end of the present function
};

// The instructions of one group's kernel.
class Lowering::Body {
 public:
  // `axes` says where each of the group's axes lies among the builder's.
  Body(Lowering& lowering, KernelBuilder& builder, int index, ir::Axes axes, GroupMask groups = all_groups);

  // The instruction that gives x.
  int value(ir::Value x);
  int port(const ir::Access& access, const ir::Shape& shape, ir::Port::Use use);
  // Stores each of the group's values that is needed in memory. A product gives the group's axis that its
  // vectors run along.
  void store_results(Index column = -1);

 private:
  [[nodiscard]] bool is_per_row(const ir::Shape& shape) const;
  [[nodiscard]] bool suits(const Destination& wanted, ir::Value x, Index column) const;
  [[nodiscard]] bool is_private_product(ir::Value operand) const;
  ir::Instruction compute(ir::Value x);

  Lowering& lowering_;
  KernelBuilder& builder_;
  int index_;
  const Group& group_;
  ir::Axes axes_;
  GroupMask groups_;
  std::map<ir::NodeId, int> values_;
};

// A name for x's buffer or variable.
std::string name_of(ir::Value x);

}  // namespace ingot::passes
