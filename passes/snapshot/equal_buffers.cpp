// A value is described by how it is made, from the numbers of earlier values. Equal descriptions get one
// number. Each store has a description of its own, so it does not matter what else its kernel has fused.
#include "passes/snapshot/equal_buffers.hpp"

#include <fmt/ranges.h>

#include <unordered_map>

namespace ingot::passes {
namespace {

class Numbering {
 public:
  explicit Numbering(const std::vector<Buffer>& buffers) : last_write_(buffers.size()) {
    for (const Buffer& buffer : buffers) contents_.push_back(at_first(buffer));
  }

  void run(const Kernel& kernel) {
    const int loop = loop_of(kernel);
    std::vector<int> registers;
    for (const Instruction<Element>& x : kernel.body.instructions) {
      std::vector<int> operands;
      operands.reserve(x.operands.size());
      for (const Register operand : x.operands) operands.push_back(registers[operand]);
      registers.push_back(number("{} {} {} ({}) {}", x.kind.index(), name_of(x.dtype), x.per_row,
                                 fmt::join(operands, " "), detail_of(kernel, x)));
    }
    ++clock_;
    const auto write = [&](PortId port, int value) {
      const BufferId id = kernel.ports[port].access.buffer;
      contents_[id] = value;
      last_write_[id] = clock_;
    };
    for (const PortId port : kernel.operands()) {
      if (port != no_port && kernel.ports[port].use != Port::reads)
        write(port, number("operand {} of {}", port, loop));
    }
    for (const auto& [value, to] : kernel.body.stores)
      write(to.port, number("store {} at {} in {}", registers[value], element(kernel, to), loop));
  }

  [[nodiscard]] std::vector<BufferId> first_equals() const {
    std::unordered_map<int, BufferId> first;
    for (BufferId id = 0; id < std::ssize(contents_); ++id) {
      BufferId& known = first.emplace(contents_[id], id).first->second;
      if (last_write_[id] < last_write_[known]) known = id;
    }
    std::vector<BufferId> found;
    found.reserve(contents_.size());
    for (const int value : contents_) found.push_back(first.at(value));
    return found;
  }

 private:
  template <class... Parts>
  int number(fmt::format_string<Parts...> description, Parts&&... parts) {
    return numbers_.emplace(fmt::format(description, std::forward<Parts>(parts)...), numbers_.size())
        .first->second;
  }

  int at_first(const Buffer& buffer) {
    if (buffer.role == Role::param) return number("parameter {}", buffer.name);
    std::vector<std::int64_t> bits;
    bits.reserve(buffer.elements.size());
    for (const Number element : buffer.elements) bits.push_back(element.integer());
    return number("{} {} {} {}", is_arena(buffer.home) ? -1 : static_cast<int>(buffer.home),
                  name_of(buffer.type.dtype), to_string(buffer.type.bytes()), fmt::join(bits, " "));
  }

  // Numbers a port together with its buffer's present contents, as a write may keep some of those or add to
  // them.
  int port(const Kernel& kernel, PortId id) {
    if (id == no_port) return -1;
    const auto& [access, kind, use, row_stride] = kernel.ports[id];
    std::string strides;
    for (const Dim& stride : access.layout.strides) strides += to_string(stride) + ',';
    return number("port {} {} of {} at {} by {}{}", static_cast<int>(kind), static_cast<int>(use),
                  contents_[access.buffer], to_string(access.layout.offset), strides, to_string(row_stride));
  }

  int element(const Kernel& kernel, const Element& x) {
    return number("element {} {} {}", port(kernel, x.port), port(kernel, x.indices),
                  to_string(x.index_stride));
  }

  std::int64_t detail_of(const Kernel& kernel, const Instruction<Element>& x) {
    using Detail = std::int64_t;
    return std::visit(
        Overloaded{[](const instruction::Constant& own) -> Detail { return own.number.integer(); },
                   [&](const instruction::Load<Element>& own) -> Detail { return element(kernel, own.from); },
                   [](const instruction::Apply& own) -> Detail {
                     return 2 * Detail(own.op) + Detail(own.unrounded);
                   },
                   [](const instruction::Reduce& own) -> Detail { return Detail(own.op); },
                   [](const instruction::Sum& /*own*/) -> Detail { return 0; },
                   [](const instruction::Check& /*own*/) -> Detail { return 0; }},
        x.kind);
  }

  // Numbers the kernel without its body. For a map only the axes count, as the rest says how it runs, not
  // what it gives.
  int loop_of(const Kernel& kernel) {
    std::string text(kernel.name());
    for (const Shape& axes : kernel.axis_groups()) text += to_string(axes);
    if (kernel.shape<cpu::MapShape>() != nullptr) return number("{}", text);

    auto& alike = kinds_[text];
    const auto position = std::ranges::find(alike, kernel.kind) - alike.begin();
    if (position == std::ssize(alike)) alike.push_back(kernel.kind);
    std::vector<int> operands;
    for (const PortId id : kernel.operands()) operands.push_back(port(kernel, id));
    return number("{} {} ({})", text, position, fmt::join(operands, " "));
  }

  std::unordered_map<std::string, int> numbers_;
  std::unordered_map<std::string, std::vector<decltype(Kernel::kind)>> kinds_;
  std::vector<int> contents_;
  std::vector<int> last_write_;
  int clock_ = 0;
};

}  // namespace

std::vector<BufferId> first_equal_buffers(const std::vector<Buffer>& buffers, const Block& kernels) {
  Numbering numbering(buffers);
  for (const Statement& statement : kernels) numbering.run(std::get<Kernel>(statement.kind));
  return numbering.first_equals();
}

}  // namespace ingot::passes
