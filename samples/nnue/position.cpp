#include "position.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <optional>
#include <stdexcept>
#include <string>

namespace chess {
namespace {

constexpr int king = 5;
constexpr int opponents = 8;
constexpr int flip = 56;

using Board = std::array<std::optional<int>, 64>;  // with Black as the opponent

void require(bool condition, const char* complaint) {
  if (!condition) throw std::runtime_error(complaint);
}

int piece_number(const Position& position, int n) { return position.pieces[n / 2] >> (n % 2 * 4) & 15; }

std::string_view trimmed(std::string_view text, std::string_view around = " \t\r\"") {
  text.remove_prefix(std::min(text.find_first_not_of(around), text.size()));
  return text.substr(0, text.find_last_not_of(around) + 1);
}

// Takes what comes before the next of the separators out of `rest`.
std::string_view take(std::string_view& rest, std::string_view separators) {
  const std::string_view field = rest.substr(0, rest.find_first_of(separators));
  rest = trimmed(rest.substr(std::min(field.size() + 1, rest.size())));
  return trimmed(field);
}

std::optional<double> number_in(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(number)) return std::nullopt;
  return number;
}

Board parse_board(std::string_view text) {
  constexpr std::string_view letters = "PNBRQKpnbrqk";
  Board board;
  for (int rank = 7; rank >= 0; --rank) {
    int file = 0;
    for (const char letter : take(text, "/")) {
      if (letter >= '1' && letter <= '8') {
        file += letter - '0';
        continue;
      }
      const std::size_t piece = letters.find(letter);
      require(piece != std::string_view::npos, "the FEN has a letter that is no piece");
      if (file < 8) board[8 * rank + file] = piece % 6 + piece / 6 * opponents;
      ++file;
    }
    require(file == 8, "the FEN needs 8 ranks of 8 squares");
  }
  require(text.empty(), "the FEN needs 8 ranks of 8 squares");
  return board;
}

// In half points for White.
int parse_result(std::string_view text) {
  text = trimmed(text, "[]\";");
  if (text == "1-0") return 2;
  if (text == "0-1") return 0;
  if (text == "1/2-1/2" || text == "1/2") return 1;
  const double points = number_in(text).value_or(-1);
  require(points == 0 || points == 0.5 || points == 1, "the result must be 1.0, 0.5 or 0.0");
  return static_cast<int>(2 * points);
}

}  // namespace

void Position::check() const {
  const int count = std::popcount(occupied);
  require(count <= most_pieces, "there are more than 32 pieces");
  std::array<int, 2> kings{};
  for (int n = 0; n < count; ++n) {
    const int piece = piece_number(*this, n);
    require(piece % opponents <= king, "a piece is of no known kind");
    if (piece % opponents == king) ++kings[piece / opponents];
  }
  require(kings[0] == 1 && kings[1] == 1, "each side needs one king");
  require(result <= 2, "the result is no loss, draw or win");
}

Features Position::features(View view) const {
  const bool flipped = view == View::other_side;
  Features list;
  list.fill(-1);
  int n = 0;
  for (std::uint64_t rest = occupied; rest != 0; rest &= rest - 1, ++n) {
    const int piece = piece_number(*this, n);
    const int square = std::countr_zero(rest) ^ (flipped ? flip : 0);
    list[n] = ((piece >= opponents) != flipped ? 384 : 0) + 64 * (piece % opponents) + square;
  }
  return list;
}

std::int32_t Position::bucket() const { return (std::popcount(occupied) - 2) / 4; }

Position parse_position(std::string_view line) {
  require(std::ranges::count(line, '|') == 2, "expected 'FEN | score | result'");
  std::string_view fen = take(line, "|");
  const Board board = parse_board(take(fen, " \t"));
  const std::string_view side = take(fen, " \t");
  require(side == "w" || side == "b", "the FEN's side to move must be 'w' or 'b'");
  const bool black = side == "b";
  const std::optional<double> score = number_in(take(line, "|"));
  if (!score) throw std::runtime_error("the score must be a number of centipawns");
  const int result = parse_result(line);

  Position position;
  position.score =
      static_cast<std::int16_t>(std::lround(std::clamp(black ? -*score : *score, -32767.0, 32767.0)));
  position.result = static_cast<std::uint8_t>(black ? 2 - result : result);
  for (int square = 0, n = 0; square < 64; ++square) {
    const std::optional<int> piece = board[square ^ (black ? flip : 0)];
    if (!piece) continue;
    position.occupied |= std::uint64_t{1} << square;
    if (n < most_pieces) position.pieces[n / 2] |= (*piece ^ (black ? opponents : 0)) << (n % 2 * 4);
    ++n;
  }
  position.check();
  return position;
}

}  // namespace chess
