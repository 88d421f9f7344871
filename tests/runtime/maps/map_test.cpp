// Sites, maps and row reductions: tails, strides, long sums and threads.
#include "ingot/kernels/map.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>
#include <vector>

#include "ingot/kernels/library_math.hpp"
#include "ingot/kernels/transpose.hpp"
#include "tests/support/catch.hpp"

namespace {

using namespace ingot;
using rt::Axes, rt::batch, rt::View;
using std::int16_t, std::int32_t, std::int64_t, std::int8_t;

// Elements that end where an inaccessible page begins.
template <class T>
class Fenced {
 public:
  explicit Fenced(Index size) : page_(sysconf(_SC_PAGESIZE)), bytes_((size * sizeof(T) / page_ + 2) * page_) {
    base_ =
        static_cast<char*>(mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    mprotect(base_ + bytes_ - page_, page_, PROT_NONE);
    data = reinterpret_cast<T*>(base_ + bytes_ - page_) - size;
  }
  ~Fenced() { munmap(base_, bytes_); }
  Fenced(const Fenced&) = delete;
  Fenced& operator=(const Fenced&) = delete;

  T* data;

 private:
  std::size_t page_;
  std::size_t bytes_;
  char* base_;
};

class CountingPool final : public ThreadPool {
 public:
  void run(int count, Task task, void* context) override {
    tasks += count;
    std::vector<std::jthread> workers;
    workers.reserve(count);
    for (int index = 0; index < count; ++index) {
      workers.emplace_back([=] {
        const rt::FlushDenormals not_flushing(0);
        task(context, index);
      });
    }
  }

