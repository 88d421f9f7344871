#include "tests/random/native.hpp"

#include <dlfcn.h>
#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "codegen/cpu/sizes.hpp"
#include "codegen/emit.hpp"
#include "compiler/cli/native/process.hpp"
#include "tests/random/bridge.hpp"

namespace ingot::hunt {
namespace {

namespace fs = std::filesystem;
using ir::Role;

std::string spans(Role role, const std::vector<ir::Declaration>& declarations, bool with_dims = false) {
  std::vector<std::string> items;
  for (const ir::Declaration& x : declarations) {
    if (role != Role::input_grad || x.has_gradient)
      items.push_back(fmt::format("b.span({}, \"{}\")", static_cast<int>(role), x.name));
  }
  if (with_dims) items.emplace_back("b.as<Dims>(b.named_dims)");
  return fmt::format("{{{}}}", fmt::join(items, ", "));
}

std::string caller_source(const ir::Compiled& compiled) {
  const ir::Entry& entry = compiled.module.entries[0];
  const ir::CompiledEntry& own = compiled.entries[0];
  std::vector<ir::Declaration> outputs = entry.outputs;
  if (entry.loss && ir::find(outputs, entry.loss->name) == nullptr) outputs.push_back(*entry.loss);
  const std::string state =
      compiled.module.state.empty() ? "" : fmt::format("b.make<State>({}), ", static_cast<int>(Role::state));
  const bool has_dims = codegen::has_dims(compiled);
  std::string text =
      fmt::format(R"(
extern "C" const char* run_{0}(ingot::hunt::Bridge& b) {{
  using namespace {0};
  const Params& params = b.make<Params>({1});
  const Inputs in{2};
  const Outputs out{3};
  const Workspace::Options options{{b.options.threads, b.options.batch, b.options.serves, false{6}}};
  Workspace workspace{{b.allocate(Workspace::bytes(options), 1), options}};
  ingot::Status status;
  if (b.options.serves == ingot::Serves::infer) {{
    Prepared& prepared = b.make<Prepared>();
    status = prepare(params, prepared);
    // Random weights may saturate. The snapshot is whole all the same, and its casts are worth comparing.
    if (!saturated(prepared).empty()) status = {{}}, prepared.ready = true;
    if (status) status = infer(prepared, {4}in, out, workspace{5});
  }})",
                  compiled.module.name, static_cast<int>(Role::param),
                  spans(Role::input, own.inputs, has_dims), spans(Role::output, outputs), state,
                  own.takes_seed_in_inference ? ", b.seed" : "", has_dims ? ", b.as<Dims>(b.dims)" : "");
  if (entry.loss) {
    const std::string input_grads = spans(Role::input_grad, own.inputs);
    text += fmt::format(R"( else if (b.options.serves == ingot::Serves::forward_backward) {{
    status = forward_backward(params, {0}in, out, {1}, workspace{2});
  }} else {{
    status = forward(params, {0}in, out, workspace{2});
    if (status) status = backward(params, in, {1}, workspace);
  }})",
                        state,
                        fmt::format("b.make<Grads>({}){}", static_cast<int>(Role::param_grad),
                                    input_grads == "{}" ? "" : ", " + input_grads),
                        own.takes_seed_in_training ? ", b.seed" : "");
  }
  return text + "\n  return status ? \"\" : status.message();\n}\n";
}

// Nothing is unmapped: each check has a process of its own.
class GuardedMemory final : public Bridge {
 public:
  explicit GuardedMemory(Memory& memory) : memory_(memory) {}

