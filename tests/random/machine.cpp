#include "tests/random/machine.hpp"

#include "tests/random/kernel_run.hpp"

namespace ingot::hunt {
namespace {

using ir::Home;
using ir::Kernel;
using ir::Port;
using ir::Statement;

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
      if (const auto* strip = s.as<ir::Strip>()) run(*strip, s.body);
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
        starts_ = i % 3 == 0;
        if (starts_) poison_scratch(loop);
        run(body);
        for (const ir::RollingRows& rows : loop.rolling) roll(rows);
      }
      steps_.pop_back();
    }
  }

  // A buffer of which a band has one piece, at the tile's first row.
  std::span<std::byte> bytes_of_band(ir::BufferId id) {
    const ir::Buffer& buffer = program_.buffers[id];
    const Port start{.access = {id}, .row_stride = buffer.has_rows() ? row_size(buffer.type.shape) : 0};
    const Pointer pointer = bind(start);
    return pointer.bytes.subspan(pointer.start * ir::element_bytes(buffer.type.dtype),
                                 with_rows(buffer.type.bytes(), 1).at(dims_));
  }

  // Another thread would find nothing in its own copy.
  void poison_scratch(const ir::BandLoop& loop) {
    for (const ir::RollingRows& rows : loop.rolling) std::ranges::fill(bytes_of_band(rows.buffer), poison);
  }

  void roll(const ir::RollingRows& rows) {
    const Index element = ir::element_bytes(program_.buffers[rows.buffer].type.dtype);
    std::byte* const to = bytes_of_band(rows.buffer).data() + rows.to.at(dims_) * element;
    std::copy_n(to + rows.distance.at(dims_) * element, rows.count.at(dims_) * element, to);
  }

  void run(const ir::Strip& strip, const ir::Block& body) {
    const Index own = steps_.back() * strip.height;
    first_in_strip_ = starts_ ? std::max<Index>(0, own - strip.behind) : own + strip.ahead;
    const Index rows = std::min(strip.rows.at(dims_), own + strip.height + strip.ahead) - first_in_strip_;
    dims_[std::string(ir::band_name)] = rows;
    steps_.push_back(first_in_strip_ - own);
    if (rows > 0) run(body);
    steps_.pop_back();
  }

  void run(const ir::StepLoop& loop, const ir::Block& body) {
    const Index steps = loop.steps.at(dims_);
    for (Index i = 0; i < steps; ++i) {
      steps_.push_back(loop.backwards ? steps - 1 - i : i);
      const Kernel* first = body[0].as<Kernel>();
      const bool is_limited = first != nullptr && first->is<ir::cpu::StepLimit>();
      if (!is_limited || steps_.back() < bind(first->ports[0]).load(0).integer()) run(body);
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
    run_kernel(kernel, ports, dims_of_scope(), first_in_strip_, fault_);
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
  bool starts_ = false;  // the band is the first of a thread
  Index first_in_strip_ = 0;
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
