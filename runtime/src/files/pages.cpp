#include "files/pages.hpp"

#include <system_error>

#include "files/failure.hpp"

#ifdef _WIN32
#include <windows.h>
#else
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#endif

namespace ingot::files {

#ifdef _WIN32

namespace {

void require_read(bool has_worked) {
  if (!has_worked) fail("cannot read: " + std::system_category().message(static_cast<int>(GetLastError())));
}

using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;

}  // namespace

std::shared_ptr<std::byte> zeroed_pages(std::size_t bytes) {
  void* start = VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
  if (start == nullptr) throw std::bad_alloc();
  return {static_cast<std::byte*>(start), [](void* pages) { VirtualFree(pages, 0, MEM_RELEASE); }};
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const Handle file(
      CreateFileW(path.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, nullptr,
                  OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, nullptr),
      CloseHandle);
  LARGE_INTEGER length{};
  require_read(file.get() != INVALID_HANDLE_VALUE && GetFileSizeEx(file.get(), &length) != 0);
  size = static_cast<std::size_t>(length.QuadPart);
  if (size == 0) return;
  const Handle mapping(CreateFileMappingW(file.get(), nullptr, PAGE_READONLY, 0, 0, nullptr), CloseHandle);
  require_read(mapping != nullptr);
  const void* view = MapViewOfFile(mapping.get(), FILE_MAP_READ, 0, 0, 0);
  require_read(view != nullptr);
  start = {static_cast<const std::byte*>(view), UnmapViewOfFile};
}

#else

namespace {

void require_read(bool has_worked) {
  if (!has_worked) fail("cannot read: " + std::generic_category().message(errno));
}

std::shared_ptr<std::byte> owning(void* start, std::size_t bytes) {
  return {static_cast<std::byte*>(start), [bytes](void* pages) { munmap(pages, bytes); }};
}

}  // namespace

std::shared_ptr<std::byte> zeroed_pages(std::size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  madvise(start, bytes, MADV_HUGEPAGE);  // fewer faults now, and fewer misses of the TLB in `infer`
#endif
  return owning(start, bytes);
}

MappedFile::MappedFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  require_read(descriptor >= 0);
  const std::unique_ptr<const int, void (*)(const int*)> closer(&descriptor,
                                                                [](const int* own) { close(*own); });
  struct stat status {};
  require_read(fstat(descriptor, &status) == 0);
  size = static_cast<std::size_t>(status.st_size);
  if (size == 0) return;
  void* view = mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  require_read(view != MAP_FAILED);
  start = owning(view, size);
}

#endif

}  // namespace ingot::files
