/// @file
/// Nonlinear least squares, for any model.
///
/// Minimises the sum of (weight * residual / noise sd)^2 and of the squares that
/// normal and log-normal priors add, within the bounds, by Levenberg-Marquardt. The
/// path and the result do not depend on the units of parameters or data. For a
/// simulated model this is the output-error method: maximum likelihood when the
/// noise is in the measurement.
///
///     const Estimate fit = LeastSquares{}.estimate(problem);
///     const Estimate robust =
///         LeastSquares{.loss = {Loss::Kind::soft_l1}, .starts = 20}.estimate(problem);
///
/// If a causal model, such as an OdeModel, fits badly from the start given, the
/// beginning of each record is fitted first, and then ever more of it. An OdeModel that
/// is still lost is fitted by multiple shooting, and a chaotic one is left in segments.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/core/progress.hpp"
#include "greyfit/estimate/loss.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit {

/// The general estimator. Its Estimate may carry the warnings `at_bound`, `chaotic`,
/// `correlated_residuals`, `missing_samples`, `not_converged`, `poor_fit`,
/// `prior_ignored`, `too_few_samples` and `unidentifiable`; and for a simulated model
/// `missing_term`, `second_solution` and the name of any Repair.
struct LeastSquares {
  /// The fit stops when a further full step would change no parameter by more than this share of
  /// its value, or of its error bar if that is larger. The step must also be negligible beside the
  /// error bars: below a hundredth of an sd, or `tolerance` sds if that is more. Where the cost is
  /// too rough for any step to lower it, ten times as many sds are accepted. At the default,
  /// the fit of an OdeModel stops at 0.03 sd.
  double tolerance = 1e-8;

  Index max_iterations = 1000;  ///< Trial steps from each start, those on windows included.
  Loss loss{};                  ///< Squared unless a robust one is chosen.

  /// How many starts to try, keeping the best fit. The first is the one given. The others are drawn
  /// from the priors, else from between the bounds, else within a factor of about 3 of the first.
  Index starts = 1;
  std::uint64_t seed = 0;  ///< For the random starts.

  /// Tests the residuals for correlation along the axis, and if they fail, widens the error
  /// bars to match. That takes one more pass over the data. For a simulation, another checks that
  /// the derivatives miss no jump; if they do, the fit goes on with finite differences.
  bool check_residuals = true;

  AnyExecutor executor{};       ///< Shares out the starts, or else the data.
  ProgressCallback progress{};  ///< Hears of each iteration, or with several starts of each start.

  /// Where the residuals show that experiments differ in noise, weighs each by its own, and gives
  /// the ratios in Estimate::noise_factors. Noise that the problem declares is left as it is.
  bool noise_per_experiment = true;

  /// For a simulated model, and with `check_residuals`: asks what else could explain the data. A
  /// fault of a sensor or the drive, or a missing term, is named, and the error bars grow by what
  /// it would change. The data decide whether each input was held, and a gap in the inputs is not
  /// simulated across.
  bool challenge = true;

  /// If the challenged fit is bad, takes the values given as mere hints for a wider search. If it
  /// is good, no other solution is looked for; SystemFit always looks.
  bool search = true;

  /// Fits the free parameters.
  /// @throws InvalidArgument if an option or parameter is malformed, or nothing was measured.
  /// @throws EvaluationError if the model fails, or is not finite, at the start.
  GREYFIT_LAZY [[nodiscard]] Estimate estimate(const Objective& objective) const;
};

namespace detail {

struct Challenger;
struct Seen;

/// LeastSquares, with the parameters at `linear` projected out.
GREYFIT_LAZY [[nodiscard]] Estimate run_least_squares(const Objective& objective,
                                                      const LeastSquares& options,
                                                      std::vector<Index> linear, std::string method,
                                                      Seen* seen = nullptr);

/// Lends these options to a challenge. They must outlive it.
GREYFIT_LAZY [[nodiscard]] Challenger challenger_of(const LeastSquares& options);

/// explored(), with their seed and progress.
GREYFIT_LAZY [[nodiscard]] Estimate explore_with(const LeastSquares& options,
                                                 const Objective& objective,
                                                 const Challenger& challenger,
                                                 std::optional<Estimate> known);

}  // namespace detail
}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/least_squares-inl.hpp"
#endif
