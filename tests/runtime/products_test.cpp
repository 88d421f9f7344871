// Dense, routed and sparse products against plain loops. Operands are small whole numbers, so every order of
// summation gives the same floats; integers span their whole range, and wrap.
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <vector>

#include "ingot/kernels/pack.hpp"
#include "ingot/kernels/product.hpp"
#include "ingot/kernels/routed.hpp"
#include "ingot/kernels/sparse_outer.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace rt = ingot::rt;
using ingot::Index;
using rt::Axes;
using rt::batch;
using rt::Product;
using rt::Sparse;
using rt::View;
using i8 = std::int8_t;
using u8 = std::uint8_t;
using i16 = std::int16_t;
using i32 = std::int32_t;
using i64 = std::int64_t;

// Another size that varies. The checks give it the same value as the batch, through the table.
constexpr rt::Size length = rt::Size::in_table(0, 200);

Index value_of(const rt::Size& size, Index rows) {
  return size.factor * (size.times_rows ? rows : 1) * (size.entry == length.entry ? rows : 1);
}

// Runs the parts backwards, so that results cannot rest on their order.
struct ReversePool final : ingot::ThreadPool {
  void run(int count, Task task, void* context) override {
    parts += count;
    while (count-- > 0) task(context, count);
  }

  int parts = 0;
};

template <class T>
std::vector<T> random_values(Index count, Index stream) {
  std::vector<T> values(count);
  for (Index i = 0; i < count; ++i) {
    const i64 bits = ingot::scalar::random_bits(stream, i);
    values[i] = static_cast<T>(std::is_integral_v<T> ? bits : bits % 4);
  }
  return values;
}

std::vector<i32> random_indices(Index count, i32 low, i32 end) {
  std::vector<i32> indices = random_values<i32>(count, 9);
  for (i32& index : indices) index = low + static_cast<i32>(static_cast<std::uint32_t>(index) % (end - low));
  return indices;
}

template <class T>
void add_product(T& sum, T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    sum = ingot::scalar::add(sum, ingot::scalar::mul(a, b));
  } else {
    sum += a * b;
  }
}

// The offset of each element of some axes, in row-major order.
using Offsets = std::vector<Index>;

template <class Extents>
Offsets offsets_of(const rt::Size* strides, Index rows) {
  Offsets offsets{0};
  for (int axis = 0; axis < Extents::rank; ++axis) {
    Offsets longer;
    for (const Index outer : offsets) {
      for (Index i = 0; i < value_of(Extents::extents[axis], rows); ++i)
        longer.push_back(outer + i * value_of(strides[axis], rows));
    }
    offsets = longer;
  }
  return offsets;
}

// Random elements over three groups of axes, with none to spare on either side.
template <class T>
struct Tensor {
  Tensor(const Offsets& outer, const Offsets& middle, const Offsets& inner, Index stream)
      : groups{outer, middle, inner} {
    Index end = 1;
    for (const Offsets& group : groups) {
      origin -= *std::min_element(group.begin(), group.end());
      end += *std::max_element(group.begin(), group.end());
    }
    values = random_values<T>(origin + end, stream);
  }

  T* data() { return values.data() + origin; }
  T& operator()(Index i, Index j, Index k) { return data()[groups[0][i] + groups[1][j] + groups[2][k]]; }
  [[nodiscard]] Index size(int group) const { return static_cast<Index>(groups[group].size()); }

  Offsets groups[3];
  Index origin = 0;
  std::vector<T> values;
};

template <class T, class Outer, class Middle, class Inner>
Tensor<T> tensor(const rt::Size* strides, Index rows, Index stream) {
  return {offsets_of<Outer>(strides, rows), offsets_of<Middle>(strides + Outer::rank, rows),
          offsets_of<Inner>(strides + Outer::rank + Middle::rank, rows), stream};
}

template <class TC, class TA, class TB>
std::vector<TC> plus_product(Tensor<TC> c, Tensor<TA>& a, Tensor<TB>& b) {
  for (Index matrix = 0; matrix < c.size(0); ++matrix) {
    for (Index step = 0; step < b.size(1); ++step) {
      for (Index column = 0; column < c.size(2); ++column) {
        const TC factor = b(matrix, step, column);
        for (Index row = 0; row < c.size(1); ++row)
          add_product<TC>(c(matrix, row, column), a(matrix, row, step), factor);
      }
    }
  }
  return c.values;
}

