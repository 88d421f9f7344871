// Compares a product of bytes with plain loops.
#include "bytes.hpp"
#include "expect.hpp"

int main() {
  bytes::Params params;
  for (std::size_t i = 0; i < params.w.size(); ++i) params.w[i] = static_cast<std::int8_t>(i * 37);
  std::array<std::uint8_t, 64> x{};
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = static_cast<std::uint8_t>(255 - i);
  bytes::Prepared prepared;
  bytes::prepare(params, prepared).or_exit();
  std::array<std::int32_t, 32> y{};
  bytes::Workspace workspace;
  bytes::infer(prepared, {x}, {y}, workspace).or_exit();

  std::array<std::int32_t, 32> expected{};
  for (std::size_t i = 0; i < params.w.size(); ++i) expected[i % 32] += x[i / 32] * params.w[i];
  expect(y == expected, "the sums are exact");
}
