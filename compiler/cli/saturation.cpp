#include "compiler/cli/saturation.hpp"

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/pipeline.hpp"
#include "ir/evaluate.hpp"
#include "passes/inference.hpp"

namespace ingot::cli {

void warn_of_saturation(const Model& model, std::span<const ir::Entry> entries, const TensorMap& params) {
  const auto argument = [&](ir::Role /*role*/, const std::string& name) {
    const Tensor& given = params.at(name);
    return ir::Tensor::from_bytes({given.dtype, given.shape}, given.data);
  };
  std::set<std::string> said;  // several entries may reach one cast
  for (const ir::Entry& entry : entries) {
    const auto [graph, casts] =
        passes::count_saturation(compiler::reference_graph(model.module, entry, false));
    const std::vector<ir::Tensor> counts = ir::evaluate(graph, {argument});
    for (std::size_t i = 0; i < casts.size(); ++i) {
      const Index count = counts[i].elements[0].integer();
      const std::string message = fmt::format("node '{}': the cast saturates {} of '{}'", casts[i].node,
                                              counted(count, "weight"), casts[i].parameter);
      if (count > 0 && said.insert(message).second) warn(model.file.string(), message);
    }
  }
}

}  // namespace ingot::cli
