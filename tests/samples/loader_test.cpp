// The chess sample's loader, and the moves that it follows in a binpack.
#include "loader.hpp"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "binpack.hpp"
#include "tests/support/catch.hpp"

namespace chess {
namespace {

DataFile file_of(const std::string& bytes, Filter filter = {}) {
  return {std::make_unique<std::istringstream>(bytes), "file", filter};
}

// Each position's score is its number.
std::string numbered(int count, bool as_text) {
  std::string bytes;
  for (int i = 0; i < count; ++i) {
    const std::string line = "7k/8/8/8/8/8/4P3/K7 w | " + std::to_string(i) + " | 1.0\n";
    const Position record = parse_position(line.substr(0, line.size() - 1));
    bytes += as_text ? line : std::string(reinterpret_cast<const char*>(&record), sizeof record);
  }
  return bytes;
}

std::vector<Batch> all_batches(DataFile& file, LoaderOptions options, Place start = {}) {
  std::vector<Batch> batches;
  for (Loader loader(file, options, start); std::optional<Batch> batch = loader.next();)
    batches.push_back(*batch);
  return batches;
}

std::vector<float> scores_of(std::span<const Batch> batches) {
  std::vector<float> scores;
  for (const Batch& batch : batches)
    scores.insert(scores.end(), batch.centipawns.begin(), batch.centipawns.end());
  return scores;
}

TEST_CASE("an epoch deals each position once, in a new order, apart from those that are held out") {
  DataFile file = file_of(numbered(30000, GENERATE(false, true)));
  REQUIRE(file.pieces() > 3);
  const std::vector<float> both = scores_of(all_batches(file, {.epochs = 2, .batch = 1000, .pool = 10000}));
  std::vector<float> first(both.begin(), both.begin() + std::ssize(both) / 2), all(30000);
  CHECK(!std::equal(first.begin(), first.end(), both.begin() + std::ssize(first)));
  for (const Position& position : held_out(file)) first.push_back(position.score);
  std::ranges::sort(first);
  std::iota(all.begin(), all.end(), 0.0F);
  CHECK((first == all));
}

TEST_CASE("a loader goes on from any batch's place, and ranks share each batch") {
  DataFile file = file_of(numbered(20000, false));
  const LoaderOptions options{.epochs = 2, .batch = 3000, .pool = 5000};
  const std::vector<Batch> batches = all_batches(file, options);
  for (std::size_t i = 0; i < batches.size(); ++i)
    CHECK((scores_of(all_batches(file, options, batches[i].next)) ==
           scores_of(std::span(batches).subspan(i + 1))));
  const auto share = [&](int rank) { return all_batches(file, {2, 3000, 5000, rank, 2}).at(0); };
  CHECK((scores_of(std::vector{share(0), share(1)}) == batches[0].centipawns));
}

TEST_CASE("a fault that the loader's thread finds comes out of `next`") {
  std::string bytes = numbered(20000, false);
  bytes[32 * 19000 + 26] = 3;
  DataFile file = file_of(bytes);
  CHECK_THROWS_WITH(all_batches(file, {}), "file: at byte 608000: the result is no loss, draw or win");
}

Board board_of(const std::string& fen, Squares castling_rooks) {
  Board board{.castling_rooks = castling_rooks};
  parse_position(fen + " w | 0 | 0").for_each_piece([&](Piece piece) {
    board.kinds[piece.kind] |= only(piece.square);
    (piece.side == 1 ? board.black : board.white) |= only(piece.square);
  });
  return board;
}

int count_games(const Board& board, int plies) {
  if (plies == 0) return 1;
  int games = 0;
  for (int move = 0; move < 64 * 64 * 5; ++move) {
    if (const Move tried{move % 64, move / 64 % 64, static_cast<Kind>(move / 64 / 64)};
        board.is_legal(tried)) {
      Board next = board;
      next.play(tried);
      games += count_games(next, plies - 1);
    }
  }
  return games;
}

// These are Stockfish's answers to `go perft`.
TEST_CASE("the legal moves are those of chess") {
  CHECK(count_games(board_of("r3k2r/p1ppqpb1/bn2pnp1/3PN3/1p2P3/2N2Q1p/PPPBBPPP/R3K2R", 0x8100000000000081),
                    3) == 97862);
  CHECK(count_games(board_of("8/2p5/3p4/KP5r/1R3p1k/8/4P1P1/8", 0), 4) == 43238);
  CHECK(count_games(board_of("r3k2r/Pppp1ppp/1b3nbN/nP6/BBP1P3/q4N2/Pp1P2PP/R2Q1RK1", 0x8100000000000000),
                    3) == 9467);
}

// Laid out by hand. White has a king on e1, a rook that may castle on h1 and a pawn on a2, and Black a king
// on f7 and a pawn on b4. The game is a2-a4, b4xa3 in passing, castling with check, and Kf7-e6.
std::string chunk() {
  const std::string game =
      std::string(
          "\x00\x20\x00\x00\x02\x00\x01\x90"
          "\xDA\x10\x0B",
          11) +
      std::string(13, '\0') +
      std::string(
          "\x08\x60"
          "\x00\x14"
          "\x80\x00"
          "\0\0"
          "\x00\x03",
          10) +
      // piece 0 of 2, move 0 of 2, +2 | piece 0 of 2, move 5 of 6, -1 | piece 1 of 2, move 0 of 8, 0
      std::string("\x08\xA1\x80\x00", 4);
  return std::string("BINP\x26\0\0\0", 8) + game;
}

std::vector<Position> read(const std::string& bytes, Filter filter) {
  DataFile file = file_of(bytes, filter);
  std::vector<Position> positions;
  for (std::int64_t piece = 0; piece < file.pieces(); ++piece) file.read(piece, positions);
  return positions;
}

TEST_CASE("a binpack gives each position of its games, unless it is filtered") {
  const std::vector<Position> positions = read(chunk(), {true, true});
  const std::string lines[] = {"8/5k2/8/8/1p6/8/P7/4K2R w | 10 | 1", "8/5k2/8/8/Pp6/8/8/4K2R b | 8 | 1",
                               "8/5k2/8/8/8/p7/8/4K2R w | 7 | 1", "8/5k2/8/8/8/p7/8/5RK1 b | 7 | 1"};
  REQUIRE(positions.size() == std::size(lines));
  for (std::size_t i = 0; i < positions.size(); ++i) CHECK(positions[i] == parse_position(lines[i]));
  CHECK(read(chunk(), {}) == std::vector{positions[0], positions[2]});
  CHECK(read(chunk(), {.keeps_checks = true}).size() == 3);
}

TEST_CASE("every chunk of a long binpack is found") {
  std::string bytes;
  for (int i = 0; i < 140'000; ++i) bytes += i % 3 == 0 ? chunk() : std::string("BINP\0\0\0\0", 8);
  CHECK(read(bytes, {}).size() == 2 * 46'667UL);
}

TEST_CASE("a damaged binpack is reported with its offset, or reads as other legal games") {
  CHECK_THROWS_WITH(read(chunk() + chunk().substr(0, 40), {}),
                    "file: at byte 46: the file ends within this chunk");
  CHECK_THROWS_WITH(read(chunk() + "BIMP" + chunk().substr(4), {}), "file: at byte 46: no chunk starts here");
  for (std::size_t bit = 64; bit < 8 * chunk().size(); ++bit) {
    std::string bytes = chunk();
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    try {
      for (const Position& position : read(bytes, {true, true})) CHECK_NOTHROW(position.check());
    } catch (const std::runtime_error& error) {
      CHECK(std::string_view(error.what()).starts_with("file: at byte "));
    }
  }
}

}  // namespace
}  // namespace chess
