#include "passes/graph/narrowing.hpp"

#include <fmt/format.h>

#include <cmath>
#include <random>

#include "tests/support/catch.hpp"
#include "tests/support/notation.hpp"
#include "tests/support/programs.hpp"
#include "tests/support/values.hpp"

namespace ingot::test {
namespace {

using ir::Encoding;
using Names = std::vector<std::string>;

constexpr Index table_rows = 64;

Names narrowed_in(const std::string& text, Encoding encoding = Encoding::i8) {
  ir::Graph graph = compiler::reference_graph(module_of(text), module_of(text).entries[0], false);
  Names names;
  for (const passes::NarrowedMatrix& matrix : passes::narrow_weights(graph, encoding))
    names.push_back(matrix.name);
  return names;
}

// The weights as inference sees them, which it shows by gathering every row.
std::vector<float> decoded(const std::vector<float>& weights, Encoding encoding) {
  const Index depth = std::ssize(weights) / table_rows;
  ir::Module module =
      module_of(fmt::format("i: i32[batch]; w: f32[{},{}]; y = gather(w, i);", table_rows, depth));
  module.encoding = encoding;
  Data data = random_data(module, table_rows, 0);
  for (Index row = 0; row < table_rows; ++row)
    data.tensors.at({ir::Role::input, "i"}).elements[row] = ir::Number::from_integer(row, DType::i32);
  data.tensors.at({ir::Role::param, "w"}) =
      ir::Tensor::from_bytes(DType::f32, std::array{table_rows, depth}, std::as_bytes(std::span(weights)));
  const Tensors results =
      results_of(compiler::reference_graph(module, module.entries[0], false), data, false);
  std::vector<float> found;
  for (const ir::Number x : results.at({ir::Role::output, "y"}).elements)
    found.push_back(static_cast<float>(x.real()));
  return found;
}

std::vector<float> normal_weights(Index depth) {
  std::mt19937 random(1);
  std::vector<float> weights(table_rows * depth);
  std::ranges::generate(weights, [&] { return std::normal_distribution<float>()(random); });
  return weights;
}

double relative_error(std::span<const float> exact, std::span<const float> found) {
  double errors = 0;
  double squares = 0;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    errors += std::pow(found[i] - exact[i], 2);
    squares += std::pow(exact[i], 2);
  }
  return std::sqrt(errors / squares);
}

// llama.cpp's Q4_0, with its scales unrounded.
std::vector<float> as_q4_0(std::vector<float> weights) {
  for (std::size_t start = 0; start < weights.size(); start += 32) {
    const std::span group(&weights[start], 32);
    const float scale = std::ranges::max(group, {}, [](float x) { return std::abs(x); }) / -8;
    for (float& x : group) x = (std::min(15.0F, std::trunc(x / scale + 8.5F)) - 8) * scale;
  }
  return weights;
}

}  // namespace

TEST_CASE("each encoding has the error of its digits, at any depth and size") {
  const auto [encoding, most_error] = GENERATE(table<Encoding, double>(
      {{Encoding::f16, 3e-4}, {Encoding::bf16, 2e-3}, {Encoding::i8, 6e-3}, {Encoding::i4, 0.085}}));
  const Index depth = GENERATE(64, 75);
  std::vector<float> weights = normal_weights(depth);
  if (encoding != Encoding::f16) {
    const float size = GENERATE(1e-25F, 1.0F, 1e37F);
    for (float& x : weights) x *= size;
  }
  const double error = relative_error(weights, decoded(weights, encoding));
  CHECK(error < most_error);
  CHECK(error > most_error / 2);
}

TEST_CASE("i4 is closer than Q4_0") {
  const std::vector<float> weights = normal_weights(128);
  CHECK(relative_error(weights, decoded(weights, Encoding::i4)) <
        0.97 * relative_error(weights, as_q4_0(weights)));
}

