/// @file
/// What a challenge needs from the estimator and from the search, neither of which it includes.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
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

/// How a descent saw the records: with few fixed steps, and a correction for their error.
struct Seen {
  double steps = 0;  ///< To a sample; 0 if they were not fixed.
  std::vector<Eigen::VectorXd> residuals{};
};

/// What an estimator lends to the challenge.
struct Challenger {
  /// A fit from the problem's values, with no challenge. A trial is brief, and needs no verdict.
  std::function<Estimate(const Objective&, bool trial)> descend{};
  Loss loss{};

  /// Of the fit that is challenged. It spares the first look at the rivals all finer steps.
  const Seen* seen = nullptr;

  /// Without this, only the reading of the records may change: held inputs, gaps and the start
  /// time.
  bool repairs = false;
  std::span<const CandidateTerm> terms{};

  /// A fit with process noise; empty if there is to be none.
  std::function<Estimate(const Objective&, const std::vector<Disturbance>&)> filter{};

  /// Puts such a fit in the place of one with a lag, an AC coupling or a gap, if it explains more.
  std::function<Estimate(const Objective&, Estimate)> filter_with_sensors{};

  /// Fits a problem with a term added, from a coefficient; or with none, if that is null.
  std::function<TermFit(const Objective&, const RateTerm*, double coefficient)> fit_term{};

  /// The values in the best valley of a problem; empty if there is to be no search.
  std::function<Eigen::VectorXd(const Objective&)> likeliest_start{};

  /// If set, no other repair is made or taken back. `outliers` stands for all that weigh samples.
  std::optional<std::vector<Repair::Kind>> only{};

  [[nodiscard]] bool allows(Repair::Kind kind) const {
    return !only || std::ranges::count(*only, kind) > 0;
  }

  [[nodiscard]] bool weighs() const { return repairs && allows(Repair::Kind::outliers); }
};

}  // namespace greyfit::detail
