// Prints the GB/s at which one core reads 256 MiB, as the best of some ways to do so.
#include <sys/mman.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace {

using Batch = xsimd::batch<float>;
using Buffer = std::vector<float, xsimd::aligned_allocator<float, 4096>>;

volatile float sink = 0;  // so that the compiler cannot drop the work

// A core may fetch ahead along several streams at once.
template <std::size_t Streams>
double gigabytes_per_second(const Buffer& buffer) {
  constexpr std::size_t chains = 8;
  const std::size_t length = buffer.size() / Streams;
  const auto start = std::chrono::steady_clock::now();
  Batch sums[chains];
  std::ranges::fill(sums, Batch(0.0F));
  for (std::size_t at = 0; at < length; at += chains / Streams * Batch::size) {
#pragma GCC unroll 8
    for (std::size_t i = 0; i < chains; ++i)
      sums[i] += Batch::load_aligned(&buffer[i % Streams * length + at + i / Streams * Batch::size]);
  }
  for (const Batch& sum : sums) sink = sum.get(0);
  const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
  return 1e-9 * static_cast<double>(buffer.size() * sizeof(float)) / time.count();
}

}  // namespace

int main() {
  constexpr std::size_t bytes = std::size_t{256} << 20U;
  Buffer buffer;
  buffer.reserve(bytes / sizeof(float));
  madvise(buffer.data(), bytes, MADV_HUGEPAGE);  // as a snapshot has them
  buffer.assign(bytes / sizeof(float), 1.0F);
  double best = 0;
  for (int turn = 0; turn < 10; ++turn) {
    best = std::max({best, gigabytes_per_second<1>(buffer), gigabytes_per_second<2>(buffer),
                     gigabytes_per_second<4>(buffer), gigabytes_per_second<8>(buffer)});
  }
  std::printf("%.2f\n", best);
}
