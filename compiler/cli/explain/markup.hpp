// What the parts of the page share.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::cli {

// Fit for HTML and SVG, between tags or in a quoted attribute.
std::string markup_text(std::string_view text);

// The class of every element that comes from one node as written, so that the page can light them up
// together.
std::string origin_class(const ir::Origin& origin);

}  // namespace ingot::cli
