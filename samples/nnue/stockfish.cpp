#include "stockfish.hpp"

#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <random>
#include <sstream>
#include <stdexcept>

extern char** environ;

namespace chess {
namespace {

// A conversation with the program, over its standard input and output.
class Engine {
 public:
  explicit Engine(std::string program) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0) throw std::runtime_error("cannot talk to " + program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addclose(&actions, ends[0]);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char* const arguments[] = {program.data(), nullptr};
    const auto start = [&](const std::string& path) {
      return posix_spawnp(&process_, path.c_str(), &actions, nullptr, arguments, environ) == 0;
    };
    const bool started = start(program) || start("/usr/games/" + program);  // which few have on their PATH
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    if (!started) {
      close(ends[0]);
      throw std::runtime_error("cannot start " + program + "; install Stockfish, or give --data");
    }
    replies_ = fdopen(ends[0], "r");
  }
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine() {
    std::fclose(replies_);
    waitpid(process_, nullptr, 0);
  }

  // The lines of the reply, up to the one that starts with `last`.
  std::vector<std::string> ask(const std::string& commands, std::string_view last) {
    const std::string text = commands + '\n';
    send(fileno(replies_), text.data(), text.size(), MSG_NOSIGNAL);
    std::vector<std::string> lines;
    for (char line[4096]; lines.empty() || !lines.back().starts_with(last);) {
      if (std::fgets(line, sizeof line, replies_) == nullptr)
        throw std::runtime_error("Stockfish has stopped");
      lines.emplace_back(line, std::string_view(line).find_last_not_of("\r\n") + 1);
    }
    return lines;
  }

 private:
  pid_t process_ = 0;
  std::FILE* replies_ = nullptr;
};

std::string word_after(std::string_view key, const std::string& line) {
  std::istringstream words(line);
  std::string word;
  while (words >> word && word != key) {
  }
  return words >> word ? word : "";
}

constexpr int decisive = 1500;

struct Search {
  int score = 0;  // for the side to move; a mate counts as decisive
  std::string best_move;
};

Search search(Engine& engine, const std::string& game) {
  Search found;
  for (const std::string& line : engine.ask(game + "\ngo depth 4", "bestmove")) {
    if (const std::string score = word_after("cp", line); !score.empty()) found.score = std::stoi(score);
    if (const std::string mate = word_after("mate", line); !mate.empty())
      found.score = std::stoi(mate) > 0 ? decisive : -decisive;
    found.best_move = word_after("bestmove", line);
  }
  return found;
}

std::string random_move(Engine& engine, const std::string& game, std::mt19937& random) {
  std::vector<std::string> moves = engine.ask(game + "\ngo perft 1", "Nodes searched");
  std::erase_if(moves, [](const std::string& line) { return line.find(": 1") > 5; });
  std::ranges::sort(moves);
  const std::string& line = moves.at(random() % std::max<std::size_t>(moves.size(), 1));
  return line.substr(0, line.find(':'));
}

// An occasional random move makes games differ, and shows the net what material is worth.
void play_game(Engine& engine, std::mt19937& random, std::vector<Position>& positions) {
  constexpr int opening_plies = 6;
  constexpr int most_plies = 120;
  constexpr std::string_view fen_label = "Fen: ";
  std::string game = "position startpos moves";
  std::vector<std::string> lines;
  std::string result = "0.5";
  for (int ply = 0; ply < most_plies; ++ply) {
    const Search found = search(engine, game);
    const int for_white = ply % 2 == 0 ? found.score : -found.score;
    if (std::abs(for_white) >= decisive) result = for_white > 0 ? "1.0" : "0.0";
    if (result != "0.5" || found.best_move == "(none)") break;
    if (ply >= opening_plies) {
      const std::string fen = engine.ask("d", fen_label).back().substr(fen_label.size());
      lines.push_back(fen + " | " + std::to_string(for_white) + " | ");
    }
    game += ' ' +
            (ply < opening_plies || random() % 4 == 0 ? random_move(engine, game, random) : found.best_move);
  }
  for (const std::string& line : lines) positions.push_back(parse_position(line + result));
}

}  // namespace

std::vector<Position> play_games(const std::string& stockfish, std::size_t count) {
  Engine engine(stockfish);
  std::mt19937 random(1);
  std::vector<Position> positions;
  while (positions.size() < count) play_game(engine, random, positions);
  return positions;
}

}  // namespace chess
