// A small net spends much of its time on calls and loops, so its kernels are inlined, and a single row gets
// code of its own.
#include "passes/cpu/target.hpp"
#include "passes/pass.hpp"

namespace ingot::passes {
namespace {

bool is_plain(const Kernel& kernel) {
  return kernel.is<cpu::Map, cpu::RowMap, cpu::Product, cpu::RoutedProduct>();
}

bool is_brief(const Kernel& kernel, const Target& target) {
  double elements = 1;
  for (const Shape& axes : kernel.axis_groups()) {
    if (!count(axes).is_fixed()) return false;
    elements *= static_cast<double>(count(axes).fixed());
  }
  return is_plain(kernel) &&
         elements <= static_cast<double>(kernel.is<cpu::Product>() ? target.brief_product : target.brief_map);
}

// A shortcut is there for its speed on small blocks alone, so it may have any number of brief kernels.
bool is_brief_for_one_row(const Block& body, const Function& function, const Target& target) {
  Index flops = 0;
  for (const Statement& statement : body) {
    if (statement.as<Kernel>() == nullptr || !is_plain(*statement.as<Kernel>())) return false;
    const Index own = statement.as<Kernel>()->flops().at(1);
    flops = function.is_shortcut ? std::max(flops, own) : flops + own;
  }
  return (function.is_shortcut || std::ssize(body) <= target.one_row_kernels) &&
         flops <= target.one_row_flops;
}

int choose_linkage(Program& program, const Target& target) {
  int inlined = 0;
  const auto choose = [&](Kernel& kernel) {
    const auto* map = kernel.shape<cpu::MapShape>();
    if (map != nullptr && map->stack_bytes > target.inlined_kernel_stack) return;
    kernel.one_row_linkage = Kernel::Linkage::always_inline;
    if (!is_brief(kernel, target)) return;
    kernel.linkage = Kernel::Linkage::may_inline;
    ++inlined;
  };
  program.named_pointers = target.named_pointers;
  for (Function& function : program.functions) {
    for_each_kernel_of(function, choose);
    for (Statement& statement : function.body) {
      auto* loop = statement.as<TileLoop>();
      if (loop == nullptr || function.kind != Signature::infer ||
          !is_brief_for_one_row(statement.body, function, target))
        continue;
      loop->one_row = program.max_batch > 1 ? TileLoop::OneRow::for_one_row : TileLoop::OneRow::always;
    }
  }
  return inlined;
}

}  // namespace

extern const Pass choose_inlining{
    "choose-inlining", "Inlines brief kernels, and gives a small net's `infer` code for a single row.",
    choose_linkage, Pass::required};

}  // namespace ingot::passes
