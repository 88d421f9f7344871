#include "compiler/cli/kernel_list.hpp"

#include "ir/program/footprint.hpp"

namespace ingot::cli {
namespace {

// `around` describes the loops that enclose the block. The nearest band loop has `bands` bands, which are
// taken to be equally high.
void append(const ir::Program& program, const ir::Block& block, const ir::DimValues& dims,
            const KernelSummary& around, std::vector<ListedKernel>& list, Index bands = 1) {
  for (const ir::Statement& statement : block) {
    KernelSummary summary = around;
    if (statement.as<ir::TileLoop>() != nullptr) summary.tiled = true;
    if (const auto* loop = statement.as<ir::StepLoop>()) summary.steps *= loop->steps.at(dims);
    ir::DimValues within = dims;
    Index own_bands = bands;
    if (const auto* loop = statement.as<ir::BandLoop>()) {
      own_bands = std::max<Index>(rounded_up(loop->rows, loop->height).at(dims) / loop->height, 1);
      summary.steps *= count(loop->stack).at(dims) * own_bands;
      within[std::string(ir::band_name)] = loop->rows.at(dims) / own_bands;
    }
    if (const auto* strip = statement.as<ir::Strip>())
      within[std::string(ir::band_name)] = strip->rows.at(dims) / bands;
    append(program, statement.body, within, summary, list, own_bands);
    if (statement.as<ir::Kernel>() == nullptr) continue;

    const ir::Kernel& kernel = *statement.as<ir::Kernel>();
    summary.kind = ir::outline(kernel);
    summary.nodes = ir::fused_nodes(kernel);
    summary.flops = summary.steps * kernel.flops().at(dims);
    summary.bytes = summary.steps * ir::bytes_touched(program, kernel).at(dims);
    list.push_back({&kernel, summary});
  }
}

}  // namespace

std::vector<ListedKernel> list_kernels(const ir::Program& program, const ir::Function& function,
                                       const ir::DimValues& dims) {
  std::vector<ListedKernel> list;
  for (const ir::Block* block : {&function.body, &function.commit}) append(program, *block, dims, {}, list);
  return list;
}

}  // namespace ingot::cli
