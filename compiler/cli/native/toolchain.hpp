// Builds generated code with the system's C++ compiler, once for each text, compiler, runtime and CPU.
#pragma once

#include <filesystem>

#include "codegen/emit.hpp"
#include "compiler/cli/native/process.hpp"

namespace ingot::cli {

// The text of native/harness.hpp and native/harness.cpp.
extern const std::string_view harness_header;
extern const std::string_view harness_source;

// Where the headers are that generated code includes.
std::vector<std::filesystem::path> include_directories();

// Gives a program made of `generated`, its descriptor and the harness.
std::filesystem::path build_program(const codegen::Generated& generated, std::string_view descriptor);

// Gives a shared library of `generated` that exports `ingot_get_model`, with files and optimisers.
std::filesystem::path build_library(const codegen::Generated& generated, std::string_view descriptor);

// The same without those, and without vector instructions.
std::filesystem::path build_scalar_library(const codegen::Generated& generated, std::string_view descriptor);

// The program, after the emulator that a cross-compiled one needs.
Words command_to_run(const std::filesystem::path& program);

}  // namespace ingot::cli
