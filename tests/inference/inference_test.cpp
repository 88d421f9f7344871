#include <algorithm>
#include <cmath>
#include <memory>
#include <random>

#include "board.hpp"
#include "clipped.hpp"
#include "dots.hpp"
#include "frozen.hpp"
#include "tests/support/catch.hpp"

namespace {

using Pieces = std::array<std::int32_t, 12>;
using Sums = board::accumulator_for::ours;

static_assert(std::is_same_v<Sums, board::accumulator_for::theirs>);
static_assert(!std::is_same_v<Sums, board::accumulator_for::hand>);
static_assert(std::is_trivially_copyable_v<Sums>);

auto mentions(const std::string& words) {
  return Catch::Matchers::Predicate<std::string>(
      [=](const std::string& message) { return message.find(words) != std::string::npos; },
      "mentions " + words);
}

struct Board {
  Board() {
    board::init(*params, 1);
    REQUIRE(board::prepare(*params, *net));
  }

  // The graph's `value`, in plain loops.
  [[nodiscard]] std::int32_t value_of(const std::array<Pieces, 2>& sides, int bucket) const {
    const auto rounded = [](float x) { return static_cast<int>(std::nearbyint(x)); };
    std::int32_t total = 0;
    for (int side = 0; side < 2; ++side) {
      for (int column = 0; column < 300; ++column) {
        int sum = rounded(params->bias[column] * 255);
        for (const int piece : sides[side])
          sum += piece < 0 ? 0 : rounded(params->table[piece * 300 + column] * 255);
        sum = std::clamp(sum, 0, 255);
        total += sum * sum * rounded(params->weight[bucket * 600 + side * 300 + column] * 64);
      }
      for (const int piece : sides[side])
        total += piece < 0 ? 0 : (1 - 2 * side) * static_cast<int>(params->material[piece * 4 + bucket]);
    }
    return total;
  }

  // Changes up to three slots. Empty slots and repeated features come up often.
  template <class Accumulator>
  void move(Pieces& pieces, const Accumulator& parent, Accumulator& child) {
    std::vector<std::int32_t> added;
    std::vector<std::int32_t> removed;
    for (auto changes = random() % 4; changes > 0; --changes) {
      added.push_back(random() % 4 == 0 ? -1 : static_cast<int>(random() % 100));
      removed.push_back(std::exchange(pieces[random() % pieces.size()], added.back()));
      if (random() % 2 == 0) std::erase(added, -1);
      if (random() % 2 == 0) std::erase(removed, -1);
    }
    using board::update_accumulator, board::real::update_accumulator;
    REQUIRE(update_accumulator(*net, parent, {added, removed}, child));
  }

  std::unique_ptr<board::Params> params = std::make_unique<board::Params>();
  std::unique_ptr<board::Prepared> net = std::make_unique<board::Prepared>();
  board::Workspace workspace;
  std::mt19937 random{1};
};

}  // namespace

TEST_CASE_METHOD(Board, "thousands of updates equal a full refresh exactly") {
  std::array<Pieces, 2> sides{};
  std::array<Sums, 2> sums{};
  for (const int side : {0, 1}) REQUIRE(board::refresh_accumulator(*net, sides[side], sums[side]));
  const std::array<std::int16_t, 3> hand{};
  const board::accumulator_for::hand hand_sums{};

  for (int turn = 0; turn < 5000; ++turn) {
    std::swap(sides[0], sides[1]);
    std::swap(sums[0], sums[1]);
    const Sums parent = sums[0];
    move(sides[0], parent, sums[0] = {});
    move(sides[1], sums[1], sums[1]);
    for (const int side : {0, 1}) {
      Sums fresh;
      REQUIRE(board::refresh_accumulator(*net, sides[side], fresh));
      REQUIRE(fresh.bytes == sums[side].bytes);
    }

    const std::int32_t bucket = turn % 4;
    std::int32_t incremental = 0;
    std::int32_t full = 0;
    REQUIRE(board::infer(*net, {{&sums[0], 1}, {&sums[1], 1}, {&hand_sums, 1}}, {.bucket = {&bucket, 1}},
                         {.value = {&incremental, 1}}, workspace));
    REQUIRE(board::infer(*net, {sides[0], sides[1], hand, {&bucket, 1}}, {.value = {&full, 1}}, workspace));
    REQUIRE(incremental == full);
    if (turn % 49 == 0) REQUIRE(full == value_of(sides, bucket));
  }
}

