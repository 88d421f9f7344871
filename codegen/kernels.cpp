#include "codegen/kernels.hpp"

#include "codegen/kernel_body.hpp"
#include "ingot/kernel_sizes.hpp"

namespace ingot::codegen {
namespace {

using ir::Kernel;
using ir::Port;

constexpr std::string_view out_of_line = "[[gnu::noinline]]";

std::string axes_type(const ir::Shape& axes) {
  std::vector<std::string> extents;
  for (const Index size : axes) extents.push_back(extent(size));
  return fmt::format("Axes<{}>", fmt::join(extents, ", "));
}

bool is_map(const Kernel& kernel) { return kernel.kind < Kernel::product; }
bool is_sparse(const Kernel& kernel) { return kernel.kind >= Kernel::sparse_product; }
bool may_be_inlined(const Kernel& kernel) { return kernel.stack_bytes <= kernel_sizes::inlined_kernel_stack; }

std::string template_arguments(const Kernel& kernel) {
  if (kernel.kind == Kernel::map_columns)
    return fmt::format("{}, /*StackBytes=*/{}", shape_of(kernel), kernel.stack_bytes);
  return is_map(kernel) ? shape_of(kernel) : "Shape";
}

Text definition(const ir::Program& program, const Kernel& kernel, std::string_view specifier,
                std::string_view name, const std::vector<std::string>& ports) {
  std::vector<std::string> parameters{"const rt::Scope& scope"};
  for (std::size_t i = 0; i < ports.size(); ++i) {
    parameters.push_back(port_type(program.buffers[kernel.ports[i].access.buffer], kernel.ports[i]) + ' ' +
                         ports[i]);
  }
  for (std::size_t i = 0; i < faults_of(kernel).size(); ++i)
    parameters.push_back("int " + fault_parameter(i));
  Text text;
  text.list(fmt::format("{} void {}(", specifier, name), parameters, ") {");
  text.indent();
  if (program.mixes_types && specifier != out_of_line) text.line("const rt::TypeBarrier barrier;");

  std::vector<std::string> arguments{"scope"};
  arguments.insert(arguments.end(), ports.begin(), ports.begin() + kernel.fixed_ports);
  const bool lacks_values = is_sparse(kernel) && kernel.ports[1].use == Port::scratch;
  if (lacks_values) arguments.insert(arguments.begin() + 2, "rt::Ones{}");
  if (!is_map(kernel))
    text.line("using Shape = rt::{}<{}>;", is_sparse(kernel) ? "Sparse" : "Product", shape_of(kernel));
  const std::string call = fmt::format("rt::{}<{}>({}", to_string(kernel.kind), template_arguments(kernel),
                                       fmt::join(arguments, ", "));
  if (kernel.body.empty()) {
    text.line("{});", call);
  } else {
    const char* sites = !is_map(kernel)           ? "auto at, auto sum"
                        : kernel.axes.size() == 1 ? "auto at"
                                                  : "auto row";
    text.open("{}, [=]({}) {{", call, sites);
    text.append(kernel_body(kernel, ports));
    text.close("});");
  }
  text.close();
  return text;
}

bool is_callers_gradient(const ir::Buffer& buffer) {
  return buffer.role == ir::Role::param_grad || buffer.role == ir::Role::input_grad;
}

std::string name_for(const ir::Buffer& buffer) {
  if (buffer.home == ir::Home::positions) return "index";
  if (buffer.home == ir::Home::batch_size) return "batch_size";
  if (buffer.home == ir::Home::seed) return "seed";
  return is_callers_gradient(buffer) ? buffer.name + ".grad" : buffer.name;
}

std::vector<std::string> port_names(const ir::Program& program, const Kernel& kernel) {
  std::set<std::string> taken{"scope", "barrier", "at", "row", "sum", "Shape", "Axes", "View"};
  for (std::size_t i = 0; i < kernel.body.size(); ++i) {
    taken.insert({fmt::format("v{}", i), fmt::format("kept{}", i), fault_parameter(i)});
  }
  Scope scope(std::move(taken));
  std::vector<std::string> names;
  for (const Port& port : kernel.ports)
    names.push_back(scope.claim(name_for(program.buffers[port.access.buffer])));
  return names;
}

std::string name_for(const ir::Program& program, const Kernel& kernel) {
  const std::string_view kind = purpose(kernel);
  if (kind == "copy" || kind == "fill" || kind.starts_with("pack") || kind == "unpack_table") {
    const ir::Buffer& subject =
        program.buffers[kernel.ports[kind == "copy" || kind == "unpack_table" ? 1 : 0].access.buffer];
    return fmt::format("{} {}", kind, name_for(subject));
  }
  // A node has several gradients, which only their destinations tell apart.
  for (const Port& port : kernel.ports) {
    const ir::Buffer& buffer = program.buffers[port.access.buffer];
    if (is_callers_gradient(buffer)) return name_for(buffer);
  }
  return kernel.origins[0]->name + (kernel.origins[0]->is_gradient ? ".grad" : "");
}

}  // namespace

std::string port_type(const ir::Buffer& buffer, const Port& port) {
  const std::string element =
      (port.use == Port::reads ? "const " : "") + std::string(cpp_type(buffer.type.dtype));
  if (port.kind == Port::pointer) return element + '*';
  if (port.kind == Port::packed) return fmt::format("rt::Packed<{}>", element);
  std::string strides;
  for (const Index stride : port.access.layout.strides) strides += fmt::format(", {}", stride);
  if (has_memory(buffer.home)) return fmt::format("View<{}{}>", element, strides);
  return fmt::format("rt::Positions<{}{}>", cpp_type(buffer.type.dtype), strides);
}

std::string shape_of(const Kernel& kernel) {
  const auto& axes = kernel.axes;
  std::vector<std::string> arguments;
  for (const DType dtype : kernel.types) arguments.emplace_back(cpp_type(dtype));
  for (std::size_t group = 0; group < axes.size(); ++group) {
    const bool is_single = is_sparse(kernel) || group == 3;
    arguments.push_back(is_single ? extent(axes[group].empty() ? 1 : axes[group][0])
                                  : axes_type(axes[group]));
  }
  return fmt::format("{}", fmt::join(arguments, ", "));
}

std::string Kernels::define(const ir::Program& program, const Kernel& kernel) {
  return define(program, kernel, is_brief(kernel) && may_be_inlined(kernel) ? "inline" : out_of_line, "");
}

std::string Kernels::define_for_one_row(const ir::Program& program, Kernel kernel) {
  for (ir::Shape& axes : kernel.axes) {
    for (Index& size : axes) size = std::abs(size);
  }
  return define(program, kernel, may_be_inlined(kernel) ? "INGOT_INLINE" : out_of_line, "_one_row");
}

std::string Kernels::define(const ir::Program& program, const Kernel& kernel, std::string_view specifier,
                            std::string_view suffix) {
  std::vector<std::string> anonymous;
  for (std::size_t i = 0; i < kernel.ports.size(); ++i) anonymous.push_back(fmt::format("p{}", i));
  std::string& name = by_definition_[definition(program, kernel, specifier, "", anonymous).str()];
  if (!name.empty()) return name;

  name = names_.claim(name_for(program, kernel).append(suffix));
  std::vector<std::string> nodes;
  for (const std::string& node : fused_nodes(kernel)) nodes.push_back(comment_text(node));
  text_.blank();
  if (!kernel.body.empty() || kernel.ports.size() > 2) text_.list("// ", nodes, "", "// ");
  text_.append(definition(program, kernel, specifier, name, port_names(program, kernel)));
  return name;
}

}  // namespace ingot::codegen
