// Continues a list of tokens with the graph that llama.py saves, and prints the tokens that follow.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "ingot/load_prepared.hpp"
#include "llama.hpp"

int main(int argc, char** argv) {
  if (argc < 4) {
    std::fprintf(stderr, "usage: %s WEIGHTS.safetensors COUNT TOKEN...\n", argv[0]);
    return 2;
  }
  const auto number = [](const char* text) {
    return static_cast<std::int32_t>(std::strtol(text, nullptr, 10));
  };
  std::vector<std::int32_t> ids(argc - 3);
  std::transform(argv + 3, argv + argc, ids.begin(), number);

  std::shared_ptr<const llama::Prepared> model;
  ingot::load_prepared(argv[1], model).or_exit();
  const auto state = std::make_unique<llama::State>();
  llama::reply::Workspace workspace{{.dims = {.tokens = std::ssize(ids)}}};
  std::vector<float> logits(ingot::element_count(llama::reply::OutputShapes::next({})));
  for (int left = number(argv[2]); left > 0; --left) {
    llama::reply::infer(*model, *state, {.ids = ids}, {.next = logits}, workspace).or_exit();
    ids = {static_cast<std::int32_t>(std::ranges::max_element(logits) - logits.begin())};
    std::printf("%d\n", ids[0]);
  }
}
