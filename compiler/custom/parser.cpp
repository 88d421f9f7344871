#include "compiler/custom/parser.hpp"

#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendActions.h>
#include <clang/Frontend/Utils.h>
#include <clang/Tooling/Tooling.h>
#include <llvm/Support/FileUtilities.h>

#include "compiler/custom/translate.hpp"
#include "compiler/custom/verify.hpp"

namespace ingot::custom {
namespace {

using Options = std::vector<std::string>;

constexpr const char* caller_name = "ingot_custom_call";
constexpr const char* empty_file = "/ingot/headers.hpp";
constexpr const char* precompiled_file = "/ingot/headers.pch";

// Keeps the error at which Clang stops, and its notes.
class Diagnostics : public clang::DiagnosticConsumer {
 public:
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level, const clang::Diagnostic& diagnostic) override {
    DiagnosticConsumer::HandleDiagnostic(level, diagnostic);
    if (getNumErrors() == 0) return;
    llvm::SmallString<128> message;
    diagnostic.FormatDiagnostic(message);
    const ir::Location location = diagnostic.hasSourceManager()
                                      ? locate(diagnostic.getSourceManager(), diagnostic.getLocation())
                                      : ir::Location{};
    if (text_.empty()) {
      text_ = prefix(location) + message.c_str();
    } else if (!location.file.empty()) {
      text_ += fmt::format("\n{}note: {}", prefix(location), message.c_str());
    }
  }

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  std::string text_;
};

struct MemoryFile {
  std::string name;
  std::string_view text;  // followed by a zero, as in a std::string
};

// Runs `action` on the first of `files`, which lie over those on disk.
void run(std::unique_ptr<clang::FrontendAction> action, const Options& options,
         const std::vector<MemoryFile>& files) {
  const auto memory = llvm::makeIntrusiveRefCnt<llvm::vfs::InMemoryFileSystem>();
  const auto overlay =
      llvm::makeIntrusiveRefCnt<llvm::vfs::OverlayFileSystem>(llvm::vfs::getRealFileSystem());
  overlay->pushOverlay(memory);
  for (const MemoryFile& file : files)
    memory->addFile(file.name, 0, llvm::MemoryBuffer::getMemBuffer(file.text));
  const auto manager = llvm::makeIntrusiveRefCnt<clang::FileManager>(clang::FileSystemOptions{}, overlay);

  // Clang finds its built-in headers from the path of its driver, which it never runs.
  Options command{INGOT_CLANG_DRIVER,       "-fsyntax-only",  "-std=c++20", "-w",
                  "-fno-caret-diagnostics", "-Wfatal-errors", "-xc++"};
  command.insert(command.end(), options.begin(), options.end());
  command.push_back(files.front().name);

  Diagnostics diagnostics;
  clang::tooling::ToolInvocation invocation(command, std::move(action), manager.get());
  invocation.setDiagnosticConsumer(&diagnostics);
  if (invocation.run() && diagnostics.getNumErrors() == 0) return;
  if (llvm::sys::fs::exists(INGOT_CLANG_RESOURCES)) throw ir::Error(diagnostics.text());
  ir::fail("{}\nnote: Clang's built-in headers are missing from '{}'; install libclang-dev",
           diagnostics.text(), INGOT_CLANG_RESOURCES);
}

class Precompile : public clang::GeneratePCHAction {
 public:
  Precompile(std::string output, std::shared_ptr<clang::DependencyCollector> dependencies)
      : output_(std::move(output)), dependencies_(std::move(dependencies)) {}

 private:
  bool BeginInvocation(clang::CompilerInstance& compiler) override {
    compiler.getFrontendOpts().OutputFile = output_;
    compiler.addDependencyCollector(dependencies_);
    return true;
  }

