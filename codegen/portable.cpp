#include "codegen/portable.hpp"

namespace ingot::codegen {
namespace {

std::vector<std::string> with_first(std::string first, std::vector<std::string> rest) {
  rest.insert(rest.begin(), std::move(first));
  return rest;
}

void write_dispatcher(Text& text, std::string_view name, const std::vector<std::string>& parameters) {
  const std::string head = fmt::format("ingot::Status {}(", name);
  for (const std::string tag : {"Sse2", "Avx2", "Avx512"}) {
    text.list(head, with_first("ingot::portable::" + tag, parameters), ");");
  }
  std::vector<std::string> arguments = {"build"};
  for (const std::string& parameter : parameters)
    arguments.push_back(parameter.substr(parameter.rfind(' ') + 1));
  text.list(head, parameters, ") {");
  text.indent();
  text.list(fmt::format("return ingot::portable::dispatch([&](auto build) {{ return {}(", name), arguments,
            "); });");
  text.close();
  text.blank();
}

}  // namespace

void open_function(Text& text, std::string_view name, std::vector<std::string> parameters,
                   Text* dispatchers) {
  if (dispatchers != nullptr) {
    write_dispatcher(*dispatchers, name, parameters);
    parameters = with_first("ingot::portable::ThisBuild", parameters);
    // Or the linker might give another build this one's copy of a library's function.
    text.line("[[gnu::flatten]]");
  }
  text.list(fmt::format("ingot::Status {}(", name), parameters, ") {");
  text.indent();
}

}  // namespace ingot::codegen
