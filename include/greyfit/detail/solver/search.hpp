/// @file
/// Ways out of a local minimum: growing windows, multiple shooting and random starts.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include "greyfit/core/progress.hpp"
#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/shooting/shooter.hpp"
#include "greyfit/numeric/random.hpp"

namespace greyfit::detail {

/// Reports an iteration and asks whether to go on, through the executor, so that all
/// processes get the same answer. Both must outlive the function.
GREYFIT_LAZY [[nodiscard]] std::function<bool()> shared_decision(Monitor& monitor,
                                                                 const AnyExecutor& executor);

/// Nothing if the model fails at the start.
GREYFIT_LAZY [[nodiscard]] std::optional<Fit> try_shooting(Shooter& shooter,
                                                           const FitSettings& settings,
                                                           const Eigen::VectorXd& start);

/// The same for a problem as it is.
GREYFIT_LAZY [[nodiscard]] std::optional<Fit> try_descent(const Objective& objective,
                                                          const FitSettings& settings,
                                                          const Eigen::VectorXd& start);

/// The largest share of any output's variance that a fit leaves in its residuals.
GREYFIT_LAZY [[nodiscard]] double unexplained(const Objective& objective, const Fit& fit);

/// A fit that explains all but this share of the variance, 3% of the RMS, is in the right valley.
inline constexpr double slight_misfit = 1e-3;

/// Of the variance: a fit at a wrong beat, or one that has lost a chaotic motion, leaves far more.
inline constexpr double fair_misfit = 0.25;

/// Residuals below this share of the variance are rounding and integration error, not noise.
inline constexpr double exact_fit = 1e-14;

/// Whether a fit leaves over a `share` of the variance unexplained, and not for noise, so
/// that a better minimum may exist.
GREYFIT_LAZY [[nodiscard]] bool fits_badly(const Objective& objective, const Fit& fit,
                                           double share = slight_misfit);

/// Two searches that end at the same cost by different ways have likely found the best there is.
[[nodiscard]] bool same_minimum(double merit, double other);

/// The first iterations from a rough start need little data, so on a long record they are made on
/// its beginning. This is the share of each record for that, or 0 if it would not pay.
GREYFIT_LAZY [[nodiscard]] double head_share(const Objective& objective);

/// Stops within an sd of the minimum, or after `most` iterations.
[[nodiscard]] FitSettings roughly(FitSettings settings, Index most);

/// Descends from `start`, and tries growing windows and multiple shooting if a causal model then
/// fits badly. `shooter` becomes the one that the fit belongs to.
/// @throws EvaluationError if the model fails at the start and neither helps, or if the shooter's
/// fixed steps are unstable there.
GREYFIT_LAZY [[nodiscard]] Fit local_search(Shooter& shooter, const FitSettings& settings,
                                            const Eigen::VectorXd& start);

/// The same for a problem as it is.
GREYFIT_LAZY [[nodiscard]] Fit local_search(const Objective& objective, const FitSettings& settings,
                                            const Eigen::VectorXd& start);

/// search_to_noise() from the best of the given start and `starts - 1` random ones, which are
/// shared out over the executor.
GREYFIT_LAZY [[nodiscard]] Fit multi_start(Shooter& shooter, const FitSettings& settings,
                                           Index starts, std::uint64_t seed, Monitor& monitor);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/search-inl.hpp"
#endif
