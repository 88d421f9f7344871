// Prints the limits of one core as a line of JSON: its f32 multiply-add rate and its cache read bandwidth.
#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <vector>
#include <xsimd/xsimd.hpp>

namespace {

using Batch = xsimd::batch<float>;
using Buffer = std::vector<float, xsimd::aligned_allocator<float, 64>>;

// Volatile, so that the compiler can neither predict the work nor drop it.
volatile float source = 0.5F;
volatile float sink = 0;

template <std::size_t Count>
std::array<Batch, Count> unknown_values() {
  std::array<Batch, Count> values;
  for (Batch& value : values) value = Batch(source);
  return values;
}

template <std::size_t Count>
void keep(const std::array<Batch, Count>& values) {
  Batch total(0.0F);
#pragma GCC unroll 16
  for (const Batch& value : values) total += value;
  sink = total.get(0);
}

// The best of many short runs, since other processes only ever slow one down.
template <class Work>
double best_seconds(Work work) {
  using Clock = std::chrono::steady_clock;
  const auto deadline = Clock::now() + std::chrono::milliseconds(200);
  auto best = Clock::duration::max();
  for (auto start = Clock::now(); start < deadline; start = Clock::now()) {
    work();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double>(best).count();
}

double peak_gflops() {
  // Enough independent chains to hide the latency, and few enough for the smallest register file.
  constexpr std::size_t chains = 12;
  constexpr int steps = 50'000;
  const double seconds = best_seconds([] {
    auto sums = unknown_values<chains>();
    const Batch factor(source);
    for (int step = 0; step < steps; ++step) {
#pragma GCC unroll 16
      for (Batch& sum : sums) sum = xsimd::fma(sum, factor, factor);
    }
    keep(sums);
  });
  return 2e-9 * chains * Batch::size * steps / seconds;
}

double read_gigabytes_per_second(std::size_t kibibytes) {
  constexpr std::size_t chains = 8;
  const Buffer buffer(kibibytes * 1024 / sizeof(float), 1.0F);
  const std::size_t sweeps = std::max<std::size_t>(1, 16384 / kibibytes);
  const double seconds = best_seconds([&] {
    auto sums = unknown_values<chains>();
    for (std::size_t sweep = 0; sweep < sweeps; ++sweep) {
      for (const float* at = buffer.data(); at != buffer.data() + buffer.size(); at += chains * Batch::size) {
#pragma GCC unroll 16
        for (std::size_t i = 0; i < chains; ++i) sums[i] += Batch::load_aligned(at + i * Batch::size);
      }
    }
    keep(sums);
  });
  return 1e-9 * static_cast<double>(sweeps * kibibytes * 1024) / seconds;
}

}  // namespace

int main() {
  // On current desktop and server cores, each size overflows one level of cache and fits the next.
  std::printf(R"({"gflops": %.1f, "l1_gb_per_s": %.1f, "l2_gb_per_s": %.1f, "l3_gb_per_s": %.1f})"
              "\n",
              peak_gflops(), read_gigabytes_per_second(16), read_gigabytes_per_second(192),
              read_gigabytes_per_second(6144));
}
