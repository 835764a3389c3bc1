/// @file
/// The amplitudes that a fit has seen, and what its records show cycle by cycle.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "greyfit/detail/signal/demodulation.hpp"
#include "greyfit/oscillator/oscillator.hpp"

namespace greyfit::detail {

/// Gathers the amplitudes of fitted runs, in the unit of what is measured.
class AmplitudeSurvey {
 public:
  /// `frequency` is roughly the motion's, in rad/s.
  AmplitudeSurvey(const Oscillator& oscillator, double frequency, bool decays)
      : frequency_(frequency),
        gain_(std::pow(frequency, static_cast<int>(oscillator.measured))),
        preloaded_(oscillator.forcing == Forcing::input),
        decays_(decays) {}

  /// `states` has columns of q and v.
  GREYFIT_LAZY void add(const Eigen::VectorXd& time, const Eigen::MatrixXd& states) {
    const double centre = preloaded_ ? states.col(0).mean() : 0;
    const Eigen::ArrayXd amplitude = gain_ * ((states.col(0).array() - centre).square() +
                                              (states.col(1).array() / frequency_).square())
                                                 .sqrt();
    range_ = {std::min(range_.lower, amplitude.minCoeff()),
              std::max(range_.upper, amplitude.maxCoeff())};

    // A linear fit to a decay averages the frequency and the decay rate at time t with the weight
    // sum over s > t of (s - centroid) A(s)^2. Under forcing, each instant counts by its energy.
    const double centroid =
        ((time.array() - time[0]) * amplitude.square()).sum() / amplitude.square().sum();
    const double interval = (time[time.size() - 1] - time[0]) / static_cast<double>(time.size());
    double moment = 0;
    for (Index i = time.size() - 1; i >= 0; --i) {
      const double energy = amplitude[i] * amplitude[i];
      moment += (time[i] - time[0] - centroid) * energy;
      const double weight = decays_ ? moment * interval : energy;
      total_ += weight;
      sum_ += weight * amplitude[i];
    }
  }

  [[nodiscard]] const Interval& range() const { return range_; }
  [[nodiscard]] double typical() const { return sum_ / total_; }

 private:
  double frequency_;
  double gain_;
  bool preloaded_;
  bool decays_;
  Interval range_{infinity, 0};
  double sum_ = 0;
  double total_ = 0;
};

/// Calls `visit(amplitude, frequency, decay rate)` for up to 60 stretches of a decay, each of one
/// cycle or more, for as long as that stands clear of the noise.
GREYFIT_LAZY inline void for_each_cycle(const Samples& time, const Samples& samples,
                                        double frequency,
                                        const std::function<void(double, double, double)>& visit) {
  constexpr Index most = 60;
  constexpr double clear = 4;  // In sds of an amplitude.
  const Demodulation envelope(time, samples, frequency);
  const Index end =
      std::ranges::find_if(envelope.amplitude,
                           [&](double one) { return one < clear * envelope.amplitude_sd; }) -
      envelope.amplitude.begin();
  const Index stride = Demodulation::hops_a_side * (1 + end / (Demodulation::hops_a_side * most));
  for (Index first = 0; first + stride < end; first += stride) {
    const Index last = first + stride;
    double turned = 0;
    for (Index k = first; k < last; ++k) {
      turned += std::remainder(envelope.phase[k + 1] - envelope.phase[k], 2 * std::numbers::pi);
    }
    const double elapsed = envelope.time[last] - envelope.time[first];
    const double damped = frequency + turned / elapsed;
    const double rate = std::log(envelope.amplitude[first] / envelope.amplitude[last]) / elapsed;
    // The window's own gain, for a tone that is off its frequency.
    const double miss = (damped - frequency) * envelope.reach / 2;
    const double gain = miss == 0 ? 1 : std::pow(std::sin(miss) / miss, 2);
    if (!std::isnan(turned + rate)) {
      visit(std::sqrt(envelope.amplitude[first] * envelope.amplitude[last]) / gain,
            std::hypot(damped, rate), rate);
    }
  }
}

}  // namespace greyfit::detail
