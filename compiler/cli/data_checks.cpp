#include "compiler/cli/data_checks.hpp"

#include <algorithm>
#include <cctype>
#include <iterator>
#include <set>
#include <span>

#include <fmt/ranges.h>

#include "compiler/reader/learned_state.hpp"

namespace ingot::cli {
namespace {

using Names = std::set<std::string>;

Names declared_names(const ir::Module& module) {
  Names names;
  for (const Declarations* group : {&module.inputs, &module.params, &module.state}) {
    for (const ir::Declaration& declared : *group) names.insert(declared.name);
  }
  return names;
}

// The names of the tensors given with `--data`, without those from the graph's own weights.
Names given_names(const Data& data) {
  Names names;
  for (const Source& source : data.sources) names.insert(source.names.begin(), source.names.end());
  return names;
}

// The parameters and the learned state.
Declarations weights_of(const ir::Module& module) {
  Declarations weights = module.params;
  std::ranges::copy_if(module.state, std::back_inserter(weights), &ir::Declaration::is_learned);
  return weights;
}

// What checkpoints, the results of `run` and PyTorch's files hold beside the weights.
bool is_bookkeeping(std::string_view name) {
  return name.starts_with("ingot/") || name.starts_with("grad.") || name.starts_with("next.") ||
         detail::is_batch_count(name);
}

// Whether `whole` is `name` after a prefix that ends in punctuation: "module.fc.weight" and "fc.weight", but
// not "raw" and "w".
bool is_prefixed(std::string_view whole, std::string_view name) {
  if (whole.size() <= name.size() || !whole.ends_with(name)) return false;
  return std::isalnum(static_cast<unsigned char>(whole[whole.size() - name.size() - 1])) == 0;
}

bool looks_meant_for(const std::string& name, const Tensor& tensor, const ir::Declaration& weight) {
  return is_prefixed(name, weight.name) ||
         (is_prefixed(weight.name, name) &&
          std::ranges::equal(weight.type.stored().shape, tensor.shape, std::equal_to<ir::Dim>()));
}

void refuse_misnamed(const Source& source, const Data& data, const std::vector<std::string>& unused,
                     const Declarations& falling_back) {
  std::vector<std::string> misnamed;
  std::vector<std::string> meant;
  for (const std::string& name : unused) {
    const Tensor& tensor = data.tensors.at(name).tensor;
    const auto weight = std::ranges::find_if(falling_back, [&](const ir::Declaration& candidate) {
      return looks_meant_for(name, tensor, candidate);
    });
    if (weight == falling_back.end()) continue;
    misnamed.push_back(name);
    meant.push_back(weight->name);
  }
  if (misnamed.empty()) return;
  throw ir::Error(fmt::format("{} would go unused, while {} would come from elsewhere; rename the former to "
                              "the latter, or remove them from the file",
                              quoted_names(misnamed), quoted_names(meant)),
                  {source.file.string()});
}

}  // namespace

void check_named_sources(const ir::Module& module, const Data& data) {
  const Names declared = declared_names(module);
  for (const Source& source : data.sources) {
    if (!source.is_named || declared.contains(source.names[0])) continue;
    const std::string hint = compiler::suggestion(source.names[0], {declared.begin(), declared.end()});
    throw ir::Error(fmt::format("the graph has no input, parameter or state '{}'{}", source.names[0],
                                hint.empty() ? "; 'ingot check' lists them" : hint),
                    {source.file.string()});
  }
}

void check_unused_tensors(const ir::Module& module, const Data& data) {
  const Names declared = declared_names(module);
  const Names given = given_names(data);
  Declarations falling_back = weights_of(module);
  std::erase_if(falling_back, [&](const ir::Declaration& weight) { return given.contains(weight.name); });
  const auto is_parameter = [&](const std::string& name) { return ir::find(module.params, name) != nullptr; };
  std::vector<std::string> lacking;
  for (const ir::Declaration& weight : falling_back) {
    if (!weight.is_learned) lacking.push_back(weight.name);
  }

  for (const Source& source : data.sources) {
    std::vector<std::string> unused = source.names;
    std::erase_if(unused,
                  [&](const std::string& name) { return declared.contains(name) || is_bookkeeping(name); });
    refuse_misnamed(source, data, unused, falling_back);
    if (unused.empty() || lacking.empty() || std::ranges::none_of(source.names, is_parameter)) continue;
    throw ir::Error(
        fmt::format("the file gives some parameters but not {}, and the graph has no use for its {}; "
                    "rename those to the graph's names, or remove them from the file",
                    quoted_names(lacking), quoted_names(unused)),
        {source.file.string()});
  }
}

void check_statistics(const Job& job, const Data& data) {
  const ir::Module& module = job.model.module;
  const auto has_value = [&](const ir::Declaration& weight) { return data.tensors.contains(weight.name); };
  if (job.trains() || (module.weights.empty() && std::ranges::none_of(weights_of(module), has_value))) return;

  // The statistics in the graph's weights do not fit a net whose every trained parameter comes from
  // elsewhere.
  const Names given = given_names(data);
  const auto is_kept = [&](const ir::Declaration& param) {
    return param.has_gradient && !given.contains(param.name);
  };
  const bool is_another_net = std::ranges::any_of(module.params, &ir::Declaration::has_gradient) &&
                              std::ranges::none_of(module.params, is_kept);

  std::vector<std::string> missing = compiler::learned_state_for_inference(module, job.entry);
  std::erase_if(missing, [&](const std::string& name) {
    return is_another_net ? given.contains(name) : data.tensors.contains(name);
  });
  if (missing.empty()) return;
  std::string message = fmt::format(
      "the weights lack the running statistics {}, without which the net infers wrongly; save its State "
      "with its Params, or give them with --data",
      quoted_names(missing));
  if (data.tensors.contains(missing[0])) {
    message += fmt::format(
        "\nnote: those in '{}' go with other parameters; to use them all the same, put that "
        "file first after --data",
        data.tensors.at(missing[0]).file);
  }
  throw ir::Error(message, {job.model.file.string()});
}

std::string quoted_names(const std::vector<std::string>& names) {
  constexpr std::size_t most = 8;
  const auto shown = std::span(names).first(std::min(names.size(), most));
  return fmt::format("'{}'{}", fmt::join(shown, "', '"),
                     names.size() > most ? fmt::format(" and {} more", names.size() - most) : "");
}

}  // namespace ingot::cli