TEST_CASE("groups of zeros, of tiny weights and of equal weights come back") {
  std::vector<float> weights(table_rows * 64);
  std::fill_n(&weights[32], 32, 3.0F);
  std::fill_n(&weights[64], 32, -0.5F);
  const std::vector<float> expected = weights;
  weights[100] = 1e-37F;
  const std::vector<float> found = decoded(weights, GENERATE(Encoding::i8, Encoding::i4));
  for (std::size_t i = 0; i < found.size(); ++i)
    REQUIRE(std::abs(found[i] - expected[i]) <= 1e-6F * std::abs(expected[i]));
}

TEST_CASE("a weight that an encoding cannot hold is an error") {
  const auto with = [](float x, Encoding encoding) {
    std::vector<float> weights = normal_weights(64);
    weights[77] = x;
    return decoded(weights, encoding)[77];
  };
  CHECK(with(-65519, Encoding::f16) == -65504);
  CHECK(with(-INFINITY, Encoding::f16) == -INFINITY);
  CHECK(std::isnan(with(NAN, Encoding::bf16)));
  CHECK_THROWS_WITH(with(-65520, Encoding::f16),
                    "'w' has a weight that is too large for --weights f16; use bf16");
  CHECK_THROWS_AS(with(std::numeric_limits<float>::max(), Encoding::bf16), ir::Error);
  for (const float bad : {NAN, INFINITY, -INFINITY}) {
    CHECK_THROWS_AS(with(bad, Encoding::i8), ir::Error);
    CHECK_THROWS_AS(with(bad, Encoding::i4), ir::Error);
  }
}

TEST_CASE("large float matrices of products and gathers are narrowed, and nothing else") {
  const std::string declared =
      R"(x: f32[batch,64]; i: i32[batch,2]; w: f32[64,64]; v: f32[64,64]; h: f16[64,64];
    small: f32[64,63]; param q: i8[64,64]; doubles: f64[64,64]; filters: f32[64,64,1];)";
  const auto narrowed = [&](const std::string& node, Encoding encoding = Encoding::i8) {
    return narrowed_in(declared + "y = " + node + ';', encoding);
  };
  CHECK(narrowed("matmul(x, w)") == Names{"w"});
  CHECK(narrowed("matmul(w, transpose(x))") == Names{"w"});
  CHECK(narrowed("matmul(x, matmul(w, v))") == Names{"w, v"});
  CHECK(narrowed("matmul(gather(w, i), transpose(w))") == Names{"w"});
  CHECK(narrowed("matmul(cast(gather(h, i), dtype=f32), transpose(cast(h, dtype=f32)))") == Names{"h"});
  CHECK(narrowed("matmul(multi_hot(i, size=64), w)", Encoding::f16) == Names{"w"});

  CHECK(narrowed("matmul(multi_hot(i, size=64), w)").empty());
  CHECK(narrowed("matmul(x, cast(h, dtype=f32))", Encoding::bf16).empty());
  for (const char* node : {"matmul(x, small)", "matmul(x, mul(cast(q, dtype=f32), w))", "matmul(w, v)",
                           "matmul(cast(x, dtype=f64), doubles)", "gather(w, i, axis=1)", "mul(w, sum(x))",
                           "conv(reshape(x, shape=[-1,64,1]), filters)"}) {
    CAPTURE(node);
    CHECK(narrowed(node).empty());
  }
}

TEST_CASE("training keeps the float weights, and prepare counts no saturation for an encoding") {
  ir::Module module = module_of("x: f32[batch,64]; w: f32[64,64]; y = matmul(x, w); loss = sum(square(y));");
  const Data data = random_data(module, 3, 0);
  const auto results = [&](bool training) {
    return results_of(compiler::reference_graph(module, module.entries[0], training), data, training);
  };
  const Tensors trained = results(true);
  const Tensors inferred = results(false);
  module.encoding = Encoding::i8;
  CHECK(difference(trained, results(true), 0).empty());
  CHECK(!difference(inferred, results(false), 1e-4).empty());
  CHECK(difference(inferred, results(false), 1e-2).empty());
  CHECK(compiler::compile(module).compiled.entries[0].weight_casts.empty());
}

}  // namespace ingot::test
