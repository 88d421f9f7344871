#include "compiler/cli/native/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fstream>
#include <set>
#include <vector>

#include "compiler/cli/diagnostics.hpp"
#include "ingot/atomic_file.hpp"
#include "ingot/scalar.hpp"

namespace ingot::cli {
namespace {

namespace fs = std::filesystem;
using Clock = fs::file_time_type::clock;

constexpr std::string_view remedy = "set INGOT_CACHE_DIR to a folder of your own";
constexpr std::size_t digest_length = 32;

fs::path chosen_root() {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return fs::path(value == nullptr ? "" : value);
  };
  if (const fs::path own = variable("INGOT_CACHE_DIR"); !own.empty()) return fs::absolute(own);
  if (const fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "ingot";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache" / "ingot";
  return fs::temp_directory_path() / fmt::format("ingot-{}", geteuid());
}

void make_private_folder(const fs::path& folder) {
  struct stat status {};
  if ((mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) || stat(folder.c_str(), &status) != 0) {
    ir::fail("cannot make the cache '{}': {}; {}", folder.string(), std::strerror(errno), remedy);
  }
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    ir::fail(
        "others can write to the cache '{}', so its programs cannot be trusted; use 'chmod 700' on it, or {}",
        folder.string(), remedy);
  }
}

// The system releases the lock when its process ends, in whatever way.
class FolderLock {
 public:
  explicit FolderLock(const fs::path& folder)
      : descriptor_(open((folder / "lock").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR)) {
    if (descriptor_ < 0 || flock(descriptor_, LOCK_EX) != 0) {
      ir::fail("cannot lock '{}': {}; {}", folder.string(), std::strerror(errno), remedy);
    }
  }
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { close(descriptor_); }

 private:
  int descriptor_;
};

bool is_entry(const fs::path& path) {
  const std::string name = path.filename().string();
  return name.size() == digest_length && name.find_first_not_of("0123456789abcdef") == std::string::npos;
}

// What filling an entry has put in its folder, which may also be the shelf of other entries.
std::vector<fs::path> parts_of(const fs::path& folder) {
  std::vector<fs::path> parts;
  for (const fs::path& path : fs::directory_iterator(folder)) {
    if (!is_entry(path) && path.filename() != "lock") parts.push_back(path);
  }
  return parts;
}

// A line for each file of an entry, which tells if it has been lost, cut short or stripped of its
// permissions.
std::set<std::string> inventory(const fs::path& folder) {
  std::set<std::string> lines;
  const auto add = [&](const fs::path& path) {
    if (!fs::is_regular_file(path)) return;
    lines.insert(fmt::format("{} {:o} {}", fs::file_size(path),
                             static_cast<unsigned>(fs::status(path).permissions()),
                             path.lexically_relative(folder).string()));
  };
  for (const fs::path& part : parts_of(folder)) {
    add(part);
    if (!fs::is_directory(part)) continue;
    for (const fs::path& path : fs::recursive_directory_iterator(part)) add(path);
  }
  return lines;
}

// The file "complete" is written last. It holds the inventory, and then an empty line.
void mark_complete(const fs::path& folder) {
  std::string text;
  for (const std::string& line : inventory(folder)) text += line + '\n';
  require(write_atomically(folder / "complete", text + '\n'));
}

bool is_complete(const fs::path& folder) {
  const std::set<std::string> present = inventory(folder);
  std::ifstream recorded(folder / "complete");
  for (std::string line; std::getline(recorded, line);) {
    if (!present.contains(line)) return line.empty();
  }
  return false;
}

// Whatever was used within the hour may be in use now. Another process may be trimming too, so errors are
// ignored.
void trim(const fs::path& shelf, std::size_t capacity) {
  std::error_code ignored;
  std::vector<std::pair<fs::file_time_type, fs::path>> items;
  for (const auto& item : fs::directory_iterator(shelf, ignored)) {
    if (is_entry(item.path())) items.emplace_back(item.last_write_time(ignored), item.path());
  }
  std::ranges::sort(items, std::greater{});
  for (std::size_t i = capacity; i < items.size(); ++i) {
    if (items[i].first > Clock::now() - std::chrono::hours(1)) continue;
    fs::remove(items[i].second / "complete", ignored);
    fs::remove_all(items[i].second, ignored);
  }
}

}  // namespace

// Two unrelated hashes. Nobody but the user adds to the cache, so only an accident could make a collision.
std::string digest(std::string_view text) {
  return fmt::format("{:016x}{:016x}", scalar::bits(scalar::hash(text)), std::hash<std::string_view>{}(text));
}

fs::path cache_root() {
  fs::path root = chosen_root();
  if (!root.has_filename()) root = root.parent_path();
  std::error_code reported_below;
  fs::create_directories(root.parent_path(), reported_below);
  // Whoever owns a link on the way could turn it elsewhere after the check.
  if (fs::exists(root, reported_below)) root = fs::canonical(root);
  make_private_folder(root);
  return root;
}

fs::path cached(const fs::path& shelf, std::string_view key, std::size_t capacity,
                const std::function<void(const fs::path&)>& fill) {
  fs::path folder = shelf / digest(key);
  make_private_folder(folder);
  fs::last_write_time(folder, Clock::now());
  const FolderLock lock(folder);
  if (!is_complete(folder)) {
    trim(shelf, capacity);
    for (const fs::path& part : parts_of(folder)) fs::remove_all(part);
    fill(folder);
    mark_complete(folder);
  }
  return folder;
}

}  // namespace ingot::cli
