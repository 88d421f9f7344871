// Lifted functions against the same header compiled natively.
#include "ir/graph/gradient.hpp"
#include "tests/custom/functions.hpp"
#include "tests/custom/lifted.hpp"
#include "tests/support/catch.hpp"

namespace ingot::test {
namespace {

custom::Lifter& lifter() {
  static const auto shared = custom::make_lifter({.files = {INGOT_SOURCE_DIR "/tests/custom/functions.hpp"}});
  return *shared;
}

// Two columns that hold every pair.
template <class A, class B>
std::pair<std::vector<A>, std::vector<B>> pairs(const std::vector<A>& first, const std::vector<B>& second) {
  std::pair<std::vector<A>, std::vector<B>> columns;
  for (const A a : first) {
    for (const B b : second) {
      columns.first.push_back(a);
      columns.second.push_back(b);
    }
  }
  return columns;
}

template <class T>
bool agree(T found, T expected, double epsilons) {
  if constexpr (std::is_floating_point_v<T>) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(expected)) return std::isnan(found);
    const double allowed = epsilons * Limits::epsilon() * std::max(std::abs(expected), Limits::min());
    if (std::isfinite(expected)) return std::abs(found - expected) <= allowed;
  }
  return found == expected;
}

template <class R, class... A>
void check_values(const std::string& name, R (*native)(A...), double epsilons,
                  const std::vector<std::decay_t<A>>&... columns) {
  Lifted lifted(lifter(), name, columns...);
  REQUIRE(lifted.result.dtype() == dtype_for<R>());
  const std::vector<R> found = lifted.evaluate<R>(lifted.result);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const R expected = native(columns[i]...);
    INFO(fmt::format("{} of{} is {}, not {}", name, (fmt::format(" {}", +columns[i]) + ...), +found[i],
                     +expected));
    CHECK(agree<R>(found[i], expected, epsilons));
  }
}

// Against central differences of the native function, for both arguments.
template <class Native>
void check_gradients(Lifted& lifted, Native native, const std::vector<double>& x,
                     const std::vector<double>& y) {
  constexpr double step = 1e-6;
  const ir::Values slopes =
      gradients(lifted.result, full_like(lifted.result, 1), {lifted.arguments[0], lifted.arguments[1]});
  for (const int which : {0, 1}) {
    const std::vector<double> found = lifted.evaluate<double>(slopes[which]);
    const double dx = which == 0 ? step : 0;
    const double dy = step - dx;
    for (std::size_t i = 0; i < x.size(); ++i) {
      if (std::isnan(native(x[i], y[i]))) continue;
      const double expected = (native(x[i] + dx, y[i] + dy) - native(x[i] - dx, y[i] - dy)) / (2 * step);
      CAPTURE(which, x[i], y[i], found[i], expected);
      CHECK(std::abs(found[i] - expected) <= 1e-6 * (1 + std::abs(expected)));
    }
  }
}

// No pair of these lies on a kink of any function under test.
auto smooth_points() {
  return pairs<double, double>({-2.31, -0.83, -0.17, 0.29, 0.71, 1.37, 2.63},
                               {-1.93, -0.41, 0.53, 1.19, 3.47});
}

TEST_CASE("control flow, names and tables give the native values and slopes") {
  const auto [x, y] = smooth_points();
  for (const auto& [name, native] : {std::pair{"flow::branches", &flow::branches},
                                     {"flow::loops", &flow::loops},
                                     {"flow::cases", &flow::cases},
                                     {"flow::side_effects", &flow::side_effects},
                                     {"flow::singular", &flow::singular},
                                     {"flow::hoisted", &flow::hoisted},
                                     {"::names::constants", &names::constants},
                                     {"names::tables", &names::tables}}) {
    CAPTURE(name);
    check_values(name, native, 4, x, y);
    Lifted lifted(lifter(), name, x, y);
    check_gradients(lifted, native, x, y);
  }
}

TEST_CASE("an arm that is not taken puts no NaN into first or second derivatives") {
  const auto [x, y] = pairs<double, double>({-2, 0, 0.5, 4}, {-1.5, 0, 0.5, 1.5});
  Lifted lifted(lifter(), GENERATE("flow::singular", "flow::hoisted"), x, y);
  const ir::Value ones = full_like(lifted.result, 1);
  for (const ir::Value first : gradients(lifted.result, ones, lifted.arguments)) {
    ir::Values slopes = gradients(first, ones, lifted.arguments);
    slopes.push_back(first);
    for (const ir::Value slope : slopes) {
      for (const double element : lifted.evaluate<double>(slope)) CHECK(std::isfinite(element));
    }
  }
}

TEST_CASE("an arm that is not taken raises no error") {
  const auto [a, b] = pairs<int, int>({-12, 0, 7, 64}, {-40, -3, 0, 2, 5, 99});
  check_values("flow::safe_quotient", &flow::safe_quotient, 0, a, b);
}

