// The chess sample's reader of training positions.
#include <algorithm>
#include <sstream>

#include "data_file.hpp"
#include "features.hpp"
#include "tests/support/catch.hpp"

namespace chess {
namespace {

// White's king on a1 and pawn on e2, and Black's king on h8.
const std::string white_to_move = "7k/8/8/8/8/8/4P3/K7 w - - 0 1 | 120 | 1.0";
const std::string black_to_move = "7k/8/8/8/8/8/4P3/K7 b - - 0 1 | 120 | 1.0";

// The first of those, laid out by hand.
const std::string record = std::string("\x01\x10\0\0\0\0\0\x80\x05\x0D", 10) + std::string(14, '\0') +
                           std::string("\x78\0\x02\0\0\0\0\0", 8);

std::vector<Position> read(const std::string& bytes) {
  DataFile file(std::make_unique<std::istringstream>(bytes), "file");
  std::vector<Position> positions;
  file.read(0, positions);
  return positions;
}

std::string bytes_of(const std::vector<Position>& positions) {
  return {reinterpret_cast<const char*>(positions.data()), positions.size() * sizeof(Position)};
}

std::vector<int> active(const Position& position, int view) {
  const Features features = features_of(position)[view];
  std::vector<int> sorted(features.begin(), std::ranges::find(features, -1));
  std::ranges::sort(sorted);
  return sorted;
}

TEST_CASE("a line and a record give the same position") {
  CHECK(bytes_of(read(white_to_move)) == record);
  CHECK(bytes_of(read(record + record)) == record + record);
}

TEST_CASE("a position is seen from the side to move") {
  const Position white = read(white_to_move).at(0);
  CHECK(active(white, 0) == std::vector{12, 5 * 64, 384 + 5 * 64 + 63});
  // Black's king is on its own h1, so that view is mirrored.
  CHECK(active(white, 1) == std::vector{5 * 64, 384 + 51, 384 + 5 * 64 + 63});
  CHECK(active(read("7k/8/8/8/8/8/6K1/8 w | 0 | 0.5").at(0), 0)[0] == 4 * 768 + 5 * 64 + 9);

  const Position black = read(black_to_move).at(0);
  CHECK(active(black, 0) == active(white, 1));
  CHECK(black.score == -120);
  CHECK(black.result == 0);
}

TEST_CASE("lines read the same however they were saved") {
  std::string utf16 = "\xFF\xFE";
  for (const char letter : white_to_move + "\r\n") utf16 += {letter, '\0'};
  for (const std::string& text :
       {"\xEF\xBB\xBF" + white_to_move + "\r\n\r\n", "# games\n" + white_to_move, '"' + white_to_move + '"',
        std::string("7k/8/8/8/8/8/4P3/K7 w|+120.0|1-0"), utf16}) {
    CAPTURE(text);
    CHECK(bytes_of(read(text)) == record);
  }
}

TEST_CASE("a fault is reported with its offset") {
  CHECK_THROWS_WITH(read(white_to_move + "\n7k/8 w | 0 | 1.0"),
                    "file:2: at byte 42: the FEN needs 8 ranks of 8 squares");
  CHECK_THROWS_WITH(read("8/8/8/8/8/8/8/K7 w | 0 | 1.0"), "file:1: at byte 0: each side needs one king");
  CHECK_THROWS_WITH(read("7k/8/8/8/8/8/8/K7 w | 0 | 2"),
                    "file:1: at byte 0: the result must be 1.0, 0.5 or 0.0");
  CHECK_THROWS_WITH(read(record + record.substr(0, 20)), "file: at byte 32: the file ends within a record");
}

}  // namespace
}  // namespace chess
