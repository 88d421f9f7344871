#include "dataset.hpp"

#include <zlib.h>

#include <array>

#include "common/options.hpp"

namespace sample {
namespace {

// The bytes after the header, which has a magic number and one size for each axis.
std::vector<std::uint8_t> read_idx(const std::string& path, int axes) {
  gzFile file = gzopen(path.c_str(), "rb");
  if (file == nullptr) fail("cannot open " + path + "; install dataset-fashion-mnist, or give --data");
  gzseek(file, 4 + 4 * axes, SEEK_SET);
  std::vector<std::uint8_t> bytes;
  std::array<std::uint8_t, 1 << 16> chunk{};
  int count = 0;
  while ((count = gzread(file, chunk.data(), chunk.size())) > 0)
    bytes.insert(bytes.end(), chunk.begin(), chunk.begin() + count);
  if (gzclose(file) != Z_OK || count < 0 || bytes.empty()) fail(path + " is damaged");
  return bytes;
}

}  // namespace

Dataset::Dataset(const std::string& folder, const std::string& part)
    : images_(read_idx(folder + '/' + part + "-images-idx3-ubyte.gz", 3)),
      labels_(read_idx(folder + '/' + part + "-labels-idx1-ubyte.gz", 1)) {
  if (images_.size() != labels_.size() * pixels)
    fail(folder + " does not have one 28x28 image for each label");
}

void Dataset::gather(std::span<const int> rows, Batch& batch) const {
  batch.images.resize(rows.size() * pixels);
  batch.labels.clear();
  float* next = batch.images.data();
  for (const std::size_t row : rows) {
    const std::uint8_t* image = &images_[row * pixels];
    for (int i = 0; i < pixels; ++i) *next++ = static_cast<float>(image[i]) * (1.0F / 255);
    batch.labels.push_back(labels_[row]);
  }
}

}  // namespace sample