template <auto... Values>
struct Strides {
  template <class T>
  using Of = View<T, Values...>;
  static constexpr const rt::Size* values = Of<void>::strides;

  template <class T>
  static Of<T> view(T* data, rt::Sizes sizes) {
    if constexpr (Of<T>::is_fixed) {
      return data;
    } else {
      return {data, sizes};
    }
  }
};

template <class Shape>
std::vector<typename Shape::B> pack_buffer(rt::Sizes sizes) {
  return random_values<typename Shape::B>(Shape::Stack::count(sizes) * rt::detail::packed_size<Shape>(sizes),
                                          4);
}

enum class Operand { in_place, packed };

// The epilogue adds, so a vector that is finished twice, or never, shows. Returns the parts given to threads.
template <class Shape, class A, class B, class C, Operand How>
int check_product(std::initializer_list<Index> batches = {1}) {
  using TA = typename Shape::A;
  using TB = typename Shape::B;
  using TC = typename Shape::C;
  using Stack = typename Shape::Stack;
  using Depth = typename Shape::Depth;
  ReversePool pool;
  for (const Index rows : batches) {
    CAPTURE(rows, Shape::columns.factor);
    const rt::Scope scope{.rows = rows, .threads = {3, &pool}, .table = &rows};
    auto a = tensor<TA, Stack, typename Shape::Rows, Depth>(A::values, rows, 1);
    auto b = tensor<TB, Stack, Depth, Axes<Shape::columns>>(B::values, rows, 2);
    auto c = tensor<TC, Stack, typename Shape::Rows, Axes<Shape::columns>>(C::values, rows, 3);
    const auto expected = plus_product(c, a, b);
    const auto left = A::template view<const TA>(a.data(), scope);
    const auto right = B::template view<const TB>(b.data(), scope);
    const auto out = C::view(c.data(), scope);
    const auto add = [=](auto at, auto sum) { at.add(out, sum); };
    if constexpr (How == Operand::packed) {
      auto packed = pack_buffer<Shape>(scope);
      rt::pack<Product<TA, TB, TC, Stack, Axes<>, Depth, Shape::columns>>(scope, right, packed.data());
      rt::product<Shape>(scope, left, rt::Packed<const typename Shape::B>(packed.data()), add);
    } else {
      rt::product<Shape>(scope, left, right, add);
    }
    CHECK((c.values == expected));
  }
  return pool.parts;
}

template <class Stack, class Rows, class Depth, auto Columns>
using F32 = Product<float, float, float, Stack, Rows, Depth, Columns>;

// Row-major A times the transpose of a row-major matrix, as in a dense layer.
template <class TA, class TB, class TC, Index Depth, Index Columns>
int check_dense(std::initializer_list<Index> batches) {
  return check_product<Product<TA, TB, TC, Axes<>, Axes<batch>, Axes<Depth>, Columns>, Strides<Depth, 1>,
                       Strides<1, Depth>, Strides<Columns + 1, 1>, Operand::packed>(batches);
}

