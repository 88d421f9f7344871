// What an engine's and a quantised model's layers use: products that skip zeros, packing, and quantising.
#include <cmath>
#include <vector>

#include "ingot/kernels/core.hpp"
#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/product.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace rt = ingot::rt;
using ingot::Index;

int random_below(int bound, Index i) {
  return static_cast<int>((ingot::scalar::random_bits(7, i) & 0xFFFF) % bound);
}

template <class TA, class TB, Index Depth, Index Columns>
void check_one_row(int one_in) {
  using Shape = rt::Product<TA, TB, std::int32_t, rt::Axes<>, rt::Axes<rt::batch>, rt::Axes<Depth>, Columns,
                            sizeof(TA) == 1, true>;
  std::vector<TA> x(Depth);
  std::vector<TB> w(Depth * Columns), packed(rt::detail::packed_size<Shape>({}));
  std::vector<std::int32_t> want(Columns), got(Columns, 1);
  for (Index i = 0; i < Depth; ++i)
    x[i] = static_cast<TA>(random_below(one_in, i) == 0 ? 1 + random_below(127, ~i) : 0);
  for (Index i = 0; i < Depth * Columns; ++i) {
    w[i] = static_cast<TB>(random_below(256, i) - 128);
    want[i % Columns] += x[i / Columns] * w[i];
  }
  rt::pack<Shape>({}, rt::View<const TB, Columns, 1>(w.data()), packed.data());
  const rt::View<std::int32_t, Columns, 1> out = got.data();
  rt::product<Shape>({1}, rt::View<const TA, Depth, 1>(x.data()),
                     rt::Packed<const typename Shape::B>(packed.data()),
                     [=](auto at, auto sum) { at.store(out, sum); });
  CHECK(got == want);
}

TEST_CASE("a row gives the same sums with no zeros, with some, and with nothing else") {
  const int one_in = GENERATE(1, 6, 60000);
  check_one_row<std::uint8_t, std::int8_t, 1024, 16>(one_in);
  check_one_row<std::uint8_t, std::int8_t, 300, 70>(one_in);
  check_one_row<std::int16_t, std::int16_t, 130, 128>(one_in);
  check_one_row<std::uint8_t, std::int8_t, 30, 32>(one_in);
}

template <class To, class From>
void check_narrowing() {
  constexpr Index size = 200;
  std::vector<From> wide(size);
  std::vector<To> narrow(3 * size, 1);
  for (Index i = 0; i < size; ++i)
    wide[i] =
        static_cast<From>(std::numeric_limits<To>::min() + i * ((1 << 8 * sizeof(To)) - 1) / (size - 1));
  const rt::View<const From, 1> from = wide.data();
  const rt::View<To, 3> to = narrow.data();
  rt::map<To, rt::Axes<size>>({}, [=](auto at) { at.store(to, rt::narrow<To>(at.load(from))); });
  for (Index i = 0; i < 3 * size; ++i) REQUIRE(narrow[i] == (i % 3 == 0 ? wide[i / 3] : 1));
}

TEST_CASE("packing keeps the order, and a store at a small stride leaves what lies between") {
  check_narrowing<std::uint8_t, std::int16_t>();
  check_narrowing<std::int8_t, std::int16_t>();
  check_narrowing<std::uint8_t, std::int32_t>();
  check_narrowing<std::int8_t, std::int32_t>();
  check_narrowing<std::int16_t, std::int32_t>();
}

// The floats around each point at which the result steps up.
template <class To>
int misquantised(float scale, float zero) {
  std::vector<float> x{NAN, INFINITY, -INFINITY, 3e38F, -3e38F, 1e-38F};
  for (int step = -260; step <= 260; ++step) {
    float near = (static_cast<float>(step) + 0.5F) * scale;
    for (int i = 0; i < 3; ++i) near = std::nextafter(near, -INFINITY);
    for (int i = 0; i < 7; ++i) x.push_back(near = std::nextafter(near, INFINITY));
  }
  std::vector<To> got(x.size());
  const rt::View<const float, 1> from = x.data();
  const rt::View<To, 1> to = got.data();
  rt::map<float, rt::Axes<rt::batch>>(
      {std::ssize(x)}, [=](auto at) { at.store(to, rt::quantise<To>(at.load(from), scale, zero)); });
  int wrong = 0;
  for (std::size_t i = 0; i < x.size(); ++i)
    wrong += got[i] != ingot::scalar::cast<To>(std::nearbyint(x[i] / scale) + zero) ? 1 : 0;
  return wrong;
}

TEST_CASE("quantising gives the bytes that dividing would") {
  int wrong = 0;
  for (Index i = 0; i < 2000; ++i) {
    const float fraction = i == 0 ? std::nextafter(2.0F, 0.0F)
                                  : 1 + ingot::scalar::unit_interval<float>(ingot::scalar::random_bits(3, i));
    const float scale = std::ldexp(fraction, random_below(119, i) - 60),
                zero = static_cast<float>(random_below(256, i));
    wrong += misquantised<std::uint8_t>(scale, zero) + misquantised<std::int8_t>(scale, zero - 128);
  }
  CHECK(wrong == 0);
}

}  // namespace
