// The two ways around an instruction that saturates, on the weights and pixels that come nearest to overflow.
#include <array>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "ingot/kernels/byte_winograd.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace rt = ingot::rt;
using ingot::Index;
using Bytes = std::function<int(Index)>;

int any_byte(Index i) { return static_cast<int>(ingot::scalar::random_bits(1, i) & 255); }

template <class T>
std::vector<T> filled(Index count, const Bytes& byte) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) values[i] = static_cast<T>(byte(i));
  return values;
}

// Two pictures of 5 x 10 results, both as a product and as a convolution.
template <class TA, class TB, Index Channels, Index Filters>
void check_windows(const Bytes& pixel, const Bytes& weight, int threads = 1) {
  constexpr Index height = 5, width = 10, line = (width + 2) * Channels, picture = (height + 2) * line,
                  slots = 40;
  using Shape = rt::Product<TA, TB, std::int32_t, rt::Axes<>, rt::Axes<2, height, width>,
                            rt::Axes<3, 3, Channels>, Filters>;
  const std::vector<TA> x = filled<TA>(2 * picture, pixel);
  const std::vector<TB> w = filled<TB>(9 * Channels * Filters, weight);
  std::vector<std::int32_t> want(2 * height * width * Filters), direct = want, tiled = want;
  for (Index i = 0; i < std::ssize(want); ++i) {
    const Index row = i / Filters, corner = row / width / height * picture + row / width % height * line +
                                            row % width * Channels;
    for (Index step = 0; step < 9 * Channels; ++step)
      want[i] +=
          x[corner + step / (3 * Channels) * line + step % (3 * Channels)] * w[step * Filters + i % Filters];
  }

  const rt::Scope scope{.threads = {threads}};
  std::vector<TB> packed(rt::detail::packed_size<Shape>({}));
  rt::pack<Shape>(scope, rt::View<const TB, 3 * Channels * Filters, Channels * Filters, Filters, 1>(w.data()),
                  packed.data());
  const rt::View<const TA, picture, line, Channels, line, Channels, 1> windows = x.data();
  const auto adding_to = [](std::vector<std::int32_t>& sums) {
    return [out = rt::View<std::int32_t, height * width * Filters, width * Filters, Filters, 1>(sums.data())](
               auto at, auto sum) { at.add(out, sum); };
  };
  rt::product<Shape>(scope, windows, rt::Packed<const typename Shape::B>(packed.data()), adding_to(direct));
  alignas(64) std::array<std::uint8_t, slots * ingot::kernel_sizes::byte_winograd_slot(Channels)> scratch{};
  rt::byte_convolution<Shape, slots>(scope, windows, packed.data(), scratch.data(), adding_to(tiled));
  CHECK((direct == want));
  CHECK((tiled == want));
}

TEST_CASE("bytes are exact where no pair of weights is large, a few are, or all") {
  const Index rarity = GENERATE(1'000'000, 211, 1);
  const int large = GENERATE(127, -128);
  // The steps of a pair lie a row of 20 filters apart.
  check_windows<std::uint8_t, std::int8_t, 100, 20>(
      [](Index i) { return any_byte(i) | 0xE0; },
      [=](Index i) { return (i / 40 * 20 + i % 20 + 1) % rarity == 0 ? large : any_byte(i) / 2 - 64; }, 3);
}

// With AMX, registers then take in the picture's border, start before the last rows, and meet a narrow last
// panel.
TEST_CASE("bytes are exact for all signs, in products that are large enough for a matrix unit") {
  check_windows<std::uint8_t, std::int8_t, 64, 100>(any_byte, any_byte, GENERATE(1, 3));
  check_windows<std::int8_t, std::uint8_t, 40, 72>(any_byte, any_byte);
}

TEST_CASE("a damaged list of large pairs leads nowhere outside the operands") {
  constexpr Index depth = 64, columns = 64;
  using Shape =
      rt::Product<std::uint8_t, std::int8_t, std::int32_t, rt::Axes<>, rt::Axes<2>, rt::Axes<depth>, columns>;
  const std::vector<std::uint8_t> x(2 * depth, 255);
  std::vector<std::int8_t> packed(rt::detail::packed_size<Shape>({}));
  const std::array<std::int32_t, 3> list{2, INT32_MAX, INT32_MIN};
  std::memcpy(&packed[depth * columns], list.data(), sizeof list);
  std::vector<std::int32_t> y(2 * columns, 1);
  const rt::View<std::int32_t, columns, 1> out = y.data();
  rt::product<Shape>({}, rt::View<const std::uint8_t, depth, 1>(x.data()),
                     rt::Packed<const Shape::B>(packed.data()),
                     [=](auto at, auto sum) { at.store(out, sum); });
  CHECK(y == std::vector<std::int32_t>(2 * columns));
}

TEST_CASE("Winograd's method is exact on the largest bytes, in any pattern of signs") {
  const Index period = GENERATE(1, 2, 3);
  const auto pixel = [=](Index i) { return i / 128 % period == 0 ? 255 : 0; };
  check_windows<std::uint8_t, std::int8_t, 128, 8>(pixel, [](Index /*i*/) { return -128; });
  check_windows<std::uint8_t, std::int8_t, 128, 8>(pixel,
                                                   [](Index i) { return i / 1024 % 2 == 0 ? 127 : -128; });
  check_windows<std::int8_t, std::uint8_t, 128, 8>([=](Index i) { return pixel(i) - 128; },
                                                   [](Index /*i*/) { return 255; });
}

}  // namespace
