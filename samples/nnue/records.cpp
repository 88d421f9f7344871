#include "records.hpp"

#include <bit>
#include <cstring>
#include <stdexcept>

namespace chess {
namespace {

static_assert(sizeof(Position) == 32 && std::endian::native == std::endian::little);

// Only the last one is short, so no record lies across two.
std::string next_block(std::istream& stream) {
  std::string block(std::size_t{1} << 16, '\0');
  stream.read(block.data(), std::ssize(block));
  if (stream.bad()) throw std::runtime_error("it cannot be read");
  block.resize(stream.gcount());
  return block;
}

// As Windows PowerShell redirects output. A record may begin with the same mark, but not go on like this.
bool is_utf16(std::string_view start) {
  if (!start.starts_with("\xFF\xFE")) return false;
  for (std::size_t i = 3; i < std::min(start.size(), sizeof(Position)); i += 2) {
    if (start[i] != '\0') return false;
  }
  return true;
}

bool is_text(std::string_view start) { return is_utf16(start) || start.find('\0') == std::string_view::npos; }

void read_records(std::string block, std::istream& stream, std::vector<Position>& positions,
                  std::size_t& number) {
  for (; !block.empty(); block = next_block(stream)) {
    for (std::size_t at = 0; at < block.size(); at += sizeof(Position)) {
      ++number;
      if (block.size() - at < sizeof(Position)) throw std::runtime_error("the file ends within it");
      Position position;
      std::memcpy(&position, &block[at], sizeof position);
      position.check();
      positions.push_back(position);
    }
  }
}

void read_lines(std::string block, std::istream& stream, std::vector<Position>& positions,
                std::size_t& number) {
  std::string line;
  const auto end_line = [&] {
    ++number;
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start != std::string::npos && line[start] != '#') positions.push_back(parse_position(line));
    line.clear();
  };
  for (; !block.empty(); block = next_block(stream)) {
    for (const char byte : block) {
      // Positions are ASCII, so this skips byte-order marks and the upper halves of UTF-16.
      const bool is_padding = byte == '\0' || (line.empty() && static_cast<unsigned char>(byte) >= 0x80);
      if (byte == '\n') {
        end_line();
      } else if (!is_padding) {
        line += byte;
      }
    }
  }
  end_line();
}

}  // namespace

std::vector<Position> read_positions(std::istream& stream, const std::string& name) {
  if (!stream) throw std::runtime_error(name + ": it cannot be opened");
  std::vector<Position> positions;
  bool text = false;
  std::size_t number = 0;
  try {
    const std::string start = next_block(stream);
    text = is_text(start);
    (text ? read_lines : read_records)(start, stream, positions, number);
  } catch (const std::runtime_error& error) {
    const std::string place = number == 0 ? "" : (text ? ":" : ": record ") + std::to_string(number);
    const char* hint = !text && number == 1 ? "; is the file compressed, or in another format?" : "";
    throw std::runtime_error(name + place + ": " + error.what() + hint);
  }
  return positions;
}

}  // namespace chess