  std::string output_;
  std::shared_ptr<clang::DependencyCollector> dependencies_;
};

// No exception may pass through Clang, so a refusal waits here.
struct Translation {
  std::shared_ptr<const Function> function{};
  std::exception_ptr refusal{};
};

class Translate : public clang::SyntaxOnlyAction {
 public:
  explicit Translate(Translation& translation) : translation_(translation) {}

 private:
  void EndSourceFileAction() override {
    if (getCompilerInstance().getDiagnostics().hasErrorOccurred()) return;
    clang::ASTContext& context = getCompilerInstance().getASTContext();
    const auto found = context.getTranslationUnitDecl()->lookup(&context.Idents.get(caller_name));
    try {
      translation_.function = translate(*found.find_first<clang::FunctionDecl>());
    } catch (...) {
      translation_.refusal = std::current_exception();
    }
  }

  Translation& translation_;
};

Options search_options(const std::vector<std::filesystem::path>& include_directories) {
  Options options;
  for (const auto& directory : include_directories) options.insert(options.end(), {"-I", directory.string()});
  return options;
}

std::string_view spelling(DType dtype) {
  constexpr std::string_view names[] = {"float", "double", "signed char",    "unsigned char",
                                        "short", "int",    "__INT64_TYPE__", "bool"};
  return names[static_cast<int>(dtype)];
}

}  // namespace

Parser::Parser(const Headers& headers) : options_(search_options(headers.include_directories)) {
  for (const std::string& definition : headers.definitions)
    options_.insert(options_.end(), {"-D", definition});
  Options options = options_;
  for (const auto& file : headers.files) {
    if (!llvm::sys::fs::is_regular_file(file.string())) {
      ir::fail("there is no header '{}'; paths in 'includes' are relative to the graph file", file.string());
    }
    // -Xclang bypasses the driver, which would use another compiler's precompiled header instead of the file.
    options.insert(options.end(), {"-Xclang", "-include", "-Xclang", file.string()});
  }

  llvm::SmallString<128> output;
  if (const auto error = llvm::sys::fs::createTemporaryFile("ingot", "pch", output)) {
    ir::fail("cannot make a temporary file for the headers: {}; set TMPDIR to a writable folder",
             error.message());
  }
  const llvm::FileRemover remover(output);
  const auto dependencies = std::make_shared<clang::DependencyCollector>();
  run(std::make_unique<Precompile>(output.c_str(), dependencies), options, {{empty_file, ""}});

  const auto bytes = llvm::MemoryBuffer::getFile(output);
  if (!bytes) ir::fail("cannot read '{}': {}", output.c_str(), bytes.getError().message());
  precompiled_ = (*bytes)->getBuffer().str();
  for (const std::string& file : dependencies->getDependencies()) {
    if (file != empty_file) files_read_.emplace_back(file);
  }
}

std::shared_ptr<const Function> Parser::parse_call(const std::string& name,
                                                   const std::vector<DType>& dtypes) const {
  std::string parameters;
  std::string arguments;
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    const std::string_view comma = i == 0 ? "" : ", ";
    parameters += fmt::format("{}{} ingot_argument_{}", comma, spelling(dtypes[i]), i);
    arguments += fmt::format("{}ingot_argument_{}", comma, i);
  }
  const std::string caller =
      fmt::format("auto {}({}) {{ return {}({}); }}", caller_name, parameters, name, arguments);

  Options options = options_;
  options.insert(options.end(), {"-include-pch", precompiled_file});
  Translation translation;
  run(std::make_unique<Translate>(translation), options,
      {{std::string(own_file), caller}, {empty_file, ""}, {precompiled_file, precompiled_}});
  if (translation.refusal) std::rethrow_exception(translation.refusal);
  return translation.function;
}

void verify_source(const SourceFile& source, const SourceFile& header,
                   const std::vector<std::filesystem::path>& include_directories) {
  run(std::make_unique<clang::SyntaxOnlyAction>(), search_options(include_directories),
      {{source.name, source.text}, {header.name, header.text}});
}

}  // namespace ingot::custom
