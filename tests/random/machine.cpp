#include "tests/random/machine.hpp"

#include <fmt/format.h>

#include <cmath>
#include <cstring>
#include <numeric>

#include "ir/ops/op.hpp"

namespace ingot::hunt {
namespace {

namespace cpu = ir::cpu;
namespace instruction = ir::instruction;
using ir::Home;
using Instruction = ir::Instruction<ir::Element>;
using ir::Kernel;
using ir::Number;
using ir::Port;
using ir::PortId;
using ir::Statement;

constexpr std::byte poison{0xFF};  // NaN in either precision

// A port, bound to memory. Positions count from its address.
struct Pointer {
  const ir::Buffer* buffer;
  const Port* port;
  std::span<std::byte> bytes;
  Index start;
  std::vector<Index> strides{};

  [[nodiscard]] std::byte* at(Index position) const {
    const auto size = static_cast<Index>(size_of(buffer->type.dtype));
    if (start + position < 0 || (start + position + 1) * size > std::ssize(bytes))
      throw std::logic_error(fmt::format("an access leaves the buffer '{}'", buffer->name));
    return bytes.data() + (start + position) * size;
  }

  [[nodiscard]] Number load(Index position) const {
    const DType dtype = buffer->type.dtype;
    if (buffer->home == Home::constant) return buffer->elements.at(start + position);
    if (!has_memory(buffer->home)) return Number::from_integer(start + position, dtype);
    return ir::with_element_type(dtype, [&]<class T>(T /*zero*/) {
      std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> x{};
      std::memcpy(&x, at(position), sizeof x);
      return Number::of(x, dtype);
    });
  }

  void store(Index position, Number number) const {
    if (port->use == Port::adds) {
      ir::Sums sum({buffer->type.dtype});
      sum.add(0, load(position));
      sum.add(0, number);
      number = sum.rounded().elements[0];
    }
    ir::with_element_type(buffer->type.dtype, [&]<class T>(T /*zero*/) {
      const T x = number.as<T>();
      std::memcpy(at(position), &x, sizeof x);
    });
  }
};

class KernelRun {
 public:
  KernelRun(const Kernel& kernel, std::vector<Pointer> ports, const ir::DimValues& dims, int& fault)
      : kernel_(kernel),
        body_(kernel.body.instructions),
        ports_(std::move(ports)),
        dims_(dims),
        fault_(fault),
        values_(body_.size()) {
    for (const ir::Shape& group : kernel.axis_groups()) axes_.push_back(sizes_at(group, dims));
    axes_.resize(place_.size());
  }

  void run() {
    for (const Pointer& p : ports_) {
      if (p.port->use == Port::scratch) std::ranges::fill(p.bytes, poison);
    }
    std::visit([this](const auto& kind) { this->run(kind); }, kernel_.kind);
  }

 private:
  // Numbers of the kernel's axis groups, in the order that its shape lists them.
  using Groups = std::vector<int>;

  [[nodiscard]] Index extent(int group) const {
    return std::accumulate(axes_[group].begin(), axes_[group].end(), Index{1}, std::multiplies());
  }

  // Each group's place is one number, in row-major order.
  template <class Visit>
  void each(int group, const Visit& visit) {
    const Index count = extent(group);
    for (place_[group] = 0; place_[group] < count; ++place_[group]) visit();
  }

  [[nodiscard]] Index position(PortId port, const Groups& groups) const {
    const std::vector<Index>& strides = ports_[port].strides;
    std::size_t stride = strides.size();
    Index sum = 0;
    for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
      Index rest = place_[*group];
      for (auto axis = axes_[*group].rbegin(); axis != axes_[*group].rend(); ++axis) {
        const Index extent = std::max<Index>(*axis, 1);  // an empty row still has its one result
        sum += rest % extent * strides.at(--stride);
        rest /= extent;
      }
    }
    if (stride != 0) throw std::logic_error("a port has more strides than its kernel has axes");
    return sum;
  }

