#include "ingot/atomic_file.hpp"
#include "ingot/tensor_file.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {
namespace {

// Tensors a and b in one shard, and c in another, which also holds one that the index leaves out.
struct Sharded {
  Sharded() {
    succeeds(write_safetensors(folder / "one", {{{"a", filled(1)}, {"b", filled(2)}}, {{"format", "pt"}}}));
    succeeds(write_safetensors(folder / "twö", {{{"a", filled(9)}, {"c", filled(3)}}, {}}));
    write_index(R"({"a": "one", "b": "one", "c": "twö"})");
  }
  static ingot::Tensor filled(int value) {
    return {ingot::DType::u8, {4}, std::vector(4, static_cast<std::byte>(value))};
  }
  void write_index(const std::string& map) const {
    succeeds(
        ingot::write_atomically(index, R"({"metadata": {"total_size": 12}, "weight_map": )" + map + "}"));
  }
  void is_refused(const std::string& cause) const {
    ingot::TensorFile file;
    fails(read_safetensors(index, file), "model.safetensors.index.json: " + cause);
    CHECK(file.tensors.empty());
  }

  Folder folder;
  fs::path index = folder / "model.safetensors.index.json";
};

TEST_CASE_METHOD(Sharded, "an index gives each tensor from the shard that it names") {
  SECTION("plain files") {}
  SECTION("links to blobs") {
    fs::create_directory(folder / "blobs");
    for (const std::string name : {"one", "twö", "model.safetensors.index.json"}) {
      fs::rename(folder / name, folder / ("blobs/0" + name));
      fs::create_symlink("blobs/0" + name, folder / name);
    }
  }
  ingot::TensorFile file;
  succeeds(read_safetensors(index, file));
  CHECK(file.tensors == ingot::TensorMap{{"a", filled(1)}, {"b", filled(2)}, {"c", filled(3)}});
  CHECK(file.metadata.at("format") == "pt");

  std::vector<fs::path> shards;
  succeeds(ingot::list_shards(index, shards));
  CHECK(shards == std::vector{folder / "one", folder / "twö"});
  succeeds(ingot::list_shards(folder / "one", shards));
  CHECK(shards.empty());
}

TEST_CASE_METHOD(Sharded, "a bad shard is named") {
  write_index(R"({"c": "one"})");
  is_refused("shard 'one': it lacks tensor 'c'");
  write_index(R"({"a": "three"})");
  is_refused("shard 'three': cannot read");
  write_index(R"({"a": "model.safetensors.index.json"})");
  is_refused("shard 'model.safetensors.index.json': not a safetensors file");
  write_index(R"({"a": "one"})");
  fs::resize_file(folder / "one", fs::file_size(folder / "one") - 1);
  is_refused("shard 'one': the file is cut short");
}

TEST_CASE_METHOD(Sharded, "a bad index is named") {
  fs::resize_file(index, 50);
  is_refused("the index of shards is not valid JSON");
  write_index("[]");
  is_refused("not a safetensors file, nor an index of shards");
  for (const std::string& shard :
       std::vector<std::string>{R"("../one")", R"("./one")", R"("..")", R"("")", "1", R"("a\\one")",
                                R"("one\u0000")", '"' + (folder / "one").string() + '"'}) {
    write_index(R"({"a": )" + shard + "}");
    is_refused("tensor 'a': its shard must be the name of a file beside the index");
  }
}

}  // namespace
}  // namespace training_test
