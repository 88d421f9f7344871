#pragma once

#include <vector>

#include "ingot/load_prepared.hpp"
#include "tests/runtime/training/support.hpp"
#include "tied.hpp"

namespace training_test {

using Snapshot = std::shared_ptr<const tied::Prepared>;

inline std::vector<float> logits_of(const tied::Prepared& prepared) {
  const std::array<std::int32_t, 3> tokens{0, 299, 65};
  std::vector<float> logits(tokens.size() * 300);
  tied::Workspace workspace;
  succeeds(tied::infer(prepared, {.token = tokens}, {.logits = logits}, workspace));
  return logits;
}

struct SavedWeights {
  SavedWeights() { save(1); }

  void save(std::uint64_t seed) {
    tied::init(*params, seed);
    succeeds(ingot::save(weights, *params));
    const auto prepared = std::make_unique<tied::Prepared>();
    succeeds(tied::prepare(*params, *prepared));
    expected = logits_of(*prepared);
  }

  Folder folder;
  fs::path weights = folder / "weights";
  std::unique_ptr<tied::Params> params = std::make_unique<tied::Params>();
  std::vector<float> expected;
  Snapshot snapshot;
};

}  // namespace training_test
