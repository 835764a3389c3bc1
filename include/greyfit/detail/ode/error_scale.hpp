/// @file
/// The rule of StepControl for sizes known at run time, as weights that serve several errors.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "greyfit/detail/ode/equations.hpp"
#include "greyfit/detail/ode/step_control.hpp"

namespace greyfit::detail::hybrid {

class ErrorScale {
 public:
  /// `peaks` holds the largest size that each entry of the state has had, and `variables` the
  /// value of what each derivative is taken by.
  ErrorScale(Bundle peaks, Index lanes, double tolerance, std::span<const double> variables)
      : lanes_(lanes),
        tolerance_(tolerance),
        peaks_(std::move(peaks)),
        inverse_sizes_(lanes),
        largest_(lanes),
        weights_(peaks_.size()) {
    for (std::size_t k = 0; k < variables.size(); ++k) {
      inverse_sizes_[k + 1] = variables[k] == 0 ? 0 : 1 / std::abs(variables[k]);
    }
  }

  [[nodiscard]] double tolerance() const { return tolerance_; }

  /// Counts a state that the simulation has reached.
  void record(const Bundle& state) {
    for (std::size_t at = 0; at < peaks_.size(); ++at) {
      peaks_[at] = std::max(peaks_[at], std::abs(state[at]));
    }
  }

  /// Sets the weights for a step to `next`; see StepControl::error_ratio().
  void weigh(const Bundle& next, bool tiny) {
    const auto peak = [&](Index at) { return std::max(std::abs(next[at]), peaks_[at]); };
    std::ranges::fill(largest_, 0);
    for (Index first = 0; first < std::ssize(peaks_); first += lanes_) {
      for (Index k = 0; k < lanes_; ++k) {
        largest_[k] = std::max(largest_[k], peak(first + k));
      }
    }
    for (Index first = 0; first < std::ssize(peaks_); first += lanes_) {
      const double value = peak(first);
      for (Index k = 0; k < lanes_; ++k) {
        const double size = error_size(peak(first + k), largest_[k], value * inverse_sizes_[k]);
        const double allowed = tiny && peaks_[first + k] == 0 ? 1.0 : tolerance_;
        weights_[first + k] = tiny && peak(first + k) == 0 ? 0 : 1 / (allowed * size);
      }
    }
  }

  /// The largest error over what is allowed, of one or more bundles; NaN if any is not finite.
  [[nodiscard]] double ratio(const Bundle& errors) const {
    double ratio = 0;
    double sum = 0;
    for (std::size_t first = 0; first < errors.size(); first += weights_.size()) {
      for (std::size_t at = 0; at < weights_.size(); ++at) {
        ratio = std::max(ratio, std::abs(errors[first + at]) * weights_[at]);
        sum += errors[first + at];
      }
    }
    return std::isfinite(sum) ? ratio : missing;
  }

  /// The size against which the value of each state is measured; 1 while all are zero.
  [[nodiscard]] std::vector<double> sizes() const {
    double largest = 0;
    for (Index at = 0; at < std::ssize(peaks_); at += lanes_) {
      largest = std::max(largest, peaks_[at]);
    }
    std::vector<double> sizes;
    for (Index at = 0; at < std::ssize(peaks_); at += lanes_) {
      sizes.push_back(largest > 0 ? error_size(peaks_[at], largest, 0) : 1);
    }
    return sizes;
  }

 private:
  Index lanes_;
  double tolerance_;
  Bundle peaks_;
  std::vector<double> inverse_sizes_;
  std::vector<double> largest_;
  Bundle weights_;
};

}  // namespace greyfit::detail::hybrid
