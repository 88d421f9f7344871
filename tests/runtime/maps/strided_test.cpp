// The kernels over run-time views, against loops over every index.
#include "ingot/strided.hpp"

#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "tests/support/catch.hpp"

namespace {

using namespace ingot;
using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint8_t;
using strided::View;
using c64 = std::complex<float>;
using c128 = std::complex<double>;

constexpr auto identity = [](auto x) { return x; };

// Each element's address, in row-major order.
template <class T>
std::vector<T*> elements(const View<T>& view) {
  std::vector<T*> found{view.data};
  for (int axis = 0; axis < view.shape.rank(); ++axis) {
    std::vector<T*> longer;
    for (T* start : found) {
      for (Index i = 0; i < view.shape[axis]; ++i) longer.push_back(start + i * view.strides[axis]);
    }
    found = longer;
  }
  return found;
}

template <class T>
struct Buffer {
  Buffer() {
    for (int i = 0; i < 2000; ++i) {
      if constexpr (std::is_arithmetic_v<T>) {
        values[i] = static_cast<T>(i * 37 % 11);
      } else {
        values[i] = T(i * 37 % 11, i % 5);
      }
    }
  }

  // [2, 3, 67]: dense, transposed, reversed, or with gaps.
  View<T> view(int layout) {
    const strided::PerAxis strides[] = {{201, 67, 1}, {1, 2, 6}, {-201, 67, -1}, {500, -140, 2}};
    return {values + 1000, {2, 3, 67}, strides[layout]};
  }

  T values[2000];
};

bool refused(Status status, const char* cause) {
  return !status && std::string(status.message()).find(cause) != std::string::npos;
}

template <class T, class Op, class Combine>
void check_reductions(Op op, Combine combine) {
  Buffer<T> source;
  for (int choice = 0; choice < 4 * 8; ++choice) {
    const View<T> in = source.view(choice / 8);
    T results[402] = {};
    View<T> out(results, in.shape);
    View<T> spread = out;
    for (int axis = 0; axis < 3; ++axis) {
      if ((choice >> axis & 1) == 0) continue;
      out.shape[axis] = 1;
      spread.strides[axis] = 0;
    }
    REQUIRE(strided::reduce_into(out, in, op));

    T expected[402] = {};
    std::set<Index> started;
    const std::vector<T*> terms = elements(in);
    const std::vector<T*> places = elements(spread);
    for (std::size_t i = 0; i < terms.size(); ++i) {
      T& total = expected[places[i] - results];
      total =
          started.insert(places[i] - results).second ? *terms[i] : static_cast<T>(combine(total, *terms[i]));
    }
    CAPTURE(choice);
    CHECK(std::ranges::equal(results, expected));
  }
}

}  // namespace

TEMPLATE_TEST_CASE("strided kernels take every dtype in every layout", "", float, double, int8_t, uint8_t,
                   int16_t, int32_t, int64_t, bool, c64, c128) {
  using T = TestType;
  const auto function = [](auto a, auto b) {
    if constexpr (std::is_same_v<T, bool>) {
      return a != b;
    } else {
      return a * b - a;
    }
  };
  Buffer<T> a;
  Buffer<T> b;
  for (int layouts = 0; layouts < 16; ++layouts) {
    Buffer<T> actual;
    Buffer<T> expected;
    const View<T> left = a.view(layouts % 4);
    const View<T> right(b.values + 3, {3, 67});
    REQUIRE(strided::zip_into(actual.view(layouts / 4), left, right, function));
    const std::vector<T*> from = elements(left);
    const std::vector<T*> to = elements(expected.view(layouts / 4));
    for (std::size_t i = 0; i < to.size(); ++i)
      *to[i] = static_cast<T>(function(*from[i], right.data[i % 201]));
    CAPTURE(layouts);
    CHECK(std::ranges::equal(actual.values, expected.values));
  }
  if constexpr (!std::is_same_v<T, bool>) check_reductions<T>(strided::sum, std::plus{});
  if constexpr (std::is_arithmetic_v<T>) {
    check_reductions<T>(strided::max, std::ranges::max);
    check_reductions<T>(strided::min, std::ranges::min);
  }
}

TEST_CASE("a strided map may change the type, and work on complex numbers") {
  const c64 z[] = {{3, 4}, {-5e25F, 12e25F}, {0.5F, -2}};
  double size[3] = {};
  REQUIRE(strided::map_into(View(size, {3}), View(z, {3}),
                            [](auto x) { return strided::cast<double>(strided::abs(x)); }));
  c64 turned[3];
  REQUIRE(strided::map_into(View(turned, {3}), View(z, {3}),
                            [](auto x) { return strided::exp(strided::conj(x) / x); }));
  for (int i = 0; i < 3; ++i) {
    const c128 exact = z[i];
    CHECK(size[i] == Approx(std::abs(exact)).epsilon(1e-6));
    CHECK(std::abs(c128(turned[i]) - std::exp(std::conj(exact) / exact)) < 1e-6);
  }
}