template <class T, Index Buckets, Index Depth, Index Columns>
int check_routed(std::initializer_list<Index> batches) {
  using Shape = Product<T, T, T, Axes<Buckets>, Axes<batch>, Axes<Depth>, Columns>;
  ReversePool pool;
  for (const Index rows : batches) {
    CAPTURE(rows, Buckets);
    const rt::Scope scope{.rows = rows, .threads = {3, &pool}};
    const auto route = random_indices(rows, 0, Buckets);
    const auto a = random_values<T>(rows * Depth, 1);
    const auto g = random_values<T>(rows * Columns, 2);
    auto b = random_values<T>(Buckets * Depth * Columns, 3);
    auto c = g;
    auto expected_b = b;
    auto expected_c = c;
    for (Index row = 0; row < rows; ++row) {
      for (Index i = 0; i < Depth * Columns; ++i) {
        const Index weight = route[row] * Depth * Columns + i;
        const Index result = row * Columns + i % Columns;
        add_product(expected_c[result], a[row * Depth + i / Columns], b[weight]);
        add_product(expected_b[weight], a[row * Depth + i / Columns], g[result]);
      }
    }
    std::vector<i32> scratch(rows);
    auto packed = pack_buffer<Shape>(scope);
    const View<const T, Depth, 1> left = a.data();
    const View<T, Depth * Columns, Columns, 1> weights = b.data();
    const View<T, Columns, 1> out = c.data();
    rt::pack<Shape>(scope, weights, packed.data());
    rt::routed_product<Shape>(scope, route.data(), scratch.data(), left, packed.data(),
                              [=](auto at, auto sum) { at.add(out, sum); });
    rt::routed_outer<Shape>(scope, route.data(), scratch.data(), left, View<const T, Columns, 1>(g.data()),
                            weights);
    CHECK((c == expected_c));
    CHECK((b == expected_b));
  }
  return pool.parts;
}

enum class Weights { ones, given };

// Runs the product on the table in place and packed, and then the outer product into both.
template <class Shape, class Table, Weights Kind>
int check_sparse(std::initializer_list<Index> batches) {
  using T = typename Shape::Element;
  constexpr Index columns = Shape::columns;
  ReversePool pool;
  for (const Index rows : batches) {
    CAPTURE(rows, columns);
    const rt::Scope scope{.rows = rows, .threads = {3, &pool}};
    auto indices = random_indices(rows * Shape::slots, -Shape::features, Shape::features);
    for (i32& index : indices) index = std::max(index, -1);
    const auto given = random_values<T>(rows * Shape::slots, 1);
    const auto g = random_values<T>(rows * columns, 2);
    auto table = tensor<T, Axes<>, Axes<Shape::features>, Axes<columns>>(Table::values, rows, 3);
    auto expected_table = table;
    auto expected = g;
    for (Index slot = 0; slot < rows * Shape::slots; ++slot) {
      const T value = Kind == Weights::given ? given[slot] : T{1};
      for (Index column = 0; column < columns && indices[slot] >= 0; ++column) {
        const Index result = slot / Shape::slots * columns + column;
        add_product(expected[result], value, table(0, indices[slot], column));
        add_product(expected_table(0, indices[slot], column), value, g[result]);
      }
    }
    std::conditional_t<Kind == Weights::given, const T*, rt::Absent> values{};
    if constexpr (Kind == Weights::given) values = given.data();
    std::vector<i32> scratch(rows * Shape::outer_scratch);
    const auto product_with = [&](auto source) {
      auto c = g;
      const View<T, columns, 1> out = c.data();
      rt::sparse_product<Shape>(scope, indices.data(), values, scratch.data(), source,
                                [=](auto at, auto sum) { at.add(out, sum); });
      return c;
    };
    const typename Table::template Of<T> view = table.data();
    std::vector<T> packed(Shape::features * rt::detail::round_up(columns, 64 / sizeof(T)));
    rt::pack_table<Shape>(scope, view, packed.data());
    CHECK((product_with(view) == expected));
    CHECK((product_with(rt::Packed<const T>(packed.data())) == expected));
    const auto add_to = [&](auto target) {
      rt::sparse_outer<Shape>(scope, indices.data(), values, scratch.data(),
                              View<const T, columns, 1>(g.data()), target);
    };
    add_to(view);
    CHECK((table.values == expected_table.values));
    // The packed table starts as the plain one did, so it ends as that is now.
    add_to(packed.data());
    for (Index i = 0; i < Shape::features * columns; ++i) table(0, i / columns, i % columns) = T{0};
    rt::unpack_table<Shape>(scope, packed.data(), view);
    CHECK((table.values == expected_table.values));
  }
  return pool.parts;
}

}  // namespace

TEST_CASE("a packed product covers every remainder of rows, depth and columns") {
  check_dense<float, float, float, 37, 100>({1, 2, 3, 5, 6, 7, 13, 131});
  check_dense<float, float, float, 32, 10>({1, 4, 7, 8, 21});
  check_dense<float, float, float, 1, 1>({1, 9});
  check_dense<double, double, double, 19, 43>({1, 11});
}

