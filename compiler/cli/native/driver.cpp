#include "compiler/cli/native/driver.hpp"

#include <fmt/ranges.h>

#include "codegen/api/dims.hpp"
#include "codegen/cpu/sizes.hpp"
#include "ir/graph/text.hpp"

namespace ingot::cli {
namespace {

using codegen::string_literal;
using ir::Role;

// With its length, since a name may hold a zero byte.
std::string name_literal(std::string_view name) {
  return fmt::format("{{{}, {}}}", string_literal(name), name.size());
}

class DriverWriter {
 public:
  DriverWriter(const Job& job, const ir::Compiled& compiled)
      : job_(job),
        compiled_(compiled.entries[job.entry_index]),
        has_dims_(codegen::has_dims(compiled)),
        state_dims_(codegen::state_ranges(module_).empty()
                        ? ""
                        : "state." + codegen::GraphInterface(compiled).state.dims_member()) {}

  std::string write() {
    const std::string graph = codegen::graph_namespace(module_.name);
    const std::string entry = codegen::entry_namespaces(module_)[job_.entry_index];
    text_ = "\ningot::Status ingot::harness::drive(Session& session) {\n";
    line("namespace graph = ::{};", graph);
    line("namespace entry = ::{}{}{};", graph, entry.empty() ? "" : "::", entry);
    if (has_dims_) declare_dims();
    declare_weights();
    declare_spans();
    declare_workspace();
    if (job_.trains()) {
      train();
    } else {
      infer();
    }
    return text_ + "}\n";
  }

 private:
  template <class... Args>
  void line(fmt::format_string<Args...> format, Args&&... args) {
    text_ += "  " + fmt::format(format, std::forward<Args>(args)...) + '\n';
  }

  void declare(std::string_view type, std::string_view name) {
    line("auto& {1} = *new (session.allocate(sizeof(graph::{0})).data) graph::{0};", type, name);
  }

  void give_members(Role role, std::string_view name) {
    line("session.results({0}, &{1}, {1}.tensors());", string_literal(record_name(role, "")), name);
  }

  [[nodiscard]] std::string result_memory(Role role, const std::string& name) const {
    const auto found = std::ranges::find_if(
        job_.results, [&](const JobResult& result) { return result.role == role && result.name == name; });
    return fmt::format("session.result({}, session.number({}))", name_literal(record_name(role, name)),
                       std::ssize(module_.ranges) + (found - job_.results.begin()));
  }

  void declare_dims() {
    std::vector<std::string> values;
    for (std::size_t i = 0; i < module_.ranges.size(); ++i)
      values.push_back(fmt::format("session.number({})", i));
    line("const graph::Dims dims{{{}}};", fmt::join(values, ", "));
  }

  void declare_weights() {
    declare("Params", "params");
    line("graph::init(params, session.seed);");
    line("session.load(&params, params.tensors());");
    if (module_.state.empty()) return;
    declare("State", "state");
    line("session.load(&state, state.tensors());");
    give_members(Role::update, "state");
  }

  // State that grows goes back to its first length, so that each timed call does the same work.
  void open_step() {
    if (!state_dims_.empty()) line("const auto first_dims = {};", state_dims_);
    line("return session.run([&] {{");
    if (!state_dims_.empty()) line("  {} = first_dims;", state_dims_);
  }

  void declare_spans() {
    std::vector<std::string> inputs;
    for (const ir::Declaration& input : compiled_.inputs) {
      inputs.push_back(fmt::format("session.argument({})", name_literal(input.name)));
    }
    if (has_dims_) inputs.emplace_back("dims");
    line("const entry::Inputs inputs{{{}}};", fmt::join(inputs, ", "));
    std::vector<std::string> outputs;
    for (const JobResult& result : job_.results) {
      if (result.role != Role::output && result.role != Role::loss) continue;
      outputs.push_back(result_memory(result.role, result.name));
    }
    line("const entry::Outputs outputs{{{}}};", fmt::join(outputs, ", "));
  }

  void declare_workspace() {
    constexpr std::array serves = {"infer", "forward_and_backward", "forward_backward"};
    const std::string options = fmt::format(
        "{{.threads = Threads{{session.threads}}, .batch = session.batch, .serves = Serves::{}{}}}",
        serves.at(static_cast<std::size_t>(job_.options.mode)), has_dims_ ? ", .dims = dims" : "");
    line("const std::span<std::byte> memory = session.allocate(entry::Workspace::bytes({}));", options);
    line("entry::Workspace workspace{{memory, {}}};", options);
  }

  void infer() {
    declare("Prepared", "prepared");
    line("if (const Status status = graph::prepare(params, prepared); !status) return status;");
    open_step();
    line("  return entry::infer(prepared, {}inputs, outputs, workspace{});", state_,
         compiled_.takes_seed_in_inference ? ", session.seed" : "");
    line("}});");
  }

  void train() {
    declare("Grads", "grads");
    give_members(Role::param_grad, "grads");
    std::vector<std::string> spans;
    for (const ir::Declaration& input : compiled_.inputs) {
      if (input.has_gradient) spans.push_back(result_memory(Role::input_grad, input.name));
    }
    if (!spans.empty()) line("const entry::InputGrads input_grads{{{}}};", fmt::join(spans, ", "));
    const std::string_view grads = spans.empty() ? "grads" : "grads, input_grads";
    const std::string_view seed = compiled_.takes_seed_in_training ? ", session.seed" : "";

    open_step();
    line("  entry::zero_grads(grads);");
    if (job_.options.mode == Mode::fused) {
      line("  return entry::forward_backward(params, {}inputs, outputs, {}, workspace{});", state_, grads,
           seed);
    } else {
      line("  const Status status = entry::forward(params, {}inputs, outputs, workspace{});", state_, seed);
      line("  return status ? entry::backward(params, inputs, {}, workspace) : status;", grads);
    }
    line("}});");
  }

  const Job& job_;
  const ir::CompiledEntry& compiled_;
  bool has_dims_;
  const ir::Module& module_ = job_.model.module;
  std::string state_dims_;  // empty if the State has none
  std::string_view state_ = module_.state.empty() ? "" : "state, ";
  std::string text_;
};

}  // namespace

std::string record_name(Role role, std::string_view name) {
  return fmt::format("{}:{}", ir::to_string(role), name);
}

std::string driver_source(const Job& job, const ir::Compiled& compiled) {
  return DriverWriter(job, compiled).write();
}

}  // namespace ingot::cli
