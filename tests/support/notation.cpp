#include "tests/support/notation.hpp"

#include <fmt/ranges.h>

#include <cctype>
#include <map>

#include "compiler/reader/reader.hpp"

namespace ingot::test {
namespace {

using Items = std::vector<std::string>;

class Translator {
 public:
  explicit Translator(std::string_view text) : rest_(text) {}

  // The members of the top level, or of a function up to its closing brace.
  Items body(bool is_top) {
    std::map<std::string, Items> sections;
    Items members;
    Items outputs;
    while (!take("}") && !rest_.empty()) {
      const std::string name = word();
      if (name == R"("def")") {
        sections["functions"].push_back(function());
        continue;
      }
      if (name == R"("dim")") {
        sections["dims"].push_back(dim());
      } else if (name == R"("stream")") {
        members.push_back(R"("stream": )" + word());
      } else if (name == R"("input")" || name == R"("param")") {
        const std::string declared = word();
        expect(":");
        declare(declared, name == R"("input")" ? "inputs" : "params", sections);
      } else if (take(":")) {
        declare(name, is_top ? "" : "params", sections);
      } else if (take("=")) {
        sections["nodes"].push_back(name + ": " + expression());
        if (name[1] == 'y') outputs.push_back(name);
        if (name == R"("loss")") members.emplace_back(R"("loss": "loss")");
      } else if (const std::string state = word(); take(":")) {
        declare(state, "state", sections);
      } else {
        expect("=");
        sections["updates"].push_back(state + ": " + word());
      }
      take(";");
    }
    for (const auto& [key, items] : sections)
      members.push_back(fmt::format("\"{}\": {{{}}}", key, fmt::join(items, ",\n")));
    if (is_top) members.push_back(fmt::format("\"outputs\": [{}]", fmt::join(outputs, ", ")));
    return members;
  }

 private:
  bool take(std::string_view token) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \n"), rest_.size()));
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) {
    if (!take(token)) throw std::logic_error(fmt::format("expected '{}' before: {}", token, rest_));
  }

  // A name, a number or a flag, as JSON.
  std::string word() {
    take("");
    const std::string_view text = rest_.substr(0, rest_.find_first_of(" \n()[]{},:;="));
    if (text.empty()) expect("a word");
    rest_.remove_prefix(text.size());
    const bool is_name = std::isalpha(text.back()) || std::isalpha(text[0]);
    return is_name && text != "true" && text != "false" ? fmt::format("\"{}\"", text) : std::string(text);
  }

  std::string list(std::string_view end) {
    Items items;
    for (; !take(end); take(",")) items.push_back(value());
    return fmt::format("[{}]", fmt::join(items, ", "));
  }

  std::string quoted() {
    const std::string_view text = rest_.substr(0, rest_.find('"'));
    rest_.remove_prefix(text.size() + 1);
    return fmt::format("\"{}\"", text);
  }

  std::string value() { return take("[") ? list("]") : take("\"") ? quoted() : word(); }

  std::string expression() { return applied(word()); }

  std::string applied(const std::string& op) {
    if (!take("(")) return op;
    Items arguments;
    std::string attributes;
    for (; !take(")"); take(",")) {
      const std::string first = word();
      if (take("=")) {
        attributes += ", " + first + ": " + value();
      } else {
        arguments.push_back(applied(first));
      }
    }
    return fmt::format(R"({{"op": {}, "args": [{}]{}}})", op, fmt::join(arguments, ", "), attributes);
  }

  void declare(const std::string& name, std::string section, std::map<std::string, Items>& sections) {
    const std::string dtype = word();
    const std::string shape = value();
    const bool is_float = dtype[1] == 'f' || dtype[1] == 'c';
    if (section.empty()) section = is_float && !shape.starts_with("[\"batch") ? "params" : "inputs";
    sections[section].push_back(fmt::format(R"({}: {{"dtype": {}, "shape": {}{}}})", name, dtype, shape,
                                            is_float && section == "inputs" ? R"(, "grad": true)" : ""));
  }

  std::string dim() {
    const std::string name = word();
    expect("=");
    const std::string size = word();
    return name + ": " + (take(":") ? fmt::format(R"({{"min": {}, "max": {}}})", size, word()) : size);
  }

  std::string function() {
    const std::string name = word();
    expect("(");
    const std::string arguments = list(")");
    expect("->");
    const std::string results = list("{");
    return fmt::format(R"({}: {{"args": {}, "result": {}, {}}})", name, arguments, results,
                       fmt::join(body(false), ", "));
  }

  std::string_view rest_;
};

}  // namespace

std::string json_of(std::string_view notation, Index max_batch) {
  return fmt::format("{{\"version\": 1, \"max_batch\": {},\n{}}}", max_batch,
                     fmt::join(Translator(notation).body(true), ",\n"));
}

ir::Module module_of(std::string_view notation, Index max_batch) {
  return compiler::parse_graph(json_of(notation, max_batch), "graph.json");
}

}  // namespace ingot::test
