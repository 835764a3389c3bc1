#include <cmath>

#include "greyfit/friction/dynamic_friction.hpp"
#include "greyfit/numeric/dual.hpp"
#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace friction_laws_test {

using namespace greyfit;

TEST_CASE("the static friction laws give their formulas") {
  const StribeckFriction<> sliding{
      .coulomb = 20, .stiction = 12, .stribeck_velocity = 0.01, .viscous = 50, .root = 30};
  CHECK_THAT(sliding.force(0.01), WithinRel(20 + 12 / std::exp(1.0) + 0.5 + 3, 1e-14));
  CHECK(sliding.force(-0.01) == -sliding.force(0.01));
  CHECK(sliding.force(0) == 0);
  const AsymmetricFriction<float> uneven{.forward = {3, 10}, .backward = {5, 20}};
  CHECK(uneven.force(0.5F) == 8);
  CHECK(uneven.force(-0.5F) == -15);
  CHECK_THAT(coulomb_friction(2e-3, 7.0, 1e-3), WithinRel(7 * std::tanh(2.0), 1e-14));
  CHECK(std::isnan(smooth_sign(missing, 0)));
}

TEST_CASE("friction has finite derivatives at rest") {
  const StribeckFriction<Dual<1>> law{
      .coulomb = 2.0, .viscous = 5.0, .root = 3.0, .smoothing = 0.1};
  CHECK_THAT(law.force(Dual<1>::variable(0, 0)).derivative(0), WithinRel(2 / 0.1 + 5, 1e-14));
}

TEST_CASE("the pre-sliding term is Dahl's lag after a reversal at constant acceleration") {
  const DahlFriction<> dahl{.sliding = {.coulomb = 20}, .distance = 3e-5};
  const PreslidingFriction<> term{.odd = 20, .even = 20, .distance = 3e-5};
  for (const double time : {1e-3, 1e-2, 3e-2}) {
    const double state = dahl.advance(-1, 0.4 * time / 2, time);
    CHECK_THAT(20 + term.force(0.4 * time, 0.4), WithinAbs(dahl.force(state, 0.4 * time), 1e-12));
    CHECK(term.force(-0.4 * time, 0.4) == 0);
  }
}

TEST_CASE("a dynamic law's step solves its rate equation and ends on the sliding curve") {
  Random random(3);
  for (int trial = 0; trial < 10; ++trial) {
    const StribeckFriction<> sliding{.coulomb = random.uniform(5, 30), .stiction = 9, .viscous = 4};
    const DahlFriction<> dahl{sliding, 2e-5};
    const LuGreFriction<> lugre{sliding, 1e6, 300};
    const double speed = random.uniform(-0.02, 0.02);
    double share = 0.3;
    double bristle = 1e-6;
    for (int step = 0; step < 20000; ++step) {
      share += 1e-7 * dahl.rate(share, speed);
      bristle += 1e-7 * lugre.rate(bristle, speed);
    }
    CHECK_THAT(dahl.advance(0.3, speed, 2e-3), WithinAbs(share, 1e-4));
    CHECK_THAT(lugre.advance(1e-6, speed, 2e-3), WithinAbs(bristle, 3e-9));
    CHECK_THAT(dahl.force(dahl.advance(0, speed, 1e3), speed),
               WithinRel(sliding.force(speed), 1e-9));
    CHECK_THAT(lugre.force(lugre.advance(0, speed, 1e3), speed),
               WithinRel(sliding.force(speed), 1e-9));
  }
}

}  // namespace friction_laws_test
