// From Clang's syntax tree to ours.
#pragma once

#include "compiler/custom/syntax.hpp"

namespace clang {
class FunctionDecl;
class SourceLocation;
class SourceManager;
}  // namespace clang

namespace ingot::custom {

// The file, only in memory, of the code that Ingot puts around the user's.
inline constexpr std::string_view own_file = "/ingot/custom.cpp";

// Empty within Ingot's own code.
ir::Location locate(const clang::SourceManager& sources, clang::SourceLocation place);

// Translates `function` and all that it calls, and refuses what cannot be lifted.
std::shared_ptr<const Function> translate(const clang::FunctionDecl& function);

}  // namespace ingot::custom
