#include "compiler/onnx/notes.hpp"

#include <sstream>

#include "compiler/onnx/fields.hpp"

namespace ingot::onnx_import {
namespace {

namespace proto = ONNX_NAMESPACE;

using Notes = std::map<std::string, std::string>;

Notes notes_in(const google::protobuf::MessageLite& message, int field) {
  Notes notes;
  for (const std::string& bytes : field_of(message, field)) {
    proto::StringStringEntryProto entry;
    if (entry.ParseFromString(bytes)) notes[entry.key()] = entry.value();
  }
  return notes;
}

// Whatever stands in single quotes, as in "['fc.weight', 'val_3']".
std::vector<std::string> quoted_in(const std::string& text) {
  std::vector<std::string> names;
  std::istringstream parts(text);
  for (std::string part; std::getline(parts, part, '\'') && std::getline(parts, part, '\'');)
    names.push_back(part);
  return names;
}

// Its lines are like "b_mask: BUFFER target='mask' persistent=False".
void read_signature(const std::string& signature, Model& model) {
  std::istringstream lines(signature);
  for (std::string line; std::getline(lines, line) && line != "# outputs";) {
    const auto has = [&](std::string_view part) { return line.find(part) != std::string::npos; };
    const auto names = quoted_in(line);
    if (names.empty() || !has(" target='")) continue;
    model.add_module_tensor({.name = names.front(),
                             .is_parameter = has(": PARAMETER "),
                             .is_persistent = has(": PARAMETER ") || has(" persistent=True")});
  }
}

}  // namespace

void read_notes(proto::GraphProto& source, Model& model) {
  constexpr int notes_of_graph = 16;
  constexpr int notes_of_value = 4;
  source.mutable_node()->DeleteSubrange(0, source.node_size());
  source.mutable_initializer()->DeleteSubrange(0, source.initializer_size());
  const std::string signature =
      notes_in(source, notes_of_graph)["pkg.torch.export.ExportedProgram.graph_signature"];
  read_signature(signature, model);

  std::map<std::string, Notes> values;
  for (const auto* list : {&source.input(), &source.value_info(), &source.output()}) {
    for (const auto& info : *list) values[info.name()].merge(notes_in(info, notes_of_value));
  }
  for (Initializer& initializer : model.graph.initializers) {
    const auto found = values.find(initializer.name);
    if (found == values.end()) continue;
    Notes& notes = found->second;
    initializer.folded_from = quoted_in(notes["pkg.onnxscript.optimizer.folded_from"]);
    const std::string kind = notes["pkg.torch.export.graph_signature.InputSpec.kind"];
    initializer.mark = kind.empty() ? Mark::missing : Mark::present;
    if (kind.empty() || kind == "USER_INPUT") continue;
    const bool is_persistent = notes["pkg.torch.export.graph_signature.InputSpec.persistent"] == "True";
    model.add_module_tensor({.name = initializer.name,
                             .is_parameter = kind == "PARAMETER",
                             .is_persistent = kind == "PARAMETER" || is_persistent});
  }
  model.has_marks = !signature.empty() || !model.module_tensors.empty();
}

}  // namespace ingot::onnx_import
