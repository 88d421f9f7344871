#include "tests/random/machine.hpp"

#include <fmt/format.h>

#include <cstring>

#include "ir/op.hpp"

namespace ingot::hunt {
namespace {

using ir::Home;
using ir::Instruction;
using ir::Kernel;
using ir::Number;
using ir::Port;
using ir::Shape;
using ir::Statement;

constexpr std::byte poison{0xFF};  // NaN in either precision

// A port, bound to memory. Positions count from its address.
struct Pointer {
  const ir::Buffer* buffer;
  const Port* port;
  std::span<std::byte> bytes;
  Index start;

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
      return std::is_floating_point_v<T> ? Number::from_real(x, dtype) : Number::from_integer(x, dtype);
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
      const T x =
          std::is_floating_point_v<T> ? static_cast<T>(number.real()) : static_cast<T>(number.integer());
      std::memcpy(at(position), &x, sizeof x);
    });
  }
};

class KernelRun {
 public:
  KernelRun(const Kernel& kernel, std::vector<Pointer> ports, Index rows, int& fault)
      : kernel_(kernel),
        ports_(std::move(ports)),
        axes_(kernel.axes),
        fault_(fault),
        values_(kernel.body.size()) {
    axes_.resize(4);
    for (Shape& group : axes_) {
      for (Index& extent : group) extent = extent < 0 ? -extent * rows : extent;
    }
  }

  void run() {
    for (const Pointer& p : ports_) {
      if (p.port->use == Port::scratch) std::ranges::fill(p.bytes, poison);
    }
    switch (kernel_.kind) {
      case Kernel::product:
        return product();
      case Kernel::pack:
      case Kernel::pack_table:
      case Kernel::unpack_table:
        return pack();
      case Kernel::routed_product:
      case Kernel::routed_outer:
        return routed();
      case Kernel::sparse_product:
      case Kernel::sparse_outer:
        return sparse();
      default:
        return map();
    }
  }

 private:
  using Groups = std::vector<int>;

  // Each group's place is one number, in row-major order.
  template <class Visit>
  void each(int group, const Visit& visit) {
    const Index count = ir::count(axes_[group]);
    for (place_[group] = 0; place_[group] < count; ++place_[group]) visit();
  }

