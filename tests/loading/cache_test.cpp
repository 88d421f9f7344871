// Cache files: when they are used, replaced and refused.
#include "narrowed.hpp"
#include "tests/loading/support.hpp"

namespace training_test {
namespace {

using namespace ingot;
using namespace std::chrono_literals;

struct Cached : SavedWeights {
  Cached() { succeeds(load()); }

  Result load() { return load_prepared(weights, snapshot, {.cache = cache}); }

  // A new file, so that the snapshot which maps the last one stays whole.
  static void replace(const fs::path& path, const std::string& content) {
    fs::remove(path);
    std::ofstream(path, std::ios::binary) << content;
  }

  // Other weights, of which the file's size, header and time tell nothing.
  void change_weights_unseen() {
    const auto time = fs::last_write_time(weights);
    save(2);
    fs::last_write_time(weights, time);
  }

  fs::path cache = folder / "cache";
  std::vector<float> first = expected;
};

TEST_CASE_METHOD(Cached, "a cache is written once, and then read in place of the weights") {
  CHECK(logits_of(*snapshot) == first);
  change_weights_unseen();
  succeeds(load());
  CHECK(logits_of(*snapshot) == first);
  replace(cache, content_of(cache));  // as a copy would be
  succeeds(load());
  CHECK(logits_of(*snapshot) == first);
  CHECK(folder.file_count() == 2);
}

TEST_CASE_METHOD(Cached, "a cache of other weights is replaced, and its users keep what they have") {
  const Snapshot old = snapshot;
  const auto time = fs::last_write_time(weights);
  change_weights_unseen();
  std::string content = content_of(weights);
  SECTION("another time") { fs::last_write_time(weights, time + 2s); }
  SECTION("another header") {
    content.replace(content.find("I32"), 3, "U32");
    replace(weights, content);
    fs::last_write_time(weights, time);
    fails(load(), "misshapen 'order'");
    return;
  }
  SECTION("another size") {
    content.insert(8 + static_cast<unsigned char>(content[0]) + 256 * content[1], 1, ' ');
    ++content[0];
    replace(weights, content);
    fs::last_write_time(weights, time);
  }
  succeeds(load());
  CHECK(logits_of(*snapshot) == expected);
  CHECK(logits_of(*old) == first);
}

TEST_CASE_METHOD(Cached, "a cache of other code is replaced") {
  const auto size = fs::file_size(cache);
  std::shared_ptr<const narrowed::Prepared> other;
  succeeds(load_prepared(weights, other, {.cache = cache}));
  CHECK(fs::file_size(cache) < size);
  succeeds(load());
  CHECK(logits_of(*snapshot) == first);
}

TEST_CASE_METHOD(Cached, "a cache of another instruction set is replaced") {
  static constexpr auto table = tied::Params::tensors();
  const detail::SnapshotType other_build{
      table, sizeof(tied::Prepared),
      [](detail::SnapshotFormat& format) {
        const Status status = tied::describe_snapshot(nullptr, format);
        format.features ^= 1U;
        return status;
      },
      [](const detail::ParamSource& /*source*/, void* /*zeros*/) { return Status(); }};
  std::shared_ptr<const void> zeros;
  succeeds(detail::load_snapshot(weights, other_build, {}, {.cache = cache}, zeros));
  CHECK_FALSE(static_cast<const tied::Prepared*>(zeros.get())->ready);
  succeeds(load());
  CHECK(logits_of(*snapshot) == first);
}

TEST_CASE_METHOD(Cached, "a damaged cache is an error that names it") {
  const std::string whole = content_of(cache);
  for (const std::size_t size :
       {std::size_t{0}, std::size_t{5}, std::size_t{40}, std::size_t{4096}, whole.size() - 1}) {
    replace(cache, whole.substr(0, size));
    fails(load(), "cache: the cache is damaged");
  }
  for (const std::size_t at :
       {std::size_t{9}, std::size_t{50}, std::size_t{4096}, whole.size() / 2, whole.size() - 1}) {
    std::string changed = whole;
    changed[at] ^= 1;
    replace(cache, changed);
    fails(load(), "cache: the cache is damaged");
  }
  CHECK(logits_of(*snapshot) == first);
}

TEST_CASE_METHOD(Cached, "a cache's indices are checked even where its time tells of no change") {
  const auto time = fs::last_write_time(cache);
  std::string content = content_of(cache);
  content[4096 + 3] = 0x40;
  replace(cache, content);
  fs::last_write_time(cache, time);
  fails(load(), "the cache is damaged");
}

TEST_CASE_METHOD(Cached, "a file that is no cache is left alone") {
  const std::string before = content_of(weights);
  fails(load_prepared(weights, snapshot, {.cache = weights}), "not a cache that Ingot wrote");
  CHECK(content_of(weights) == before);
  fails(load_prepared(weights, snapshot, {.cache = folder / ""}), "a cache must be a file");
  fails(load_prepared(weights, snapshot, {.cache = folder / "absent/cache"}), "cache: cannot write");
}

}  // namespace
}  // namespace training_test
