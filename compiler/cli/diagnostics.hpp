// Everything that goes to standard error.
#pragma once

#include "ingot/result.hpp"
#include "ir/error.hpp"

namespace ingot::cli {

// A fault whose message is already lines of the form "WHERE: error: WHAT".
class Report : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Throws a failure as an ir::Error.
void require(const Result& result);

// "file:line:column: error: message", and then that line of the file with a caret under the column.
std::string render(const ir::Error& error, bool colour);

void report(const ir::Error& error);
void report(const Report& lines);
void warn(const ir::Location& location, std::string_view message);
inline void warn(const std::string& file, std::string_view message) { warn(ir::Location{file}, message); }
// Says what a slow step is doing, if a person is watching.
void report_progress(std::string_view message);

}  // namespace ingot::cli
