// stockfish_race NET.nnue POSITIONS: checks Ingot against the engine's own evaluations, and then times it
// beside intrinsics.
#include <cstdio>
#include <fstream>
#include <memory>
#include <random>
#include <sstream>

#include "features.hpp"
#include "stockfish_by_hand.hpp"
#include "timing.hpp"

namespace {

// Stockfish 15.1's file: a description, the table, and each bucket's layers, whose rows are padded to 32
// bytes.
std::unique_ptr<stockfish::Params> read_net(const char* path) {
  std::ifstream file(path, std::ios::binary);
  const auto take = [&](auto* to, std::size_t count) {
    file.read(reinterpret_cast<char*>(to), static_cast<std::streamsize>(count * sizeof *to));
  };
  std::uint32_t header[3] = {};
  take(header, 3);
  chess::require(header[0] == 0x7AF32F20, "that is no net of Stockfish 15.1");
  file.ignore(header[2] + 4);
  auto net = std::make_unique<stockfish::Params>();
  take(net->ft_b.data(), net->ft_b.size());
  take(net->ft_w.data(), net->ft_w.size());
  take(net->psqt_w.data(), net->psqt_w.size());
  for (std::size_t bucket = 0; bucket < 8; ++bucket) {
    const auto take_layer = [&](auto& bias, auto& weights) {
      const std::size_t rows = bias.size() / 8, used = weights.size() / bias.size();
      take(&bias[bucket * rows], rows);
      for (std::size_t row = 0; row < rows; ++row) {
        take(&weights[(bucket * rows + row) * used], used);
        file.ignore(static_cast<std::streamsize>(-used % 32));
      }
    };
    file.ignore(4);
    take_layer(net->b0, net->w0);
    take_layer(net->b1, net->w1);
    take_layer(net->b2, net->w2);
  }
  chess::require(file.good(), "the net's file ends early");
  return net;
}

struct Case {
  std::array<chess::Features, 2> views;
  std::int32_t pieces, value;
  [[nodiscard]] std::int32_t bucket() const { return (pieces - 1) / 4; }
};

// The lines are `FEN | material | positional | value`.
std::vector<Case> read_cases(const char* path) {
  const auto half_ka = [](chess::Piece piece, int king) {
    const int mirror = king % 8 < 4 ? 7 : 0;
    return 704 * (4 * (7 - king / 8) + 7 - (king ^ mirror) % 8) +
           64 * std::min(2 * piece.kind + piece.side, 10) + (piece.square ^ mirror);
  };
  std::vector<Case> cases;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    const chess::Position position = chess::parse_position(line.substr(0, line.find('|')) + "| 0 | 0");
    cases.push_back({features_of(position, half_ka), position.piece_count(),
                     std::stoi(line.substr(line.rfind('|') + 1))});
  }
  chess::require(!cases.empty(), "there are no positions");
  return cases;
}

struct Move {
  std::int32_t added[2], removed[2];
};

// Both have the accumulators of a position, and of one that is a move further.
class WithIngot {
 public:
  explicit WithIngot(const stockfish::Params& params) { stockfish::prepare(params, net_).or_exit(); }

  void start(const Case& root) {
    for (const int side : {0, 1}) refresh_accumulator(net_, root.views[side], sums_[0][side]).or_exit();
  }

  std::int32_t play(const Move& move, std::int32_t bucket) {
    for (const int side : {0, 1})
      update_accumulator(net_, sums_[0][side], {{&move.added[side], 1}, {&move.removed[side], 1}},
                         sums_[1][side])
          .or_exit();
    std::int32_t value = 0;
    stockfish::infer(net_, {.us = {&sums_[1][0], 1}, .them = {&sums_[1][1], 1}}, {.bucket = bucket},
                     {.value = value}, workspace_)
        .or_exit();
    return value;
  }

 private:
  stockfish::Prepared net_;
  stockfish::Accumulator sums_[2][2];
  stockfish::Workspace workspace_{{.batch = 1}};
};

class ByHand {
 public:
  explicit ByHand(const stockfish::Params& params) : net_(params) {}

  void start(const Case& root) {
    for (const int side : {0, 1})
      net_.refresh(std::span(root.views[side]).first(root.pieces), sums_[0][side]);
  }

  std::int32_t play(const Move& move, std::int32_t bucket) {
    for (const int side : {0, 1})
      net_.update(sums_[0][side], move.added[side], move.removed[side], sums_[1][side]);
    return net_.evaluate(sums_[1][0], sums_[1][1], bucket);
  }

 private:
  StockfishByHand net_;
  StockfishByHand::Accumulator sums_[2][2]{};
};

// As in a search, the rows stay within one king's bucket for each side.
std::vector<Move> quiet_moves(const Case& root) {
  std::vector<Move> moves(20000);
  std::mt19937 random(1);
  for (Move& move : moves) {
    const std::size_t piece = random() % root.pieces;
    const auto step = static_cast<std::int32_t>(1 + random() % 63);
    for (const int side : {0, 1}) move.added[side] = (move.removed[side] = root.views[side][piece]) ^ step;
  }
  return moves;
}

}  // namespace

int main(int argc, char** argv) {
  chess::require(argc == 3, "usage: stockfish_race NET.nnue POSITIONS");
  const auto params = read_net(argv[1]);
  const std::vector<Case> cases = read_cases(argv[2]);
  const auto with_ingot = std::make_unique<WithIngot>(*params);
  const auto by_hand = std::make_unique<ByHand>(*params);
  int wrong = 0;
  for (const Case& position : cases) {
    with_ingot->start(position);
    wrong += with_ingot->play({}, position.bucket()) != position.value ? 1 : 0;
  }

  const std::vector<Move> moves = quiet_moves(cases[0]);
  with_ingot->start(cases[0]);
  by_hand->start(cases[0]);
  std::array<Fastest, 2> times;
  std::array<std::int64_t, 2> totals{};
  const auto time = [&](int side, auto& engine) {
    times[side].run([&] {
      for (const Move& move : moves) totals[side] += engine.play(move, cases[0].bucket());
    });
  };
  for (int round = 0; round < 200; ++round) {
    time(0, *with_ingot);
    time(1, *by_hand);
  }
  chess::require(totals[0] == totals[1], "the evaluations differ");
  const double to_nanoseconds = 1e9 / static_cast<double>(moves.size());
  std::printf(
      "%d of %zu positions wrong\nupdate and evaluation: Ingot %.0f ns, intrinsics %.0f ns, lead %.2f\n",
      wrong, cases.size(), times[0].seconds * to_nanoseconds, times[1].seconds * to_nanoseconds,
      times[1].seconds / times[0].seconds);
  return wrong == 0 ? 0 : 1;
}