  [[nodiscard]] Number load(PortId port, const Groups& groups) const {
    return ports_[port].load(position(port, groups));
  }

  // Where the right operand of a product, or a sparse one's table, has the present element.
  [[nodiscard]] Index matrix_position(PortId port) const {
    const bool is_table = kernel_.shape<cpu::SparseShape>() != nullptr;
    if (ports_[port].port->kind != Port::packed)
      return position(port, is_table ? Groups{2, 3} : Groups{0, 2, 3});
    const Index stack = is_table ? 0 : place_[0] * ports_[port].buffer->type.shape.back().at(dims_);
    return stack + place_[2] * extent(3) + place_[3];
  }

  [[nodiscard]] Index position(const ir::Element& x) const {
    return position(x.port, site_) +
           (x.indices == ir::no_port ? 0 : load(x.indices, site_).integer() * x.index_stride.at(dims_));
  }

  static Number apply(ir::OpId id, DType from, DType to, const std::array<Number, 3>& x) {
    const ir::Op& op = row_of(id);
    if (!ir::is_float(from))
      return Number::from_integer(op.on_integers({x[0].integer(), x[1].integer(), x[2].integer()}), to);
    return Number::from_real(op.on_reals({x[0].real(), x[1].real(), x[2].real()}), to);
  }

  Number compute(const Instruction& x) {
    if (const auto* constant = x.as<instruction::Constant>()) return constant->number;
    if (const ir::Element* source = x.source()) return ports_[source->port].load(position(*source));
    if (x.is<instruction::Sum>()) return sum_;
    if (const auto* reduction = x.as<instruction::Reduce>()) return reduce(reduction->op, x);
    const DType dtype = body_[x.operands.back()].dtype;
    std::array<Number, 3> operands{};
    for (std::size_t k = 0; k < x.operands.size(); ++k) {
      operands.at(k) = value(x.operands[k]);
      if (body_[x.operands[k]].dtype != dtype)
        operands[k] = Number::from_integer(operands[k].integer(), dtype);
    }
    if (const auto* call = x.as<instruction::Apply>()) return apply(call->op, dtype, x.dtype, operands);
    if (operands[0] == Number{}) fault_ = std::min(fault_, x.as<instruction::Check>()->fault);
    return operands[1];
  }

  Number reduce(ir::OpId op, const Instruction& x) {
    const bool adds = op == ir::OpId::sum || op == ir::OpId::dot;
    const ir::OpId better = op == ir::OpId::max ? ir::OpId::maximum : ir::OpId::minimum;
    ir::Sums sum({x.dtype});
    Number best = Number::from_real(op == ir::OpId::max ? -HUGE_VAL : HUGE_VAL, x.dtype);
    each(1, [&] {
      forget(false);
      const Number term = value(x.operands[0]);
      if (x.operands.size() == 1) sum.add(0, term);
      for (std::size_t i = 1; i < x.operands.size(); i += 2)
        sum.add(0, value(x.operands[i - 1]), value(x.operands[i]));
      best = apply(better, x.dtype, x.dtype, {best, term});
    });
    return adds ? sum.rounded().elements[0] : best;
  }

  Number value(int i) {
    const Number number = values_[i] ? values_[i].value_or(Number{}) : compute(body_[i]);
    values_[i] = number;
    return number;
  }

