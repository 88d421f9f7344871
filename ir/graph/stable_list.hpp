// A list whose items stay where they are when it grows.
#pragma once

#include <vector>

namespace ingot::ir {

// std::deque would do, but for large items it allocates every one or two by themselves. A sweep over a long
// graph then spends most of its time on cache misses.
template <class T>
class StableList {
 public:
  StableList() = default;
  // A copied block would have no room to grow.
  StableList(const StableList& other) {
    for (std::size_t i = 0; i < other.size(); ++i) push_back(other[i]);
  }
  StableList(StableList&&) noexcept = default;
  StableList& operator=(StableList other) noexcept {
    blocks_.swap(other.blocks_);
    return *this;
  }

  [[nodiscard]] std::size_t size() const {
    return blocks_.empty() ? 0 : (blocks_.size() - 1) * block_size + blocks_.back().size();
  }
  [[nodiscard]] T& operator[](std::size_t i) { return blocks_[i / block_size][i % block_size]; }
  [[nodiscard]] const T& operator[](std::size_t i) const { return blocks_[i / block_size][i % block_size]; }

  void push_back(T item) {
    if (size() % block_size == 0) blocks_.emplace_back().reserve(block_size);
    blocks_.back().push_back(std::move(item));
  }

  void shorten_to(std::size_t count) {
    blocks_.resize((count + block_size - 1) / block_size);
    if (count % block_size != 0) blocks_.back().resize(count % block_size);
  }

 private:
  static constexpr std::size_t block_size = 256;
  std::vector<std::vector<T>> blocks_;
};

}  // namespace ingot::ir
