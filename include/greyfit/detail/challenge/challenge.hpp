/// @file
/// Asks of a fit what else could explain its records.
///
/// A wrong model often absorbs its own error, so residuals that look like noise prove little. A
/// rival is another explanation: a fault of a sensor or of the drive, or a missing term. All are
/// scored from one linearisation (rivalry.hpp). Those that can be repaired are then fitted
/// (mending.hpp), and the error bars grow by what the rest would change (conclusion.hpp).
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "greyfit/estimate/candidate_term.hpp"
#include "greyfit/estimate/disturbance.hpp"
#include "greyfit/estimate/loss.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit::detail {

/// A term in the rate of one state.
struct RateTerm {
  Index state = 0;
  CandidateTerm term{};
};

/// A rough fit with such a term, by a simulation that stays near the record.
struct TermFit {
  Eigen::VectorXd values{};  ///< Of the problem.
  double coefficient = 0;
  double cost = infinity;  ///< -2 log L, but for a constant; infinite if no such fit can be made.
  bool white = false;      ///< It leaves no pattern.
};

/// What an estimator lends to the challenge.
struct Challenger {
  /// A fit from the problem's values, with no challenge. A trial is brief, and needs no verdict.
  std::function<Estimate(const Objective&, bool trial)> descend{};
  Loss loss{};

  /// Without this, only the reading of the records may change: held inputs, gaps and the start
  /// time.
  bool repairs = false;
  std::span<const CandidateTerm> terms{};

  /// A fit with process noise; empty if there is to be none.
  std::function<Estimate(const Objective&, const std::vector<Disturbance>&)> filter{};

  /// Fits a problem with a term added, from a coefficient; or with none, if that is null.
  std::function<TermFit(const Objective&, const RateTerm*, double coefficient)> fit_term{};

  /// The values in the best valley of a problem; empty if there is to be no search.
  std::function<Eigen::VectorXd(const Objective&)> likeliest_start{};
};

/// The other repairs change what a sample is worth, or the estimator.
[[nodiscard]] constexpr bool changes_prediction(Repair::Kind kind) {
  using Kind = Repair::Kind;
  return kind != Kind::outliers && kind != Kind::clipped && kind != Kind::dropouts &&
         kind != Kind::unequal_noise && kind != Kind::jitter && kind != Kind::disturbance;
}

/// Whether the problem is one of a simulated model.
[[nodiscard]] bool can_be_challenged(const Objective& problem);

/// The estimate that is left when `first`, a fit of `given` with the repairs that it lists, has met
/// its rivals.
[[nodiscard]] Estimate challenged(const Objective& given, Estimate first,
                                  const Challenger& challenger);

/// The problem with these repairs, and all that was set for it. Their parameters join its own.
[[nodiscard]] Objective with_repairs(const Objective& given, std::vector<Repair> repairs);

/// Those of an estimate's repairs that hold for another record too, whose `beginning` may be
/// refitted. Repairs of the data alone leave the model its Simulator.
[[nodiscard]] std::vector<Repair> lasting_repairs(const Estimate& estimate, const Objective& other,
                                                  const Objective& beginning, bool of_data_alone);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/challenge/challenge-inl.hpp"
#endif
