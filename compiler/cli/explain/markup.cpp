#include "compiler/cli/explain/markup.hpp"

#include <fmt/core.h>

#include "compiler/cli/text.hpp"

namespace ingot::cli {

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    const bool is_special = std::string_view(R"(&<>"')").find(c) != std::string_view::npos;
    result += is_special ? fmt::format("&#{};", static_cast<int>(c)) : std::string(1, c);
  }
  return result;
}

std::string origin_class(const ir::Origin& origin) {
  return fmt::format("from-{:x}", std::hash<std::string>()(origin.name + ':' + origin.op));
}

}  // namespace ingot::cli
