#include "ingot/atomic_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <random>
#include <string>
#include <system_error>
#include <utility>

#include "files/failure.hpp"

namespace ingot {
namespace {

namespace fs = std::filesystem;

#ifdef _WIN32
int open_file(const fs::path& path, int flags) {
  return _wopen(path.c_str(), flags | O_BINARY | O_NOINHERIT, 0666);
}
int flush_to_disk(int descriptor) { return _commit(descriptor); }
bool may_write(const fs::path& path) { return _waccess(path.c_str(), W_OK) == 0; }
#else
int open_file(const fs::path& path, int flags) { return open(path.c_str(), flags | O_CLOEXEC, 0666); }
int flush_to_disk(int descriptor) { return fsync(descriptor); }
bool may_write(const fs::path& path) { return access(path.c_str(), W_OK) == 0; }
#endif

void check(const std::error_code& error) {
  if (error) files::fail("cannot write: " + error.message());
}

template <class T>
T checked(T returned) {
  if (returned < 0) check({errno, std::generic_category()});
  return returned;
}

class Output {
 public:
  Output(const fs::path& path, int flags) : descriptor_(checked(open_file(path, O_WRONLY | flags))) {}
  Output(const Output&) = delete;
  Output& operator=(const Output&) = delete;
  ~Output() { close(descriptor_); }

  void write(std::span<const std::span<const std::byte>> parts) const {
    constexpr std::size_t largest_write = std::size_t{1} << 30U;
    for (auto rest : parts) {
      while (!rest.empty()) {
        const auto count = static_cast<unsigned>(std::min(rest.size(), largest_write));
        const auto written = ::write(descriptor_, rest.data(), count);
        if (written < 0 && errno == EINTR) continue;
        rest = rest.subspan(static_cast<std::size_t>(checked(written)));
      }
    }
  }
  void flush() const { checked(flush_to_disk(descriptor_)); }

 private:
  int descriptor_;
};

// Unlike fs::canonical, this also follows a link to a file that does not exist yet.
fs::path follow_links(fs::path path) {
  while (fs::is_symlink(path)) path = path.parent_path() / fs::read_symlink(path);
  return path;
}

// A rename asks only for the folder's permission, and root for none, so the file's own is checked here.
void refuse_read_only(const fs::path& path, const fs::file_status& status) {
  if ((status.permissions() & fs::perms::owner_write) != fs::perms::none && may_write(path)) return;
  files::fail("cannot write: the file is read-only; make it writable, or choose another name");
}

// Makes a rename survive a power cut. Not every system can, and the file is whole either way.
void flush_directory(const fs::path& directory) {
  const int descriptor = open_file(directory.empty() ? "." : directory, O_RDONLY);
  if (descriptor < 0) return;
  flush_to_disk(descriptor);
  close(descriptor);
}

}  // namespace

AtomicFile::AtomicFile(fs::path path) : path_(std::move(path)) {}

AtomicFile::~AtomicFile() { discard(); }

void AtomicFile::discard() {
  std::error_code ignored;
  if (!temporary_.empty()) fs::remove(temporary_, ignored);
  temporary_.clear();
  staged_ = false;
}

Result AtomicFile::stage(std::span<const std::span<const std::byte>> parts) {
  discard();
  Result result = files::attempt(path_, [&] {
    if (path_.empty()) files::fail("cannot write: the file name is empty");
    std::error_code error;
    const fs::file_status old = fs::status(path_, error);
    if (!fs::status_known(old)) check(error);
    if (fs::exists(old) && !fs::is_regular_file(old)) return Output(path_, 0).write(parts);
    if (fs::exists(old)) refuse_read_only(path_, old);

    target_ = follow_links(path_);
    std::random_device random;
    const fs::path name =
        target_.parent_path() / (".ingot-" + std::to_string(random()) + std::to_string(random()) + ".tmp");
    const Output output(name, O_CREAT | O_EXCL);
    temporary_ = name;
    // File systems without permissions refuse this, which is no reason to lose the data.
    if (fs::exists(old)) fs::permissions(temporary_, old.permissions(), error);
    output.write(parts);
    output.flush();
  });
  staged_ = static_cast<bool>(result);
  if (!staged_) discard();
  return result;
}

Result AtomicFile::stage(std::string_view content) {
  const std::span<const std::byte> parts[] = {std::as_bytes(std::span(content))};
  return stage(parts);
}

Result AtomicFile::commit() {
  Result result = files::attempt(path_, [&] {
    if (!staged_) files::fail("cannot write: nothing is staged");
    if (temporary_.empty()) return;
    std::error_code error;
    fs::rename(temporary_, target_, error);
    check(error);
    temporary_.clear();
    flush_directory(target_.parent_path());
  });
  discard();
  return result;
}

Result write_atomically(const fs::path& path, std::span<const std::span<const std::byte>> parts) {
  AtomicFile file(path);
  if (Result staged = file.stage(parts); !staged) return staged;
  return file.commit();
}

Result write_atomically(const fs::path& path, std::string_view content) {
  const std::span<const std::byte> parts[] = {std::as_bytes(std::span(content))};
  return write_atomically(path, parts);
}

}  // namespace ingot
