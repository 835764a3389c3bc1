/// @file
/// The bodies of signal/sampling.hpp.
#pragma once

#include <cmath>
#include <limits>

#include "greyfit/signal/sampling.hpp"

namespace greyfit {

namespace detail {

/// Whether writing a stamp with few decimals, or in single precision, could have moved it by
/// `error`. A resolution near the interval is not believed: it could hide a lost sample.
[[nodiscard]] inline bool is_rounded_stamp(double stamp, double first, double error,
                                           double interval) {
  const double resolution = std::pow(10.0, std::ceil(std::log10(error / 0.75)));
  const auto on_grid = [&](double time) {
    return std::abs(std::remainder(time, resolution)) <=
           1e-4 * resolution + 4 * epsilon * std::abs(stamp);
  };
  const double single = std::numeric_limits<float>::epsilon() * std::abs(stamp);
  return (resolution < 0.9 * interval && (on_grid(stamp) || on_grid(stamp - first))) ||
         (error <= single && single < 0.9 * interval &&
          static_cast<double>(static_cast<float>(stamp)) == stamp);
}

}  // namespace detail

GREYFIT_LAZY double sample_interval(const Eigen::VectorXd& time) {
  const Index count = time.size();
  detail::require(count >= 2, "a sample interval needs at least two time stamps, not ", count);
  detail::require_increasing(time, "the record");
  const auto last = static_cast<double>(count - 1);
  const double chord = (time[count - 1] - time[0]) / last;
  const Eigen::ArrayXd position = Eigen::ArrayXd::LinSpaced(count, -last / 2, last / 2);
  Eigen::ArrayXd error = time.array() - time[0] - chord * position;
  error -= error.mean();
  const double tilt = (error * position).sum() / position.square().sum();
  error = (error - tilt * position).abs();
  const double interval = chord + tilt;
  for (Index row = 0; row < count; ++row) {
    if (error[row] > 0.01 * interval + 2 * detail::epsilon * std::abs(time[row]) &&
        !detail::is_rounded_stamp(time[row], time[0], error[row], interval)) {
      Index worst = 0;
      ((time.tail(count - 1) - time.head(count - 1)).array() - interval).abs().maxCoeff(&worst);
      detail::fail("the samples are not evenly spaced: the step to row ", worst + 2, " is ",
                   time[worst + 1] - time[worst], " where the mean is ", interval,
                   "; resample the record at equal steps first");
    }
  }
  return interval;
}

}  // namespace greyfit