TEST_CASE("a destination is refused exactly when it shares an element, unless it is the input itself") {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) { return low + static_cast<Index>(random() % (high - low + 1)); };
  float memory[200] = {};
  for (int trial = 0; trial < 2000; ++trial) {
    const strided::PerAxis shape{pick(2, 4), pick(2, 4)};
    const View out(memory + pick(95, 105), shape, {pick(-9, 9), pick(-9, 9)});
    const View in = trial % 10 == 0 ? out : View(memory + pick(95, 105), shape, {pick(-9, 9), pick(-9, 9)});
    const std::vector<float*> written = elements(out);
    const std::vector<float*> read = elements(in);
    const bool distinct = std::set(written.begin(), written.end()).size() == written.size();
    const bool apart = std::ranges::find_first_of(written, read) == written.end();
    REQUIRE(static_cast<bool>(strided::map_into(out, in, identity)) ==
            (distinct && (apart || read == written)));
  }
}

TEST_CASE("a refused strided call names the cause and writes nothing") {
  float x[6] = {1, 2, 3, 4, 5, 6};
  float y[6] = {};
  CHECK(refused(strided::map_into(View(x + 1, {5}), View(x, {5}), identity), "overlaps an input"));
  CHECK(refused(strided::reduce_into(View(x, {2, 1}), View(x, {2, 3}), strided::sum), "overlaps an input"));
  CHECK(refused(strided::map_into(View(x, {2}), View(reinterpret_cast<uint8_t*>(x) + 7, {2}),
                                  [](auto v) { return strided::cast<float>(v); }),
                "overlaps an input"));
  CHECK(refused(strided::map_into(View(x, {3}, {0}), View(y, {3}), identity), "twice"));
  CHECK(refused(strided::map_into(View(x, {2, 3}), View(y, {2}), identity), "broadcast"));
  CHECK(refused(strided::reduce_into(View(x, {2}), View(y, {2, 3}), strided::sum), "1 for each axis"));
  CHECK(refused(strided::map_into(View(x, {2, 3}, {1}), View(y, {}), identity), "one stride"));
  CHECK(refused(strided::map_into(View(x, {-1}), View(y, {}), identity), "negative extent"));
  CHECK(refused(strided::map_into(View(x, {1, 1, 1, 1, 1, 1, 1, 1, 1}), View(y, {}), identity), "8 axes"));
  CHECK(refused(strided::map_into(View(x, {1}), View<float>(nullptr, {1}), identity), "null"));
  CHECK(refused(strided::reduce_into(View(x, {2, 1}), View(y, {2, 0}), strided::max), "at least one"));
  CHECK(std::vector(x, x + 6) == std::vector<float>{1, 2, 3, 4, 5, 6});
}

TEST_CASE("strided kernels take empty views, scalars and very long sums") {
  float x[2] = {7, 7};
  const float tenth = 0.1F;
  CHECK(strided::map_into(View(x, {0, 2}), View(&tenth, {}), identity));
  CHECK(x[0] == 7);
  REQUIRE(strided::reduce_into(View(x, {2, 1}), View<float>(nullptr, {2, 0}), strided::sum));
  CHECK((x[0] == 0 && x[1] == 0));
  REQUIRE(strided::reduce_into(View(x, {}), View(&tenth, {2000, 2000}, {0, 0}), strided::sum));
  CHECK(std::abs(x[0] / (4e6 * tenth) - 1) < 1e-6);
}

TEST_CASE("threads share a strided kernel's work, and give what one gives") {
  const Index rows = GENERATE(1, 2, 3, 700, 70'001), columns = 210'003 / rows;
  const Threads threads{GENERATE(2, 5)};
  std::vector<int32_t> x(rows * columns);
  std::iota(x.begin(), x.end(), -1000);
  const View backwards(&x.back(), {columns, rows}, {-1, -columns});
  const auto results = [&](Threads given) {
    std::vector<int32_t> all(x.size() + rows + columns + 1);
    int32_t* reduced = all.data() + x.size();
    CHECK(strided::zip_into(
        View(all.data(), {columns, rows}), backwards, View(x.data(), {rows}),
        [](auto a, auto b) { return strided::bit_xor(a, b); }, given));
    CHECK(strided::reduce_into(View(reduced, {rows}), backwards, strided::sum, given));
    CHECK(strided::reduce_into(View(reduced + rows, {columns, 1}), backwards, strided::min, given));
    CHECK(strided::reduce_into(View(&all.back(), {}), backwards, strided::max, given));
    CHECK(all.back() == x.back());
    return all;
  };
  CHECK((results(threads) == results({})));
}
