/// @file
/// The amplitude and phase of an oscillation along a record.
#pragma once

#include <Eigen/LU>
#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "greyfit/detail/numeric/sine_cosine.hpp"
#include "greyfit/detail/signal/periodogram.hpp"

namespace greyfit::detail {

/// level + amplitude cos(frequency t + phase), fitted under a triangle that moves along the record.
/// A triangle of whole periods leaves almost no ripple if the frequency is somewhat off.
struct Demodulation {
  static constexpr Index hops_a_side = 2;

  std::vector<double> time;       ///< Of each window's middle.
  std::vector<double> amplitude;  ///< NaN where too much of the window is missing.
  std::vector<double> phase;      ///< With t counted from the record's first sample.
  double amplitude_sd = 0;        ///< From the typical residual in a window.
  double reach = 0;               ///< From a window's middle to its ends, in s.

  GREYFIT_LAZY Demodulation(const Samples& stamps, const Samples& samples, double frequency) {
    constexpr double fewest_samples_a_side = 6;
    const double duration = stamps[stamps.size() - 1] - stamps[0];
    const double period = 2 * std::numbers::pi / frequency;
    const double interval = duration / static_cast<double>(stamps.size() - 1);
    reach = period * std::ceil(fewest_samples_a_side * interval / period);
    std::vector<double> sds;
    Index first = 0;
    for (Index hop = hops_a_side;
         static_cast<double>(hop + hops_a_side) * reach <= hops_a_side * duration; ++hop) {
      const double middle = stamps[0] + static_cast<double>(hop) * reach / hops_a_side;
      while (stamps[first] < middle - reach) {
        ++first;
      }
      if (const double sd = add_window(stamps, samples, frequency, first, middle);
          !std::isnan(sd)) {
        sds.push_back(sd);
      }
    }
    amplitude_sd = sds.empty() ? 0 : middle_value(as_vector(sds));
  }

  [[nodiscard]] Index size() const { return std::ssize(time); }

 private:
  /// Returns the sd of the window's amplitude.
  GREYFIT_LAZY double add_window(const Samples& stamps, const Samples& samples, double frequency,
                                 Index first, double middle) {
    Eigen::Matrix4d sums = Eigen::Matrix4d::Zero();
    double origin = missing;  // Keeps a large level out of the squares.
    for (Index i = first; i < stamps.size() && stamps[i] < middle + reach; ++i) {
      if (!std::isnan(samples[i])) {
        origin = std::isnan(origin) ? samples[i] : origin;
        const auto [sine, cosine] = sine_cosine(frequency * (stamps[i] - stamps[0]));
        const Eigen::Vector4d row(1, cosine, sine, samples[i] - origin);
        sums.noalias() += (1 - std::abs(stamps[i] - middle) / reach) * row * row.transpose();
      }
    }
    // A full window has a determinant of a quarter of its weight cubed.
    constexpr double least_determinant = 1e-3;
    const double weight = sums(0, 0);
    const Eigen::Matrix3d normal = sums.topLeftCorner<3, 3>();
    const bool determined =
        weight > 2 && normal.determinant() > least_determinant * std::pow(weight, 3);
    const Eigen::Matrix3d inverse =
        determined ? normal.inverse().eval() : Eigen::Matrix3d::Constant(missing);
    const Eigen::Vector3d fitted = inverse * sums.col(3).head<3>();
    time.push_back(middle);
    amplitude.push_back(std::hypot(fitted[1], fitted[2]));
    phase.push_back(std::atan2(-fitted[2], fitted[1]));
    // A triangle's squares sum to two thirds of its weights; three coefficients use up 2 of those.
    const double variance = std::abs(sums(3, 3) - fitted.dot(sums.col(3).head<3>())) / (weight - 2);
    return std::sqrt(variance * (inverse(1, 1) + inverse(2, 2)) / 3);
  }
};

}  // namespace greyfit::detail