  Bytes allocate(std::size_t size, std::size_t alignment) override {
    const auto page = static_cast<std::size_t>(sysconf(_SC_PAGESIZE));
    const std::size_t usable = (size + alignment + page) / page * page;
    auto* start = static_cast<std::byte*>(
        mmap(nullptr, usable + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    std::fill_n(start, usable, std::byte{0xFF});
    mprotect(start + usable, page, PROT_NONE);
    return {{start + (usable - size) / alignment * alignment, size}};
  }

  Bytes span(int role, std::string_view name) override {
    const auto found = memory_.find({static_cast<Role>(role), std::string(name)});
    if (found == memory_.end()) return {};
    const Bytes bytes = allocate(found->second.size(), 1);
    lend(found->second, bytes.data());
    return bytes;
  }

  void lend(int role, void* object, std::span<const TensorInfo> members) override {
    for (const TensorInfo& member : members) {
      const auto found = memory_.find({static_cast<Role>(role), std::string(member.name)});
      if (found != memory_.end()) lend(found->second, static_cast<std::byte*>(object) + member.offset);
    }
  }

  void take_back() const {
    for (const auto& [tensor, place] : loans_) std::copy_n(place, tensor->size(), tensor->begin());
  }

 private:
  void lend(std::vector<std::byte>& tensor, std::byte* place) {
    std::ranges::copy(tensor, place);
    loans_.emplace_back(&tensor, place);
  }

  Memory& memory_;
  std::vector<std::pair<std::vector<std::byte>*, std::byte*>> loans_;
};

}  // namespace

void write_source(const Trial& trial, const fs::path& folder, const std::string& name) {
  ir::Compiled compiled = trial.compile();
  compiled.module.name = name;
  const codegen::Generated generated = codegen::emit(compiled);
  std::ofstream(folder / (name + ".hpp")) << generated.header;
  std::ofstream(folder / (name + ".cpp")) << generated.source << caller_source(compiled);
}

std::string build_library(const fs::path& folder, const std::vector<std::string>& names,
                          const std::vector<std::string>& flags) {
  std::ofstream all(folder / "all.cpp");
  all << "#include \"tests/random/bridge.hpp\"\n";
  for (const std::string& name : names) all << "#include \"" << name << ".cpp\"\n";
  all.close();
  const char* chosen_compiler = std::getenv("CXX");
  cli::Words command{chosen_compiler != nullptr ? chosen_compiler : INGOT_CXX,
                     "-std=c++20",
                     "-Wall",
                     "-Wextra",
                     "-Wpedantic",
                     "-Werror",
                     "-shared",
                     "-fPIC",
                     "-fopenmp",
                     "-I" INGOT_SOURCE_DIR,
                     "-I" INGOT_SOURCE_DIR "/runtime/include",
                     "-I" INGOT_XSIMD_INCLUDE,
                     folder / "all.cpp",
                     "-o",
                     folder / "all.so"};
  std::istringstream graph_options(INGOT_GRAPH_OPTIONS);
  for (std::string option; graph_options >> option;) command.push_back(option);
  command.insert(command.end(), flags.begin(), flags.end());
  const cli::Finished finished = cli::run_process(command, cli::Errors::captured);
  return finished.status == 0 ? "" : "the C++ compiler " + finished.ending + '\n' + finished.output;
}

void check_library(const Trial& trial, const fs::path& folder, const std::string& name) {
  void* library = dlopen((folder / "all.so").c_str(), RTLD_NOW);
  if (library == nullptr) throw std::logic_error(dlerror());
  const auto run = reinterpret_cast<const char* (*)(Bridge&)>(dlsym(library, ("run_" + name).c_str()));
  for (const auto& [serves, function] : {std::pair{Serves::infer, "infer"},
                                         {Serves::forward_and_backward, "backward"},
                                         {Serves::forward_backward, "forward_backward"}}) {
    if (serves != Serves::infer && !trial.module.entries[0].loss) return;
    for (const int threads : {1, 2}) {
      const WorkspaceOptions options{Threads{threads}, trial.data.dims.find(ir::batch_name)->second, serves};
      const auto call = [&](Memory& memory) {
        GuardedMemory bridge(memory);
        bridge.options = options;
        bridge.seed = trial.data.seed;
        for (std::size_t i = 0; const ir::Symbol& range : trial.module.ranges) {
          const Index value = bridge.dims[i] = trial.data.dims.at(range.name);
          bridge.named_dims[i++] = range.is_batch() || value == 0 || threads == 1 ? value : unset;
        }
        std::string error = run(bridge);
        bridge.take_back();
        return error;
      };
      for (const bool all_outputs : {true, false})
        trial.check_run(fmt::format("compiled {} on {}", function, threads), serves != Serves::infer,
                        all_outputs, call);
    }
  }
}

}  // namespace ingot::hunt