TEST_CASE("the arguments' dtypes choose among overloads and templates") {
  const auto chosen = [](auto x) {
    Lifted lifted(lifter(), "names::overloaded", std::vector{x});
    return lifted.evaluate<int>(lifted.result)[0] == names::overloaded(x);
  };
  CHECK(chosen(1.0F));
  CHECK(chosen(1.0));
  CHECK(chosen(std::uint8_t{1}));
  CHECK(chosen(std::int64_t{1}));
  check_values("names::power<3>", &names::power<3, float>, 0, {-1.1F, 2.3F});
  check_values("names::power<3>", &names::power<3, int>, 0, {-4, 5});
  check_values("names::cube", +[](double x) { return names::cube(x); }, 0, {-4.1, 5.2});
}

TEST_CASE("conversions follow C++") {
  const auto [x, n] = pairs<float, int>({-7.9F, -1.1F, 0, 0.4F, 100.7F}, {-7, -1, 0, 5});
  check_values("conversions::mixed", &conversions::mixed, 0, x, n);
  const auto [a, b] = pairs<std::uint8_t, std::int16_t>({0, 55, 56, 255}, {-32768, -1, 0, 300});
  check_values("conversions::narrow", &conversions::narrow, 0, a, b);
  const auto [flag, z] = pairs<bool, float>({false, true}, {-2, -0.5F, 1});
  check_values("conversions::logic", &conversions::logic, 0, flag, z);
}

TEST_CASE("signed and unsigned integers follow C++") {
  const std::vector<std::int64_t> edges{
      0, 1, 3, -2, -77, 65535, 0x7FFFFFFF, 0x80000001LL, INT64_MAX - 1, INT64_MIN + 0x8000000002};
  std::vector<std::int64_t> a;
  std::vector<std::int64_t> b;
  std::vector<int> which;
  for (int operation = 0; operation <= 10; ++operation) {
    const auto [first, second] = pairs(edges, edges);
    a.insert(a.end(), first.begin(), first.end());
    b.insert(b.end(), second.begin(), second.end());
    which.resize(a.size(), operation);
  }
  check_values("conversions::integers<int>", &conversions::integers<int>, 0, a, b, which);
  check_values("conversions::integers<long long>", &conversions::integers<long long>, 0, a, b, which);
  check_values("conversions::integers<std::uint16_t>", &conversions::integers<std::uint16_t>, 0, a, b, which);
  check_values("conversions::integers<unsigned>", &conversions::integers<unsigned>, 0, a, b, which);
  check_values("conversions::integers<std::uint64_t>", &conversions::integers<std::uint64_t>, 0, a, b, which);
}

template <class T>
void check_math() {
  using Limits = std::numeric_limits<T>;
  std::vector<T> points{Limits::quiet_NaN()};
  for (const double size :
       {0.0, 1e-20, 1e-4, 0.3, 0.5, 0.9999, 1.0, 1.0001, 1.24, 1.26, 2.5, 4.0, 1e10, 1e30, HUGE_VAL}) {
    points.insert(points.end(), {static_cast<T>(size), static_cast<T>(-size)});
  }
  const auto [some_x, some_y] =
      pairs<T, T>(points, {-Limits::infinity(), -2, -T{0}, 0, 0.75, Limits::quiet_NaN()});
  std::vector<T> x;
  std::vector<T> y;
  std::vector<int> which;
  for (int function = 0; function < math::count; ++function) {
    x.insert(x.end(), some_x.begin(), some_x.end());
    y.insert(y.end(), some_y.begin(), some_y.end());
    which.resize(x.size(), function);
  }
  check_values("math::function", &math::function<T>, 8, x, y, which);
}

TEST_CASE("<cmath> is accurate, also at its edges") {
  check_math<float>();
  check_math<double>();
  check_values("math::c_names", &math::c_names, 8, {-1.5F, 0.25F});
}

TEST_CASE("<cmath> has the right slopes") {
  const auto [x, y] = smooth_points();
  for (int which = 0; which < math::count; ++which) {
    CAPTURE(which);
    Lifted lifted(lifter(), "math::function", x, y, std::vector(x.size(), which));
    const auto native = [which](double a, double b) { return math::function(a, b, which); };
    check_gradients(lifted, native, x, y);
  }
}

TEST_CASE("odd functions keep their slope at 0") {
  for (const std::string name : {"std::atan", "std::asin", "std::asinh", "std::atanh"}) {
    CAPTURE(name);
    Lifted lifted(lifter(), name, std::vector{0.0});
    const ir::Value slope = gradients(lifted.result, full_like(lifted.result, 1), lifted.arguments)[0];
    CHECK(lifted.evaluate<double>(slope)[0] == 1);
  }
}

}  // namespace
}  // namespace ingot::test