  [[nodiscard]] Index position(int port, const Groups& groups) const {
    const Shape& strides = ports_[port].port->access.layout.strides;
    std::size_t stride = strides.size();
    Index sum = 0;
    for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
      Index rest = place_[*group];
      for (auto extent = axes_[*group].rbegin(); extent != axes_[*group].rend(); rest /= *extent++)
        sum += rest % *extent * strides.at(--stride);
    }
    if (stride != 0) throw std::logic_error("a port has more strides than its kernel has axes");
    return sum;
  }

  [[nodiscard]] Number load(int port, const Groups& groups) const {
    return ports_[port].load(position(port, groups));
  }

  // Where the right operand of a product, or a sparse one's table, has the present element.
  [[nodiscard]] Index matrix_position(int port) const {
    const bool is_table = kernel_.kind >= Kernel::sparse_product;
    if (ports_[port].port->kind != Port::packed)
      return position(port, is_table ? Groups{2, 3} : Groups{0, 2, 3});
    const Index stack = is_table ? 0 : place_[0] * ports_[port].buffer->type.shape.back();
    return stack + place_[2] * ir::count(axes_[3]) + place_[3];
  }

  [[nodiscard]] Index indexed(int port, int index_port, Index stride) const {
    return position(port, site_) + (index_port < 0 ? 0 : load(index_port, site_).integer() * stride);
  }

  static Number apply(const ir::Op& op, DType from, DType to, const std::array<Number, 3>& x) {
    if (!ir::is_real(from))
      return Number::from_integer(op.on_integers({x[0].integer(), x[1].integer(), x[2].integer()}), to);
    return Number::from_real(op.on_reals({x[0].real(), x[1].real(), x[2].real()}), to);
  }

  Number compute(const Instruction& x) {
    if (x.kind == Instruction::constant) return x.number;
    if (x.kind == Instruction::product) return sum_;
    if (x.kind == Instruction::reduce) return reduce(x);
    if (x.kind != Instruction::apply)
      return ports_[x.port].load(indexed(x.port, x.index_port, x.index_stride));
    const DType dtype = kernel_.body[x.operands.back()].dtype;
    std::array<Number, 3> operands{};
    for (std::size_t k = 0; k < x.operands.size(); ++k) {
      operands.at(k) = value(x.operands[k]);
      if (kernel_.body[x.operands[k]].dtype != dtype)
        operands[k] = Number::from_integer(operands[k].integer(), dtype);
    }
    if (x.fault < 0) return apply(*x.op, dtype, x.dtype, operands);
    if (operands[0] == Number{}) fault_ = std::min(fault_, x.fault);
    return operands[1];
  }

  Number reduce(const Instruction& x) {
    const bool adds = x.op->name == "sum" || x.op->name == "dot";
    const ir::Op& better = *ir::find_op(x.op->name == "max" ? "maximum" : "minimum");
    ir::Sums sum({x.dtype});
    Number best;
    each(1, [&] {
      forget(false);
      const Number term = value(x.operands[0]);
      if (x.operands.size() == 1) sum.add(0, term);
      for (std::size_t i = 1; i < x.operands.size(); i += 2)
        sum.add(0, value(x.operands[i - 1]), value(x.operands[i]));
      best = place_[1] == 0 ? term : apply(better, x.dtype, x.dtype, {best, term});
    });
    return adds ? sum.rounded().elements[0] : best;
  }

  Number value(int i) {
    const Number number = values_[i] ? values_[i].value_or(Number{}) : compute(kernel_.body[i]);
    values_[i] = number;
    return number;
  }

  void forget(bool rows_too) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (rows_too || !kernel_.body[i].per_row) values_[i].reset();
    }
  }

  void store(bool per_row) {
    forget(false);
    for (const bool writes : {false, true}) {
      for (const ir::Store& s : kernel_.stores) {
        if (kernel_.body[s.value].per_row != per_row) continue;
        const Number number = value(s.value);
        if (writes) ports_[s.port].store(indexed(s.port, s.index_port, s.index_stride), number);
      }
    }
  }

  void map() {
    site_ = {0, 1};
    each(0, [&] {
      forget(true);
      for (int i = 0; i < std::ssize(values_); ++i) {
        if (kernel_.body[i].kind == Instruction::reduce) value(i);
      }
      each(1, [&] { store(false); });
      store(true);
    });
  }

  // One row of results. `add_terms` makes each sum.
  template <class AddTerms>
  void columns(const AddTerms& add_terms) {
    each(3, [&] {
      ir::Sums sum({kernel_.types.back()});
      add_terms(sum);
      sum_ = sum.rounded().elements[0];
      store(false);
    });
  }

  [[nodiscard]] Number times(Number a, Number b) const {
    return apply(*ir::find_op("mul"), kernel_.types.back(), kernel_.types.back(), {a, b});
  }

  void dense_row(int a, const Groups& groups) {
    columns([&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, load(a, groups), ports_[a + 1].load(matrix_position(a + 1))); });
    });
  }

  void product() {
    site_ = {0, 1, 3};
    each(0, [&] { each(1, [&] { dense_row(0, {0, 1, 2}); }); });
  }

  void pack() {
    each(0, [&] {
      each(2, [&] {
        each(3, [&] { ports_[1].store(matrix_position(1), ports_[0].load(matrix_position(0))); });
      });
    });
  }

  void routed() {
    site_ = {1, 3};
    each(1, [&] {
      place_[0] = ports_[0].load(place_[1]).integer();
      if (kernel_.kind == Kernel::routed_product) return dense_row(2, {1, 2});
      each(2, [&] {
        each(3, [&] { ports_[4].store(position(4, {0, 2, 3}), times(load(2, {1, 2}), load(3, {1, 3}))); });
      });
    });
  }

  void sparse() {
    if (axes_[0].size() > 1) throw std::logic_error("a sparse kernel has several axes of rows");
    site_ = {0, 3};
    const bool has_values = ports_[1].port->use != Port::scratch;
    const int first = has_values ? 3 : 2;
    const auto each_active = [&](const auto& visit) {
      each(1, [&] {
        const Index slot = place_[0] * ir::count(axes_[1]) + place_[1];
        place_[2] = ports_[0].load(slot).integer();
        if (place_[2] >= 0)
          visit(has_values ? ports_[1].load(slot) : Number::from_integer(1, kernel_.types[0]));
      });
    };
    each(0, [&] {
      if (kernel_.kind == Kernel::sparse_product) {
        return columns([&](ir::Sums& sum) {
          each_active([&](Number x) { sum.add(0, x, ports_[first].load(matrix_position(first))); });
        });
      }
      each_active([&](Number x) {
        each(3, [&] { ports_[first + 1].store(matrix_position(first + 1), times(x, load(first, site_))); });
      });
    });
  }

  const Kernel& kernel_;
  std::vector<Pointer> ports_;
  std::vector<Shape> axes_;
  int& fault_;
  std::array<Index, 4> place_{};
  Groups site_;  // the groups that the instructions' ports follow
  Number sum_;
  std::vector<std::optional<Number>> values_;
};

