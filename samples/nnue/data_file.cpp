#include "data_file.hpp"

#include <algorithm>
#include <cstring>

#include "binpack.hpp"

namespace chess {
namespace {

static_assert(sizeof(Position) == 32 && std::endian::native == std::endian::little);

constexpr std::int64_t piece_bytes = 1 << 18, longest_line = 4096;

// Windows PowerShell redirects output as UTF-16. A binary record may begin with the same byte-order mark, but
// does not go on with a zero in every other byte.
bool is_utf16(std::string_view start) {
  if (!start.starts_with("\xFF\xFE")) return false;
  for (std::size_t i = 3; i < std::min(start.size(), sizeof(Position)); i += 2) {
    if (start[i] != '\0') return false;
  }
  return true;
}

bool is_text(std::string_view start) { return is_utf16(start) || start.find('\0') == std::string_view::npos; }

// Positions are ASCII, so this drops byte-order marks and the upper halves of UTF-16.
std::string without_padding(std::string_view bytes) {
  std::string line(bytes);
  std::erase(line, '\0');
  line.erase(line.begin(),
             std::ranges::find_if(line, [](unsigned char byte) { return byte > ' ' && byte < 0x80; }));
  return line;
}

}  // namespace

DataFile::DataFile(std::unique_ptr<std::istream> stream, std::string name, Filter filter)
    : stream_(std::move(stream)), name_(std::move(name)), filter_(filter) {
  if (!*stream_) throw std::runtime_error(name_ + ": it cannot be opened");
  bytes_ = stream_->seekg(0, std::ios::end).tellg();
  if (bytes_ < 0) throw std::runtime_error(name_ + ": it cannot be read in any order, as shuffling needs");
  try {
    const std::string start = bytes_at(0, 1 << 16);
    format_ = start.starts_with(binpack::magic) ? Format::binpack
              : is_text(start)                  ? Format::text
                                                : Format::records;
    pieces_ = (bytes_ + piece_bytes - 1) / piece_bytes;
    if (format_ == Format::binpack) index_chunks();
    if (format_ != Format::records) return;
    std::vector<Position> first;
    read_records(0, first);
    offset_ = bytes_ - bytes_ % std::int64_t{sizeof(Position)};
    require(offset_ == bytes_, "the file ends within a record");
  } catch (const std::runtime_error& cause) {
    fail(cause);
  }
}

void DataFile::read(std::int64_t piece, std::vector<Position>& positions) {
  try {
    if (format_ == Format::records) read_records(piece, positions);
    if (format_ == Format::text) read_lines(piece, positions);
    if (format_ == Format::binpack) read_chunk(piece, positions);
  } catch (const std::runtime_error& cause) {
    fail(cause);
  }
}

void DataFile::fail(const std::exception& cause) {
  std::string place = name_;
  if (format_ == Format::text) {
    std::int64_t line = 1;
    for (std::int64_t at = 0; at < offset_ && *stream_; at += piece_bytes)
      line += std::ranges::count(bytes_at(at, std::min(piece_bytes, offset_ - at)), '\n');
    place += ':' + std::to_string(line);
  }
  const bool may_be_no_records = format_ == Format::records && offset_ == 0;
  throw std::runtime_error(place + ": at byte " + std::to_string(offset_) + ": " + cause.what() +
                           (may_be_no_records ? "; is the file compressed, or in another format?" : ""));
}

std::string DataFile::bytes_at(std::int64_t offset, std::int64_t most) {
  std::string bytes(std::clamp<std::int64_t>(bytes_ - offset, 0, most), '\0');
  require(stream_->seekg(offset).read(bytes.data(), std::ssize(bytes)).good(), "it cannot be read");
  return bytes;
}

void DataFile::keep(const Position& position, std::vector<Position>& positions) const {
  if (filter_.keeps_checks || !position.is_in_check()) positions.push_back(position);
}

void DataFile::read_records(std::int64_t piece, std::vector<Position>& positions) {
  const std::string bytes = bytes_at(offset_ = piece * piece_bytes, piece_bytes);
  for (std::size_t at = 0; at + sizeof(Position) <= bytes.size();
       at += sizeof(Position), offset_ += sizeof(Position)) {
    Position position;
    std::memcpy(&position, &bytes[at], sizeof position);
    position.check();
    keep(position, positions);
  }
}

// A line belongs to the piece that holds the line break before it.
void DataFile::read_lines(std::int64_t piece, std::vector<Position>& positions) {
  const std::int64_t start = offset_ = piece * piece_bytes;
  const std::string bytes = bytes_at(start, piece_bytes + longest_line + 1);
  const auto after_break = [&](std::size_t from) {
    return std::min(bytes.find('\n', from), bytes.size()) + 1;
  };
  for (std::size_t at = piece == 0 ? 0 : after_break(0);
       at <= std::min<std::size_t>(piece_bytes, bytes.size());) {
    offset_ = start + static_cast<std::int64_t>(at);
    const std::size_t next = after_break(at);
    require(next - 1 - at <= longest_line, "the line has more than 4,096 bytes");
    const std::string line = without_padding(std::string_view(bytes).substr(at, next - 1 - at));
    if (!line.empty() && line[0] != '#') keep(parse_position(line), positions);
    at = next;
  }
}

std::int64_t DataFile::after_chunk(std::int64_t offset) {
  const std::string header = bytes_at(offset_ = offset, binpack::header_bytes);
  require(header.size() == binpack::header_bytes && header.starts_with(binpack::magic),
          "no chunk starts here");
  std::uint32_t length = 0;
  std::memcpy(&length, &header[binpack::magic.size()], sizeof length);
  require(length <= binpack::most_chunk_bytes, "the chunk claims more than 100 MiB");
  const std::int64_t next = offset + std::ssize(header) + length;
  require(next <= bytes_, "the file ends within this chunk");
  return next;
}

void DataFile::index_chunks() {
  constexpr std::size_t longest_index = 1 << 16;
  pieces_ = 0;
  for (std::int64_t offset = 0; offset < bytes_; offset = after_chunk(offset)) {
    if (pieces_++ % chunks_apart_ != 0) continue;
    if (chunks_.size() == longest_index) {
      for (std::size_t i = 0; i < longest_index / 2; ++i) chunks_[i] = chunks_[2 * i];
      chunks_.resize(longest_index / 2);
      chunks_apart_ *= 2;
    }
    chunks_.push_back(offset);
  }
}

void DataFile::read_chunk(std::int64_t piece, std::vector<Position>& positions) {
  std::int64_t start = chunks_[piece / chunks_apart_];
  for (std::int64_t skipped = 0; skipped < piece % chunks_apart_; ++skipped) start = after_chunk(start);
  const std::int64_t end = after_chunk(start);
  start += binpack::header_bytes;
  std::size_t within = 0;
  try {
    binpack::decode(bytes_at(start, end - start), within, [&](const binpack::Entry& entry) {
      if (entry.score != binpack::no_score && (filter_.keeps_captures || !entry.board.is_capture(entry.move)))
        keep(entry.board.as_position(entry.score, entry.result), positions);
    });
  } catch (const std::runtime_error&) {
    offset_ = start + static_cast<std::int64_t>(within);
    throw;
  }
}

}  // namespace chess
