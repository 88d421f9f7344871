// Products of bytes at the ends of their ranges, where a saturating instruction would go wrong.
#include "ingot/kernels/dot.hpp"

#include "ingot/kernels/vec.hpp"
#include "tests/support/catch.hpp"

namespace {

namespace rt = ingot::rt;

template <class TA, class TB, bool PairsFit = false>
void check_dot(TA a, TB b) {
  const auto in_lanes = [](auto byte) { return rt::to_batch<std::int32_t>(rt::broadcast(byte).data); };
  const rt::Vec<std::int32_t> sums(
      rt::detail::add_dot<TA, TB, PairsFit>(rt::broadcast(5), in_lanes(a), in_lanes(b)));
  CHECK(sums[0] == 5 + 4 * a * b);
}

}  // namespace

TEST_CASE("a dot product of bytes never saturates") {
  check_dot<std::uint8_t, std::int8_t>(255, -128);
  check_dot<std::int8_t, std::uint8_t>(127, 255);
  check_dot<std::int8_t, std::int8_t>(-128, -128);
  check_dot<std::uint8_t, std::uint8_t>(255, 255);
  check_dot<std::uint8_t, std::int8_t, true>(128, -128);
  check_dot<std::int8_t, std::uint8_t, true>(64, 255);
}
