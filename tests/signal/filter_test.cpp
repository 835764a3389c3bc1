#include "greyfit/signal/filter.hpp"

#include <cmath>
#include <functional>
#include <numbers>

#include "greyfit/numeric/random.hpp"
#include "greyfit/signal/derivative.hpp"
#include "greyfit/signal/resample.hpp"
#include "greyfit/signal/sampling.hpp"
#include "support/catch.hpp"

namespace filter_test {

using namespace greyfit;
using std::numbers::pi;

Eigen::MatrixXd tabulate(Index count, double interval, const std::function<double(double)>& f) {
  Eigen::MatrixXd column(count, 1);
  for (Index i = 0; i < count; ++i) {
    column(i) = f(static_cast<double>(i) * interval);
  }
  return column;
}

TEST_CASE("a zero-phase filter has Butterworth's squared gain and no delay") {
  Random random(1);
  for (int order = 1; order <= 9; ++order) {
    const bool high_pass = GENERATE(false, true);
    const double cutoff = random.uniform(20, 300);
    const double hz = cutoff * random.uniform(0.6, 1.5);
    const auto wave = tabulate(3000, 1e-3, [&](double t) { return std::sin(2 * pi * hz * t + 1); });
    const auto filtered = zero_phase({order, cutoff, high_pass}, wave, 1e-3);
    const double ratio = std::tan(pi * hz * 1e-3) / std::tan(pi * cutoff * 1e-3);
    const double gain = 1 / (1 + std::pow(ratio, (high_pass ? -2 : 2) * order));
    for (Index i = 1400; i < 1600; i += 17) {
      CHECK_THAT(filtered(i), WithinAbs(gain * wave(i), 1e-9));
    }
  }
}

TEST_CASE("a low-pass keeps each column's straight line up to its ends") {
  Eigen::MatrixXd lines(900, 7);
  for (Index i = 0; i < lines.size(); ++i) {
    const Index column = i / 900;
    lines(i) = 1e3 + static_cast<double>(column * (i % 900)) * 1e-3;
  }
  const Eigen::MatrixXd error = zero_phase({.cutoff_hz = 20}, lines, 1e-3) - lines;
  CHECK(error.norm() < 1e-8);
  CHECK(zero_phase({.cutoff_hz = 20}, Eigen::MatrixXd::Ones(1, 1), 1e-3)(0) == 1);
}

TEST_CASE("filters refuse what they cannot do") {
  Eigen::MatrixXd signal = Eigen::MatrixXd::Ones(50, 2);
  CHECK_THROWS_WITH(zero_phase({.cutoff_hz = 500}, signal, 1e-3), Says("half the sample rate"));
  CHECK_THROWS_WITH(zero_phase({.order = 0, .cutoff_hz = 5}, signal, 1e-3), Says("order"));
  CHECK_THROWS_WITH(zero_phase({.cutoff_hz = 5}, signal, 0), Says("interval"));
  CHECK_THROWS_WITH(decimate(signal, 0), Says("factor"));
  signal(6, 1) = missing;
  CHECK_THROWS_WITH(zero_phase({.cutoff_hz = 5}, signal, 1e-3), Says("row 7"));
}

TEST_CASE("differences are exact for low polynomials at every sample") {
  const auto slope =
      first_derivative(tabulate(9, 0.5, [](double t) { return 3 * t * t - t; }), 0.5);
  const auto bend = second_derivative(tabulate(9, 0.5, [](double t) { return t * t * t; }), 0.5);
  for (Index i = 0; i < 9; ++i) {
    CHECK_THAT(slope(i), WithinAbs(3 * static_cast<double>(i) - 1, 1e-12));
    CHECK_THAT(bend(i), WithinAbs(3 * static_cast<double>(i), 1e-12));
  }
  CHECK_THROWS_WITH(second_derivative(Eigen::MatrixXd::Ones(3, 1), 1), Says("at least 4"));
}

TEST_CASE("resampling jittered stamps is exact for a cubic") {
  const auto cubic = [](double t) { return t * t * t - 4 * t; };
  Random random(2);
  Experiment run{.axis = Eigen::VectorXd(40), .outputs = Eigen::MatrixXd(40, 1)};
  for (Index i = 0; i < 40; ++i) {
    run.axis[i] = 0.1 * (static_cast<double>(i) + random.uniform(0, 0.8));
    run.outputs(i) = cubic(run.axis[i]);
  }
  const Experiment even = resample(run, 0.07);
  CHECK_THAT(sample_interval(even.axis), WithinRel(0.07, 1e-12));
  CHECK(run.axis[39] - even.axis[even.samples() - 1] < 0.07);
  for (Index i = 0; i < even.samples(); ++i) {
    CHECK_THAT(even.outputs(i), WithinAbs(cubic(even.axis[i]), 1e-11));
  }
  CHECK_THROWS_WITH(resample(run.axis, run.outputs, Eigen::VectorXd::Constant(1, 9)),
                    Says("outside"));
}

TEST_CASE("decimation keeps a slow wave and removes one that would alias onto it") {
  const auto slow = [](double t) { return std::cos(2 * pi * 5 * t); };
  const auto kept = decimate(
      tabulate(4001, 1e-3, [&](double t) { return slow(t) + std::cos(2 * pi * 95 * t); }), 10);
  REQUIRE(kept.rows() == 401);
  for (Index i = 100; i < 300; ++i) {
    CHECK_THAT(kept(i), WithinAbs(slow(0.01 * static_cast<double>(i)), 1e-5));
  }
}

}  // namespace filter_test
