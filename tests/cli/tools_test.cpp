// How `ingot` gets on with other programs: build tools, the C++ compiler, and whoever ends it.
#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <chrono>

#include "tests/cli/sandbox.hpp"

namespace ingot::cli::test {
namespace {

void write_script(const fs::path& path, const std::string& text) {
  write(path, "#!/bin/sh\n" + text);
  fs::permissions(path, fs::perms::owner_all);
}

void age(const fs::path& path, int hours) {
  fs::last_write_time(path, fs::file_time_type::clock::now() - std::chrono::hours(hours));
}

}  // namespace

TEST_CASE_METHOD(Sandbox, "Make reads a depfile as it is meant, whatever is in the paths") {
  const std::string folder =
      GENERATE("a=b", "a:b", "a|b", "a:=b+=c", "a: b", "a%b", "a[b]", "a*b?", "a $#b", "a (b) c");
  CAPTURE(folder);
  const fs::path graph = fs::absolute(folder) / "net.json";
  const fs::path source = fs::absolute(folder) / "net.cpp";
  // What a wildcard would match is always newer.
  for (const std::string& name : {folder, std::string("ab"), std::string("abbb")}) {
    fs::create_directory(name);
    fs::copy("net.json", name + "/net.json");
  }
  expect(ingot({"compile", graph, "-o", folder, "--depfile", "net.d"}), 0);
  age(source, 2);
  // A goal with '=' cannot be named on Make's command line, but the depfile's first target is the default
  // goal.
  write("Makefile", "include net.d\n%.cpp:\n\t@echo 'stale $@'\n");
  const auto make = [&] {
    Words command = {"env", "MAKEFLAGS=", "make", "-s"};
    if (folder.find('=') == std::string::npos) command.push_back(source);
    return run_process(command, Errors::captured).output;
  };
  age(graph, 3);
  CHECK(make().empty());
  age(graph, 1);
  CHECK(make() == "stale " + source.string() + '\n');
}

TEST_CASE_METHOD(Sandbox, "a depfile for Ninja has none of Make's own escapes") {
  fs::copy("net.json", "a=b:[c] %.json");
  expect(ingot({"compile", "a=b:[c] %.json", "-o", ".", "--depfile", "net.d", "--depfile-for", "ninja"}), 0);
  CHECK(read("net.d").ends_with("/a=b:[c]\\ %.json\n"));
}

TEST_CASE_METHOD(Sandbox, "the signal that ends ingot ends its children, and theirs") {
  const std::string signal = GENERATE("TERM", "INT", "HUP", "KILL");
  // The pipe stays open while the compiler or its stubborn child lives.
  REQUIRE(mkfifo("alive", S_IRWXU) == 0);
  pollfd alive{open("alive", O_RDONLY | O_NONBLOCK | O_CLOEXEC), POLLIN, 0};
  write_script("compiler", "exec 3>alive\ntrap '' TERM\nsleep 60 &\nkill -" + signal + " $PPID\nwait\n");
  const Finished call = ingot({"bench", "net.json"}, {"--default-signal", "CXX=./compiler"});
  CHECK(call.status > 128);
  CHECK(poll(&alive, 1, 30'000) == 1);
  close(alive.fd);
}

TEST_CASE_METHOD(Sandbox, "a cache entry that has lost any part is built again") {
  // It stands in for the compiler, and makes programs that give no results.
  write_script("compiler", R"(for output; do :; done
case " $* " in *" -o "*) printf '#!/bin/sh\n' >"$output"; chmod +x "$output"; echo >>builds;; esac)");
  const auto builds_for_a_run = [] {
    fs::remove("builds");
    expect(ingot({"run", "net.json", "--data", "w.safetensors", "x.safetensors"},
                 {"CXX=./compiler", "INGOT_CACHE_DIR=cache"}),
           0);
    return read("builds").size();
  };
  const auto part = [](std::string_view name) {
    const auto has_name = [&](const fs::path& path) { return path.filename() == name; };
    fs::recursive_directory_iterator files("cache");
    return std::find_if(begin(files), end(files), has_name)->path();
  };
  CHECK(builds_for_a_run() == 3);
  CHECK(builds_for_a_run() == 0);
  fs::remove(part("program"));
  CHECK(builds_for_a_run() == 1);
  fs::resize_file(part("program"), 0);
  CHECK(builds_for_a_run() == 1);
  fs::permissions(part("program"), fs::perms::owner_read);
  CHECK(builds_for_a_run() == 1);
  for (const char* name : {"harness.o", "harness.hpp", "prelude.hpp.gch"}) {
    fs::remove(part(name));
    CHECK(builds_for_a_run() == 2);
  }
}

TEST_CASE_METHOD(Sandbox, "the page gives the workspace of a graph with accumulators") {
  write("sparse.json", R"({"version": 1, "inputs": {"features": {"shape": ["batch", 4], "dtype": "i32"}},
    "nodes": {"sums": {"op": "dense", "args": [{"op": "multi_hot", "args": ["features"], "size": 99}], "size": 64},
              "y": {"op": "dense", "args": [{"op": "tanh", "args": ["sums"]}], "size": 32}}, "outputs": ["y"]})");
  const std::string text = ingot({"explain", "sparse.json"}).output;
  const std::size_t start = text.find(", ", text.find("\ninfer: ")) + 2;
  const std::string figures = text.substr(start, text.find('\n', start) - start);
  REQUIRE_FALSE(figures.starts_with("0 B"));
  expect(ingot({"explain", "sparse.json", "--html", "page.html"}), 0);
  CHECK(read("page.html").find(figures) != std::string::npos);
}

}  // namespace ingot::cli::test
