// Weights and tensors in files: docs/training.md and deployment.md.
#include "ingot/load_prepared.hpp"
#include "ingot/tensor_file.hpp"
#include "model.hpp"

namespace {

void open_whole(const char* path) {
  net::Params params;
  net::State state;
  state.norm_running_mean = state.norm_running_var = {};
  ingot::load(path, params, state).or_exit();
  CHECK(are_near(params.line_w, {2, -1}) && are_near(params.line_b, {0}));
  CHECK(are_near(params.table, {0, 0.5, 1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 5.5}));
  CHECK(float(params.n0_half[0]) == 0.25F && float(params.n0_half[1]) == -3);
  CHECK(are_near(params.norm_weight, {1, 1}) && are_near(params.norm_bias, {0, 0}));
  CHECK(are_near(state.norm_running_mean, {1, 2}) && are_near(state.norm_running_var, {4, 16}));
}

void save_and_load() {
  Model model;
  ingot::save("cpp.safetensors", model.params, model.state).or_exit();
  open_whole("cpp.safetensors");

  net::Params copy;
  ingot::save_subset("cpp.safetensors", ingot::prefixed("module.", model.params)).or_exit();
  CHECK(blames(ingot::load("cpp.safetensors", copy, model.state), "module.table") && copy.table[1] == 0);
  ingot::load_subset("cpp.safetensors", ingot::prefixed("module.", copy)).or_exit();
  CHECK(copy.table == model.params.table);
}

void infer_from_file(const char* path, const ingot::LoadOptions& options) {
  std::shared_ptr<const net::Prepared> prepared;
  net::State state;
  ingot::load_prepared(path, prepared, state, options).or_exit();
  net::Workspace workspace;
  std::array<float, 2> y{};
  net::infer(*prepared, state, {.x = points}, {.y = y}, workspace, 0).or_exit();
  CHECK(are_near(y, {0, 1}));
}

void load_snapshots() {
  // A cache that another build has left is replaced. The second start maps the new one.
  std::filesystem::remove("cpp.cache");
  std::filesystem::copy_file(STORED "snapshot.cache", "cpp.cache");
  std::filesystem::permissions("cpp.cache", std::filesystem::perms::owner_write,
                               std::filesystem::perm_options::add);
  for (int start = 0; start < 2; ++start)
    infer_from_file(STORED "weights.safetensors", {.cache = "cpp.cache"});

  const Model model;
  ingot::save("cpp.safetensors", model.params, model.state, ingot::prefixed("old.", model.params)).or_exit();
  infer_from_file("cpp.safetensors", {.subset = true});
}

void read_tensors() {
  ingot::Tensor x;
  ingot::read_npy(STORED "x.npy", x).or_exit();
  CHECK(x.dtype == ingot::DType::f32 && are_near(x.shape, {2, 2}) &&
        are_near(x.values<float>(), {1, 2, 3, 5}));
  ingot::TensorFile file;
  ingot::read_safetensors(STORED "checkpoint.safetensors", file).or_exit();
  CHECK(file.metadata.at("ingot.checkpoint") == "1");
  CHECK(are_near(file.tensors.at("ingot/adamw/second/steps").values<std::int64_t>(), {3}));
}

}  // namespace

void use_files() {
  open_whole(STORED "weights.safetensors");
  open_whole(STORED "shards.index.json");
  save_and_load();
  load_snapshots();
  read_tensors();
}
