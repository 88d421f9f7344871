// A folder of things that are slow to make, which only its user can touch and any number of processes can
// share.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

namespace ingot::cli {

// A file name that stands for `text`.
std::string digest(std::string_view text);

// The user's cache folder for Ingot, made if need be. Throws if anyone else could write to it.
std::filesystem::path cache_root();

// Gives the folder `shelf`/digest(`key`). Unless that has all the files that `fill` once made in it, it is
// first emptied and filled, in one process at a time. Filling a folder also removes the longest unused ones,
// until the shelf has `capacity`.
std::filesystem::path cached(const std::filesystem::path& shelf, std::string_view key, std::size_t capacity,
                             const std::function<void(const std::filesystem::path&)>& fill);

}  // namespace ingot::cli
