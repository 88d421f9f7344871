#include "codegen/api/embedding.hpp"

#include "ingot/checksum.hpp"

namespace ingot::codegen {
namespace {

struct Image {
  Image(const GraphInterface& graph, const Embedded& embedded) {
    const Weights& weights = embedded.weights;
    if (embedded.what == Embeds::snapshot) {
      add_prepared(graph, embedded.snapshot);
    } else {
      if (graph.params.declarations.empty()) pad(1);
      for (const ir::Declaration& param : graph.params.declarations) add(weights.at(param.name));
    }
    struct_bytes = bytes;
    for (const ir::Declaration& state : graph.state.declarations) {
      const auto found = weights.find(state.name);
      if (found == weights.end() || found->second.empty()) continue;
      state_offsets[state.name] = bytes;
      add(found->second);
    }
  }

  Pieces pieces;
  std::size_t bytes = 0;
  std::size_t struct_bytes = 0;
  std::map<std::string, std::size_t> state_offsets;

 private:
  static constexpr std::size_t member_alignment = 64;

  // An empty member is padded too, as even an empty std::array takes room.
  void add(std::span<const std::byte> member) {
    bytes += pieces.emplace_back(member).size();
    pad(member.empty() ? member_alignment : (0 - member.size()) % member_alignment);
  }

  // After the snapshot comes `ready`, and then an empty log of casts, whose size depends on the target.
  void add_prepared(const GraphInterface& graph, std::span<const std::byte> snapshot) {
    static constexpr std::array ready{std::byte{1}};
    bytes += pieces.emplace_back(snapshot).size();
    bytes += pieces.emplace_back(ready).size();
    pad((0 - bytes) % member_alignment);
    for (std::size_t i = 0; i <= graph.weight_casts.size(); ++i) pad(member_alignment);
  }

  void pad(std::size_t count) {
    static constexpr std::array<std::byte, member_alignment> zeros{};
    bytes += pieces.emplace_back(zeros.data(), count).size();
  }
};

void define_embedded_params(Text& text, const GraphInterface& graph, const Image& image) {
  text.open("INGOT_ANY_CPU const Params& embedded_params() {{");
  text.line("static_assert(sizeof(Params) == {} && std::endian::native == std::endian::little);",
            image.struct_bytes);
  text.line("return *reinterpret_cast<const Params*>(embedded::file);");
  text.close();
  text.blank();
  if (graph.infers) {
    text.open("INGOT_ANY_CPU ingot::Status prepare_embedded(Prepared& prepared) {{");
    text.line("return prepare_from({{embedded::file, rt::lend_member, rt::page_out_member}}, prepared);");
    text.close();
    text.blank();
  }
}

void define_embedded_snapshot(Text& text, const GraphInterface& graph, const Image& image) {
  text.open("const Prepared& embedded_prepared() {{");
  text.line(
      "static_assert(!INGOT_HAS_VECTORS, \"an embedded snapshot is for a CPU without vector instructions; "
      "\"");
  text.line("                                  \"for this one, embed the weights instead\");");
  text.line("static_assert(offsetof(Prepared, ready) == {} && sizeof(Prepared) <= {});",
            std::max<Index>(graph.preparation.snapshot_bytes, 1), image.struct_bytes);
  text.line("static_assert(std::endian::native == std::endian::little);");
  text.line("return *reinterpret_cast<const Prepared*>(embedded::file);");
  text.close();
  text.blank();
}

void define_embedded_state(Text& text, const Record& state, const Image& image, const Weights& weights) {
  text.open("INGOT_ANY_CPU void load_embedded_state([[maybe_unused]] State& state) {{");
  for (const auto& [name, offset] : image.state_offsets) {
    text.line("__builtin_memcpy(static_cast<void*>(&{}), embedded::file + {}, {});", state.member(name),
              offset, weights.at(name).size());
  }
  text.close();
  text.blank();
}

}  // namespace

bool starts_embedded(const ir::Declaration& state) { return state.is_learned && !is_empty(state.type.shape); }

std::string embedded_bytes(const Record& state, const ir::Declaration& member) {
  return "state_" + state.names.at(member.name);
}

void declare_embedded_state(Text& text, const Record& state) {
  if (std::ranges::none_of(state.declarations, starts_embedded)) return;
  text.line("namespace embedded {{");
  for (const ir::Declaration& member : state.declarations) {
    if (starts_embedded(member)) text.line("const char* {}();", embedded_bytes(state, member));
  }
  text.line("}}  // namespace embedded\n");
}

void declare_embedded(Text& text, const GraphInterface& graph, Embeds embeds) {
  if (embeds == Embeds::snapshot) {
    text.line("const Prepared& embedded_prepared();  // the snapshot, in the program's read-only data");
  } else {
    text.line("const Params& embedded_params();  // the weights, in the program's read-only data");
  }
  if (embeds == Embeds::params && graph.infers) {
    text.line("// As `prepare` on those, but their pages leave memory as soon as it has read them.");
    text.line("ingot::Status prepare_embedded(Prepared& prepared);");
  }
  if (!graph.state.declarations.empty())
    text.line("void load_embedded_state(State& state);  // sets the members that the weights hold");
}

void define_embedded(Text& text, const GraphInterface& graph, const Embedded& embedded) {
  const Image image(graph, embedded);
  detail::Checksum checksum;
  for (const auto piece : image.pieces) checksum.add(piece);
  text.line("namespace embedded {{");
  text.line("// The checksum in the label makes this source change with the weights, as build caches need.");
  text.line("INGOT_EMBED_FILE(file, \"ingot_weights_{}_{:016x}\", {});", graph.name_space, checksum.value(),
            image.bytes);
  for (const ir::Declaration& member : graph.state.declarations) {
    if (!starts_embedded(member)) continue;
    text.line("INGOT_ANY_CPU const char* {}() {{ return file + {}; }}", embedded_bytes(graph.state, member),
              image.state_offsets.at(member.name));
  }
  text.line("}}  // namespace embedded\n");
  (embedded.what == Embeds::snapshot ? define_embedded_snapshot : define_embedded_params)(text, graph, image);
  if (!graph.state.declarations.empty()) define_embedded_state(text, graph.state, image, embedded.weights);
}

Pieces embedded_file(const GraphInterface& graph, const Embedded& embedded) {
  return Image(graph, embedded).pieces;
}

}  // namespace ingot::codegen
