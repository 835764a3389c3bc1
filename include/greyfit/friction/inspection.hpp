/// @file
/// What logs show of their own recording: wiring faults, spikes, a delay, force offsets, and loads
/// that the mechanism lacks.
///
/// At a reversal, friction lags the motion, and a fit with a wrong law would take that for a
/// delay. So the samples at which a drive slides are used, with a smooth function of the
/// speed for its friction. Only if they leave the delay vague are the reversals asked too, with
/// Dahl's law. The findings then serve every law and every method alike.
#pragma once

#include <memory>
#include <vector>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/friction/wiring.hpp"

namespace greyfit {

namespace detail::driving {
struct LogRepairs;
}

/// The findings. With a wiring fault there may be no others.
struct LogInspection {
  std::vector<WiringFault> wiring{};  ///< See check_wiring().

  double delay = 0;     ///< s; positive if the forces are logged late.
  double delay_sd = 0;  ///< s; 0 if the logs show no delay, or the problem fixes it.

  Eigen::VectorXd offsets{};            ///< One for each drive; empty if the logs show none.
  Eigen::MatrixXd offset_covariance{};  ///< Zero for an offset that the problem fixes.

  /// The mechanism's parameters, as the sliding samples give them without a friction law; empty if
  /// there are too few. A fit that is far from these has a law that biases it.
  std::vector<ParameterEstimate> rigid{};

  double noise = missing;  ///< The rms of the filtered forces that this leaves unexplained.

  /// @cond
  std::shared_ptr<const detail::driving::LogRepairs> repairs{};  // Loads and spikes, for the fits.
  /// @endcond
};

/// Inspects a problem's logs. A delay is sought within two periods of the force cutoff. It, or
/// the offsets, count as shown if they are well beyond what noise alone would give.
/// @throws InvalidArgument if a log is too short or shows no motion, or `delay` has a prior.
GREYFIT_LAZY [[nodiscard]] LogInspection inspect_logs(const Problem<DriveModel>& problem);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/inspection-inl.hpp"
#endif
