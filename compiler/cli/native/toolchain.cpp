#include "compiler/cli/native/toolchain.hpp"

#include <fstream>
#include <iomanip>
#include <set>
#include <sstream>

#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/native/cache.hpp"
#include "ingot/atomic_file.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;

// A precompiled header takes about 100 MB, and a program 100 kB.
constexpr std::size_t toolchains_kept = 4;
constexpr std::size_t programs_kept = 1000;

const Words for_shared_library{"-fPIC", "-fvisibility=hidden", "-DINGOT_BUILDS_SHARED_LIBRARY"};

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Spaces part words, except within a word that has double quotes around it.
Words split(const std::string& text) {
  std::istringstream stream(text);
  Words words;
  for (std::string word; stream >> std::quoted(word);) words.push_back(word);
  return words;
}

Words operator+(Words a, const Words& b) {
  a.insert(a.end(), b.begin(), b.end());
  return a;
}

// The build tree and an installed prefix both have the runtime at one place relative to this program.
fs::path beside_program(const char* relative) {
  return (fs::read_symlink("/proc/self/exe").parent_path() / relative).lexically_normal();
}

fs::path runtime_headers() {
  fs::path folder = beside_program(INGOT_BIN_TO_INCLUDE);
  if (!fs::exists(folder / "ingot" / "kernels.hpp")) {
    ir::fail("the runtime's headers are not in '{}'; install Ingot whole, or use 'ingot run --interpret'",
             folder.string());
  }
  return folder;
}

// Times count too, since Clang refuses a precompiled header whose sources have been touched.
std::string fingerprint(const fs::path& folder) {
  std::error_code missing;
  std::set<fs::path> files;
  for (const auto& item : fs::recursive_directory_iterator(folder, missing)) {
    if (item.is_regular_file()) files.insert(item.path());
  }
  std::ostringstream text;
  for (const fs::path& file : files) {
    text << file << fs::last_write_time(file).time_since_epoch().count() << std::ifstream(file).rdbuf();
    text.clear();  // an empty file sets the fail bit
  }
  return digest(text.view());
}

class Toolchain {
 public:
  Toolchain()
      : Toolchain(variable("CXX"), Words{"-march=native", "-fopenmp"} + split(variable("INGOT_CXXFLAGS"))) {}

  Toolchain(const std::string& chosen, const Words& options) {
    std::error_code ignored;
    command_ = fs::is_regular_file(chosen, ignored) ? Words{chosen} : split(chosen);
    if (command_.empty()) command_ = {"c++"};
    version_ = run(command_ + Words{"--version"});
    command_ =
        command_ + split(INGOT_GENERATED_FLAGS) + Words{"-I", headers_, "-I", INGOT_XSIMD_INCLUDE} + options;
  }

  // Everything but the source that shapes a program. The predefined macros tell the CPU.
  [[nodiscard]] std::string identity() const {
    std::string text = version_ + run(command_ + Words{"-E", "-dM", "-x", "c++", "/dev/null"});
    for (const std::string& word : command_) text.append(word).push_back('\0');
    for (const char* name : {"CPATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH", "COMPILER_PATH", "LD_RUN_PATH"}) {
      text.append(variable(name)).push_back('\0');
    }
    text += fingerprint(headers_ / "ingot") + fingerprint(fs::path(INGOT_XSIMD_INCLUDE) / "xsimd");
    return text.append(harness_header).append(harness_source);
  }

  // Makes `folder`/prelude.hpp of the kernels and the header `first`, for builds with the same options.
  void precompile(const fs::path& folder, std::string_view first, const Words& options = {}) const {
    report_progress(fmt::format("preparing the runtime for {}, once", command_[0]));
    const fs::path prelude = folder / "prelude.hpp";
    require(write_atomically(
        prelude,
        fmt::format("#include \"{}\"\n#include \"ingot/c/bridge.hpp\"\n#include \"ingot/kernels.hpp\"\n",
                    first)));
    run(command_ + options + Words{"-c", "-x", "c++-header", prelude, "-o", folder / "prelude.hpp.gch"});
  }

  // What all programs share: a precompiled header, and the harness.
  void build_common(const fs::path& folder) const {
    const fs::path header = "compiler/cli/native/harness.hpp";
    fs::create_directories(folder / header.parent_path());
    require(write_atomically(folder / header, harness_header));
    require(write_atomically(folder / "harness.cpp", harness_source));
    precompile(folder, header.string());
    run(command_ + Words{"-I", folder, "-c", folder / "harness.cpp", "-o", folder / "harness.o"});
  }

