// f16 and bf16: the scalar conversions against the formats' definitions, and the vector ones against those.
#include <cmath>
#include <limits>
#include <vector>

#include "ingot/kernels/map.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace ingot;

template <Narrow T>
T from_bits(std::uint32_t bits) {
  return __builtin_bit_cast(T, static_cast<std::uint16_t>(bits));
}

template <Narrow T>
std::vector<T> every_number() {
  std::vector<T> numbers(1U << 16U);
  for (std::uint32_t bits = 0; bits < numbers.size(); ++bits) numbers[bits] = from_bits<T>(bits);
  return numbers;
}

// What bits without a sign mean. Infinity's give the power of two that the finite numbers stop short of.
template <Narrow T>
double defined_value(std::uint32_t bits) {
  const int exponent = static_cast<int>(bits >> T::fraction_bits);
  const double fraction = std::ldexp(bits % (1U << T::fraction_bits), -T::fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, 1 - T::bias) : std::ldexp(1 + fraction, exponent - T::bias);
}

// Each tie between two neighbours of T, and the nearest Wide on either side of it, with both signs.
template <Narrow T, class Wide>
std::vector<Wide> around_ties(std::uint32_t first_bits) {
  using Limits = std::numeric_limits<Wide>;
  std::vector<Wide> numbers{0, Limits::max(), Limits::infinity(), Limits::quiet_NaN(),
                            Limits::signaling_NaN()};
  for (std::uint32_t bits = first_bits; bits < T::infinity_bits; ++bits) {
    const auto tie = static_cast<Wide>((defined_value<T>(bits) + defined_value<T>(bits + 1)) / 2);
    for (const Wide x : {std::nextafter(tie, Wide{0}), tie, std::nextafter(tie, Limits::infinity())})
      numbers.insert(numbers.end(), {x, -x});
  }
  return numbers;
}

template <class T>
bool are_same(T a, T b) {
  const auto is_nan = [](T x) { return std::isnan(scalar::cast<double>(x)); };
  return __builtin_memcmp(&a, &b, sizeof a) == 0 || (is_nan(a) && is_nan(b));
}

// How many of a kernel's casts differ from the scalar ones. It runs in rows of 37, so that it has tails.
template <class To, class Lead = float, class From>
int wrong_casts(std::vector<From> from) {
  constexpr Index row = 37;
  from.resize((from.size() + row - 1) / row * row);
  std::vector<To> to(from.size());
  {
    const rt::FlushDenormals as_in_a_call;
    rt::map<Lead, rt::Axes<rt::batch, row>>(
        {.rows = std::ssize(from) / row},
        [x = rt::View<const From, row, 1>(from.data()), y = rt::View<To, row, 1>(to.data())](auto at) {
          at.store(y, rt::cast<To>(at.load(x)));
        });
  }
  int wrong = 0;
  for (std::size_t i = 0; i < from.size(); ++i) wrong += are_same(to[i], scalar::cast<To>(from[i])) ? 0 : 1;
  return wrong;
}

TEMPLATE_TEST_CASE("a narrow float has its defined value, and is the nearest with ties to even", "", f16,
                   bf16) {
  using T = TestType;
  int wrong = 0;
  for (std::uint32_t bits = 0; bits < T::infinity_bits; ++bits) {
    const double value = defined_value<T>(bits);
    const double tie = (value + defined_value<T>(bits + 1)) / 2;
    const bool is_right = static_cast<float>(from_bits<T>(bits)) == value &&
                          static_cast<float>(from_bits<T>(bits | T::sign_bit)) == -value &&
                          T(value).bits == bits && T(-value).bits == (bits | T::sign_bit) &&
                          T(std::nextafter(tie, 0)).bits == bits && T(tie).bits == bits + bits % 2 &&
                          T(std::nextafter(tie, HUGE_VAL)).bits == bits + 1;
    wrong += is_right ? 0 : 1;
  }
  CHECK(wrong == 0);
  CHECK(static_cast<float>(T(-1e300)) == -HUGE_VALF);
  CHECK(T(1e-300).bits == 0);
  CHECK(std::isnan(static_cast<float>(T(std::nan("")))));
}

TEMPLATE_TEST_CASE("kernels cast narrow floats as the scalar rules do", "", f16, bf16) {
  using T = TestType;
  CHECK(wrong_casts<float>(every_number<T>()) == 0);
  CHECK(wrong_casts<float, T>(every_number<T>()) == 0);
  CHECK(wrong_casts<T, double>(every_number<T>()) == 0);
  CHECK(wrong_casts<f16>(every_number<T>()) == 0);
  CHECK(wrong_casts<bf16>(every_number<T>()) == 0);
  CHECK(wrong_casts<std::int8_t, std::int8_t>(every_number<T>()) == 0);
  CHECK(wrong_casts<std::int32_t>(every_number<T>()) == 0);

  CHECK(wrong_casts<T>(around_ties<T, float>(0)) == 0);
  // From a double, the subnormal numbers of bf16 go through denormal floats, which kernels flush.
  CHECK(wrong_casts<T, double>(
            around_ties<T, double>(std::is_same_v<T, bf16> ? 1U << T::fraction_bits : 0)) == 0);
  CHECK(wrong_casts<T>(std::vector<std::int32_t>{0, -3, 2049, 2051, 65520, 0x1010001, -0x1030000}) == 0);
  CHECK(wrong_casts<T>(std::vector<std::uint8_t>{0, 1, 255}) == 0);
}

TEST_CASE("kernels gather, choose and scatter narrow floats") {
  constexpr Index count = 21;
  std::vector<f16> table(2 * count);
  std::vector<f16> moved(2 * count);
  std::vector<std::int32_t> indices(count);
  for (int i = 0; i < 2 * count; ++i) table[i] = f16(i);
  for (int i = 0; i < count; ++i) indices[i] = 2 * (count - 1 - i);
  const rt::View<const std::int32_t, 1> places(indices.data());
  rt::map<f16, rt::Axes<count>>({}, [&](auto at) {
    const auto picked = rt::gather<1>(at, rt::View<const f16, 0>(table.data()), places);
    const auto odd = at.load(rt::View<const f16, 2>(table.data() + 1));
    at.store(rt::View<f16, 2>(moved.data() + 1), rt::where(at.load(places) < 10, f16(-1), picked));
    rt::scatter<1>(at, rt::View<f16, 0>(moved.data()), places, odd);
  });
  for (int i = 0; i < count; ++i) {
    CHECK(moved[2 * i + 1] == f16(indices[i] < 10 ? -1 : indices[i]));
    CHECK(moved[indices[i]] == f16(2 * i + 1));
  }
}

}  // namespace
