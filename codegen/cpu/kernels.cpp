#include "codegen/cpu/kernels.hpp"

#include <cmath>

#include "codegen/cpu/headers.hpp"
#include "codegen/cpu/kernel_body.hpp"

namespace ingot::codegen {
namespace {

using ir::Kernel;
using ir::Port;
namespace cpu = ir::cpu;

std::string_view specifier_of(Kernel::Linkage linkage) {
  if (linkage == Kernel::Linkage::out_of_line) return "[[gnu::noinline]]";
  return linkage == Kernel::Linkage::may_inline ? "inline" : "INGOT_INLINE";
}

// Trailing arguments that have their default are left out.
std::string slide_type(const cpu::Slide& slide, SizeSpeller& sizes) {
  std::string text = "rt::Slide<" + sizes.argument(slide.pixels);
  const bool has_gaps = slide.stride != 1 || slide.dilation != 1;
  if (slide.zeros != 0 || has_gaps) text += fmt::format(", /*Zeros=*/{}", slide.zeros);
  if (has_gaps) text += fmt::format(", /*Stride=*/{}", slide.stride);
  if (slide.dilation != 1) text += fmt::format(", /*Dilation=*/{}", slide.dilation);
  return text + '>';
}

// The template arguments that some kinds take after their Shape.
std::string further_arguments(const Kernel& kernel, SizeSpeller& sizes) {
  return std::visit(
      [&](const auto& own) {
        std::string text;
        if constexpr (requires { own.nibbles; })
          text += fmt::format(", rt::Encoding</*Group=*/{}{}>", own.group,
                              own.nibbles ? ", /*Nibbles=*/true" : "");
        if constexpr (requires { own.tile; })
          text += fmt::format(", rt::Tiles<{}, /*Taps=*/{}, {}>", fmt::join(own.tile, ", "),
                              own.shape.depth[0].fixed(), own.shape.depth[1].fixed());
        if constexpr (requires { own.slides; }) text += ", Down, Across";
        if constexpr (requires { own.attributes; }) {
          if (const auto* order = std::get_if<ir::attr::Order>(&own.attributes))
            text += fmt::format(", /*Descending=*/{}, /*MostKept=*/{}", order->descending,
                                own.shape.cores[1][0].max());
        }
        if constexpr (requires { own.slots; }) text += ", /*Slots=*/" + sizes.argument(own.slots);
        return text;
      },
      kernel.kind);
}

std::string scoring(const ir::attr::Attention& rules, DType dtype) {
  const bool hides_fully = rules.hidden.real() == -HUGE_VAL;
  return fmt::format("{{.scale = {}{}{}}}", literal(rules.scale, dtype),
                     hides_fully ? "" : ", .hidden = " + literal(rules.hidden, dtype),
                     rules.clears_nan ? ", .clears_nan = true" : "");
}

Text definition(const ir::Program& program, const Kernel& kernel, bool one_row, std::string_view name,
                const std::vector<std::string>& ports, SizeSpeller& sizes) {
  const auto* convolution = kernel.as<cpu::Convolution>();
  std::vector<std::string> parameters{
      convolution != nullptr && convolution->in_strips ? "const rt::Strip& scope" : "const rt::Scope& scope"};
  for (std::size_t i = 0; i < ports.size(); ++i)
    parameters.push_back(port_type(program.buffer_of(kernel.ports[i]), kernel.ports[i], sizes) + ' ' +
                         ports[i]);
  for (std::size_t i = 0; i < kernel.faults().size(); ++i) parameters.push_back("int " + fault_parameter(i));
  const Kernel::Linkage linkage = one_row ? kernel.one_row_linkage : kernel.linkage;
  Text text;
  text.list(fmt::format("{} void {}(", specifier_of(linkage), name), parameters, ") {");
  text.indent();
  if (program.mixes_types && linkage != Kernel::Linkage::out_of_line)
    text.line("const rt::TypeBarrier barrier;");

  std::string shape = shape_of(kernel, sizes, one_row);
  const bool is_map = kernel.shape<cpu::MapShape>() != nullptr;
  const auto* rows = kernel.as<cpu::RowMap>();
  if (rows != nullptr && !rows->along_rows)
    shape += fmt::format(", /*StackBytes=*/{}", rows->shape.stack_bytes);
  if (const auto* product = kernel.shape<cpu::ProductShape>();
      product != nullptr && (product->pairs_fit || product->is_rectified))
    shape += fmt::format(", /*PairsFit=*/{}{}", product->pairs_fit,
                         product->is_rectified ? ", /*Rectified=*/true" : "");
  const auto* attention = kernel.as<cpu::Attention>();
  if (attention != nullptr && attention->rules.causal)
    shape += ", /*Lead=*/" + sizes.argument(attention->rules.lead);
  if (!is_map) {
    const std::string_view family = attention != nullptr                          ? "Attention"
                                    : kernel.shape<cpu::SparseShape>() != nullptr ? "Sparse"
                                    : kernel.is<cpu::Routine>()                   ? "Routine"
                                                                                  : "Product";
    text.line("using Shape = rt::{}<{}>;", family, std::exchange(shape, "Shape"));
  }
  if (convolution != nullptr) {
    text.line("using Down = {};", slide_type(convolution->slides[0], sizes));
    text.line("using Across = {};", slide_type(convolution->slides[1], sizes));
  }
  shape += further_arguments(kernel, sizes);
  std::string call = fmt::format("rt::{}<{}>(scope", kernel.name(), shape);
  for (const ir::PortId port : kernel.operands())
    call += ", " + (port == ir::no_port ? "rt::Absent{}" : ports[port]);
  if (const auto* map = kernel.as<cpu::Map>(); map != nullptr && map->transposes) {
    text.line("{}, {}, {});", call, ports[kernel.body.instructions[0].source()->port],
              ports[kernel.body.stores[0].to.port]);
  } else if (attention != nullptr) {
    text.line("{},", call);
    text.line("    {});", scoring(attention->rules, kernel.types()[0]));
  } else if (kernel.body.instructions.empty()) {
    text.line("{});", call);
  } else {
    text.open("{}, [=]({}) {{", call,
              rows != nullptr ? "auto row"
              : is_map        ? "auto at"
                              : "auto at, auto sum");
    text.append(kernel_body(kernel, ports, sizes));
    text.close("});");
  }
  text.close();
  return text;
}

std::string name_for(const ir::Buffer& buffer) {
  if (buffer.home == ir::Home::positions) return "index";
  if (buffer.home == ir::Home::size) return to_string(buffer.size).substr(0, 32) + "_size";
  if (buffer.home == ir::Home::seed) return "seed";
  if (buffer.role == ir::Role::row_marks) return buffer.name + ".marks";
  return is_gradient(buffer.role) ? buffer.name + ".grad" : buffer.name;
}

std::vector<std::string> port_names(const ir::Program& program, const Kernel& kernel) {
  std::set<std::string> taken{"scope", "barrier", "at",     "row",  "sum",
                              "Shape", "Down",    "Across", "Axes", "View"};
  for (std::size_t i = 0; i < kernel.body.instructions.size(); ++i) {
    taken.insert({fmt::format("v{}", i), fmt::format("kept{}", i), fault_parameter(i)});
  }
  Scope scope(std::move(taken));
  std::vector<std::string> names;
  names.reserve(kernel.ports.size());
  for (const Port& port : kernel.ports) names.push_back(scope.claim(name_for(program.buffer_of(port))));
  return names;
}

// The port after which a kernel that only moves or fills memory is named.
ir::PortId subject_of(const Kernel& kernel) {
  if (kernel.is_copy() || kernel.is_fill()) return kernel.body.stores[0].to.port;
  if (const auto* unpack = kernel.as<cpu::UnpackTable>()) return unpack->table;
  if (const auto* unpack = kernel.as<cpu::UnpackFilters>()) return unpack->filters;
  return kernel.is<cpu::Pack, cpu::PackTable, cpu::PackFilters>() ? kernel.operands()[0] : ir::no_port;
}

std::string name_for(const ir::Program& program, const Kernel& kernel) {
  if (const ir::PortId subject = subject_of(kernel); subject != ir::no_port)
    return fmt::format("{} {}", purpose(kernel), name_for(program.buffer_of(kernel.ports[subject])));
  // A node has several gradients, which only their destinations tell apart.
  for (const Port& port : kernel.ports) {
    if (is_gradient(program.buffer_of(port).role)) return name_for(program.buffer_of(port));
  }
  const ir::Origin& origin = *kernel.body.origins[0];
  return origin.name + (origin.is_gradient ? ".grad" : "");
}

}  // namespace

std::string port_type(const ir::Buffer& buffer, const Port& port, SizeSpeller& sizes) {
  const std::string element =
      (port.use == Port::reads ? "const " : "") + std::string(cpp_type(buffer.type.dtype));
  if (port.kind == Port::pointer) return element + '*';
  if (port.kind == Port::packed) return fmt::format("rt::Packed<{}>", element);
  std::string strides;
  for (const ir::Dim& stride : port.access.layout.strides) strides += ", " + sizes.argument(stride);
  if (has_memory(buffer.home)) return fmt::format("View<{}{}>", element, strides);
  return fmt::format("rt::Positions<{}{}>", cpp_type(buffer.type.dtype), strides);
}

std::string shape_of(const Kernel& kernel, SizeSpeller& sizes, bool one_row) {
  std::vector<std::string> arguments;
  for (const DType dtype : kernel.types()) arguments.emplace_back(cpp_type(dtype));
  const auto spell = [&](const ir::Dim& size) { return sizes.argument(one_row ? with_rows(size, 1) : size); };
  const auto add_axes = [&](const ir::Shape& axes) {
    std::vector<std::string> extents;
    std::ranges::transform(axes, std::back_inserter(extents), spell);
    arguments.push_back(fmt::format("Axes<{}>", fmt::join(extents, ", ")));
  };
  if (kernel.shape<cpu::SparseShape>() != nullptr) {
    for (const ir::Shape& axis : kernel.axis_groups()) arguments.push_back(spell(count(axis)));
  } else if (const auto* product = kernel.shape<cpu::ProductShape>()) {
    for (const ir::Shape& axes : {product->stack, product->rows, product->depth}) add_axes(axes);
    arguments.push_back(spell(count(product->columns)));
  } else if (const auto* heads = kernel.shape<cpu::AttentionShape>()) {
    add_axes(heads->stack);
    for (const ir::Dim& size : {heads->queries, heads->keys, heads->width, heads->value_width})
      arguments.push_back(spell(size));
  } else {
    std::ranges::for_each(kernel.axis_groups(), add_axes);
  }
  return fmt::format("{}", fmt::join(arguments, ", "));
}

void KernelDefinitions::include_headers_for(const ir::Program& program, const Kernel& kernel) {
  headers_.merge(headers_for(program, kernel));
}

std::string KernelDefinitions::define(const ir::Program& program, const Kernel& kernel, bool one_row,
                                      SizeSpeller& sizes) {
  std::vector<std::string> anonymous;
  anonymous.reserve(kernel.ports.size());
  for (std::size_t i = 0; i < kernel.ports.size(); ++i) anonymous.push_back(fmt::format("p{}", i));
  std::string& name = by_definition_[definition(program, kernel, one_row, "", anonymous, sizes).str()];
  if (!name.empty()) return name;

  include_headers_for(program, kernel);
  name = names_.claim(name_for(program, kernel).append(one_row ? "_one_row" : ""));
  std::vector<std::string> nodes;
  for (const std::string& node : fused_nodes(kernel)) nodes.push_back(comment_text(node));
  text_.blank();
  if (!kernel.body.instructions.empty() || kernel.ports.size() > 2) text_.list("// ", nodes, "", "// ");
  text_.append(definition(program, kernel, one_row, name, port_names(program, kernel), sizes));
  return name;
}

}  // namespace ingot::codegen
