#pragma once

#include <string>

namespace ingot::cli {

// The graph format as a JSON Schema (draft 7), for editors. Its ops come from the op table.
std::string graph_schema();

}  // namespace ingot::cli