TEST_CASE_METHOD(Board, "a batch takes one accumulator for each row") {
  const std::array<Pieces, 2> pieces{Pieces{1, 2, 3, -1, 99}, Pieces{7, 7, 50}};
  std::array<Sums, 2> ours;
  std::array<board::accumulator_for::hand, 2> hands;
  const std::array<std::int32_t, 2> cards{6, 2};
  for (const int row : {0, 1}) {
    REQUIRE(board::refresh_accumulator(*net, pieces[row], ours[row]));
    REQUIRE(board::refresh_accumulator(*net, {&cards[row], 1}, hands[row]));
  }
  const std::array theirs{ours[1], ours[0]};
  const std::array<std::int32_t, 2> buckets{3, 1};
  std::array<std::int32_t, 2> values{};
  std::array<std::int16_t, 10> held{};
  REQUIRE(board::infer(*net, {ours, theirs, hands}, {.bucket = buckets}, {values, held}, workspace));
  CHECK(values == std::array{value_of(pieces, 3), value_of({pieces[1], pieces[0]}, 1)});
  for (int i = 0; i < 10; ++i)
    CHECK(held[i] == static_cast<int>(params->hand_table[i % 5 * 7 + cards[i / 5]]));

  const auto status =
      board::infer(*net, {ours, {theirs.data(), 1}, hands}, {.bucket = buckets}, {values}, workspace);
  CHECK_THAT(status.message(), mentions("'theirs'"));
}

TEST_CASE_METHOD(Board, "a float accumulator follows a dense layer to within rounding") {
  Pieces pieces{};
  board::real::Accumulator sums;
  REQUIRE(board::real::refresh_accumulator(*net, pieces, sums));
  for (int turn = 0; turn < 100; ++turn) move(pieces, sums, sums);
  std::array<float, 37> incremental{};
  std::array<float, 37> full{};
  board::real::Workspace own;
  REQUIRE(board::real::infer(*net, {.ours = {&sums, 1}}, {}, {incremental}, own));
  REQUIRE(board::real::infer(*net, {pieces}, {full}, own));
  CHECK(std::ranges::max(full) > 0.1F);
  for (std::size_t i = 0; i < full.size(); ++i) CHECK(std::abs(incremental[i] - full[i]) < 1e-5F);
}

TEST_CASE_METHOD(Board, "a bad feature or an empty snapshot is an error, and the child stays as it was") {
  Sums parent;
  Sums child;
  REQUIRE(board::refresh_accumulator(*net, Pieces{}, parent));
  for (const std::int32_t bad : {-2, 100, INT32_MIN, INT32_MAX}) {
    const std::array list{5, bad};
    const auto wanted = mentions("from -1 to 99");
    CHECK_THAT(board::refresh_accumulator(*net, list, child).message(), wanted);
    CHECK_THAT(board::update_accumulator(*net, parent, {.added = list}, child).message(), wanted);
    CHECK_THAT(board::update_accumulator(*net, parent, {.removed = list}, child).message(), wanted);
    CHECK_THAT(board::update_accumulator(*net, parent, {{&list[0], 1}, {&list[1], 1}}, child).message(),
               wanted);
  }
  CHECK_THAT(board::update_accumulator(*std::make_unique<board::Prepared>(), parent, {}, child).message(),
             mentions("prepare"));
  CHECK(child.bytes == Sums{}.bytes);
}

