#include "codegen/api/dispatch.hpp"

#include "codegen/api/interface.hpp"

namespace ingot::codegen {
namespace {

std::vector<std::string> with_first(std::string first, std::vector<std::string> rest) {
  rest.insert(rest.begin(), std::move(first));
  return rest;
}

std::vector<std::string> arguments_for(const std::vector<std::string>& parameters) {
  std::vector<std::string> arguments;
  arguments.reserve(parameters.size());
  std::ranges::transform(parameters, std::back_inserter(arguments), name_in);
  return arguments;
}

// The overload is never inlined here: its very prologue may hold an instruction that the CPU lacks.
void write_cpu_check(Text& text, std::string_view name, const std::vector<std::string>& parameters) {
  text.list(fmt::format("[[gnu::noinline]] static ingot::Status {}(", name),
            with_first("rt::CpuFits", parameters), ");");
  text.list(fmt::format("INGOT_ANY_CPU ingot::Status {}(", name), parameters, ") {");
  text.indent();
  text.line("if (const ingot::Status* refusal = rt::cpu_refusal()) return *refusal;");
  text.list(fmt::format("return {}(", name), with_first("rt::CpuFits{}", arguments_for(parameters)), ");");
  text.close();
  text.blank();
}

void write_dispatcher(Text& text, std::string_view name, const std::vector<std::string>& parameters) {
  const std::string head = fmt::format("ingot::Status {}(", name);
  for (const std::string tag : {"Sse2", "Avx2", "Avx2Vnni", "Avx512", "Avx512Vnni"}) {
    text.list(head, with_first("ingot::portable::" + tag, parameters), ");");
  }
  text.list(head, parameters, ") {");
  text.indent();
  text.list(fmt::format("return ingot::portable::dispatch([&](auto build) {{ return {}(", name),
            with_first("build", arguments_for(parameters)), "); });");
  text.close();
  text.blank();
}

// What VNNI speeds up: a dense product or a `dot` with 32-bit sums.
bool sums_integer_products(const ir::Kernel& kernel) {
  if (const auto* product = kernel.shape<ir::cpu::ProductShape>()) return product->sums == DType::i32;
  return std::ranges::any_of(kernel.body.instructions, [](const auto& instruction) {
    const auto* reduction = instruction.template as<ir::instruction::Reduce>();
    return reduction != nullptr && reduction->op == ir::OpId::dot;
  });
}

bool has_integer_products(const ir::Compiled& compiled) {
  bool found = false;
  for (const ir::CompiledEntry& entry : compiled.entries) {
    for (const ir::Program& program : entry.programs) {
      for (const ir::Function& function : program.functions)
        for_each_kernel(function.body,
                        [&](const ir::Kernel& kernel) { found = found || sums_integer_products(kernel); });
    }
  }
  return found;
}

}  // namespace

Enclosure portable_enclosure(const ir::Compiled& compiled) {
  if (has_integer_products(compiled)) return {"#define INGOT_HAS_INTEGER_PRODUCTS\n\n", ""};
  return {
      "// VNNI would speed up nothing here, so the builds for it are empty.\n"
      "#if !defined(INGOT_FOR_AVX2_VNNI) && !defined(INGOT_FOR_AVX512_VNNI)\n\n",
      "\n#endif\n"};
}

void open_function(Text& text, std::string_view name, std::vector<std::string> parameters,
                   Text* dispatchers) {
  if (dispatchers != nullptr) {
    write_dispatcher(*dispatchers, name, parameters);
    parameters = with_first("ingot::portable::ThisBuild", parameters);
    // Without flattening, the linker might give another build this build's copy of a library function.
    text.line("[[gnu::flatten]]");
  } else {
    write_cpu_check(text, name, parameters);
    parameters = with_first("rt::CpuFits", parameters);
  }
  text.list(fmt::format("ingot::Status {}(", name), parameters, ") {");
  text.indent();
}

}  // namespace ingot::codegen
