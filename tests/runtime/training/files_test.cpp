#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <csignal>
#include <limits>
#include <numeric>

#include "ingot/atomic_file.hpp"
#include "ingot/tensor_file.hpp"
#include "tests/runtime/training/support.hpp"

namespace training_test {
namespace {

using namespace ingot;
using namespace std::string_literals;

template <class T>
Tensor tensor(DType dtype, std::vector<Index> shape, const std::vector<T>& values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {dtype, std::move(shape), {bytes.begin(), bytes.end()}};
}

template <class T>
Tensor counting(DType dtype, const std::vector<Index>& shape) {
  std::vector<T> values(24);
  std::iota(values.begin(), values.end(), T{0});
  return tensor(dtype, shape, values);
}

std::string length_of(const std::string& header, std::size_t width) {
  const std::uint64_t length = header.size();
  return {reinterpret_cast<const char*>(&length), width};
}

std::string safetensors(const std::string& header, const std::string& data) {
  return length_of(header, 8) + header + data;
}

std::string entry(const std::string& name, const std::string& dtype, const std::string& shape,
                  const std::string& offsets) {
  return '"' + name + R"(":{"dtype":")" + dtype + R"(","shape":)" + shape + R"(,"data_offsets":)" + offsets +
         "}";
}

std::string npy(const std::string& descr, const std::string& shape, const std::string& data) {
  const std::string header = "{'descr': " + descr + ", 'fortran_order': False, 'shape': " + shape + ", }\n";
  return "\x93NUMPY\x02\x00"s + length_of(header, 4) + header + data;
}

// Writes in a child process whose files cannot grow past 100 bytes. Returns its wait status.
int write_past_limit(const fs::path& path, void (*on_limit)(int)) {
  const pid_t child = fork();
  REQUIRE(child >= 0);
  if (child == 0) {
    const rlimit limit{100, 100};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, on_limit);
    _exit(write_atomically(path, std::string(1000, 'x')) ? 0 : 1);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

TEST_CASE("an atomic write keeps links and permissions") {
  const Folder folder;
  fs::create_symlink("file", folder / "link");
  succeeds(write_atomically(folder / "link", "old"));
  fs::permissions(folder / "file", fs::perms::owner_all);
  succeeds(write_atomically(folder / "link", "new"));
  CHECK(content_of(folder / "file") == "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(fs::status(folder / "file").permissions() == fs::perms::owner_all);
  CHECK(folder.file_count() == 2);
}

TEST_CASE("a read-only file is not replaced, even by root or through a link") {
  const Folder folder;
  fs::permissions(folder.file_with("best"), fs::perms::owner_read | fs::perms::group_read);
  fs::create_symlink("file", folder / "link");
  fails(write_atomically(folder / "file", "worse"), "read-only");
  fails(write_safetensors(folder / "link", TensorFile{}), "read-only");
  CHECK(content_of(folder / "file") == "best");
  CHECK(folder.file_count() == 2);
}

TEST_CASE("an atomic write feeds a pipe instead of replacing it") {
  const Folder folder;
  REQUIRE(mkfifo((folder / "pipe").c_str(), 0600) == 0);
  const int reader = open((folder / "pipe").c_str(), O_RDONLY | O_NONBLOCK);
  succeeds(write_atomically(folder / "pipe", "abc"));
  char received[8] = {};
  CHECK(read(reader, received, sizeof received) == 3);
  close(reader);
  Tensor unread;
  fails(read_npy(folder / "pipe", unread), "not a file");
}

TEST_CASE("a write that does not finish leaves the old file") {
  const Folder folder;
  const fs::path path = folder.file_with("old");
  SECTION("no room") {
    CHECK(WEXITSTATUS(write_past_limit(path, SIG_IGN)) == 1);
    CHECK(folder.file_count() == 1);
  }
  SECTION("killed halfway") {
    CHECK(WTERMSIG(write_past_limit(path, [](int) { std::raise(SIGKILL); })) == SIGKILL);
  }
  SECTION("staged but not committed") {
    succeeds(AtomicFile(path).stage("new"));
    fails(AtomicFile(path).commit(), "nothing is staged");
    CHECK(folder.file_count() == 1);
  }
  SECTION("a bad path") {
    fails(write_atomically(folder / "absent/file", "new"), "absent/file: cannot write: No such file");
    fails(write_atomically(folder / ".", "new"), "directory");
    fs::create_symlink("loop", folder / "loop");
    fails(write_atomically(folder / "loop", "new"), "loop: cannot write");
  }
  CHECK(content_of(path) == "old");
}

TEST_CASE("safetensors survive a round trip") {
  const Folder folder;
  TensorFile written{{{"a \"quoted\" é", counting<float>(DType::f32, {2, 12})},
                      {"bytes", counting<std::int8_t>(DType::i8, {24})},
                      {"complex", counting<double>(DType::c128, {12})},
                      {"empty", {DType::i16, {3, 0}, {}}},
                      {"flags", tensor<std::uint8_t>(DType::boolean, {3}, {1, 0, 1})},
                      {"scalar", tensor<std::int64_t>(DType::i64, {}, {-5})}},
                     {{"note", "line\nbreak"}}};
  succeeds(write_safetensors(folder / "file", written));
  TensorFile read;
  succeeds(read_safetensors(folder / "file", read));
  CHECK(read.tensors["complex"] == counting<double>(DType::f64, {12, 2}));
  succeeds(convert(read.tensors["complex"], DType::c128));
  CHECK(read.tensors == written.tensors);
  CHECK(read.metadata == written.metadata);

  succeeds(write_safetensors(folder / "file", TensorFile{}));
  succeeds(read_safetensors(folder / "file", read));
  CHECK(read.tensors.empty());
  fails(write_safetensors(folder / "file", TensorFile{{{"x", {DType::f32, {2}, {}}}}, {}}),
        "f32[2], but has 0 bytes");
  fails(write_safetensors(folder / "file", TensorFile{{{"__metadata__", {}}}, {}}), "reserves");
  fails(write_safetensors(folder / "file", TensorFile{{}, {{"note", "\xFF"}}}), "UTF-8");
}

TEST_CASE("half precision widens exactly") {
  const Folder folder;
  const std::string bits = "\x00\x3C\x01\x00\xFF\xFB\x00\x7C\x00\x80\x00\x7E"s;
  TensorFile file;
  succeeds(read_safetensors(
      folder.file_with(safetensors("{" + entry("x", "F16", "[6]", "[0,12]") + "}", bits)), file));
  const auto values = file.tensors["x"].values<float>();
  CHECK(values[0] == 1);
  CHECK(values[1] == 0x1p-24F);
  CHECK(values[2] == -65504);
  CHECK(values[3] == std::numeric_limits<float>::infinity());
  CHECK((values[4] == 0 && std::signbit(values[4])));
  CHECK(std::isnan(values[5]));
}

TEST_CASE("a bad safetensors file is refused with its cause") {
  const Folder folder;
  const std::string x = entry("x", "F32", "[1]", "[0,4]");
  const auto with = [](const std::string& entries) { return safetensors("{" + entries + "}", "1234"); };
  const std::pair<std::string, std::string> cases[] = {
      {"", "file: not a safetensors file: it is empty"},
      {"PK\x03\x04 and so on", "torch.save"},
      {"version https://git-lfs", "git lfs pull"},
      {std::string(8, '\xFF') + "{}", "not a safetensors file"},
      {with(x + ","), "not valid JSON"},
      {with(x + "," + x), "tensor 'x': it appears twice"},
      {with(x + "," + entry("y", "F32", "[1]", "[0,4]")), "overlaps"},
      {with(x) + "5", "1 bytes at the end"},
      {with(R"("x":{"dtype":"F32"})"), "'shape' is missing"},
      {with(R"("x":[[[[[)"), "cannot hold a list"},
      {with(R"("__metadata__":{"step":3})"), "the metadata: 'step' cannot hold a number"},
      {with(entry("x", "F8_E4M3", "[4]", "[0,4]")), "tensor 'x': unsupported dtype 'F8_E4M3'"},
      {with(entry("x", "F32", "[2]", "[0,4]")), "need 8 bytes, but it has 4"},
      {with(entry("x", "F32", "[-1]", "[0,4]")), "negative"},
      {with(entry("x", "F32", "[1]", "[4,0]")), "a start and an end"},
      {with(entry("x", "U8", "[3]", "[1,4]")), "belong to no tensor"},
      {with(entry("x", "F32", "[0,4294967296,4294967296]", "[0,0]")), "too large"},
      {with(entry("x", "U8", "[1000000000000000]", "[0,1000000000000000]")), "cut short"},
  };
  TensorFile file{{}, {{"kept", "yes"}}};
  for (const auto& [content, cause] : cases) fails(read_safetensors(folder.file_with(content), file), cause);
  for (std::size_t size = 0; size < with(x).size(); ++size) {
    CHECK_FALSE(read_safetensors(folder.file_with(with(x).substr(0, size)), file));
  }
  fails(read_safetensors(folder / "absent", file), "absent: cannot read: No such file");
  fails(read_safetensors(folder / ".", file), "directory");
  CHECK(file.metadata.contains("kept"));
}

TEST_CASE("NumPy's arrays are read in either order and endianness") {
  const Folder folder;
  const std::pair<std::string, Tensor> cases[] = {
      {content_of(recorded("rows.npy")), counting<float>(DType::f32, {2, 3, 4})},
      {content_of(recorded("columns_big_endian.npy")), counting<double>(DType::f64, {2, 3, 4})},
      {content_of(recorded("complex.npy")), counting<float>(DType::f32, {2, 6, 2})},
      {npy("'>u2'", "()", "\xFF\x01"), tensor<std::int32_t>(DType::i32, {}, {0xFF01})},
      {npy("'|b1'", "(2L,)", "\x07\x00"s), tensor<std::uint8_t>(DType::boolean, {2}, {1, 0})},
      {npy("'<i8'", "(0, 3)", ""), {DType::i64, {0, 3}, {}}},
  };
  for (const auto& [content, expected] : cases) {
    Tensor read;
    succeeds(read_npy(folder.file_with(content), read));
    CHECK(read == expected);
  }
}

TEST_CASE("a bad .npy file is refused with its cause") {
  const Folder folder;
  const std::pair<std::string, std::string> cases[] = {
      {"1,2,3", "not a .npy file"},
      {"\x93NUMPY\x09\x00"s, "version 9"},
      {"\x93NUMPY\x02\x00\xFF\xFF\xFF\xFF"s, "cut short"},
      {npy("'|O'", "(1,)", "1"), "unsupported dtype 'O'"},
      {npy("[('a', '<f4')]", "(1,)", "1234"), "structured"},
      {npy("'<f4'", "(1000000000000000,)", "1234"), "cut short"},
      {npy("'<f4'", "(-1,)", "1234"), "negative"},
      {npy("'<f4'", "(one,)", "1234"), "expected an extent"},
      {npy("'<f4'", "(1,)", "12345"), "1 bytes follow"},
  };
  Tensor read;
  for (const auto& [content, cause] : cases) fails(read_npy(folder.file_with(content), read), cause);
  CHECK(read == Tensor{});
}

TEST_CASE("only floats convert") {
  Tensor numbers = counting<double>(DType::f64, {2, 12});
  succeeds(convert(numbers, DType::f32));
  fails(convert(numbers, DType::i32), "cannot convert f32[2,12] to i32");
  fails(convert(numbers, DType::c64), "a last axis of 2");
  CHECK(numbers == counting<float>(DType::f32, {2, 12}));
  numbers.shape = {12, 2};
  succeeds(convert(numbers, DType::c128));
  fails(convert(numbers, DType::f64), "cannot convert");
  CHECK(numbers == counting<double>(DType::c128, {12}));
}

}  // namespace
}  // namespace training_test