TEST_CASE("operands are read in place at any strides") {
  check_product<F32<Axes<>, Axes<35>, Axes<batch>, 83>, Strides<1, 35>, Strides<83, 1>, Strides<83, 1>,
                Operand::in_place>({1, 9});
  check_product<F32<Axes<2, batch>, Axes<7>, Axes<5>, 3>, Strides<0, -40, -1, 7>, Strides<-15, 0, -3, 1>,
                Strides<1, 42, 2, 14>, Operand::in_place>({1, 3});
  check_product<F32<Axes<>, Axes<>, Axes<>, 20>, Strides<>, Strides<1>, Strides<-1>, Operand::in_place>();
}

TEST_CASE("a single row takes several panels at once, and those that are left over") {
  check_product<F32<Axes<>, Axes<1>, Axes<9>, 213>, Strides<0, 1>, Strides<213, 1>, Strides<0, 1>,
                Operand::packed>();
  check_product<F32<Axes<2>, Axes<>, Axes<2, 3>, 150>, Strides<8, 4, 1>, Strides<900, 450, 150, 1>,
                Strides<150, 1>, Operand::in_place>();
  check_product<Product<u8, i8, i32, Axes<>, Axes<>, Axes<10>, 140>, Strides<1>, Strides<140, 1>, Strides<1>,
                Operand::packed>();
  CHECK(check_product<F32<Axes<>, Axes<>, Axes<1000>, 1100>, Strides<1>, Strides<1100, 1>, Strides<1>,
                      Operand::in_place>() == 3);
}

TEST_CASE("packing takes any strides") {
  check_product<F32<Axes<batch, 2>, Axes<5>, Axes<3, 18>, 21>, Strides<540, 270, 54, 18, 1>,
                Strides<3000, -1500, 20, 1, 60>, Strides<210, 105, 21, 1>, Operand::packed>({2});
  check_product<F32<Axes<>, Axes<3>, Axes<9>, 70>, Strides<9, 1>, Strides<-71, 1>, Strides<70, 1>,
                Operand::packed>();
  check_product<F32<Axes<>, Axes<3>, Axes<9>, 18>, Strides<9, 1>, Strides<2, -20>, Strides<18, 1>,
                Operand::packed>();
}

TEST_CASE("a convolution and its weight gradient are products over several axes") {
  check_product<F32<Axes<>, Axes<batch, 3, 14>, Axes<3, 3>, 16>, Strides<80, 16, 1, 16, 1>, Strides<3, 1, 9>,
                Strides<672, 224, 16, 1>, Operand::packed>({1, 2});
  check_product<F32<Axes<>, Axes<batch, 5, 5>, Axes<3, 6>, 64>, Strides<98, 14, 2, 14, 1>,
                Strides<384, 64, 1>, Strides<1600, 320, 64, 1>, Operand::in_place>({1, 3});
  check_product<F32<Axes<>, Axes<3, 12>, Axes<batch, 5, 5>, 32>, Strides<28, 1, 196, 28, 4>,
                Strides<800, 160, 32, 1>, Strides<384, 32, 1>, Operand::in_place>({1, 4});
  check_product<F32<Axes<>, Axes<2, batch>, Axes<4>, 5>, Strides<4, 8, 1>, Strides<5, 1>, Strides<5, 10, 1>,
                Operand::in_place>({1, 11});
}

TEST_CASE("any axis and any stride of a product may vary") {
  // Attention's scores, and then their product with the values.
  check_product<F32<Axes<2>, Axes<length>, Axes<5>, length>, Strides<5, 10, 1>, Strides<5, 1, 10>,
                Strides<length * 200, length, 1>, Operand::packed>({1, 7, 8, 9, 17, 33, 70});
  check_product<F32<Axes<2>, Axes<length>, Axes<length>, 20>, Strides<length * 200, length, 1>,
                Strides<20, 40, 1>, Strides<20, 40, 1>, Operand::in_place>({1, 7, 33});
  // A convolution over a picture of any width.
  check_product<F32<Axes<>, Axes<3, length>, Axes<3, 6>, 16>, Strides<length * 6, 2, length * 6, 1>,
                Strides<96, 16, 1>, Strides<length * 16, 16, 1>, Operand::packed>({1, 5, 13});
}

