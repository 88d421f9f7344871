// One call of the runtime: which of its loops runs, over which extents, and on which memory.
#pragma once

#include <utility>

#include "ir/program/kernel_kinds.hpp"

namespace ingot::ir {

struct Kernel {
  enum class Linkage : std::uint8_t { out_of_line, may_inline, always_inline };

  std::variant<cpu::Map, cpu::RowMap, cpu::Product, cpu::ByteConvolution, cpu::DecodingProduct, cpu::Pack,
               cpu::UnpackColumns, cpu::Winograd, cpu::WinogradOuter, cpu::PackFilters, cpu::UnpackFilters,
               cpu::Depthwise, cpu::Attention, cpu::RingAttention, cpu::AttentionGradient, cpu::RoutedProduct,
               cpu::RoutedOuter, cpu::SparseProduct, cpu::SparseOuter, cpu::PackTable, cpu::UnpackTable,
               cpu::SparseUpdate, cpu::Routine, cpu::StepLimit>
      kind{};
  std::vector<Port> ports{};
  Body<Element> body{};   // for a product, the epilogue
  bool tileable = false;  // any run of the batch's rows can be computed by itself
  Linkage linkage = Linkage::out_of_line;
  Linkage one_row_linkage = Linkage::out_of_line;  // in a tile loop that has a form for one row

  // `as` is null unless the kernel is of that kind, or of a kind derived from it. `shape` is null unless the
  // kernel's shape is that struct.
  template <class Kind>
  [[nodiscard]] const Kind* as() const {
    return std::visit(
        []<class Own>(const Own& own) -> const Kind* {
          if constexpr (std::is_base_of_v<Kind, Own>) return &own;
          return nullptr;
        },
        kind);
  }
  template <class Kind>
  [[nodiscard]] Kind* as() {
    return const_cast<Kind*>(std::as_const(*this).as<Kind>());
  }
  template <class Struct>
  [[nodiscard]] const Struct* shape() const {
    return std::visit(
        [](const auto& own) -> const Struct* {
          if constexpr (std::is_same_v<decltype(own.shape), Struct>) return &own.shape;
          return nullptr;
        },
        kind);
  }
  template <class... Kinds>
  [[nodiscard]] bool is() const {
    return (std::holds_alternative<Kinds>(kind) || ...);
  }

  [[nodiscard]] std::string_view name() const {
    return std::visit([](const auto& own) { return own.name(); }, kind);
  }
  [[nodiscard]] cpu::Ports operands() const {
    return std::visit([](const auto& own) { return own.operands(); }, kind);
  }
  [[nodiscard]] std::vector<DType> types() const {
    return std::visit([](const auto& own) { return own.shape.types(); }, kind);
  }
  // The extents in its shape, in order.
  [[nodiscard]] std::vector<Shape> axis_groups() const;
  // Whether it is a plain map that only moves elements, or only stores one number.
  [[nodiscard]] bool is_copy() const;
  [[nodiscard]] bool is_fill() const;
  // The numbers of the faults that it may raise, in the body's order.
  [[nodiscard]] std::vector<int> faults() const;
  // Estimates the arithmetic in one run of the kernel.
  [[nodiscard]] Dim flops() const;
};

}  // namespace ingot::ir