  void forget(bool rows_too) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (rows_too || !body_[i].per_row) values_[i].reset();
    }
  }

  void store(bool per_row) {
    forget(false);
    for (const bool writes : {false, true}) {
      for (const auto& s : kernel_.body.stores) {
        if (body_[s.value].per_row != per_row) continue;
        const Number number = value(s.value);
        if (writes) ports_[s.to.port].store(position(s.to), number);
      }
    }
  }

  void map() {
    site_ = {0, 1};
    each(0, [&] {
      forget(true);
      for (int i = 0; i < std::ssize(values_); ++i) {
        if (body_[i].is<instruction::Reduce>()) value(i);
      }
      each(1, [&] { store(false); });
      store(true);
    });
  }

  // One row of results. `add_terms` makes each sum.
  template <class AddTerms>
  void columns(const AddTerms& add_terms) {
    each(3, [&] {
      ir::Sums sum({sums_dtype_});
      add_terms(sum);
      sum_ = sum.rounded().elements[0];
      store(false);
    });
  }

  [[nodiscard]] Number times(Number a, Number b) const {
    return apply(ir::OpId::mul, sums_dtype_, sums_dtype_, {a, b});
  }

  void dense_row(PortId a, const Groups& groups, PortId b) {
    columns([&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, load(a, groups), ports_[b].load(matrix_position(b))); });
    });
  }

  void copy_matrices(PortId from, PortId to) {
    each(0, [&] {
      each(2, [&] {
        each(3, [&] { ports_[to].store(matrix_position(to), ports_[from].load(matrix_position(from))); });
      });
    });
  }

  void each_routed_row(PortId route, const auto& visit) {
    site_ = {1, 3};
    each(1, [&] {
      place_[0] = ports_[route].load(place_[1]).integer();
      visit();
    });
  }

  // Visits the value of each feature that the present row names.
  void each_active(const auto& sparse, const auto& visit) {
    if (axes_[0].size() > 1) throw std::logic_error("a sparse kernel has several axes of rows");
    each(1, [&] {
      const Index slot = place_[0] * extent(1) + place_[1];
      place_[2] = ports_[sparse.indices].load(slot).integer();
      if (place_[2] < 0) return;
      visit(sparse.values == ir::no_port ? Number::from_integer(1, sums_dtype_)
                                         : ports_[sparse.values].load(slot));
    });
  }

  void run(const cpu::Map& /*kind*/) { map(); }
  void run(const cpu::RowMap& /*kind*/) { map(); }
  void run(const cpu::Pack& k) { copy_matrices(k.b, k.packed); }
  void run(const cpu::PackTable& k) { copy_matrices(k.table, k.packed); }
  void run(const cpu::UnpackTable& k) { copy_matrices(k.packed, k.table); }
  static void run(const cpu::SparseUpdate& /*kind*/) {
    throw std::logic_error("the machine runs no accumulators");
  }

  void run(const cpu::Product& k) {
    site_ = {0, 1, 3};
    each(0, [&] { each(1, [&] { dense_row(k.a, {0, 1, 2}, k.b); }); });
  }

  // The present element of a packed operand, in which `run` steps of the depth share one.
  [[nodiscard]] float in_runs(PortId port, Index run) const {
    const Index position = matrix_position(port) - (place_[2] - place_[2] / run) * extent(3);
    return static_cast<float>(ports_[port].load(position).as_double(ports_[port].buffer->type.dtype));
  }

  [[nodiscard]] Number decoded(const cpu::DecodingProduct& k) const {
    float x = in_runs(k.codes, k.nibbles ? 2 : 1);
    if (k.nibbles) x = ir::nibble_of(static_cast<std::int64_t>(x), place_[2] % 2, k.shape.b);
    if (k.per_group.size() > 1) x -= in_runs(k.per_group[1], k.group);
    return Number::from_real(k.per_group.empty() ? x : x * in_runs(k.per_group[0], k.group), DType::f32);
  }

  void run(const cpu::DecodingProduct& k) {
    site_ = {0, 1, 3};
    const auto add_terms = [&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, load(k.a, {0, 1, 2}), decoded(k)); });
    };
    each(0, [&] { each(1, [&] { columns(add_terms); }); });
  }

  void run(const cpu::UnpackColumns& k) {
    each(1, [&] {
      place_[3] = load(k.indices, {1}).integer();
      each(2, [&] {
        ports_[k.result].store(position(k.result, {1, 2}), ports_[k.packed].load(matrix_position(k.packed)));
      });
    });
  }

  void run(const cpu::RoutedProduct& k) {
    each_routed_row(k.route, [&] { dense_row(k.a, {1, 2}, k.b); });
  }

  void run(const cpu::RoutedOuter& k) {
    each_routed_row(k.route, [&] {
      each(2, [&] {
        each(3, [&] {
          ports_[k.sums].store(position(k.sums, {0, 2, 3}), times(load(k.a, {1, 2}), load(k.b, {1, 3})));
        });
      });
    });
  }

  void run(const cpu::SparseProduct& k) {
    site_ = {0, 3};
    each(0, [&] {
      columns([&](ir::Sums& sum) {
        each_active(k, [&](Number x) {
          const Number stored = ports_[k.table].load(matrix_position(k.table));
          sum.add(0, x, apply(ir::OpId::cast, ports_[k.table].buffer->type.dtype, sums_dtype_, {stored}));
        });
      });
    });
  }

  void run(const cpu::SparseOuter& k) {
    each(0, [&] {
      each_active(k, [&](Number x) {
        each(3, [&] { ports_[k.table].store(matrix_position(k.table), times(x, load(k.rows, {0, 3}))); });
      });
    });
  }

  const Kernel& kernel_;
  const std::vector<Instruction>& body_;
  DType sums_dtype_ = kernel_.types().back();
  std::vector<Pointer> ports_;
  std::vector<std::vector<Index>> axes_;
  const ir::DimValues& dims_;
  int& fault_;
  std::array<Index, 4> place_{};
  Groups site_;  // the groups that the instructions' ports follow
  Number sum_;
  std::vector<std::optional<Number>> values_;
};

