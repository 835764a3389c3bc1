/// @file
/// Multiple shooting: a search that cuts each record into segments with states of their own.
///
/// The segments start from the data, and are so short that the cost has one valley. Their links are
/// loose at first, and are tightened until the gaps are far below what the data could show.
#pragma once

#include <optional>

#include "greyfit/detail/shooting/shooter.hpp"

namespace greyfit::detail {

/// A small disturbance that grows by more than e to this power makes a record chaotic.
inline constexpr double chaotic_growth = 5;

/// Beyond e to this power, no unbroken simulation is worth trying.
inline constexpr double hopeless_growth = 15;

struct SegmentedFit {
  Shooter shooter;
  Fit fit;
  double growth = 0;  ///< See log_growth().
};

/// Whether a fit is more sensitive to its parameters than any regular motion, whose sensitivity
/// grows no faster than the number of its cycles.
GREYFIT_LAZY [[nodiscard]] bool is_explosive(const Objective& objective, const Fit& fit);

/// Nothing if the model has no Simulator, the records are too short to cut, or a simulation fails.
/// Of a long record that is not chaotic, only the beginning is fitted. The iterations, within those
/// of the settings, are added to `spent`.
GREYFIT_LAZY [[nodiscard]] std::optional<SegmentedFit> search_in_segments(
    const Shooter& whole, const FitSettings& settings, const Eigen::VectorXd& start, Index& spent);

/// The problem in the segments of such a search, with their states at their best for its values.
/// `noise_sd` may be empty. @throws EvaluationError if the model fails.
GREYFIT_LAZY [[nodiscard]] Objective in_joined_segments(const Objective& problem,
                                                        const Eigen::VectorXd& noise_sd);

/// Tells an estimate that it is that of segments, and doubts it if they do not join.
GREYFIT_LAZY void tell_of_segments(Estimate& estimate, const Shooter& shooter, const Fit& fit);

/// The lag at which the quickest output's autocorrelation has halved, white noise aside. For a
/// sine that is a sixth of its period.
GREYFIT_LAZY [[nodiscard]] Index memory_of_outputs(const Objective& objective);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/shooting/segment_search-inl.hpp"
#endif
