// The generated structs are made, copied and reset without a temporary. It is built at several optimisation
// levels, since the compiler's temporaries differ among them.
#include <algorithm>
#include <memory>

#include "large.hpp"
#include "tests/support/catch.hpp"

namespace {

template <class... Types>
constexpr bool are_plain_data = ((std::is_aggregate_v<Types> && std::is_trivially_copyable_v<Types> &&
                                  std::is_standard_layout_v<Types>)&&...);
static_assert(are_plain_data<large::Params, large::Grads, large::State, large::Prepared>);

bool all_are(const auto& elements, float value) {
  return std::ranges::count(elements, value) == std::ssize(elements);
}

TEST_CASE("a state that is larger than the stack is made, forked and reset") {
  const auto state = std::make_unique<large::State>();
  CHECK((all_are(state->ones, 1) && all_are(state->zeros, 0)));
  state->ones.back() = state->zeros.back() = 5;
  const auto fork = std::make_unique<large::State>(*state);
  *state = {};
  CHECK((all_are(state->ones, 1) && all_are(state->zeros, 0)));
  *state = *fork;
  CHECK(state->ones.back() == 5);

  const std::unique_ptr<large::State> braced(new large::State{});
  CHECK(all_are(braced->ones, 1));
}

TEST_CASE("parameters, gradients and snapshots that are larger than the stack are reset") {
  const auto params = std::make_unique<large::Params>();
  const auto grads = std::make_unique<large::Grads>();
  const auto prepared = std::make_unique<large::Prepared>();
  large::init(*params, 0);
  grads->weight.back() = 5;
  REQUIRE(large::prepare(*params, *prepared));
  *params = {};
  *grads = {};
  *prepared = {};
  CHECK((all_are(params->weight, 0) && all_are(grads->weight, 0) && !prepared->ready));
}

}  // namespace
