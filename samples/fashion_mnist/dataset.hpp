// Fashion-MNIST, from its four gzipped IDX files.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace sample {

struct Batch {
  std::vector<float> images;  // [rows, 784], from 0 to 1
  std::vector<std::int32_t> labels;
};

class Dataset {
 public:
  static constexpr int pixels = 28 * 28;
  static constexpr int classes = 10;

  // `part` is "train" or "t10k". Exits if its files are missing or damaged.
  Dataset(const std::string& folder, const std::string& part);

  [[nodiscard]] int size() const { return static_cast<int>(labels_.size()); }
  void gather(std::span<const int> rows, Batch& batch) const;

 private:
  std::vector<std::uint8_t> images_;
  std::vector<std::uint8_t> labels_;
};

}  // namespace sample
