#include "greyfit/signal/frf.hpp"

#include <map>
#include <numbers>

#include "greyfit/numeric/random.hpp"
#include "support/json.hpp"

namespace frf_test {
using namespace greyfit;
using Line = std::complex<double>;
constexpr double two_pi = 2 * std::numbers::pi;

Eigen::VectorXd times(Index count, double interval) {
  return Eigen::VectorXd::LinSpaced(count, 0, double(count - 1) * interval);
}

TEST_CASE("Welch spectra agree with SciPy") {
  Eigen::VectorXd x(300);
  Eigen::VectorXd y(300);
  for (Index n = 0; n < 300; ++n) {
    x[n] = double((n * n * 37 + 11 * n) % 101) / 50 - 0.7;
  }
  for (Index n = 0; n < 300; ++n) {
    y[n] = double((n * n * n * 5 + 3 * n) % 127) / 60 + 0.5 * x[(n + 298) % 300];
  }
  const std::map<std::string, Window> windows{{"hann", Window::hann},
                                              {"hamming", Window::hamming},
                                              {"boxcar", Window::rectangular},
                                              {"blackman", Window::blackman},
                                              {"flattop", Window::flat_top}};
  const nlohmann::json cases = testing::reference("welch")["cases"];
  REQUIRE(cases.size() == windows.size());
  for (const nlohmann::json& scipy : cases) {
    CAPTURE(scipy["window"]);
    const CrossSpectra ours =
        cross_spectra(x, y, 1 / 250.0,
                      {.segment_length = scipy["length"],
                       .overlap = double(scipy["shared"]) / double(scipy["length"]),
                       .window = windows.at(scipy["window"]),
                       .remove_mean = scipy["remove_mean"]});
    REQUIRE(ours.cross.size() == Index(scipy["frequency_hz"].size()));
    for (Index k = 0; k < ours.cross.size(); ++k) {
      CHECK_THAT(ours.frequency_hz[k], WithinRel(double(scipy["frequency_hz"][k]), 1e-12));
      CHECK_THAT(ours.input_power[k], WithinRel(double(scipy["input_power"][k]), 1e-10));
      CHECK_THAT(ours.output_power[k], WithinRel(double(scipy["output_power"][k]), 1e-10));
      const Line cross{double(scipy["cross_real"][k]), double(scipy["cross_imag"][k])};
      CHECK(std::abs(ours.cross[k] / cross - 1.0) < 1e-10);
    }
  }
}

TEST_CASE("Hard case 13: a delay of three samples has the phase -3 w dt") {
  const Eigen::VectorXd noise = Random(1).normals(40003);
  const Experiment record{
      .axis = times(40000, 1e-3), .inputs = noise.tail(40000), .outputs = noise.head(40000)};
  const FrfEstimator estimator = GENERATE(FrfEstimator::h1, FrfEstimator::h2);
  const MeasuredFrf frf =
      estimate_frf(record, {.estimator = estimator, .welch = {.segment_length = 500}});
  // Removing the mean disturbs lines 0 and 1.
  for (Index k = 2; k < frf.values.size(); ++k) {
    REQUIRE(std::abs(frf.values[k] - std::polar(1.0, -3e-3 * two_pi * frf.frequency_hz[k])) < 0.01);
    REQUIRE(frf.coherence[k] > 0.99);
  }
}

TEST_CASE("Noise on the output biases H2 and lowers the coherence but leaves H1") {
  Random random(2);
  const Eigen::VectorXd input = random.normals(50000);
  const Experiment record{
      .axis = times(50000, 0.01), .inputs = input, .outputs = 2 * input + random.normals(50000)};
  const MeasuredFrf h1 = estimate_frf(record, {.welch = {.segment_length = 64}});
  const MeasuredFrf h2 =
      estimate_frf(record, {.estimator = FrfEstimator::h2, .welch = {.segment_length = 64}});
  CHECK_THAT(h1.values.mean().real(), WithinRel(2.0, 0.01));
  CHECK_THAT(h2.values.mean().real(), WithinRel(2.5, 0.01));
  CHECK_THAT(h1.coherence.mean(), WithinRel(0.8, 0.01));
  CHECK(estimate_frf(record).averages >= 8);
}

// A unit mass at 40 Hz, hit by a unit impulse at sample 20. Both sensors have an offset.
Experiment hit(double ratio) {
  constexpr double interval = 1e-3;
  const double rate = two_pi * 40;
  const double damped = rate * std::sqrt(1 - ratio * ratio);
  Experiment record{.axis = times(2000, interval),
                    .inputs = Eigen::VectorXd::Constant(2000, 3),
                    .outputs = Eigen::VectorXd::Constant(2000, 1e-3)};
  record.inputs(20, 0) += 1 / interval;
  for (Index n = 20; n < 2000; ++n) {
    const double t = record.axis[n - 20];
    record.outputs(n, 0) += std::exp(-ratio * rate * t) * std::sin(damped * t) / damped;
  }
  return record;
}

Line receptance(double ratio, Line s) {
  const double rate = two_pi * 40;
  return 1.0 / (s * s + 2 * ratio * rate * s + rate * rate);
}

TEST_CASE("Hard case 13: an impact test gives the receptance with Im H below zero") {
  Experiment noisy = hit(0.03);
  noisy.inputs.bottomRows(1900) += Random(3).normals(1900);
  const MeasuredFrf frf =
      impact_frf({noisy}, {.kind = ResponseKind::receptance, .force_window = 0.01});
  CHECK(frf.warnings.empty());
  CHECK(frf.kind == ResponseKind::receptance);
  CHECK(std::isnan(frf.coherence[80]));
  for (Index k = 10; k < 100; ++k) {
    CHECK(frf.values[k].imag() < 0);
    CHECK(std::abs(frf.values[k] / receptance(0.03, {0, two_pi * frf.frequency_hz[k]}) - 1.0) <
          0.01);
  }
  CHECK(impact_frf({hit(0.03), noisy}).coherence[80] > 0.99);
}

TEST_CASE("An exponential window cures leakage and moves the poles by its rate") {
  CHECK(impact_frf({hit(0.001)}).warnings.at(0).code == "leakage");
  const MeasuredFrf frf = impact_frf({hit(0.001)}, {.decay_rate = 4});
  CHECK(frf.warnings.empty());
  CHECK(std::abs(frf.values[80] / receptance(0.001, {4, two_pi * 40}) - 1.0) < 0.002);
}

TEST_CASE("A double hit is reported") {
  Experiment twice = hit(0.03);
  twice.inputs(60, 0) += 300;
  CHECK(impact_frf({twice}).warnings.at(0).code == "double_hit");
}

TEST_CASE("FRAC ignores a factor and missing lines") {
  const Eigen::VectorXcd first{{1, Line(0, 2), missing}};
  CHECK_THAT(frac(first, Line(1, 3) * first), WithinAbs(1, 1e-15));
  CHECK_THAT(frac(first, Eigen::VectorXcd{{1, 0, 5}}), WithinAbs(0.2, 1e-15));
}

TEST_CASE("Spectra refuse records that they cannot use") {
  Experiment record = hit(0.03);
  CHECK_THROWS_WITH(estimate_frf(record, {.welch = {.segment_length = 5000}}), Says("of 2000"));
  CHECK_THROWS_WITH(estimate_frf(record, {.welch = {.overlap = 50}}), Says("overlap"));
  CHECK_THROWS_WITH(impact_frf({record, record.segment(0, 100)}), Says("differs"));
  CHECK_THROWS_WITH(estimate_frf({.axis = record.axis, .outputs = record.outputs}),
                    Says("one of each"));
  record.inputs.setOnes();
  CHECK_THROWS_WITH(estimate_frf(record), Says("constant"));
  record.axis.tail(900).array() += 4e-4;
  CHECK_THROWS_WITH(estimate_frf(record), Says("resample"));
  record.outputs(7, 0) = missing;
  CHECK_THROWS_WITH(estimate_frf(record), Says("row 8"));
}

TEST_CASE("A hit whose times were stored in single precision is accepted") {
  Experiment hit{.axis = Eigen::VectorXd(16384),
                 .inputs = Eigen::MatrixXd::Zero(16384, 1),
                 .outputs = Eigen::MatrixXd::Zero(16384, 1)};
  const bool summed = GENERATE(false, true);
  float clock = 0;
  for (Index n = 0; n < hit.samples(); ++n, clock += 1.0F / 5120) {
    hit.axis[n] = summed ? clock : static_cast<float>(static_cast<double>(n) / 5120);
  }
  hit.inputs(10) = 2;
  hit.outputs(10) = 6;
  const MeasuredFrf frf = impact_frf({hit});
  CHECK_THAT(frf.frequency_hz[1], WithinRel(0.3125, 1e-7));
  CHECK_THAT(frf.values[100].real(), WithinRel(3, 1e-12));
}

}  // namespace frf_test
