// Filters, spectra, frequency responses and crossings.
#include <greyfit/greyfit.hpp>
#include <numbers>

#include "expect.hpp"

namespace signals_programs {

using namespace greyfit;
using namespace compatibility;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double turn = 2 * std::numbers::pi;

VectorXd tone(const VectorXd& time, double frequency_hz) {
  VectorXd values = time;
  for (double& value : values) {
    value = std::sin(turn * frequency_hz * value);
  }
  return values;
}

void filter_and_resample() {
  const VectorXd time = time_range(0, 0.01, 4);
  const VectorXd slow = tone(time, 1);
  const VectorXd both = slow + tone(time, 25);
  const double interval = sample_interval(time);
  expect_close(interval, 0.01);
  expect_near(zero_phase({.cutoff_hz = 5}, both, interval)(225, 0), 1, 0.01);
  const Butterworth high{.order = 6, .cutoff_hz = 5, .high_pass = true};
  expect_near(zero_phase(high, slow, interval)(225, 0), 0, 0.01);
  expect_close(first_derivative(slow, interval)(200, 0), turn, 0.01);
  expect_close(second_derivative(slow, interval)(225, 0), -turn * turn, 0.01);
  expect_near(decimate(both, 5)(45, 0), 1, 0.01);
  expect_near(resample(time, slow, VectorXd::Constant(1, 1.0 / 12))(0, 0), 0.5, 0.01);
  expect_near(resample(Experiment{.axis = time, .outputs = slow}, 0.125).outputs(2, 0), 1, 0.01);

  const VectorXd lowered = slow - VectorXd::Constant(401, 0.5);
  expect(zero_crossings(time, lowered, {.direction = Direction::either}).size() == 8);
  const CrossingOptions rising{.direction = Direction::rising, .hysteresis = 0.05};
  expect_near(zero_crossings(time, lowered, rising).at(0).time, 1.0 / 12, 0.005);
  expect(zero_crossings(time, lowered).at(1).direction == Direction::falling);
}

void transform() {
  const VectorXd signal = tone(time_range(0, 1, 15), 0.125);
  const Eigen::VectorXcd half = real_fft(signal);
  expect_close(half[2].imag(), -8);
  expect_close(inverse_real_fft(half, 16)[2], 1);
  const Eigen::VectorXcd lines = fft(Eigen::VectorXcd::Ones(7));
  expect_close(lines[0].real(), 7);
  expect_close(inverse_fft(lines)[3].real(), 1);
  expect_close(window_weights(Window::hann, 16).mean(), 0.5);
  expect_close(window_weights(Window::hamming, 16).mean(), 0.54, 0.01);
  expect_close(window_weights(Window::blackman, 16).mean(), 0.42, 0.02);
  expect_close(window_weights(Window::rectangular, 16).mean(), 1);
  expect(window_weights(Window::flat_top, 16).minCoeff() < 0);
}

void measure_a_gain() {
  const VectorXd noise = Random(1).normals(1024);
  const Experiment run{.axis = time_range(0, 0.01, 10.23), .inputs = noise, .outputs = 3 * noise};
  const Welch welch{
      .segment_length = 64, .overlap = 0.5, .window = Window::hann, .remove_mean = true};
  const CrossSpectra spectra = cross_spectra(noise, 3 * noise, 0.01, welch);
  expect_close(spectra.frequency_hz[32], 50);
  expect_close(spectra.input_power.mean(), 0.02, 0.25);
  expect_close(spectra.output_power[5], 3 * spectra.cross[5].real());
  expect(spectra.averages == 31);

  const FrfOptions options{
      .kind = ResponseKind::mobility, .estimator = FrfEstimator::h2, .welch = welch};
  const MeasuredFrf measured = estimate_frf(run, options);
  expect_close(measured.values[5].real(), 3);
  expect_close(measured.coherence[5], 1);
  expect(measured.averages == 31 && to_string(measured.kind) == "mobility");

  Experiment hit{.axis = time_range(0, 0.01, 1.27), .inputs = MatrixXd::Zero(128, 1)};
  hit.inputs(4, 0) = 1;
  hit.outputs = 2 * hit.inputs;
  const ImpactOptions hammer{.kind = ResponseKind::other,
                             .estimator = FrfEstimator::h1,
                             .force_window = 0.1,
                             .decay_rate = 1};
  const MeasuredFrf struck = impact_frf({hit, hit}, hammer);
  expect_close(struck.values[9].real(), 2, 0.01);
  expect(struck.warnings.empty());
  expect_close(frac(struck.values, Eigen::VectorXcd::Ones(65)), 1, 0.01);
}

void read_a_resonance() {
  FrequencyResponse response{.frequency_hz = time_range(0.1, 0.1, 20),
                             .values = Eigen::VectorXcd(200),
                             .kind = ResponseKind::receptance,
                             .unit = "m/N",
                             .name = "spring"};
  for (Index line = 0; line < 200; ++line) {
    const double ratio = response.frequency_hz[line] / 10;
    response.values[line] = 1.0 / make_complex(1 - ratio * ratio, 0.04 * ratio);
  }
  const Resonance mode = find_resonances(response, {.lower = 1, .upper = 20}).at(0);
  expect_close(mode.frequency_hz, 10, 0.01);
  expect_close(mode.damping_ratio, 0.02, 0.05);
  expect_close(mode.peak, 25, 0.05);
  expect(mode.frequency_sd_hz < 0.1 && mode.peak_sd < 1);
  const FrfFeatures features = frf_features(response, {.upper = 20});
  expect_close(features.values[0], 1, 0.05);
  expect_close(features.values[2], 10 * turn, 0.01);
  expect(features.sd[2] < 1 && response.experiment().samples() == 200);
  expect_close(factor_from_receptance(ResponseKind::accelerance, 1).real(), -turn * turn);
}

const bool listed =
    enlist("signals", {filter_and_resample, transform, measure_a_gain, read_a_resonance});

}  // namespace signals_programs
