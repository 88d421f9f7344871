#include "codegen/cpp/names.hpp"

#include <array>
#include <locale>

#include "codegen/cpp/reserved.hpp"

namespace ingot::codegen {
namespace {

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_alphanumeric(char c) { return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }

std::vector<std::string> claim_all(const std::vector<std::string_view>& names,
                                   std::set<std::string> reserved) {
  std::vector<std::string> identifiers(names.size());
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (identifier(names[i]) == names[i] && reserved.emplace(names[i]).second) identifiers[i] = names[i];
  }
  Scope scope(std::move(reserved));
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (identifiers[i].empty()) identifiers[i] = scope.claim(names[i]);
  }
  return identifiers;
}

template <class Named>
Members members_named_after(const std::vector<Named>& items, std::set<std::string> reserved) {
  std::vector<std::string_view> names;
  names.reserve(items.size());
  for (const Named& item : items) names.emplace_back(item.name);
  const std::vector<std::string> identifiers = claim_all(names, std::move(reserved));
  Members result;
  for (std::size_t i = 0; i < names.size(); ++i) result.emplace(names[i], identifiers[i]);
  return result;
}

}  // namespace

std::string identifier(std::string_view name) {
  std::string result;
  for (std::size_t i = 0; i < name.size(); ++i) {
    if (!is_alphanumeric(name[i])) continue;
    if (!result.empty() && !is_alphanumeric(name[i - 1])) result += '_';
    result += name[i];
  }
  if (result.empty() || is_digit(result[0])) result.insert(0, "n");
  return is_reserved(result) ? result + '_' : result;
}

std::string Scope::claim(std::string_view name) {
  const std::string base = identifier(name);
  std::string candidate = base;
  while (!taken_.insert(candidate).second) {
    candidate = base + (base.ends_with('_') ? "" : "_") + std::to_string(2 + last_suffix_[base]++);
  }
  return candidate;
}

Members members(const std::vector<ir::Declaration>& declarations) {
  return members_named_after(declarations, {"tensors", "Params", "Grads", "State", "Inputs", "Outputs",
                                            "InputGrads", "Dims", "OutputShapes"});
}

Members dim_members(const ir::Module& module) {
  return members_named_after(module.ranges, {"Dims", "least", "most"});
}

std::string graph_namespace(std::string_view name) {
  const std::string result = identifier(name);
  return is_global_name(result) ? result + '_' : result;
}

std::vector<std::string> entry_namespaces(const ir::Module& module) {
  std::vector<std::string_view> names;
  for (auto entry = module.entries.begin() + 1; entry != module.entries.end(); ++entry)
    names.emplace_back(entry->name);
  // clang-format off
  auto namespaces = claim_all(names, {
      "Params", "Grads", "State", "Prepared", "Inputs", "Outputs", "InputGrads", "Workspace", "WorkspaceNeeds",
      "Accumulator", "Accumulators", "accumulator_for", "Axes", "View", "max_batch", "trained", "init",
      "zero_grads", "prepare", "saturated", "infer", "forward", "backward", "forward_backward",
      "refresh_accumulator", "update_accumulator", "embedded", "embedded_params", "load_embedded_state",
      "prepare_from", "describe_snapshot", "prepare_embedded", "embedded_prepared",
      "Dims", "OutputShapes", "kernel", "table", "rt", "ingot", "std"});
  // clang-format on
  namespaces.insert(namespaces.begin(), "");
  return namespaces;
}

std::string file_stem(std::string_view name) {
  const auto is_plain = [](char c) { return is_alphanumeric(c) || c == '_' || c == '-' || c == '.'; };
  return !name.empty() && name[0] != '-' && name[0] != '.' && std::ranges::all_of(name, is_plain)
             ? std::string(name)
             : identifier(name);
}

std::string in_capitals(std::string_view text) {
  std::string result(text);
  std::use_facet<std::ctype<char>>(std::locale::classic())
      .toupper(result.data(), result.data() + result.size());
  return result;
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    literal +=
        c >= ' ' && c <= '~' ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + '"';
}

// Escapes whatever could end or continue a line, open a trigraph, or turn the text's direction.
std::string comment_text(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '\\' && c != '?';
    result += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return result;
}

std::string_view cpp_type(DType dtype) {
  constexpr std::array<const char*, 12> names = {
      "float",        "double", "std::int8_t",         "std::uint8_t",         "std::int16_t", "std::int32_t",
      "std::int64_t", "bool",   "std::complex<float>", "std::complex<double>", "ingot::f16",   "ingot::bf16"};
  return names.at(static_cast<std::size_t>(dtype));
}

}  // namespace ingot::codegen