class Machine {
 public:
  Machine(const ir::Program& program, Memory& memory, Index rows, std::int64_t seed)
      : program_(program), memory_(memory), rows_(rows), seed_(seed) {
    arenas_[Home::call].assign(program.memory.shared_bytes(rows), poison);
    arenas_[Home::snapshot].assign(program.snapshot_bytes, poison);
  }

  std::string run() {
    for (const ir::Function& function : program_.functions) {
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
      if (s.kind == Statement::run) run(s.kernel);
      if (s.kind == Statement::tiles) run_tiles(s);
      for (Index i = 0; s.kind == Statement::steps && i < s.count; ++i) {
        steps_.push_back(s.backwards ? s.count - 1 - i : i);
        run(s.body);
        steps_.pop_back();
      }
    }
  }

  void run_tiles(const Statement& loop) {
    for (first_ = 0; first_ < rows_; first_ += loop.count) {
      tile_rows_ = std::min(loop.count, rows_ - first_);
      arenas_[Home::tile].assign(program_.memory.tile_per_row * tile_rows_, poison);
      run(loop.body);
    }
    first_ = tile_rows_ = 0;
  }

  void run(const Kernel& kernel) {
    std::vector<Pointer> ports;
    ports.reserve(kernel.ports.size());
    for (const Port& port : kernel.ports) ports.push_back(bind(port));
    KernelRun(kernel, ports, tile_rows_ > 0 ? tile_rows_ : rows_, fault_).run();
  }

  Pointer bind(const Port& port) {
    const ir::Buffer& buffer = program_.buffers[port.access.buffer];
    Pointer pointer{&buffer, &port, {}, port.access.layout.offset};
    if (buffer.home != Home::tile) pointer.start += first_ * port.row_stride;
    if (buffer.home == Home::batch_size) pointer.start = rows_;
    if (buffer.home == Home::seed) pointer.start = seed_;
    for (std::size_t depth = 0; depth < port.access.step_strides.size(); ++depth) {
      const Index stride = port.access.step_strides[depth];
      if (stride != 0) pointer.start += stride * steps_.at(depth);
    }
    if (buffer.home == Home::caller && is_wanted(port.access.buffer))
      pointer.bytes = memory_.at({buffer.role, buffer.name});
    if (!is_arena(buffer.home)) return pointer;
    const Index rows = buffer.home == Home::tile ? tile_rows_ : rows_;
    const std::span<std::byte> arena = arenas_[buffer.home == Home::batch ? Home::call : buffer.home];
    if (buffer.begin(rows) + buffer.type.bytes(rows) > std::ssize(arena))
      throw std::logic_error(fmt::format("the buffer '{}' leaves its arena", buffer.name));
    pointer.bytes = arena.subspan(buffer.begin(rows), buffer.type.bytes(rows));
    return pointer;
  }

  const ir::Program& program_;
  Memory& memory_;
  Index rows_;
  std::int64_t seed_;
  std::map<Home, std::vector<std::byte>> arenas_;
  Index first_ = 0;
  Index tile_rows_ = 0;  // 0 outside a tile loop
  Shape steps_;
  int fault_ = INT32_MAX;
};

}  // namespace

std::string run_program(const ir::Program& program, Memory& memory, Index rows, std::int64_t seed) {
  return Machine(program, memory, rows, seed).run();
}

}  // namespace ingot::hunt
