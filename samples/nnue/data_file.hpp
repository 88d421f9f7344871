// A file of positions in any of the three formats, cut into pieces that can be read in any order.
#pragma once

#include <istream>
#include <memory>
#include <string>
#include <vector>

#include "position.hpp"

namespace chess {

// The net never evaluates positions that a search would go on from, so they are left out by default.
struct Filter {
  bool keeps_checks = false;
  bool keeps_captures = false;  // only binpack has the moves
};

// Every fault is thrown as a std::runtime_error with the file's name, the offset of the fault, and what is
// wrong.
class DataFile {
 public:
  // The format is recognised from the contents.
  DataFile(std::unique_ptr<std::istream> stream, std::string name, Filter filter = {});

  [[nodiscard]] std::int64_t bytes() const { return bytes_; }
  [[nodiscard]] std::int64_t pieces() const { return pieces_; }
  // Appends the piece's positions.
  void read(std::int64_t piece, std::vector<Position>& positions);

 private:
  enum class Format : std::uint8_t { records, text, binpack };

  std::string bytes_at(std::int64_t offset, std::int64_t most);
  // The offset of the chunk after the one at `offset`.
  std::int64_t after_chunk(std::int64_t offset);
  void index_chunks();
  void read_records(std::int64_t piece, std::vector<Position>& positions);
  void read_lines(std::int64_t piece, std::vector<Position>& positions);
  void read_chunk(std::int64_t piece, std::vector<Position>& positions);
  void keep(const Position& position, std::vector<Position>& positions) const;
  [[noreturn]] void fail(const std::exception& cause);

  std::unique_ptr<std::istream> stream_;
  std::string name_;
  Filter filter_;
  Format format_ = Format::records;
  std::int64_t bytes_ = 0, pieces_ = 0;
  std::int64_t offset_ = 0;  // of what is being read
  // Where every so many chunks of a binpack start. The list is thinned out as it grows, and so has a bound.
  std::vector<std::int64_t> chunks_;
  std::int64_t chunks_apart_ = 1;
};

}  // namespace chess
