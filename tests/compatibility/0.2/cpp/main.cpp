// A program in C++ written against release 0.2. `--record` is how that release wrote the checkpoint and the
// cache.
#include "ingot/load_prepared.hpp"
#include "model.hpp"

int main(int count, char** words) {
  if (count == 2 && std::string_view(words[1]) == "--record") {
    record_checkpoint(STORED "checkpoint.safetensors");
    std::shared_ptr<const net::Prepared> prepared;
    net::State state;
    ingot::load_prepared(STORED "weights.safetensors", prepared, state, {.cache = STORED "snapshot.cache"})
        .or_exit();
  }
  use_generated_code();
  use_files();
  use_training();
}
