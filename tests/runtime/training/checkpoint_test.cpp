#include "ingot/tensor_file.hpp"
#include "tests/runtime/training/run.hpp"

namespace training_test {
namespace {

using namespace ingot;

struct NetParams {
  std::array<float, 6> fc_weight{};
  std::array<float, 3> fc_bias{};
  std::array<float, 3> norm_weight{};
  std::array<float, 3> norm_bias{};

  static constexpr std::array<TensorInfo, 4> tensors() {
    return {{{"fc.weight", DType::f32, 2, {3, 2}, offsetof(NetParams, fc_weight)},
             {"fc.bias", DType::f32, 1, {3}, offsetof(NetParams, fc_bias)},
             {"norm.weight", DType::f32, 1, {3}, offsetof(NetParams, norm_weight)},
             {"norm.bias", DType::f32, 1, {3}, offsetof(NetParams, norm_bias)}}};
  }
};

struct NetState {
  std::array<float, 3> mean{};
  std::array<float, 3> variance{};

  static constexpr std::array<TensorInfo, 2> tensors() {
    return {{{"norm.running_mean", DType::f32, 1, {3}, offsetof(NetState, mean)},
             {"norm.running_var", DType::f32, 1, {3}, offsetof(NetState, variance)}}};
  }
};

template <class Edit>
void edit_file(const fs::path& path, Edit edit) {
  TensorFile file;
  succeeds(read_safetensors(path, file));
  edit(file);
  succeeds(write_safetensors(path, file));
}

TEST_CASE("a PyTorch state_dict loads as it is, in any float type") {
  for (const std::string dtype : {"float16", "bfloat16", "float32", "float64"}) {
    NetParams params;
    NetState state;
    succeeds(load(recorded("state_dict_" + dtype + ".safetensors"), params, state));
    CHECK(params.fc_weight == std::array<float, 6>{-1, -0.75, -0.5, -0.25, 0, 0.25});
    CHECK(state.mean == std::array<float, 3>{1, -2, 3});
    CHECK(state.variance == std::array<float, 3>{1, 1, 1});
  }
}

TEST_CASE("weights survive a round trip, also two sets in one file") {
  const Folder folder;
  const model::Params params = recorded_params("start");
  const model::Params target = recorded_params("sgd");
  const model::State state{{true, false, true}};
  fails(save(folder / "file", params, target), "two parts hold 'table'");
  succeeds(save(folder / "file", params, state, model::Empty{}, prefixed("target.", target)));

  model::Params loaded;
  model::Params loaded_target;
  model::State loaded_state;
  succeeds(load(folder / "file", loaded_state, prefixed("target.", loaded_target), loaded));
  CHECK(loaded == params);
  CHECK(loaded_target == target);
  CHECK(loaded_state == state);
}

TEST_CASE("a load names every tensor that does not fit, and changes nothing") {
  const Folder folder;
  succeeds(save(folder / "file", recorded_params("start")));
  edit_file(folder / "file", [](TensorFile& file) {
    file.tensors["fc.weight"].shape = {7, 5};
    file.tensors["table"].dtype = DType::f32;
    file.tensors["phases"] = file.tensors["phase"];
    file.tensors.erase("phase");
  });
  model::Params params;
  const Result result = load(folder / "file", params);
  fails(result, "misshapen 'fc.weight': the file has f32[7,5], but the model has f32[5,7]");
  fails(result, "misshapen 'table': the file has f32[4], but the model has i32[4]");
  fails(result, "missing 'phase', c128[2]");
  fails(result, "unexpected 'phases', f64[2,2]");
  fails(load_subset(folder / "file", params), "missing 'phase'");
  CHECK(params == model::Params{});
}

TEST_CASE("a resumed run continues bit for bit") {
  const Folder folder;
  const Schedule rate = Schedule::cosine(0.1, 0, 30).with_warm_up(12);
  for (const auto& method : std::vector<Optimiser::Method>{Sgd{.learning_rate = rate, .momentum = 0.9},
                                                           AdamW{rate}, RAdam{rate}, Ranger{rate}}) {
    Run whole(method);
    whole.train_to(8);
    succeeds(save_checkpoint(folder / "file", whole.params, whole.optimiser));
    whole.train_to(30);

    Run resumed(method);
    succeeds(load_checkpoint(folder / "file", resumed.params, resumed.optimiser));
    CHECK(resumed.optimiser.steps() == 8);
    resumed.train_to(30);
    CHECK(resumed.params == whole.params);
  }
}

TEST_CASE("a checkpoint holds several optimisers") {
  const Folder folder;
  Run run(AdamW{}, {.trained = model::dense_trained, .name = "actor"});
  const OptimiserOptions critic_options{.trained = model::complex_trained, .name = "critic"};
  Optimiser critic{run.params, run.grads, AdamW{}, critic_options};
  run.train_to(3);
  succeeds(critic.step());
  fails(save_checkpoint(folder / "file", critic, critic), "give each optimiser its own name");
  succeeds(save_checkpoint(folder / "file", run.params, run.optimiser, critic));

  Run resumed(AdamW{}, {.trained = model::dense_trained, .name = "actor"});
  Optimiser resumed_critic{resumed.params, resumed.grads, AdamW{}, critic_options};
  fails(load_checkpoint(folder / "file", resumed.params, resumed.optimiser),
        "unexpected 'ingot/adamw/critic/steps'");
  succeeds(load_checkpoint(folder / "file", resumed_critic, resumed.params, resumed.optimiser));
  CHECK(resumed.optimiser.steps() == 3);
  CHECK(resumed_critic.steps() == 1);
}

TEST_CASE("a checkpoint of another kind is refused, and changes nothing") {
  const Folder folder;
  Run saved(AdamW{});
  saved.train_to(3);
  succeeds(save_checkpoint(folder / "file", saved.params, saved.optimiser));
  const auto refused = [&](const Optimiser::Method& method, const char* cause) {
    Run run(method);
    fails(load_checkpoint(folder / "file", run.params, run.optimiser), cause);
    CHECK(run.params == recorded_params("start"));
    CHECK(run.optimiser.steps() == 0);
  };
  refused(RAdam{}, "missing 'ingot/radam/optimiser/steps'");
  refused(AdamW{.beta1 = 2}, "beta1");
  edit_file(folder / "file", [](TensorFile& file) { file.metadata["ingot.checkpoint"] = "2"; });
  refused(AdamW{}, "format version '2'");
  succeeds(save(folder / "file", saved.params));
  refused(AdamW{}, "not a checkpoint");
}

// Never write this file again: it stands for the checkpoints that users already have.
TEST_CASE("a checkpoint from the first release still resumes, and gives its weights") {
  const fs::path path = recorded("checkpoint_v1.safetensors");
  Run run(recorded_ranger());
  model::State state;
  std::int64_t epoch = 0;
  succeeds(load_checkpoint(path, run.params, state, run.optimiser, Counter{"epoch", epoch}));
  CHECK(run.optimiser.steps() == 50);
  CHECK(epoch == 7);
  CHECK(state == model::State{{true, false, true}});

  model::Params weights;
  succeeds(load(path, weights, state));
  CHECK(weights == run.params);
  run.train_to(100);
  check_against_pytorch(run.params, "ranger");
}

}  // namespace
}  // namespace training_test