class Machine {
 public:
  Machine(const ir::Program& program, Memory& memory, const ir::DimValues& dims, std::int64_t seed,
          std::vector<std::byte>& snapshot)
      : program_(program),
        memory_(memory),
        dims_(with_stand_ins(dims, program.symbols)),
        rows_(dims_.find(ir::batch_name)->second),
        seed_(seed),
        snapshot_(snapshot) {
    arenas_[Home::call].assign(program.memory.at(dims_).shared_bytes(rows_), poison);
    arenas_[Home::temporary].assign(program.temporary_bytes, poison);
  }

  std::string run(std::span<const ir::Function> functions) {
    for (const ir::Function& function : functions) {
      run(function.body);
      run(fault_ == INT32_MAX ? function.commit : function.rollback);
      if (fault_ != INT32_MAX) return program_.faults.at(fault_);
    }
    return "";
  }

 private:
  [[nodiscard]] bool is_wanted(ir::BufferId id) const {
    return memory_.contains({program_.buffers[id].role, program_.buffers[id].name});
  }

  void run(const ir::Block& block) {
    for (const Statement& s : block) {
      if (!s.only_for.empty() && std::ranges::none_of(s.only_for, [&](auto id) { return is_wanted(id); }))
        continue;
      if (const auto* kernel = s.as<Kernel>()) run(*kernel);
      if (const auto* tiles = s.as<ir::TileLoop>()) run(*tiles, s.body);
      if (const auto* steps = s.as<ir::StepLoop>()) run(*steps, s.body);
      if (const auto* bands = s.as<ir::BandLoop>()) run(*bands, s.body);
    }
  }

  void run(const ir::BandLoop& loop, const ir::Block& body) {
    const std::size_t axis = steps_.size();
    const bool is_stack = axis < loop.stack.size();
    const Index extent = (is_stack ? loop.stack[axis] : loop.rows).at(dims_of_scope());
    for (Index i = 0; i * (is_stack ? 1 : loop.height) < extent; ++i) {
      steps_.push_back(i);
      if (is_stack) {
        run(loop, body);
      } else {
        dims_[std::string(ir::band_name)] = std::min(loop.height, extent - i * loop.height);
        run(body);
      }
      steps_.pop_back();
    }
  }

