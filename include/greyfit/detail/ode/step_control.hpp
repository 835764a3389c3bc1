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
#include <cstring>
#include <span>
#include <vector>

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

inline constexpr double first_step = 0.1;     ///< Of the typical sample interval.
inline constexpr double step_stretch = 1.05;  ///< A longer step is better than a sliver after it.
inline constexpr double tiny_step = 1e-7;     ///< Of the record; see StepControl::error_ratio().

/// What an error is measured against: as a rule, the `peak` of its own quantity. But a state that
/// is zero but for rounding is measured against the `largest` of the others, and a derivative
/// against `to_matter`, the size at which its parameter would matter.
[[nodiscard]] inline double error_size(double peak, double largest, double to_matter) {
  constexpr double least_share = 1e-5;   // Times the default tolerance, this is rounding.
  constexpr double least_size = 1e-290;  // Times any tolerance, this is still a normal number.
  return std::max({peak, least_share * largest, to_matter, least_size});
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
  /// first step, however short, so once the step is `tiny` that step is let through. Far along a
  /// chain, the estimate of the error even reaches quantities that the step itself leaves at zero.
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
        const double size = error_size(trial_[i][k], largest[k], trial_[i][0] * inverse_sizes_[k]);
        const double allowed = tiny && peaks_[i][k] == 0 ? 1.0 : tolerance_;
        if (!tiny || trial_[i][k] != 0) {
          ratio = std::max(ratio, std::abs(errors[k]) / (allowed * size));
        }
        sum += errors[k] + size;
      }
    }
    return std::isfinite(sum) ? ratio : missing;
  }

  /// Makes the last step that was judged count.
  void accept() { peaks_ = trial_; }

  /// The largest size that each lane of each state has had.
  [[nodiscard]] std::vector<double> peaks() const {
    std::vector<double> all(States * lanes);
    std::memcpy(all.data(), peaks_.data(), sizeof(peaks_));
    return all;
  }

 private:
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

/// Says when to ask whether a system is stiff: only while explicit steps are many, and ever more
/// seldom, so that asking costs nothing in the long run.
class StallWatch {
 public:
  /// Notes the steps `taken` when a sample or an event is passed.
  void pass(Index taken) { passed_ = taken; }

  [[nodiscard]] bool due(Index taken) {
    if (taken < std::max(passed_ + many, next_)) {
      return false;
    }
    next_ = taken + taken / 4 + many;
    return true;
  }

 private:
  static constexpr Index many = 12;  ///< Explicit steps that cost about as much as an implicit one.

  Index passed_ = 0;
  Index next_ = 0;
};

/// By how much to change a fifth-order step that had this error ratio.
[[nodiscard]] inline double step_factor(double ratio) {
  return std::isnan(ratio) ? 0.2
                           : std::clamp(0.9 * std::pow(std::max(ratio, 1e-10), -0.2), 0.2, 5.0);
}

}  // namespace greyfit::detail
