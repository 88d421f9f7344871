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

using Mailbox = std::array<std::optional<int>, 64>;  // with Black as the opponent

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

Mailbox parse_board(std::string_view text) {
  constexpr std::string_view letters = "PNBRQKpnbrqk";
  Mailbox board;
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
  require(piece_count() <= most_pieces, "there are more than 32 pieces");
  const auto count = [all = nibbles()](const auto& is_counted) {
    std::uint8_t sum = 0;
    for (const std::uint8_t nibble : all) sum += is_counted(nibble) ? 1 : 0;
    return sum;
  };
  require(count([](std::uint8_t nibble) { return nibble % opponents > king; }) == 0,
          "a piece is of no known kind");
  for (const std::uint8_t wanted : {int{king}, opponents + king})
    require(count([&](std::uint8_t nibble) { return nibble == wanted; }) == 1, "each side needs one king");
  require(result <= 2, "the result is no loss, draw or win");
}

bool Position::is_in_check() const {
  Kinds kinds{};
  Squares theirs = 0;
  for_each_piece([&](Piece piece) {
    kinds[piece.kind] |= only(piece.square);
    theirs |= static_cast<Squares>(piece.side) << piece.square;
  });
  return is_attacked(std::countr_zero(kinds[king] & ~theirs), kinds, occupied, theirs, false);
}

Position parse_position(std::string_view line) {
  require(std::ranges::count(line, '|') == 2, "expected 'FEN | score | result'");
  std::string_view fen = take(line, "|");
  const Mailbox board = parse_board(take(fen, " \t"));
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
