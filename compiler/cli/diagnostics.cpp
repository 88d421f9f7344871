#include "compiler/cli/diagnostics.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <optional>

#include "compiler/cli/text.hpp"
#include "compiler/reader/scanning.hpp"

namespace ingot::cli {
namespace {

constexpr std::string_view bold = "\x1b[1m";
constexpr std::string_view red = "\x1b[1;31m";
constexpr std::string_view magenta = "\x1b[1;35m";
constexpr std::string_view green = "\x1b[1;32m";

std::string styled(std::string_view text, std::string_view style, bool colour) {
  return colour ? fmt::format("{}{}\x1b[0m", style, text) : std::string(text);
}

std::string place(const ir::Location& location) {
  std::string text = location.file.empty() ? "ingot" : printable(location.file);
  if (location.line > 0) text += fmt::format(":{}", location.line);
  if (location.line > 0 && location.column > 0) text += fmt::format(":{}", location.column);
  return text + ':';
}

std::optional<std::string> source_line(const ir::Location& location) {
  std::error_code ignored;
  if (location.line <= 0 || !std::filesystem::is_regular_file(location.file, ignored)) return std::nullopt;
  std::ifstream file(location.file, std::ios::binary);
  std::string line;
  for (int number = 0; number < location.line; ++number) {
    if (!std::getline(file, line)) return std::nullopt;
  }
  if (line.starts_with(compiler::byte_order_mark)) line.erase(0, compiler::byte_order_mark.size());
  if (line.ends_with('\r')) line.pop_back();
  std::ranges::replace(line, '\t', ' ');
  return line;
}

// A graph may be all on one line, so only the part around the column is shown.
std::string excerpt(std::string_view line, const ir::Location& location, bool colour) {
  constexpr std::size_t reach = 80;
  const std::size_t column = std::min<std::size_t>(std::max(location.column, 1) - 1, line.size());
  const auto character_at = [&](std::size_t byte) {
    while (byte < line.size() && count_characters(line.substr(byte, 1)) == 0) ++byte;
    return std::min(byte, line.size());
  };
  const std::size_t start = std::min(character_at(column - std::min(column, reach)), column);
  const std::size_t end = character_at(start + 2 * reach);
  const std::string before = (start > 0 ? "..." : "") + printable(line.substr(start, column - start));
  const std::string after = printable(line.substr(column, end - column)) + (end < line.size() ? "..." : "");
  const std::string number = fmt::format("{:5}", location.line);
  return fmt::format("{} | {}{}\n{} | {}{}\n", number, before, after, std::string(number.size(), ' '),
                     std::string(count_characters(before), ' '), styled("^", green, colour));
}

bool wants_colour() {
  const char* refusal = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && (refusal == nullptr || *refusal == '\0') &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

// A line break in a message belongs to a name, unless a note follows it.
std::string with_notes(std::string_view message) {
  std::string text;
  for (auto end = message.find('\n'); end != std::string_view::npos; end = message.find('\n')) {
    text += printable(message.substr(0, end));
    message.remove_prefix(end + 1);
    text += message.find("note: ") < message.find('\n') ? "\n" : printable("\n");
  }
  return text + printable(message);
}

}  // namespace

void require(const Result& result) {
  if (!result) throw ir::Error(result.message());
}

std::string render(const ir::Error& error, bool colour) {
  const std::string message = with_notes(error.what()) + '\n';
  const std::size_t notes = message.find('\n') + 1;
  const auto line = source_line(error.location());
  return fmt::format("{} {} {}{}{}", styled(place(error.location()), bold, colour),
                     styled("error:", red, colour), message.substr(0, notes),
                     line ? excerpt(*line, error.location(), colour) : "", message.substr(notes));
}

void report(const ir::Error& error) { std::fputs(render(error, wants_colour()).c_str(), stderr); }

void report(const Report& lines) {
  std::string text = printable_lines(lines.what());
  if (!text.ends_with('\n')) text += '\n';
  std::fputs(text.c_str(), stderr);
}

void warn(const ir::Location& location, std::string_view message) {
  const bool colour = wants_colour();
  fmt::print(stderr, "{} {} {}\n", styled(place(location), bold, colour), styled("warning:", magenta, colour),
             printable(message));
}

void report_progress(std::string_view message) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "ingot: {}\n", printable(message));
}

}  // namespace ingot::cli
