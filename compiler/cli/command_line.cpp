#include "compiler/cli/command_line.hpp"

#include <cstring>
#include <iostream>

#include "compiler/cli/commands.hpp"
#include "compiler/cli/diagnostics.hpp"
#include "compiler/cli/option_words.hpp"
#include "compiler/cli/text.hpp"
#include "ir/limits.hpp"

namespace ingot::cli {
namespace {

void add_onnx_options(CLI::App& app, onnx_import::Options& options) {
  app.option_defaults()->group("Options for ONNX models");
  add_word(app, "--max-batch", "N", "The largest batch (default 256)",
           [&](const std::string& word) { options.max_batch = parse_number<Index>("--max-batch", word, 1); });
  add_word(
      app, "--loss", "cross_entropy|mse", "Append a loss against a new input, 'target'",
      [&](const std::string& word) {
        using onnx_import::Loss;
        options.loss = choose("loss", word, {"cross_entropy", "mse"}) == 0 ? Loss::cross_entropy : Loss::mse;
      });
  add_words(app, "--freeze", "PATTERN", "Do not train these parameters; * is any text", onto(options.freeze));
  add_words(app, "--train", "PATTERN", "Train these too, even where --freeze matches", onto(options.train));
  add_words(app, "--state", "INPUT=OUTPUT", "Keep an output as the next value of an input; * is any text",
            [&](const std::string& word) {
              const auto [inputs, outputs] = name_and_value("--state", "INPUT=OUTPUT", word);
              options.state.push_back({inputs, outputs});
            });
  add_words(app, "--set", "NAME=VALUE", "Make a scalar input a constant", [&](const std::string& word) {
    const auto [name, value] = name_and_value("--set", "NAME=VALUE", word);
    options.scalars[name] = value;
  });
  add_words(app, "--output", "NAME",
            app.get_option_no_throw("-o") == nullptr
                ? "Give this tensor instead of the model's outputs"
                : "Beside -o, give this tensor instead of the model's outputs; alone, the same as -o",
            onto(options.outputs));
}

void add_dim_options(CLI::App& app, ModelOptions& options) {
  add_word(app, "--stream", "DIM", "Let the default entry take this range block by block",
           into(options.read.stream));
  add_words(app, "--dim", "NAME=N|NAME=MIN:MAX", "Fix a dim or a dynamic axis, or set its range",
            [&](const std::string& word) {
              const auto [name, sizes] = name_and_value("--dim", "NAME=N or NAME=MIN:MAX", word);
              const std::size_t colon = sizes.find(':');
              const auto min = parse_number<Index>("--dim", sizes.substr(0, colon), 0, ir::limits::axis);
              options.dims[name] = {
                  min, colon == std::string::npos
                           ? min
                           : parse_number<Index>("--dim", sizes.substr(colon + 1), min, ir::limits::axis)};
            });
}

void add_model_options(CLI::App& app, ModelOptions& options) {
  add_word(app, "GRAPH", "", "A graph (.json) or an ONNX model (.onnx)", into(options.file))->required();
  add_words(app, "-I", "DIR", "Look here for what the graph's headers include",
            onto(options.read.include_directories));
  add_words(app, "-D", "NAME[=VALUE]", "Define a macro for the graph's headers",
            onto(options.read.definitions));
  add_dim_options(app, options);
  add_word(app, "--weights", "f16|bf16|i8|i4", "Keep large float matrices in this encoding, for inference",
           [&](const std::string& word) {
             if (word.find('.') != std::string::npos)
               throw CLI::ValidationError(
                   "--weights takes f16, bf16, i8 or i4; give a file of weights with --data");
             options.encoding = static_cast<ir::Encoding>(
                 choose("encoding", word, {ir::encoding_names.begin(), ir::encoding_names.end()}));
           })
      ->take_last();
  add_onnx_options(app, options.onnx);
}

const passes::Pass& choose_pass(const std::string& word) {
  std::vector<std::string> names;
  for (const passes::Pass* pass : passes::all_passes()) names.emplace_back(pass->name);
  return *passes::all_passes()[choose("pass", word, names)];
}

void disable_pass(passes::Options& options, const std::string& word) {
  const passes::Pass& pass = choose_pass(word);
  if (!pass.is_optional())
    throw CLI::ValidationError(fmt::format("no graph compiles without the pass '{}'", word));
  options.disabled.insert(&pass);
}

void print_pass(const passes::Pass& pass, int rewrites, const ir::Graph& graph) {
  fmt::print(stderr, "// after {} ({})\n{}\n", pass.name, counted(rewrites, "rewrite"),
             printable_lines(ir::to_string(graph)));
}

void add_pass_options(CLI::App& app, passes::Options& options) {
  add_word(app, "-O", "LEVEL", "-O0 turns off every optional pass", [&](const std::string& word) {
    options.optimise = parse_number("-O", word, 0, 3) > 0;
  })->take_last();
  add_words(app, "--disable-pass", "NAME", "Turn off one pass; 'ingot passes' lists them",
            [&](const std::string& word) { disable_pass(options, word); });
  app.add_flag_callback(
      "--print-passes", [&] { options.observe = print_pass; },
      "Print the graph to standard error after each pass that changes it");
}

void add_job_options(CLI::App& app, JobOptions& options, std::vector<std::string>& data) {
  add_words(app, "--data", "FILE", "Tensors: FILE.safetensors, or NAME=FILE.npy", onto(data))
      ->expected(1, -1)
      ->allow_extra_args();
  add_word(app, "--entry", "NAME", "One of the graph's 'entries'", into(options.entry));
  add_word(app, "--mode", "infer|train|fused", "infer (default); forward and backward; or forward_backward",
           [&](const std::string& word) {
             options.mode = static_cast<Mode>(choose("mode", word, {mode_names.begin(), mode_names.end()}));
           })
      ->take_last();
  add_word(app, "--threads", "N", "How many threads (default 1)", [&](const std::string& word) {
    options.threads = parse_number("--threads", word, 1, 1024);
  })->take_last();
  add_word(app, "--seed", "N", "For random ops and values (default 0)", [&](const std::string& word) {
    options.seed = parse_number<std::uint64_t>("--seed", word, 0);
  })->take_last();
  add_pass_options(app, options.passes);
}

void add_options(CLI::App& app, CompileCommand& command) {
  add_word(app, "-o", "DIR", "Where to write NAME.hpp and NAME.cpp", into(command.directory));
  add_word(app, "--name", "NAME", "Use this instead of the graph's name", into(command.name));
  add_word(app, "--depfile", "FILE", "List the files that were read, as a Make rule", into(command.depfile));
  add_word(app, "--depfile-for", "make|ninja", "The depfile's reader (default make); CMake reads Ninja's",
           [&](const std::string& word) {
             command.depfile_reader = static_cast<DepfileReader>(choose("reader", word, {"make", "ninja"}));
           });
  app.add_flag("--inference-only", command.inference_only, "Leave out the training functions");
  auto* embed = app.add_flag_callback(
      "--embed-weights", [&] { command.embeds = codegen::Embeds::params; },
      "Put the graph's weights into the program");
  app.add_flag_callback(
         "--embed-snapshot", [&] { command.embeds = codegen::Embeds::snapshot; },
         "Put them there as `prepare` leaves them, for a CPU without vectors")
      ->excludes(embed);
  add_word(app, "--save-weights", "FILE", "Write an ONNX model's weights as safetensors",
           into(command.weights_file));
  app.add_flag("--portable", command.portable,
               "Write a source to be built for SSE2, AVX2 and AVX-512 at once");
  app.add_flag("--verify", command.verify, "Also parse the generated source with Clang");
  add_pass_options(app, command.passes);
  add_model_options(app, command.model);
}

void add_options(CLI::App& app, BuildCommand& command) {
  app.add_flag("--inference-only", command.inference_only, "Leave out the training functions");
  add_word(app, "--save-weights", "FILE",
           "Write the weights that the graph comes with, if any, to a new file", into(command.weights_file));
  add_pass_options(app, command.passes);
  add_model_options(app, command.model);
}

void add_options(CLI::App& app, CheckCommand& command) { add_model_options(app, command.model); }

void add_options(CLI::App& app, RunCommand& command) {
  add_word(app, "-o", "FILE", "Write the results as safetensors, instead of printing them",
           into(command.output));
  app.add_flag("--interpret", command.interpret, "Use the reference evaluator, which needs no C++ compiler");
  add_word(app, "--block", "N", "Feed a streaming entry N positions at a time, and join its outputs",
           [&](const std::string& word) { command.block = parse_number<Index>("--block", word, 1); });
  auto* compare = app.add_flag("--compare", command.compare,
                               "Run the plain build too, and print how far the results lie from its");
  app.add_flag("--json", command.json, "Print that comparison as JSON")->needs(compare);
  add_job_options(app, command.job, command.data);
  add_model_options(app, command.model);
}

void add_options(CLI::App& app, BenchCommand& command) {
  add_word(app, "--batch", "N", "Rows in a call (default: max_batch, or all of the data if that is less)",
           [&](const std::string& word) {
             command.dims[std::string(ir::batch_name)] = parse_number<Index>("--batch", word, 1);
           });
  add_words(app, "--at", "NAME=N", "A dim's size in a call (default: the data's, or else its max)",
            [&](const std::string& word) {
              const auto [name, size] = name_and_value("--at", "NAME=N", word);
              command.dims[name] = parse_number<Index>("--at", size, 0);
            });
  add_word(app, "--seconds", "S", "How long to measure (default 1)", [&](const std::string& word) {
    command.seconds = parse_number("--seconds", word, 0.001, 3600.0);
  });
  app.add_flag("--incremental", command.job.incremental,
               "Time an update of the accumulators with an inference from them (default batch 1)");
  app.add_flag("--profile", command.profile, "Also give each kernel's time, share and GFLOP/s");
  app.add_flag("--json", command.json, "Print JSON");
  add_job_options(app, command.job, command.data);
  add_model_options(app, command.model);
}

void add_options(CLI::App& app, ExplainCommand& command) {
  add_word(app, "--entry", "NAME", "One of the graph's 'entries'", into(command.entry));
  auto* json = app.add_flag("--json", command.json, "Print JSON");
  auto* dot = app.add_flag("--dot", command.dot, "Print the graphs in Graphviz's language")->excludes(json);
  add_word(app, "--html", "FILE", "Write one page, with the graphs drawn", into(command.html))
      ->excludes(json, dot);
  add_pass_options(app, command.passes);
  add_model_options(app, command.model);
}

void add_options(CLI::App& app, OptCommand& command) {
  add_words(app, "--passes", "NAME,…", "Run these, in this order; 'ingot passes' lists them",
            [&](const std::string& word) { command.passes.push_back(&choose_pass(word)); })
      ->delimiter(',');
  add_word(app, "--entry", "NAME", "One of the graph's 'entries'", into(command.entry));
  app.add_flag("--training", command.training, "Start from the graph with its loss and gradients");
  add_model_options(app, command.model);
  app.get_option("GRAPH")->description("A graph (.json), an ONNX model (.onnx), or a graph that was printed");
}

void add_options(CLI::App& app, PassesCommand& command) {
  app.add_flag("--markdown", command.markdown, "Print a table for each level");
}

void add_options(CLI::App& app, ImportCommand& command) {
  add_word(app, "MODEL", "", "An ONNX model", into(command.model.file))->required();
  add_word(app, "-o", "GRAPH.json", "The graph to write; the weights go to GRAPH.safetensors",
           into(command.output));
  app.add_flag("--force", command.force, "Replace those two files, whatever they hold");
  add_dim_options(app, command.model);
  add_onnx_options(app, command.model.onnx);
}

void add_options(CLI::App& app, InitCommand& command) {
  add_word(app, "NAME", "", "The project's folder, which also names its graph", into(command.folder))
      ->required();
}

void add_options(CLI::App& app, OpsCommand& command) {
  auto* name =
      add_word(app, "NAME", "", "The op to describe; without it, all are listed", into(command.name));
  auto* markdown = app.add_flag("--markdown", command.markdown, "Print the whole reference")->excludes(name);
  auto* schema = app.add_flag("--schema", command.schema, "Print a JSON Schema of the graph format")
                     ->excludes(name, markdown);
  app.add_flag("--python", command.python, "Print the Python package's function for each op")
      ->excludes(name, markdown, schema);
}

// Without -o, --output is the long form of -o. Beside -o, it names a tensor of an ONNX model.
void settle_destination(std::filesystem::path& destination, std::vector<std::string>& outputs,
                        bool is_required) {
  if (!destination.empty()) return;
  if (outputs.size() > 1)
    throw CLI::ValidationError("several --output name tensors, so give the place to write with -o");
  if (outputs.empty() && is_required) throw CLI::RequiredError("-o or --output");
  if (!outputs.empty()) destination = std::exchange(outputs, {}).front();
}

template <class Command>
void settle_destination(Command& command) {
  if constexpr (std::is_same_v<Command, CompileCommand>) {
    settle_destination(command.directory, command.model.onnx.outputs, true);
  } else if constexpr (std::is_same_v<Command, ImportCommand> || std::is_same_v<Command, RunCommand>) {
    settle_destination(command.output, command.model.onnx.outputs, std::is_same_v<Command, ImportCommand>);
  }
}

// An ONNX option would otherwise be ignored in silence.
template <class Command>
void check_onnx_options(const Command& command) {
  if constexpr (requires { command.model; } && !std::is_same_v<Command, ImportCommand>) {
    const onnx_import::Options& onnx = command.model.onnx;
    const bool any = onnx.max_batch != 0 || onnx.loss != onnx_import::Loss::none || !onnx.freeze.empty() ||
                     !onnx.train.empty() || !onnx.state.empty() || !onnx.scalars.empty() ||
                     !onnx.outputs.empty();
    if (any && !is_onnx(command.model.file)) {
      throw CLI::ValidationError(
          "--max-batch, --loss, --freeze, --train, --state, --set and --output NAME are for .onnx files; "
          "edit a graph instead");
    }
  }
}

template <class Command>
void add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                 const std::string& example) {
  const auto command = std::make_shared<Command>();
  CLI::App& app = *parent.add_subcommand(name, summary)->footer("Example:\n  " + example);
  add_options(app, *command);
  app.callback([command] {
    settle_destination(*command);
    check_onnx_options(*command);
    execute(*command);
  });
}

void add_commands(CLI::App& app) {
  add_command<InitCommand>(app, "init", "Write a small project that trains a net", "ingot init hello");
  add_command<CompileCommand>(app, "compile", "Write a graph as C++", "ingot compile mlp.json -o generated");
  add_command<BuildCommand>(app, "build",
                            "Build a graph as a shared library in the cache, and print its path",
                            "ingot build mlp.json");
  add_command<CheckCommand>(app, "check", "Validate a graph, and show what it takes and gives",
                            "ingot check mlp.json");
  add_command<RunCommand>(
      app, "run", "Run a graph on tensors from files",
      "ingot run mlp.json --data weights.safetensors image=images.npy -o out.safetensors");
  add_command<BenchCommand>(app, "bench", "Time a graph's generated code",
                            "ingot bench mlp.json --mode fused --batch 256 --threads 2");
  add_command<ExplainCommand>(app, "explain", "Show what the passes did, the kernels and the memory plan",
                              "ingot explain mlp.json --html mlp.html");
  add_command<OptCommand>(app, "opt", "Run just the named passes, and print the result",
                          "ingot opt mlp.json --passes simplify-algebra,fuse-kernels");
  add_command<ImportCommand>(app, "import", "Turn an ONNX model into a graph and its weights",
                             "ingot import model.onnx -o model.json --loss cross_entropy");
  add_command<OpsCommand>(app, "ops", "List the ops, or describe one", "ingot ops conv");
  add_command<PassesCommand>(app, "passes", "List the passes", "ingot passes --markdown");
}

// A word that CLI11 could not place is the likeliest cause of whatever it complains of.
std::string diagnose(CLI::App& app, const CLI::ParseError& error) {
  const bool has_command = !app.get_subcommands().empty();
  CLI::App& scope = has_command ? *app.get_subcommands().front() : app;
  const std::vector<std::string> unplaced = app.remaining(true);
  if (unplaced.empty()) return error.what();
  const std::string& word = unplaced.front();
  std::vector<std::string> known;
  if (word.starts_with('-')) {
    for (const CLI::Option* option : scope.get_options()) known.push_back(option->get_name());
    return fmt::format("unknown option '{}'{}", word, compiler::suggestion(word, known));
  }
  if (has_command) return fmt::format("unexpected argument '{}'", word);
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  return fmt::format("unknown command '{}'{}", word, compiler::suggestion(word, known));
}

}  // namespace

Exit run_command_line(int count, char** words) {
  CLI::App app("Ingot compiles tensor graphs into C++ that runs and trains them.", "ingot");
  app.set_version_flag("--version", "ingot " INGOT_VERSION);
  app.get_formatter()->label("SUBCOMMAND", "COMMAND");
  app.group("Commands");
  app.require_subcommand(1);
  app.footer(
      "Example:\n  ingot compile mlp.json -o generated\n\n'ingot COMMAND --help' shows a command's options.");
  add_commands(app);
  if (count == 1) {
    std::cerr << app.help();
    return Exit::wrong_call;
  }
  try {
    app.parse(count, words);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return static_cast<Exit>(app.exit(error));
    const auto chosen = app.get_subcommands();
    report(ir::Error(fmt::format("{}\nnote: see 'ingot {}--help'", diagnose(app, error),
                                 chosen.empty() ? "" : chosen.front()->get_name() + ' ')));
    return Exit::wrong_call;
  }
  if (std::fflush(stdout) != 0) ir::fail("cannot write to standard output: {}", std::strerror(errno));
  return Exit::done;
}

}  // namespace ingot::cli
