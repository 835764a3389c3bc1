/// @file
/// Ways out of a local minimum: growing windows and random starts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// Reports an iteration and asks whether to go on, through the executor, so that all
/// processes get the same answer. Both must outlive the function.
[[nodiscard]] std::function<bool()> shared_decision(Monitor& monitor, const AnyExecutor& executor);

[[nodiscard]] std::optional<Fit> try_descent(const Objective& objective,
                                             const FitSettings& settings,
                                             const Eigen::VectorXd& start);

/// The largest share of any output's variance that a fit leaves in its residuals.
[[nodiscard]] double unexplained(const Objective& objective, const Fit& fit);

/// A fit that explains all but this share of the variance, 3% of the RMS, is in the right valley.
inline constexpr double slight_misfit = 1e-3;

/// Residuals below this share of the variance are rounding and integration error, not noise.
inline constexpr double exact_fit = 1e-14;

/// Whether a fit leaves over a `share` of the variance unexplained, and not for noise, so
/// that a better minimum may exist.
[[nodiscard]] bool fits_badly(const Objective& objective, const Fit& fit,
                              double share = slight_misfit);

/// Two searches that end at the same cost by different ways have likely found the best there is.
[[nodiscard]] bool same_minimum(double merit, double other);

/// Descends from `start`, and tries growing windows if a causal model then fits badly.
/// @throws EvaluationError if the model fails at the start and no window helps.
[[nodiscard]] Fit local_search(const Objective& objective, const FitSettings& settings,
                               const Eigen::VectorXd& start);

/// The best of the given start and `starts - 1` random ones, shared out over the executor.
[[nodiscard]] Fit multi_start(const Objective& objective, const FitSettings& settings, Index starts,
                              std::uint64_t seed, Monitor& monitor);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/search-inl.hpp"
#endif
