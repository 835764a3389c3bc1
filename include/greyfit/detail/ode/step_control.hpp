/// @file
/// Error control that needs no absolute tolerance, and that covers derivatives.
///
/// Odeint's own checker takes neither duals nor SIMD lanes. And controlling values
/// alone is not enough: a system at rest has no error in its state, would be
/// crossed in one step, and would get a wrong Jacobian.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>

#include "greyfit/numeric/dual.hpp"

namespace greyfit::detail {

/// The doubles in a scalar: a value and then its derivatives, or one for each run of an ensemble.
[[nodiscard]] inline std::array<double, 1> lanes_of(double x) { return {x}; }

template <int Width>
[[nodiscard]] std::array<double, Width + 1> lanes_of(const Dual<Width>& x) {
  std::array<double, Width + 1> lanes{x.value()};
  std::ranges::copy(x.derivatives(), lanes.begin() + 1);
  return lanes;
}

template <int Width>
[[nodiscard]] std::array<double, Width> lanes_of(const Eigen::Array<double, Width, 1>& x) {
  std::array<double, Width> lanes{};
  std::copy_n(x.data(), Width, lanes.begin());
  return lanes;
}

template <std::copyable Scalar, std::size_t States>
class StepControl {
 public:
  using State = std::array<Scalar, States>;

  /// `variables` holds the value of what each derivative is taken by, if there are any.
  StepControl(const State& start, double tolerance, std::span<const double> variables)
      : tolerance_(tolerance) {
    for (std::size_t k = 0; k < variables.size(); ++k) {
      inverse_sizes_[k + 1] = variables[k] == 0 ? 0 : 1 / std::abs(variables[k]);
    }
    record(start, peaks_);
  }

  /// The error of a step to `next`, over what is allowed; NaN if it is not finite.
  /// A quantity that sets off from zero like t^8 is never within a relative tolerance in its
  /// first step, however short, so once the step is `tiny` that step is let through.
  [[nodiscard]] double error_ratio(const State& next, const State& error, bool tiny) {
    trial_ = peaks_;
    record(next, trial_);
    Lanes largest{};
    for (const Lanes& peak : trial_) {
      for (std::size_t k = 0; k < lanes; ++k) {
        largest[k] = std::max(largest[k], peak[k]);
      }
    }
    double ratio = 0;
    double sum = 0;
    for (std::size_t i = 0; i < States; ++i) {
      const Lanes errors = lanes_of(error[i]);
      for (std::size_t k = 0; k < lanes; ++k) {
        // A state that is zero but for rounding is measured against the others, and a
        // derivative against the change that its parameter would need to matter.
        const double size = std::max(
            {trial_[i][k], least_share * largest[k], trial_[i][0] * inverse_sizes_[k], least_size});
        const double allowed = tiny && peaks_[i][k] == 0 ? 1.0 : tolerance_;
        ratio = std::max(ratio, std::abs(errors[k]) / (allowed * size));
        sum += errors[k] + size;
      }
    }
    return std::isfinite(sum) ? ratio : missing;
  }

  /// Makes the last step that was judged count.
  void accept() { peaks_ = trial_; }

 private:
  static constexpr double least_share = 1e-5;  ///< Times the default tolerance, this is rounding.
  static constexpr double least_size =
      1e-290;  ///< Times any tolerance, this is still a normal number.

  using Lanes = decltype(lanes_of(std::declval<Scalar>()));
  static constexpr std::size_t lanes = std::tuple_size_v<Lanes>;

  static void record(const State& state, std::array<Lanes, States>& peaks) {
    for (std::size_t i = 0; i < States; ++i) {
      const Lanes values = lanes_of(state[i]);
      for (std::size_t k = 0; k < lanes; ++k) {
        peaks[i][k] = std::max(peaks[i][k], std::abs(values[k]));
      }
    }
  }

  double tolerance_;
  Lanes inverse_sizes_{};
  std::array<Lanes, States> peaks_{};
  std::array<Lanes, States> trial_{};
};

/// By how much to change a fifth-order step that had this error ratio.
[[nodiscard]] inline double step_factor(double ratio) {
  return std::isnan(ratio) ? 0.2
                           : std::clamp(0.9 * std::pow(std::max(ratio, 1e-10), -0.2), 0.2, 5.0);
}

}  // namespace greyfit::detail
