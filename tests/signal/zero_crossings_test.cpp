#include "greyfit/signal/zero_crossings.hpp"

#include <numbers>

#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace zero_crossings_test {

using namespace greyfit;

TEST_CASE("hysteresis finds each crossing of a noisy sine once") {
  const Eigen::VectorXd time = Eigen::VectorXd::LinSpaced(5000, 1, 33);
  Eigen::VectorXd signal = 0.05 * Random(GENERATE(1, 2, 3)).normals(5000);
  for (Index i = 0; i < 5000; ++i) {
    signal[i] += i % 17 == 0 ? missing : std::sin(time[i]);
  }
  CHECK(zero_crossings(time, signal).size() > 20);
  const std::vector<Crossing> crossings = zero_crossings(time, signal, {.hysteresis = 0.2});
  REQUIRE(crossings.size() == 10);
  for (int k = 0; k < 10; ++k) {
    CHECK_THAT(crossings[k].time, WithinAbs((k + 1) * std::numbers::pi, 0.03));
    CHECK(crossings[k].direction == (k % 2 == 0 ? Direction::falling : Direction::rising));
  }
  CHECK(zero_crossings(time, signal, {Direction::rising, 0.2}).size() == 5);
}

TEST_CASE("a zero on a sample counts once and a touch does not count") {
  const Eigen::VectorXd grid = Eigen::VectorXd::LinSpaced(5, 0, 4);
  const auto crossings = zero_crossings([](double t) { return (t - 1) * (t - 3) * (t - 3); }, grid);
  REQUIRE(crossings.size() == 1);
  CHECK_THAT(crossings[0].time, WithinAbs(1, 1e-14));
  CHECK_THROWS_WITH(zero_crossings(grid, Eigen::VectorXd::Ones(3)), Says("5 times for 3 samples"));
}

}  // namespace zero_crossings_test
