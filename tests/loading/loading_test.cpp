// Snapshots straight from a file, and from embedded weights.
#include "circle.hpp"
#include "ingot/tensor_file.hpp"
#include "narrowed.hpp"
#include "tests/loading/support.hpp"

namespace training_test {
namespace {

using namespace ingot;

TEST_CASE("a snapshot holds a tied table once, for all entries") {
  STATIC_REQUIRE(sizeof(tied::Prepared) < sizeof(tied::Params) * 11 / 10);
  STATIC_REQUIRE(sizeof(narrowed::Prepared) < sizeof(tied::Params) / 2);
}

TEST_CASE_METHOD(SavedWeights, "load_prepared gives what load and prepare do") {
  succeeds(load_prepared(weights, snapshot));
  CHECK(logits_of(*snapshot) == expected);
}

TEST_CASE_METHOD(SavedWeights, "load_prepared reads shards, and converts floats") {
  TensorFile rest;
  succeeds(read_safetensors(weights, rest));
  TensorFile first;
  first.tensors.insert(rest.tensors.extract("table"));
  succeeds(convert(first.tensors.at("table"), DType::f64));
  succeeds(write_safetensors(folder / "1", first));
  succeeds(write_safetensors(folder / "2", rest));
  const fs::path index = folder.file_with(
      R"({"weight_map": {"table": "1", "order": "2", "hidden.weight": "2", "hidden.bias": "2"}})");
  succeeds(load_prepared(index, snapshot));
  CHECK(logits_of(*snapshot) == expected);
}

TEST_CASE_METHOD(SavedWeights, "a load that fails names the file, and keeps the last snapshot") {
  succeeds(load_prepared(weights, snapshot));
  fails(load_prepared(folder / "absent", snapshot), "absent: cannot read");
  const std::string whole = content_of(weights);
  fails(load_prepared(folder.file_with(whole.substr(0, whole.size() - 1)), snapshot),
        "file: the file is cut short");

  params->order[2] = 300;
  succeeds(ingot::save(weights, *params));
  fails(load_prepared(weights, snapshot), "'picked'");
  CHECK(logits_of(*snapshot) == expected);
}

TEST_CASE_METHOD(SavedWeights, "other tensors in the file are allowed only on request") {
  TensorFile file;
  succeeds(read_safetensors(weights, file));
  file.tensors["other"] = file.tensors.at("order");
  succeeds(write_safetensors(weights, file));
  fails(load_prepared(weights, snapshot), "unexpected 'other'");
  succeeds(load_prepared(weights, snapshot, {.subset = true}));
  CHECK(logits_of(*snapshot) == expected);
}

TEST_CASE("an ONNX model's weights file and its embedded weights give the same net") {
  const auto logits_of = [](const circle::Prepared& prepared) {
    const std::array point{0.5F, 0.5F};
    std::array<float, 2> logits{};
    circle::Workspace workspace;
    succeeds(circle::infer(prepared, {.points = point}, {.logits = logits}, workspace));
    return logits;
  };
  std::shared_ptr<const circle::Prepared> loaded;
  succeeds(load_prepared(CIRCLE_WEIGHTS, loaded));
  const auto expected = logits_of(*loaded);
  CHECK(expected[1] > expected[0] + 1);

  const auto prepared = std::make_unique<circle::Prepared>();
  succeeds(circle::prepare_embedded(*prepared));
  CHECK(logits_of(*prepared) == expected);
  *prepared = {};
  succeeds(circle::prepare(circle::embedded_params(), *prepared));
  CHECK(logits_of(*prepared) == expected);
}

}  // namespace
}  // namespace training_test
