/// @file
/// Where in frequency a signal lives, found with no knowledge of its source.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>
#include <vector>

#include "greyfit/core/types.hpp"
#include "greyfit/detail/numeric/median.hpp"
#include "greyfit/signal/fft.hpp"

namespace greyfit::detail {

/// A periodogram less its noise floor. Only the end of the record is tapered, because a
/// decay has most to say at its start.
class Tones {
 public:
  GREYFIT_LAZY Tones(const Eigen::Ref<const Eigen::VectorXd>& signal, double interval) {
    const Index count = signal.size();
    Eigen::VectorXd taper(count);
    for (Index i = 0; i < count; ++i) {
      taper[i] =
          std::cos(std::numbers::pi / 2 * static_cast<double>(i) / static_cast<double>(count));
    }
    Eigen::VectorXd padded = Eigen::VectorXd::Zero(fast_fft_length(4 * count));
    padded.head(count) = taper.array() * (signal.array() - signal.dot(taper) / taper.sum());
    power_ = real_fft(padded).cwiseAbs2();
    line_ = 2 * std::numbers::pi / (static_cast<double>(padded.size()) * interval);
    // Noise power is exponential about its median, and rarely reaches this many times it.
    const double floor = std::min(20 * middle_value(power_), 0.5 * power_.maxCoeff());
    power_ = (power_.array() - floor).max(0.0);
  }

  /// The frequency, in rad/s, below which this share of the power lies.
  GREYFIT_LAZY [[nodiscard]] double quantile(double share) const {
    double left = share * power_.sum();
    Index line = 1;
    for (; line + 1 < power_.size() && left > power_[line]; ++line) {
      left -= power_[line];
    }
    return static_cast<double>(line) * line_;
  }

  /// Up to `count` peaks, in rad/s, strongest first. A side lobe is not a peak.
  GREYFIT_LAZY [[nodiscard]] std::vector<double> peaks(Index count) const {
    constexpr Index lobe = 8;
    std::vector<Index> lines;
    for (Index line = 1; line < power_.size(); ++line) {
      const Index first = std::max<Index>(1, line - lobe);
      const Index end = std::min(power_.size(), line + lobe + 1);
      if (power_[line] > 0 && power_[line] >= power_.segment(first, end - first).maxCoeff()) {
        lines.push_back(line);
      }
    }
    std::ranges::sort(lines, {}, [&](Index line) { return std::pair(-power_[line], line); });
    std::vector<double> frequencies;
    for (Index k = 0; k < std::min(count, std::ssize(lines)); ++k) {
      frequencies.push_back(static_cast<double>(lines[k]) * line_);
    }
    return frequencies;
  }

 private:
  Eigen::VectorXd power_;
  double line_ = 0;
};

}  // namespace greyfit::detail