  // Builds the generated code with its descriptor into the file `name`, unless the shelf has that already.
  [[nodiscard]] fs::path build(const fs::path& shelf, const codegen::Generated& generated,
                               std::string_view descriptor, const Words& options, const char* name) const {
    const std::string source =
        fmt::format("{}\n{}\nconst ingot_model* ingot_get_model() {{ return &ingot::c::model; }}\n",
                    generated.source, descriptor);
    const auto fill = [&](const fs::path& folder) {
      report_progress(fmt::format("building the generated code with {}", command_[0]));
      require(write_atomically(folder / (generated.stem + ".hpp"), generated.header));
      require(write_atomically(folder / "program.cpp", source));
      run(command_ + Words{folder / "program.cpp"} + options + Words{"-o", folder / name});
    };
    return cached(shelf, generated.header + '\0' + source, programs_kept, fill) / name;
  }

 private:
  static std::string run(const Words& command) {
    Finished finished;
    try {
      finished = run_process(command, Errors::captured);
    } catch (const std::system_error& error) {
      ir::fail("{}; install a C++20 compiler or name one in CXX, or use 'ingot run --interpret'",
               error.what());
    }
    if (finished.status == 0) return finished.output;
    constexpr std::size_t shown = 8000;
    std::string lines =
        fmt::format("ingot: error: the C++ compiler {}\nnote: the command was", finished.ending);
    for (const std::string& word : command) lines.append(" ").append(word);
    throw Report(lines + '\n' + finished.output.substr(0, shown));
  }

  fs::path headers_ = runtime_headers();
  Words command_;
  std::string version_;
};

}  // namespace

std::vector<fs::path> include_directories() { return {runtime_headers(), INGOT_XSIMD_INCLUDE}; }

Words command_to_run(const fs::path& program) { return split(variable("INGOT_EMULATOR")) + Words{program}; }

fs::path build_program(const codegen::Generated& generated, std::string_view descriptor) {
  const Toolchain toolchain;
  const fs::path common = cached(cache_root(), toolchain.identity(), toolchains_kept,
                                 [&](const fs::path& folder) { toolchain.build_common(folder); });
  return toolchain.build(common, generated, fmt::format("#define INGOT_WITHOUT_LIBRARIES\n{}", descriptor),
                         {"-include", common / "prelude.hpp", common / "harness.o"}, "program");
}

fs::path build_library(const codegen::Generated& generated, std::string_view descriptor) {
  const Toolchain toolchain;
  Words options = for_shared_library + Words{"-shared"};
  std::ostringstream identity(toolchain.identity(), std::ios::ate);
  for (const char* name : {"libingot_training.a", "libingot_files.a"}) {
    const fs::path archive = beside_program(INGOT_BIN_TO_LIB) / name;
    if (!fs::exists(archive)) ir::fail("'{}' is missing; install Ingot whole", archive.string());
    identity << std::ifstream(archive, std::ios::binary).rdbuf();
    options.push_back(archive);
  }
  const fs::path shelf = cached(cache_root(), identity.view(), toolchains_kept, [&](const fs::path& folder) {
    toolchain.precompile(folder, "ingot/c/training.hpp", for_shared_library);
    // Two graphs in one process must share no symbol, not even a template of the standard library's.
    require(write_atomically(folder / "exports.map", "{ global: ingot_get_model; local: *; };\n"));
  });
  options = options + Words{"-include", shelf / "prelude.hpp", "-Xlinker", "--version-script",
                            "-Xlinker", shelf / "exports.map"};
  return toolchain.build(shelf, generated, descriptor, options, "library.so");
}

fs::path build_scalar_library(const codegen::Generated& generated, std::string_view descriptor) {
  // In a build for a microcontroller, CXX may well name the cross-compiler.
  const Toolchain toolchain(variable("CXX_FOR_BUILD"),
                            {"-U__SSE2__", "-U__ARM_NEON", "-O1", "-DINGOT_WITHOUT_LIBRARIES"});
  const fs::path shelf =
      cached(cache_root(), toolchain.identity(), toolchains_kept, [](const fs::path& /*folder*/) {});
  return toolchain.build(shelf, generated, descriptor, for_shared_library + Words{"-shared"}, "library.so");
}

}  // namespace ingot::cli
