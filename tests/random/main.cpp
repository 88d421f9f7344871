// Hunts for miscompiles. See docs/testing.md.
#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <fstream>
#include <sstream>

#include "compiler/reader/reader.hpp"
#include "ir/error.hpp"
#include "tests/random/native.hpp"
#include "tests/random/sketch.hpp"

namespace ingot::hunt {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view usage =
    R"(usage: hunt passes FIRST COUNT            random graphs, without a C++ compiler
       hunt compiled FIRST COUNT [FLAG...]  random graphs as generated code
       hunt files SEEDS FILE...             these graphs, each with that many seeds, without a C++ compiler
       hunt show SEED                       prints a random graph
)";

const std::string unfair = "unfair";

// Runs the check in a process of its own, so that a crash or a hang is one more failure. Gives its complaint.
std::string isolated(const std::function<void()>& check) {
  constexpr unsigned seconds = 120;  // the evaluator takes up to a minute on the largest layers
  std::array<int, 2> ends{};
  std::fflush(stdout);
  if (pipe(ends.data()) != 0) throw std::system_error(errno, std::generic_category());
  const pid_t child = fork();
  if (child < 0) throw std::system_error(errno, std::generic_category());
  std::string complaint;
  if (child == 0) {
    alarm(seconds);
    try {
      check();
    } catch (const Unfair&) {
      complaint = unfair;
    } catch (const std::exception& error) {
      complaint = error.what();
    }
    _exit(write(ends[1], complaint.data(), complaint.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  complaint.resize(4096);
  complaint.resize(std::max<ssize_t>(read(ends[0], complaint.data(), complaint.size()), 0));
  close(ends[0]);
  int status = 0;
  waitpid(child, &status, 0);
  return status == 0 ? complaint : WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited";
}

// Runs the check at each of the graph's sizes.
std::string in_all_turns(const std::string& json, std::int64_t seed,
                         const std::function<void(const Trial&)>& check) {
  return isolated([&] {
    int fair_turns = 0;
    for (int turn = 0, turns = 1; turn < turns; ++turn) {
      try {
        const Trial trial(json, seed, turn);
        turns = trial.turns();
        check(trial);
        ++fair_turns;
      } catch (const Unfair&) {
        continue;
      }
    }
    if (fair_turns == 0) throw Unfair{};
  });
}

bool is_failure(const std::string& complaint) { return !complaint.empty() && complaint != unfair; }

bool is_valid(const Sketch& sketch) {
  return isolated([&] {
           try {
             compiler::parse_graph(to_json(sketch), "graph.json");
           } catch (const ir::Error&) {
             throw Unfair{};
           }
         }) != unfair;
}

class Hunt {
 public:
  void passes(std::int64_t first, std::int64_t count) {
    for (std::int64_t seed = first; seed < first + count; ++seed) {
      const auto check = [&](const Sketch& sketch) {
        return in_all_turns(to_json(sketch), seed, &Trial::check_passes);
      };
      const Sketch sketch = random_sketch(seed);
      const std::string complaint = check(sketch);
      if (!tally(complaint)) continue;
      // To shrink a graph that ran out of time would take many times as long.
      complaint == strsignal(SIGALRM) ? fmt::print("seed {}: it ran out of time\n", seed)
                                      : report(seed, sketch, check);
    }
  }

  void compiled(std::int64_t first, std::int64_t count, const Names& flags) {
    constexpr std::int64_t per_library = 25;
    std::string pattern = fs::temp_directory_path() / "ingot-hunt-XXXXXX";
    if (mkdtemp(pattern.data()) == nullptr) throw std::system_error(errno, std::generic_category());
    const fs::path folder = pattern;
    for (std::int64_t start = first; start < first + count; start += per_library) {
      std::vector<std::pair<std::int64_t, Sketch>> group;
      for (std::int64_t seed = start; seed < std::min(start + per_library, first + count); ++seed)
        group.emplace_back(seed, random_sketch(seed));
      const Names complaints = check_compiled(group, folder, flags);
      for (std::size_t i = 0; i < group.size(); ++i) {
        if (!tally(complaints[i])) continue;
        const std::int64_t seed = group[i].first;
        fmt::print("seed {}: {}\n", seed, complaints[i]);
        // Each candidate costs a build, so that waits until this seed is asked for alone.
        if (count > 1) continue;
        report(seed, group[i].second, [&](const Sketch& sketch) {
          return check_compiled({{seed, sketch}}, folder, flags)[0];
        });
      }
    }
    fs::remove_all(folder);
  }

  void files(std::int64_t seeds, const Names& paths) {
    for (const std::string& path : paths) {
      std::ostringstream json;
      json << std::ifstream(path).rdbuf();
      for (std::int64_t seed = 0; seed < seeds; ++seed) {
        const std::string complaint = in_all_turns(json.str(), seed, &Trial::check_passes);
        if (tally(complaint)) fmt::print("{}, seed {}: {}\n", path, seed, complaint);
      }
    }
  }

  [[nodiscard]] int finish() const {
    fmt::print("{} passed, {} failed, {} discarded as too sensitive to rounding\n", passed_, failed_,
               discarded_);
    return failed_ == 0 && passed_ > 0 ? 0 : 1;
  }

 private:
  bool tally(const std::string& complaint) {
    ++(complaint.empty() ? passed_ : complaint == unfair ? discarded_ : failed_);
    return is_failure(complaint);
  }

  static Names check_compiled(const std::vector<std::pair<std::int64_t, Sketch>>& group,
                              const fs::path& folder, const Names& flags) {
    Names complaints;
    Names written;
    const auto trial = [&](std::size_t i) { return Trial(to_json(group[i].second), group[i].first); };
    const auto name = [&](std::size_t i) { return fmt::format("graph{}", group[i].first); };
    for (std::size_t i = 0; i < group.size(); ++i) {
      complaints.push_back(isolated([&] { write_source(trial(i), folder, name(i)); }));
      if (complaints[i].empty()) written.push_back(name(i));
    }
    const std::string errors = build_library(folder, written, flags);
    for (std::size_t i = 0; i < group.size(); ++i) {
      if (!complaints[i].empty()) continue;
      complaints[i] = !errors.empty()
                          ? std::string(i == 0 ? errors : "its library did not build")
                          : in_all_turns(to_json(group[i].second), group[i].first,
                                         [&](const Trial& t) { check_library(t, folder, name(i)); });
    }
    return complaints;
  }

  static void report(std::int64_t seed, const Sketch& sketch,
                     const std::function<std::string(const Sketch&)>& check) {
    const Sketch small = shrink(sketch, [&](const Sketch& s) { return is_valid(s) && is_failure(check(s)); });
    fmt::print("seed {}: {}\n{}\n", seed, check(small), to_json(small));
  }

  int passed_ = 0;
  int failed_ = 0;
  int discarded_ = 0;
};

int run(const Names& words) {
  Hunt hunt;
  if (words.size() == 3 && words[0] == "passes") {
    hunt.passes(std::stoll(words[1]), std::stoll(words[2]));
  } else if (words.size() >= 3 && words[0] == "compiled") {
    hunt.compiled(std::stoll(words[1]), std::stoll(words[2]), {words.begin() + 3, words.end()});
  } else if (words.size() >= 3 && words[0] == "files") {
    hunt.files(std::stoll(words[1]), {words.begin() + 2, words.end()});
  } else if (words.size() == 2 && words[0] == "show") {
    fmt::print("{}", to_json(random_sketch(std::stoll(words[1]))));
    return 0;
  } else {
    fmt::print(stderr, "{}", usage);
    return 2;
  }
  return hunt.finish();
}

}  // namespace
}  // namespace ingot::hunt

int main(int argc, char** argv) { return ingot::hunt::run({argv + 1, argv + argc}); }