TEST_CASE_METHOD(Board, "prepare fails on weights that saturate, and names them") {
  CHECK(board::saturated(*net).empty());
  const board::Params sound = *params;
  // The last two of each still fit.
  std::ranges::copy(std::array{128.0F / 64, -129.0F / 64, NAN, 127.0F / 64, -2.0F}, params->weight.begin());
  std::ranges::copy(std::array{0x1p31F, -0x1p31F, 2147483520.0F}, params->material.begin());
  const ingot::Status both = board::prepare(*params, *net);
  REQUIRE(!both);
  Sums sums;
  CHECK(!board::refresh_accumulator(*net, {}, sums));
  const auto found = board::saturated(*net);
  CHECK(std::ranges::is_permutation(found, std::array{ingot::Saturation{"weight", "weight_q", 3},
                                                      ingot::Saturation{"material", "material_q", 1}}));

  params->material = sound.material;
  const ingot::Status one = board::prepare(*params, *net);
  CHECK(board::prepare(*params, *net).message() == one.message());
  REQUIRE(board::prepare(sound, *net));
  CHECK(board::saturated(*net).empty());

  // Both messages outlast the snapshot's later uses.
  CHECK_THAT(both.message(), mentions("'weight' in node 'weight_q'") && mentions("'material'") &&
                                 !mentions("table") && mentions("clamp"));
  CHECK_THAT(one.message(), mentions("'weight'") && !mentions("material"));
}

TEST_CASE("a clamp before the cast says that clipping is meant") {
  clipped::Params params{.weight = {1e20F, -1e20F}};
  clipped::Prepared prepared;
  REQUIRE(clipped::prepare(params, prepared));
  std::array<std::int8_t, 2> narrow{};
  std::array<std::int32_t, 2> wide{};
  clipped::Workspace workspace;
  REQUIRE(clipped::infer(prepared, {}, {narrow, wide}, workspace));
  CHECK(narrow == std::array<std::int8_t, 2>{127, -128});
  CHECK(wide == std::array{INT32_MAX, INT32_MIN});

  params.weight[0] = NAN;  // which no clamp mends
  CHECK(!clipped::prepare(params, prepared));
  CHECK(clipped::saturated(prepared).size() == 2);
}

TEST_CASE("dot products are exact at the ends of their ranges, and wrap as sums do") {
  std::mt19937 random(1);
  const auto any_of = [&](const std::vector<int>& values) {
    return [&random, values] { return values[random() % values.size()]; };
  };
  dots::Params params;
  dots::Prepared prepared;
  dots::Workspace workspace;
  std::array<std::int16_t, 3 * 150> x{};
  for (int round = 0; round < 20; ++round) {
    std::ranges::generate(params.bytes, any_of({-128, 127, 3}));
    std::ranges::generate(params.shorts, any_of({-32768, 32767, -5}));
    std::ranges::generate(x, any_of({-32768, 32767, -1, 0, 181, 182, 255, 256}));
    std::array<std::array<std::int32_t, 3>, 4> found{};
    REQUIRE(dots::prepare(params, prepared));
    REQUIRE(dots::infer(prepared, {x}, {found[0], found[1], found[2], found[3]}, workspace));

    std::array<std::array<std::int32_t, 3>, 4> wanted{};
    for (std::size_t i = 0; i < x.size(); ++i) {
      const auto add = [&](int output, std::int64_t term) {
        wanted[output][i / 150] = static_cast<std::int32_t>(wanted[output][i / 150] + term);
      };
      const auto square = [&](std::int64_t most) {
        return std::clamp<std::int64_t>(x[i], 0, most) * std::clamp<std::int64_t>(x[i], 0, most);
      };
      add(0, x[i] * params.shorts[i % 150]);
      add(1, square(255) * params.bytes[i % 150]);
      add(2, square(255) * params.shorts[i % 150]);
      add(3, square(256) * params.shorts[i % 150]);
    }
    REQUIRE(found == wanted);
  }
}

TEST_CASE("embedded weights and state need no file") {
  const frozen::Params& params = frozen::embedded_params();
  CHECK(reinterpret_cast<std::uintptr_t>(&params) % 64 == 0);
  CHECK(params.fc_weight == std::array{-1.0F, -0.75F, -0.5F, -0.25F, 0.0F, 0.25F});
  frozen::State state;
  frozen::load_embedded_state(state);
  frozen::Prepared prepared;
  REQUIRE(frozen::prepare(params, prepared));
  frozen::Workspace workspace;
  std::array<float, 3> y{};
  REQUIRE(frozen::infer(prepared, state, {std::array{1.0F, 2.0F}}, {.norm = y}, workspace));
  // x times the weights, + 0.5, less the running mean.
  const std::array wanted{-3.0F, 1.5F, -2.0F};
  for (const int i : {0, 1, 2}) CHECK(std::abs(y[i] - wanted[i]) < 1e-5F);
}