  int tasks = 0;
};

template <class T = float>
std::vector<T> pattern(Index size) {
  std::vector<T> values(size);
  for (Index i = 0; i < size; ++i) values[i] = static_cast<T>(i * 37 % 101 - 50);
  return values;
}

// Copies from a stride to a dense array and back, with the fence right behind the last element of each.
template <class Lead, class T, auto Extent, Index Stride>
void check_copy(Index rows) {
  const Index count = rt::resolve<Extent>({rows});
  const Index span = (count - 1) * std::abs(Stride) + 1;
  const Index first = Stride < 0 ? span - 1 : 0;
  const Fenced<T> source(span);
  const Fenced<T> dense(count);
  const Fenced<T> back(span);
  std::ranges::copy(pattern<T>(span), source.data);
  const View<const T, Stride> from = source.data + first;
  const View<T, 1> middle = dense.data;
  const View<T, Stride> to = back.data + first;
  rt::map<Lead, Axes<Extent>>({.rows = rows}, [=](auto at) {
    at.store(middle, at.load(from));
    at.store(to, at.load(middle));
  });
  bool same = true;
  for (Index i = 0; i < count; ++i) same = same && dense.data[i] == from.data[i * Stride];
  for (Index i = 0; i < span; ++i) same = same && back.data[i] == (i % Stride == 0 ? source.data[i] : T{});
  CAPTURE(count, Stride);
  CHECK(same);
}

template <Index Length>
void check_softmax(Index rows) {
  std::vector<float> x = pattern(rows * Length);
  std::vector<float> y(x.size());
  const View<const float, Length, 1> in = x.data();
  const View<float, Length, 1> out = y.data();
  rt::map_rows<float, Axes<batch>, Axes<Length>>({.rows = rows}, [=](auto row) {
    auto kept = rt::cache<float>(row);
    const auto top = row.max([&](auto at) { return at.load(in); });
    const auto total = row.sum([&](auto at) {
      const auto weight = rt::exp(at.load(in) - top);
      at.store(kept, weight);
      return weight;
    });
    row.each([&](auto at) { at.store(out, at.load(kept) / total); });
  });
  double worst = 0;
  for (Index row = 0; row < rows; ++row) {
    double total = 0;
    for (Index i = 0; i < Length; ++i) total += std::exp(double{x[row * Length + i]});
    for (Index i = row * Length; i < (row + 1) * Length; ++i)
      worst += std::abs(y[i] - std::exp(double{x[i]}) / total);
  }
  CAPTURE(Length);
  CHECK(worst < 1e-6 * rows);
}

template <class T, Index Rows, Index Columns>
void check_transpose() {
  constexpr Index matrices = 2, size = Rows * Columns;
  const Fenced<T> from(matrices * size);
  const Fenced<T> to(matrices * size);
  std::iota(from.data, from.data + matrices * size, T{1});
  rt::transpose<T, Axes<batch, Rows, Columns>>({.rows = matrices}, View<const T, size, 1, Rows>(from.data),
                                               View<T, size, Columns, 1>(to.data));
  Index wrong = 0;
  for (Index i = 0; i < matrices * size; ++i)
    wrong += to.data[i] != from.data[i / size * size + i % Columns * Rows + i % size / Columns];
  CAPTURE(Rows, Columns);
  CHECK(wrong == 0);
}

}  // namespace

TEMPLATE_TEST_CASE("a transposing copy takes narrow matrices, ragged squares and a last band", "", float,
                   double) {
  check_transpose<TestType, 3, 40>();
  check_transpose<TestType, 16, 16>();
  check_transpose<TestType, 37, 21>();
  check_transpose<TestType, 389, 19>();
}

TEMPLATE_TEST_CASE("loads and stores touch their live lanes alone", "", float, double, int8_t, int16_t,
                   bool) {
  for (Index rows = 1; rows <= 35; ++rows) {
    check_copy<float, TestType, batch, 1>(rows);
    check_copy<int8_t, TestType, batch * 2, 1>(rows);
    check_copy<float, TestType, batch, -3>(rows);
  }
  check_copy<float, TestType, 19, 1>(1);
  check_copy<double, TestType, 10, 1>(1);
  check_copy<float, TestType, 27, -1>(1);
  check_copy<float, TestType, 29, 2>(1);
  check_copy<float, TestType, 22, 4>(1);
  check_copy<float, TestType, 21, 5>(1);
}

TEST_CASE("a map broadcasts, counts positions and adds") {
  constexpr Index rows = 3;
  const std::vector<float> column = pattern(rows);
  std::vector<float> result(2 * rows * 21, 1);
  const View<const float, 0, 1, 0> per_row = column.data();
  const rt::Positions<int64_t, 100, -7, 2> position = 5;
  const View<float, rows * 21, 21, 1> out = result.data();
  rt::map<float, Axes<2, batch, 21>>({.rows = rows}, [=](auto at) {
    at.add(out, rt::where(at.splat(true), at.load(per_row) * rt::cast<float>(at.load(position)), 0.0F));
  });
  for (Index i = 0; i < std::ssize(result); ++i) {
    const Index row = i / 21 % rows;
    const Index counted = 5 + i / 21 / rows * 100 - 7 * row + i % 21 * 2;
    REQUIRE(result[i] == 1 + column[row] * static_cast<float>(counted));
  }
}

TEST_CASE("extents and strides may come from the table of sizes") {
  constexpr rt::Size height = rt::Size::in_table(0, 3);
  constexpr rt::Size width = rt::Size::in_table(1, 40);
  const Index table[] = {GENERATE(1, 3), GENERATE(1, 8, 19, 40)};
  const rt::Scope scope{.table = table};
  const Index count = table[0] * table[1];
  const Fenced<float> x(count);
  const Fenced<float> transposed(count);
  std::ranges::copy(pattern(count), x.data);
  const View<const float, width, 1> from{x.data, scope};
  const View<float, 1, height> to{transposed.data, scope};
  rt::map<float, Axes<height, width>>(scope, [=](auto at) { at.store(to, at.load(from)); });
  for (Index i = 0; i < count; ++i)
    REQUIRE(transposed.data[i % table[1] * table[0] + i / table[1]] == x.data[i]);
}

// A bias's gradient under a mean is such a sum, and GCC 12 has hung on it.
TEST_CASE("wide columns sum one repeated value, a varying number of times") {
  constexpr Index columns = 128;
  const Index table[] = {GENERATE(0, 1, 7)};
  const float term = 0.25F;
  std::vector<float> sums(columns, 1);
  const View<const float, 0, 0> from = &term;
  const View<float, 1, 0> to = sums.data();
  rt::map_columns<float, Axes<columns>, Axes<rt::Size::in_table(0, 7) * 2>>(
      {.table = table}, [=](auto row) { row.add(to, row.sum([&](auto at) { return at.load(from); })); });
  CHECK(sums == std::vector<float>(columns, 1 + 2 * term * static_cast<float>(table[0])));
}

TEST_CASE("gathers and scatters follow an index for each row or each lane") {
  constexpr Index rows = 19;
  const std::vector<float> table = pattern(4 * 5);
  const Fenced<int32_t> chosen(rows);
  for (Index row = 0; row < rows; ++row) chosen.data[row] = row * row % 4;
  std::vector<float> by_row(table.size());
  std::vector<float> by_lane(table.size());
  rt::map_in_order<float, Axes<batch, 5>>({.rows = rows}, [&](auto at) {
    const View<const int32_t, 1, 0> indices = chosen.data;
    const auto value = rt::gather<5>(at, View<const float, 0, 1>(table.data()), indices);
    rt::scatter_add<5>(at, View<float, 0, 1>(by_row.data()), indices, value);
  });
  rt::map_in_order<float, Axes<5, batch>>({.rows = rows}, [&](auto at) {
    const View<const int32_t, 0, 1> indices = chosen.data;
    const auto value = rt::gather<5>(at, View<const float, 1, 0>(table.data()), indices);
    rt::scatter_add<5>(at, View<float, 1, 0>(by_lane.data()), indices, value);
  });
  std::vector<float> expected(table.size());
  for (Index i = 0; i < rows * 5; ++i)
    expected[chosen.data[i / 5] * 5 + i % 5] += table[chosen.data[i / 5] * 5 + i % 5];
  CHECK(by_row == expected);
  CHECK(by_lane == expected);
}

TEST_CASE("only live lanes raise faults, and the smallest id is kept") {
  std::vector<int8_t> divisors(19, 1);
  rt::Faults faults;
  const rt::Scope scope{.rows = 19, .faults = &faults};
  const View<const int8_t, 1> view = divisors.data();
  const auto require_nonzero = [&](int id) {
    rt::map<float, Axes<batch>>(scope, [=](auto at) { at.require(at.load(view) != int8_t{0}, scope, id); });
    return faults.first();
  };
  CHECK(require_nonzero(0) == -1);
  divisors.back() = 0;
  CHECK(require_nonzero(4) == 4);
  CHECK(require_nonzero(2) == 2);
  CHECK(require_nonzero(3) == 2);
}

TEST_CASE("softmax is right for short, ragged and long rows") {
  check_softmax<1>(3);
  check_softmax<3>(3);
  check_softmax<10>(3);
  check_softmax<64>(3);
  check_softmax<1001>(3);
}

TEMPLATE_TEST_CASE("rows and columns reduce alike", "", float, double, int8_t, int64_t) {
  using T = TestType;
  const Index rows = GENERATE(1, 7, 70);
  const std::vector<T> x = pattern<T>(3 * 18 * rows);  // [rows, 3, 18], of which the last is kept
  std::vector<T> expected;
  for (Index kept = 0; kept < 18; ++kept) {
    std::vector<T> terms;
    terms.reserve(3 * rows);
    for (Index i = 0; i < 3 * rows; ++i) terms.push_back(x[i % rows * 54 + i / rows * 18 + kept]);
    expected.insert(expected.end(), {std::accumulate(terms.begin(), terms.end(), T{0}),
                                     std::ranges::max(terms), std::ranges::min(terms)});
  }
  std::vector<T> actual(expected.size());
  const auto body = [&](auto row) {
    const auto term = [&](auto at) { return at.load(View<const T, 1, 18, 54>(x.data())); };
    row.store(View<T, 3, 0, 0>(actual.data()), row.sum(term));
    row.store(View<T, 3, 0, 0>(actual.data() + 1), row.max(term));
    row.store(View<T, 3, 0, 0>(actual.data() + 2), row.min(term));
  };
  rt::map_rows<float, Axes<18>, Axes<3, batch>>({.rows = rows}, body);
  CHECK(actual == expected);
  std::ranges::fill(actual, T{0});
  rt::map_columns<float, Axes<18>, Axes<3, batch>>({.rows = rows}, body);
  CHECK(actual == expected);
}

TEST_CASE("max and min find a NaN anywhere") {
  for (Index place = 0; place < 37; ++place) {
    std::vector<float> x = pattern(37);
    x[place] = NAN;
    float found[2] = {};
    rt::map_rows<float, Axes<>, Axes<37>>({}, [&](auto row) {
      row.store(View<float, 0>(found), row.max([&](auto at) { return at.load(View<float, 1>(x.data())); }));
    });
    rt::map_columns<float, Axes<1>, Axes<37>>({}, [&](auto row) {
      row.store(View<float, 1, 0>(found + 1),
                row.min([&](auto at) { return at.load(View<float, 0, 1>(x.data())); }));
    });
    CHECK((std::isnan(found[0]) && std::isnan(found[1])));
  }
}

TEST_CASE("a column's cache keeps masks and values for each lane") {
  const std::vector<float> x = pattern(4 * 19);
  std::vector<float> y(x.size());
  rt::map_columns<float, Axes<19>, Axes<2, 2>>({}, [&](auto row) {
    auto value = rt::cache<float>(row);
    auto positive = rt::cache<bool>(row);
    row.each([&](auto at) {
      at.store(value, at.load(View<const float, 1, 38, 19>(x.data())));
      at.store(positive, rt::cast<double>(at.load(value)) > 0.0);
    });
    row.each([&](auto at) {
      at.store(View<float, 1, 38, 19>(y.data()), rt::where(at.load(positive), at.load(value), 0.0F));
    });
  });
  CHECK(std::ranges::equal(x, y, [](float in, float out) { return out == std::max(in, 0.0F); }));
}

TEST_CASE("a sum of twenty million terms stays accurate") {
  float total = 0;
  rt::map_rows<float, Axes<>, Axes<batch>>({.rows = 20'000'001}, [&](auto row) {
    row.store(View<float, 0>(&total), row.sum([](auto at) { return at.splat(0.1F); }));
  });
  CHECK(std::abs(total / (20'000'001 * double{0.1F}) - 1) < 1e-6);
}

TEST_CASE("threads share a large kernel, visit each element once, and leave a small one alone") {
  CountingPool pool;
  std::vector<int32_t> visits(100'003);
  const View<int32_t, 1> view = visits.data();
  const auto visit = [=](auto at) { at.add(view, at.splat(1)); };
  rt::map<int32_t, Axes<batch>>({.rows = 100'003, .threads = {3, &pool}}, visit);
  CHECK(pool.tasks == 3);
  rt::map<int32_t, Axes<100'003>>({.threads = {2, nullptr}}, visit);
  rt::map_in_order<int32_t, Axes<100'003>>({.threads = {2, &pool}}, visit);
  CHECK(std::ranges::count(visits, 3) == 100'003);
  rt::map<int32_t, Axes<batch>>({.rows = 100, .threads = {3, &pool}}, visit);
  CHECK(pool.tasks == 3);
}

TEST_CASE("workers take the caller's denormal mode, which is then restored") {
  const auto flushes = [] {
    const volatile float smallest = std::numeric_limits<float>::min();
    const volatile float half = smallest / 2;
    return half == 0;
  };
  CountingPool pool;
  bool flushed[2] = {};
  {
    const rt::FlushDenormals guard;
    rt::parallel({2, &pool}, 2, [&](int part) { flushed[part] = flushes(); });
  }
  CHECK((flushed[0] && flushed[1]));
  CHECK_FALSE(flushes());
}
