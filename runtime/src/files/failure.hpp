// Inside the library a failure is an exception. None leaves it, as callers may be built without them.
#pragma once

#include <exception>
#include <filesystem>
#include <new>
#include <stdexcept>
#include <string>
#include <string_view>

#include "ingot/result.hpp"

namespace ingot::files {

[[noreturn]] inline void fail(const std::string& cause) { throw std::runtime_error(cause); }

inline std::string quote(std::string_view text) { return '\'' + std::string(text) + "'"; }

inline std::string text_of(const std::filesystem::path& path) {
  const std::u8string name = path.u8string();
  return {name.begin(), name.end()};
}

inline Result failure(const std::filesystem::path& path, const std::string& cause) {
  return Result::failure(text_of(path) + ": " + cause);
}

template <class Work>
Result attempt(const std::filesystem::path& path, Work work) {
  try {
    work();
    return {};
  } catch (const std::bad_alloc&) {
    return failure(path, "out of memory");
  } catch (const std::exception& error) {
    return failure(path, error.what());
  }
}

}  // namespace ingot::files
