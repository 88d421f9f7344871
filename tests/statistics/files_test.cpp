// A generated net's running statistics, in files and embedded.
#include "ingot/checkpoint.hpp"
#include "ingot/load_prepared.hpp"
#include "net.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {
namespace {

using namespace ingot;

constexpr std::array<float, 3> recorded_mean{1, -2, 3};

using detail::has_needed_state;
static_assert(has_needed_state<net::State, const net::Params&> && has_needed_state<net::State>);
static_assert(has_needed_state<Prefixed<const net::Params>, Prefixed<net::State>>);
static_assert(!has_needed_state<Prefixed<net::Params>> && !has_needed_state<net::Params&, Counter>);

TEST_CASE("with embedded weights, a new State has their statistics") {
  net::State state;
  CHECK(state.norm_running_mean == recorded_mean);
  state.norm_running_mean = {};
  state.calls = {9};
  state = {};
  CHECK(state.norm_running_mean == recorded_mean);
  CHECK(state.calls[0] == 5);
}

TEST_CASE("weights need the statistics, but not a stream's memory") {
  const Folder folder;
  net::Params params;
  net::State state;
  state.norm_running_mean = {};
  succeeds(load(recorded("state_dict_float32.safetensors"), params, state));
  CHECK(state.norm_running_mean == recorded_mean);
  CHECK(state.calls[0] == 5);

  succeeds(save_subset(folder / "file", params));
  fails(load(folder / "file", params, state), "missing 'norm.running_mean'");
  fails(load_subset(folder / "file", params, state), "missing 'norm.running_var'");
  net::Params loaded;
  succeeds(load_subset(folder / "file", loaded));
  CHECK(loaded.fc_weight == params.fc_weight);
}

TEST_CASE("load_prepared reads the statistics too, also where it has a cache") {
  const Folder folder;
  for (int start = 0; start < 2; ++start) {
    std::shared_ptr<const net::Prepared> prepared;
    net::State state;
    state.norm_running_mean = {};
    succeeds(load_prepared(recorded("state_dict_float32.safetensors"), prepared, state,
                           {.cache = folder / "cache"}));
    CHECK(state.norm_running_mean == recorded_mean);
  }
}

TEST_CASE("a checkpoint without the statistics still opens") {
  const Folder folder;
  const net::Params& saved = net::embedded_params();
  std::int64_t epoch = 7;
  succeeds(save_checkpoint(folder / "file", members_of(saved), Counter{"epoch", epoch}));
  net::Params params;
  epoch = 0;
  succeeds(load_subset(folder / "file", params, Counter{"epoch", epoch}));
  CHECK(params.fc_weight == saved.fc_weight);
  CHECK(epoch == 7);
}

}  // namespace
}  // namespace training_test
