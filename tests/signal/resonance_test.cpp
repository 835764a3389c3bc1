#include "greyfit/signal/resonance.hpp"

#include "greyfit/numeric/random.hpp"
#include "support/catch.hpp"

namespace resonance_test {
using namespace greyfit;
using Line = std::complex<double>;

Line mode(double hz, double natural_hz, double ratio) {
  const double x = hz / natural_hz;
  return 1.0 / Line(1 - x * x, 2 * ratio * x);
}

// Modes at 120.37 and 610 Hz, with a static gain of 0.8e-6.
Line two_modes(double hz, double ratio) {
  return 1e-6 * (mode(hz, 120.37, ratio) - 0.2 * mode(hz, 610, 0.02));
}

FrequencyResponse measure(double ratio, ResponseKind kind = ResponseKind::receptance) {
  FrequencyResponse response{
      .frequency_hz = Eigen::VectorXd::LinSpaced(901, 0, 900), .kind = kind, .name = "specimen 7"};
  response.values = response.frequency_hz.unaryExpr(
      [&](double hz) { return factor_from_receptance(kind, hz) * two_modes(hz, ratio); });
  return response;
}

TEST_CASE("Resonances between lines are found in every kind of response") {
  const ResponseKind kind =
      GENERATE(ResponseKind::receptance, ResponseKind::mobility, ResponseKind::accelerance);
  const double ratio = GENERATE(0.001, 0.01, 0.05);
  CAPTURE(kind, ratio);
  const FrequencyResponse response = measure(ratio, kind);
  const std::vector<Resonance> found = find_resonances(response);
  REQUIRE(found.size() == 2);
  CHECK_THAT(found[0].frequency_hz, WithinRel(120.37, 1e-4));
  CHECK_THAT(found[0].damping_ratio, WithinRel(ratio, 2e-3));
  CHECK_THAT(found[1].frequency_hz, WithinRel(610.0, 1e-3));
  const FrfFeatures features = frf_features(response);
  CHECK_THAT(features.values[0], WithinRel(0.8e-6, 2e-3));
  CHECK_THAT(features.values[1], WithinRel(std::abs(two_modes(120.37, ratio)), 2e-3));
  CHECK(find_resonances(response, {300, 900}).size() == 1);
}

TEST_CASE("The features of a noisy response scatter as their sds say") {
  const bool relative = GENERATE(true, false);
  const double ratio = GENERATE(0.004, 0.02);
  CAPTURE(relative, ratio);
  const Eigen::Vector3d truth(0.8e-6, std::abs(two_modes(120.37, ratio)),
                              2 * std::numbers::pi * 120.37);
  const FrequencyResponse clean = measure(ratio);
  constexpr int trials = 100;
  Eigen::Array3d errors = Eigen::Array3d::Zero();
  Eigen::Array3d claimed = Eigen::Array3d::Zero();
  for (int trial = 0; trial < trials; ++trial) {
    Random random(4, trial);
    FrequencyResponse noisy = clean;
    for (Line& value : noisy.values) {
      const Line noise{random.normal(), random.normal()};
      value += noise * (relative ? 0.02 * std::abs(value) : 1e-7);
    }
    const FrfFeatures features = frf_features(noisy);
    for (int k = 0; k < 3; ++k) {
      errors[k] += std::pow(features.values[k] - truth[k], 2);
      claimed[k] += std::pow(features.sd[k], 2);
    }
  }
  const Eigen::Array3d honesty = (claimed / errors).sqrt();
  CAPTURE(honesty);
  CHECK(honesty.minCoeff() > 0.75);
  CHECK(honesty.maxCoeff() < 2);
}

TEST_CASE("A response with no peak in its band is a clear error") {
  FrequencyResponse response = measure(0.01);
  CHECK_THROWS_AS(frf_features(response, {1, 100}), EvaluationError);
  CHECK_THROWS_WITH(frf_features(response, {1, 120}), Says("specimen 7 has no peak"));
  CHECK_THROWS_WITH(frf_features(response, {2000, 3000}), Says("no peak"));
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed);
    response.values.real() = random.normals(901);
    response.values.imag() = random.normals(901);
    CHECK(find_resonances(response).empty());
  }
  response.frequency_hz.reverseInPlace();
  CHECK_THROWS_WITH(find_resonances(response), Says("must rise"));
}

TEST_CASE("A hump between antiresonances is no resonance") {
  FrequencyResponse response = measure(0.01);
  const bool conjugated = GENERATE(false, true);
  for (Index line = 0; line < response.values.size(); ++line) {
    const double hz = response.frequency_hz[line];
    response.values[line] *=
        Line(1 - std::pow(hz / 300, 2), -0.01) * Line(1 - std::pow(hz / 400, 2), -0.01);
  }
  response.values.imag() *= conjugated ? -1 : 1;
  const std::vector<Resonance> found = find_resonances(response);
  REQUIRE(found.size() == 2);
  CHECK_THAT(found[0].damping_ratio, WithinRel(conjugated ? -0.01 : 0.01, 0.01));
  CHECK_THAT(found[1].frequency_hz, WithinRel(610.0, 1e-3));
}

TEST_CASE("A peak that no pole fits is reported as such") {
  FrequencyResponse response = measure(0.01);
  Random random(1);
  for (Index line = 110; line <= 130; ++line) {
    response.values[line] *= std::polar(1.0, random.uniform(-3, 3));
  }
  const std::vector<Resonance> found = find_resonances(response);
  REQUIRE(found.size() == 2);
  CHECK((!found[0].fitted && found[1].fitted));
  CHECK(found[0].frequency_hz == 120);
  CHECK(std::isnan(found[0].damping_ratio));
  CHECK_THROWS_WITH(frf_features(response), Says("no pole fits the first peak"));
}

}  // namespace resonance_test
