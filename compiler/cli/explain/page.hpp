#pragma once

#include "compiler/cli/explain/drawing.hpp"
#include "compiler/cli/explain/history.hpp"

namespace ingot::cli {

// The graph as written, and then that of each history after its passes.
std::vector<Drawing> drawings_of(const ir::Entry& entry, const std::vector<History>& histories);

// One HTML page that loads nothing else.
std::string explanation_page(const ir::Module& module, const ir::Entry& entry,
                             const std::vector<History>& histories);

// The texts of page.css and page.js.
extern const std::string_view page_style;
extern const std::string_view page_script;

}  // namespace ingot::cli
