#include "compiler/cli/commands.hpp"
#include "compiler/cli/text.hpp"

namespace ingot::cli {

void execute(const PassesCommand& command) {
  constexpr std::array titles = {"On the Graph", "Deriving entries", "Towards Kernels", "On the Program"};
  for (std::size_t level = 0; level < titles.size(); ++level) {
    Rows rows;
    std::string markdown = "\n| Pass | Does |\n|---|---|\n";
    for (const passes::Pass* pass : passes::all_passes()) {
      if (pass->level() != static_cast<passes::Level>(level)) continue;
      rows.push_back(
          {std::string(pass->name), pass->is_optional() ? "" : "always", std::string(pass->summary)});
      markdown +=
          fmt::format("| `{}`{} | {} |\n", pass->name, pass->is_optional() ? "" : " †", pass->summary);
    }
    fmt::print("{}{}{}\n{}", level == 0 ? "" : "\n", command.markdown ? "### " : "", titles.at(level),
               command.markdown ? markdown : table(rows));
  }
}

}  // namespace ingot::cli