  void run(const ir::StepLoop& loop, const ir::Block& body) {
    const Index steps = loop.steps.at(dims_);
    for (Index i = 0; i < steps; ++i) {
      steps_.push_back(loop.backwards ? steps - 1 - i : i);
      run(body);
      steps_.pop_back();
    }
  }

  void run(const ir::TileLoop& loop, const ir::Block& body) {
    const Index most = std::max<Index>(loop.rows.at(dims_), 1);
    for (first_ = 0; first_ < rows_; first_ += most) {
      tile_rows_ = std::min(most, rows_ - first_);
      arenas_[Home::tile].assign(program_.memory.tile_per_row.at(dims_) * tile_rows_, poison);
      run(body);
    }
    first_ = tile_rows_ = 0;
  }

  void run(const Kernel& kernel) {
    std::vector<Pointer> ports;
    ports.reserve(kernel.ports.size());
    for (const Port& port : kernel.ports) ports.push_back(bind(port));
    KernelRun(kernel, ports, dims_of_scope(), fault_).run();
  }

  [[nodiscard]] ir::DimValues dims_of_scope() const {
    ir::DimValues dims = dims_;
    if (tile_rows_ > 0) dims.find(ir::batch_name)->second = tile_rows_;
    return dims;
  }

  Pointer bind(const Port& port) {
    const ir::Buffer& buffer = program_.buffers[port.access.buffer];
    Pointer pointer{&buffer, &port, {}, port.access.layout.offset.at(dims_)};
    for (const ir::Dim& stride : port.access.layout.strides) pointer.strides.push_back(stride.at(dims_));
    if (buffer.home != Home::tile) pointer.start += first_ * port.row_stride.at(dims_);
    if (buffer.home == Home::size) pointer.start = buffer.size.at(dims_);
    if (buffer.home == Home::seed) pointer.start = seed_;
    for (std::size_t depth = 0; depth < port.access.step_strides.size(); ++depth) {
      const Index stride = port.access.step_strides[depth].at(dims_);
      if (stride != 0) pointer.start += stride * steps_.at(depth);
    }
    if (buffer.home == Home::caller && is_wanted(port.access.buffer))
      pointer.bytes = memory_.at({buffer.role, buffer.name});
    if (!is_arena(buffer.home)) return pointer;
    const ir::DimValues dims = buffer.home == Home::tile ? dims_of_scope() : dims_;
    const std::span<std::byte> arena = buffer.home == Home::snapshot
                                           ? snapshot_
                                           : arenas_[buffer.home == Home::batch ? Home::call : buffer.home];
    if (buffer.offset.at(dims) + buffer.type.bytes().at(dims) > std::ssize(arena))
      throw std::logic_error(fmt::format("the buffer '{}' leaves its arena", buffer.name));
    pointer.bytes = arena.subspan(buffer.offset.at(dims), buffer.type.bytes().at(dims));
    return pointer;
  }

  const ir::Program& program_;
  Memory& memory_;
  ir::DimValues dims_;
  Index rows_;
  std::int64_t seed_;
  std::vector<std::byte>& snapshot_;
  std::map<Home, std::vector<std::byte>> arenas_;
  Index first_ = 0;
  Index tile_rows_ = 0;  // 0 outside a tile loop
  std::vector<Index> steps_;
  int fault_ = INT32_MAX;
};

}  // namespace

std::string run_program(const ir::Program& preparation, const ir::Program& program, Memory& memory,
                        const ir::DimValues& dims, std::int64_t seed) {
  std::vector<std::byte> snapshot(preparation.snapshot_bytes, poison);
  std::span<const ir::Function> functions = program.functions;
  if (functions[0].kind == ir::Function::prepare) {
    std::string fault = Machine(preparation, memory, dims, seed, snapshot).run(preparation.functions);
    if (!fault.empty()) return fault;
    functions = functions.subspan(1);
  }
  return Machine(program, memory, dims, seed, snapshot).run(functions);
}

}  // namespace ingot::hunt
