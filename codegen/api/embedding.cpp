#include "codegen/api/embedding.hpp"

namespace ingot::codegen {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::size_t member_alignment = 64;

void append_array(std::string& source, std::string_view name, Bytes bytes) {
  constexpr std::size_t bytes_per_line = 1024;
  std::array<std::string, 256> spellings;
  for (std::size_t byte = 0; byte < spellings.size(); ++byte) {
    const std::string quoted = string_literal(std::string(1, static_cast<char>(byte)));
    spellings[byte] = quoted.substr(1, quoted.size() - 2);
  }
  source.reserve(source.size() + 4 * bytes.size());
  source += fmt::format("alignas({}) const char {}[] =\n\"", member_alignment, name);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    if (i > 0 && i % bytes_per_line == 0) source += "\"\n\"";
    source += spellings[static_cast<std::size_t>(bytes[i])];
  }
  source += "\";\n";
}

// A Params as it lies in memory. Nothing in C++ takes no room, not even an empty array.
std::vector<std::byte> image_of(const Record& params, const Weights& weights) {
  std::vector<std::byte> image(params.declarations.empty() ? 1 : 0);
  for (const ir::Declaration& param : params.declarations) {
    const Bytes bytes = weights.at(param.name);
    image.insert(image.end(), bytes.begin(), bytes.end());
    const std::size_t end = image.size() + (bytes.empty() ? 1 : 0);
    image.resize((end + member_alignment - 1) / member_alignment * member_alignment);
  }
  return image;
}

}  // namespace

bool starts_embedded(const ir::Declaration& state) { return state.is_learned && !is_empty(state.type.shape); }

std::string embedded_array(const Record& state, const ir::Declaration& member) {
  return "state_" + state.names.at(member.name);
}

void declare_embedded_state(Text& text, const Record& state) {
  if (std::ranges::none_of(state.declarations, starts_embedded)) return;
  text.line("namespace embedded {{");
  for (const ir::Declaration& member : state.declarations) {
    if (starts_embedded(member)) text.line("extern const char {}[];", embedded_array(state, member));
  }
  text.line("}}  // namespace embedded\n");
}

void declare_embedded(Text& text, const GraphInterface& graph) {
  text.line("const Params& embedded_params();  // the weights, in the program's read-only data");
  if (!graph.state.declarations.empty())
    text.line("void load_embedded_state(State& state);  // sets the members that the weights hold");
}

void append_embedded(std::string& source, const GraphInterface& graph, const Weights& weights) {
  source += "\n#pragma GCC diagnostic ignored \"-Woverlength-strings\"\nnamespace embedded {\n";
  const std::vector<std::byte> image = image_of(graph.params, weights);
  append_array(source, "params", image);

  Text text;
  text.line("}}  // namespace embedded\n");
  text.open("INGOT_ANY_CPU const Params& embedded_params() {{");
  text.line("static_assert(sizeof(Params) == {} && std::endian::native == std::endian::little);",
            image.size());
  text.line("return *reinterpret_cast<const Params*>(embedded::params);");
  text.close();
  text.blank();
  if (!graph.state.declarations.empty()) {
    text.open("INGOT_ANY_CPU void load_embedded_state([[maybe_unused]] State& state) {{");
    for (const ir::Declaration& state : graph.state.declarations) {
      const auto found = weights.find(state.name);
      if (found == weights.end() || found->second.empty()) continue;
      const std::string name = embedded_array(graph.state, state);
      append_array(source, name, found->second);
      text.line("__builtin_memcpy(static_cast<void*>(&{}), embedded::{}, {});",
                graph.state.member(state.name), name, found->second.size());
    }
    text.close();
    text.blank();
  }
  source += text.str();
}

}  // namespace ingot::codegen