TEST_CASE("deep products are summed in blocks") {
  check_dense<float, float, float, 8209, 17>({1, 9});
  check_product<F32<Axes<>, Axes<3>, Axes<2, batch, 3>, 4>, Strides<1, 3, 18, 6>, Strides<4, 24, 8, 1>,
                Strides<4, 1>, Operand::in_place>({1, 6000});
  // A weight's gradient, whose transposed rows go in several chunks.
  check_product<F32<Axes<>, Axes<281>, Axes<batch>, 20>, Strides<1, 281>, Strides<20, 1>, Strides<20, 1>,
                Operand::in_place>({3, 700});
}

TEST_CASE("integer products are exact, and wrap") {
  check_dense<u8, i8, i32, 64, 70>({1, 9});
  check_dense<i8, u8, i32, 7, 5>({3});
  check_dense<i8, i8, i32, 12, 16>({3});
  check_dense<u8, u8, i32, 12, 3>({3});
  check_dense<i16, i16, i32, 34, 20>({1, 9});
  check_dense<i16, i16, i32, 5, 1>({2});
  check_dense<i16, i8, i32, 6, 19>({2});
  check_dense<i8, i8, i8, 5, 70>({2});
  check_dense<i32, i16, i64, 5, 9>({2});
  check_product<Product<u8, i8, i32, Axes<>, Axes<3>, Axes<batch>, 21>, Strides<1, 3>, Strides<21, 1>,
                Strides<21, 1>, Operand::in_place>({6});
  check_product<Product<u8, i8, i32, Axes<2>, Axes<3>, Axes<2, 3>, 4>, Strides<1, 2, 30, -6>,
                Strides<24, 12, 4, 1>, Strides<12, 4, 1>, Operand::packed>();
}

TEST_CASE("bytes are exact in runs of any length, and over several axes") {
  check_dense<u8, i8, i32, 4 * 37, 40>({2, 7});
  check_dense<i8, i8, i32, 20000, 9>({3});
  check_product<Product<u8, i8, i32, Axes<>, Axes<2, 5>, Axes<3, 132>, 20>, Strides<308, 44, 308, 1>,
                Strides<2640, 20, 1>, Strides<100, 20, 1>, Operand::packed>();
}

TEST_CASE("threads share large products by stack, rows or columns, and leave small ones alone") {
  CHECK(check_dense<float, float, float, 37, 100>({4}) == 0);
  CHECK(check_dense<float, float, float, 37, 100>({200}) == 3);
  CHECK(check_dense<float, float, float, 1100, 768>({1}) == 6);
  CHECK(check_product<F32<Axes<batch>, Axes<4>, Axes<64>, 2>, Strides<256, 64, 1>, Strides<128, 2, 1>,
                      Strides<8, 2, 1>, Operand::in_place>({200}) == 3);
}

TEST_CASE("routed products use each row's own matrix") {
  check_routed<float, 8, 37, 16>({1, 5, 100});
  check_routed<double, 3, 16, 35>({1, 30});
  check_routed<i32, 2500, 2, 1>({2100});
  CHECK(check_routed<float, 8, 37, 16>({1400}) == 6);
}

TEST_CASE("sparse products skip empty slots and count repeated features") {
  check_sparse<Sparse<float, batch, 6, 11, 150>, Strides<150, 1>, Weights::ones>({1, 2, 40});
  check_sparse<Sparse<double, batch, 140, 20, 9>, Strides<1, 20>, Weights::given>({1, 7});
  check_sparse<Sparse<i16, batch, 3, 5000, 5>, Strides<-5, 1>, Weights::given>({1100});
  check_sparse<Sparse<float, batch, 20, 3000, 70>, Strides<1, 3000>, Weights::ones>({3});
  CHECK(check_sparse<Sparse<float, batch, 32, 11, 400>, Strides<400, 1>, Weights::ones>({800}) == 12);
}
