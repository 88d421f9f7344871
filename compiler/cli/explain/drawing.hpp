// Graphs in Graphviz's language.
#pragma once

#include "ir/graph/graph.hpp"

namespace ingot::cli {

struct Drawing {
  std::string title{};
  std::string id{};  // a word that starts the names of its nodes
  std::string statements{};
  Index nodes = 0;
};

// A box for each node that the user wrote, however many primitives it became.
Drawing draw_as_written(const ir::Graph& graph);
// A box for each primitive, except views, and constants, which are written into the boxes that read them.
Drawing draw_primitives(const ir::Graph& graph, std::string title, std::string id);

// One digraph, with a frame around each drawing.
std::string dot_source(const std::vector<Drawing>& drawings);
// An <svg> element, laid out by the program `dot`.
std::string laid_out(const Drawing& drawing);

}  // namespace ingot::cli
