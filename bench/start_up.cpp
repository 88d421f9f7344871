// start_up params|file|cache|embedded: gets a snapshot in that way, and prints the milliseconds that it took,
// and the process's MiB at their peak and after a reading of the whole snapshot.
#include <chrono>
#include <fstream>
#include <iostream>

#include "ingot/load_prepared.hpp"
#include "model.hpp"

namespace {

std::shared_ptr<const model::Prepared> snapshot_by(std::string_view way) {
  if (way == "file" || way == "cache") {
    std::shared_ptr<const model::Prepared> prepared;
    ingot::load_prepared(WEIGHTS, prepared, {.cache = way == "cache" ? WEIGHTS ".cache" : ""}).or_exit();
    return prepared;
  }
  auto prepared = std::make_shared<model::Prepared>();
  if (way == "embedded") {
    model::prepare_embedded(*prepared).or_exit();
  } else {
    const auto params = std::make_unique<model::Params>();
    ingot::load(WEIGHTS, *params).or_exit();
    model::prepare(*params, *prepared).or_exit();
  }
  return prepared;
}

double mebibytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  for (std::string word; status >> word && word != key;) {
  }
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes / 1024;
}

volatile int sink = 0;

}  // namespace

int main(int argc, char** argv) {
  const auto start = std::chrono::steady_clock::now();
  const auto prepared = snapshot_by(argc > 1 ? argv[1] : "file");
  const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
  for (std::size_t at = 0; at < prepared->bytes.size(); at += 4096)
    sink = static_cast<int>(prepared->bytes[at]);
  std::cout << time.count() << ' ' << mebibytes("VmHWM:") << ' ' << mebibytes("VmRSS:") << '\n';
}
