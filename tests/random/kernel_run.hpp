// Runs one kernel of a Program element by element, with every access checked.
#pragma once

#include <fmt/format.h>

#include <cstring>

#include "ir/graph/tensor.hpp"
#include "ir/program/program.hpp"

namespace ingot::hunt {

inline constexpr std::byte poison{0xFF};  // NaN in either precision

// A port, bound to memory. Positions count from its address.
struct Pointer {
  const ir::Buffer* buffer;
  const ir::Port* port;
  std::span<std::byte> bytes;
  Index start;
  std::vector<Index> strides{};

  [[nodiscard]] std::byte* at(Index position) const {
    const auto size = static_cast<Index>(size_of(buffer->type.dtype));
    if (start + position < 0 || (start + position + 1) * size > std::ssize(bytes))
      throw std::logic_error(fmt::format("an access leaves the buffer '{}'", buffer->name));
    return bytes.data() + (start + position) * size;
  }

  [[nodiscard]] ir::Number load(Index position) const {
    const DType dtype = buffer->type.dtype;
    if (buffer->home == ir::Home::constant) return buffer->elements.at(start + position);
    if (!has_memory(buffer->home)) return ir::Number::from_integer(start + position, dtype);
    return ir::with_element_type(dtype, [&]<class T>(T /*zero*/) {
      std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T> x{};
      std::memcpy(&x, at(position), sizeof x);
      return ir::Number::of(x, dtype);
    });
  }

  void store(Index position, ir::Number number) const {
    if (port->use == ir::Port::adds) {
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

// Lowers `fault` to the number of any check that fails.
void run_kernel(const ir::Kernel& kernel, std::vector<Pointer> ports, const ir::DimValues& dims,
                Index first_row, int& fault);

}  // namespace ingot::hunt
