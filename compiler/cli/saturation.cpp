#include "compiler/cli/saturation.hpp"

#include <fmt/ranges.h>

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/text.hpp"
#include "compiler/pipeline.hpp"
#include "ir/graph/evaluate.hpp"
#include "passes/manager.hpp"

namespace ingot::cli {
namespace {

// Empty if no weight saturates.
std::string complaint(const Model& model, std::span<const ir::Entry> entries, const TensorMap& params) {
  const auto argument = [&](ir::Role /*role*/, const std::string& name) {
    const Tensor& given = params.at(name);
    return ir::Tensor::from_bytes(given.dtype, given.shape, given.data);
  };
  std::vector<std::string> found;
  for (const ir::Entry& entry : entries) {
    ir::CompiledEntry compiled;
    const auto derived = passes::Manager().derive(
        passes::count_saturation, compiler::reference_graph(model.module, entry, false), compiled);
    if (derived.empty()) continue;
    const std::vector<ir::WeightCast>& casts = compiled.weight_casts;
    const std::vector<ir::Tensor> counts = ir::evaluate(derived[0].graph, {argument});
    for (std::size_t i = 0; i < casts.size(); ++i) {
      const Index count = counts[i].elements[0].integer();
      const std::string message = fmt::format("node '{}': the cast saturates {} of '{}'", casts[i].node,
                                              counted(count, "weight"), casts[i].parameter);
      // Several entries may reach one cast.
      if (count > 0 && !ir::contains(found, message)) found.push_back(message);
    }
  }
  if (found.empty()) return "";
  return fmt::format("{}; keep the weights in range or, if clipping is meant, clamp them before the cast",
                     fmt::join(found, "; "));
}

}  // namespace

void refuse_saturation(const Model& model, const ir::Entry& entry, const TensorMap& params) {
  const std::string message = complaint(model, {&entry, 1}, params);
  if (!message.empty()) throw ir::Error(message, {model.file.string()});
}

void warn_of_saturation(const Model& model, std::span<const ir::Entry> entries, const TensorMap& params) {
  const std::string message = complaint(model, entries, params);
  if (!message.empty()) warn(model.file.string(), "`prepare` will fail: " + message);
}

}  // namespace ingot::cli
