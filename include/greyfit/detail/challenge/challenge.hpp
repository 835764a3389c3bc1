/// @file
/// Asks of a fit what else could explain its records.
///
/// A wrong model often absorbs its own error, so residuals that look like noise prove little. A
/// rival is another explanation: a fault of a sensor or of the drive, or a missing term. All are
/// scored from one linearisation (rivalry.hpp). Those that can be repaired are then fitted
/// (mending.hpp), and the error bars grow by what the rest would change (conclusion.hpp).
#pragma once

#include <functional>
#include <vector>

#include "greyfit/detail/challenge/challenger.hpp"

namespace greyfit::detail {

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
GREYFIT_LAZY [[nodiscard]] Estimate challenged(const Objective& given, Estimate first,
                                               const Challenger& challenger);

/// Rivals are scored on so many values, which show a pattern of 3% of the noise.
inline constexpr Index challenged_values = 30'000;

/// What the challenge finds for a field that makes the last fit itself, since its model has parts
/// that cannot be simulated.
struct Counsel {
  Estimate
      fit{};  ///< Of the records' beginnings. Its repairs are those that change the prediction.

  /// The weights of a run's samples, from its axis and its prediction; empty for even noise.
  std::function<Eigen::VectorXd(const Eigen::VectorXd&, const Eigen::VectorXd&)> weights{};

  /// Tells of the repairs in a fit that has them all, and widens it by the rivals that are left.
  std::function<void(Estimate&)> conclude = [](Estimate&) {};
  std::vector<Estimate> runners_up{};  ///< With other repairs, which fit about as well.
  std::vector<Index> unsettled{};      ///< Of the first runs, how many first readings to leave out.
  bool finds_term = false;
  bool white = false;  ///< The repairs leave no pattern.
};

/// As challenged(), without the last fit. The problem has one output.
GREYFIT_LAZY [[nodiscard]] Counsel counsel_on(const Objective& given, const Estimate& first,
                                              const Challenger& challenger);

/// The parameters that these repairs add to the model's.
GREYFIT_LAZY [[nodiscard]] std::vector<Parameter> parameters_of(const Objective& given,
                                                                std::vector<Repair> repairs);

/// The problem with these repairs, and all that was set for it. Their parameters join its own.
/// `steps` to a sample are fixed ones; 0 leaves them to the model.
GREYFIT_LAZY [[nodiscard]] Objective with_repairs(const Objective& given,
                                                  std::vector<Repair> repairs, double steps = 0);

/// The same for a fit's repairs, at its values, and without the bad readings that it found.
GREYFIT_LAZY [[nodiscard]] Objective as_mended(const Objective& given, const Estimate& fit);

/// The problem as given, on records from which a fit's faults are taken out as far as they can be.
GREYFIT_LAZY [[nodiscard]] Objective as_cleaned(const Objective& given, const Estimate& fit);

/// Those of an estimate's repairs that hold for another record too, whose `beginning` may be
/// refitted. Repairs of the data alone leave the model its Simulator.
GREYFIT_LAZY [[nodiscard]] std::vector<Repair> lasting_repairs(const Estimate& estimate,
                                                               const Objective& other,
                                                               const Objective& beginning,
                                                               bool of_data_alone);

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/challenge/challenge-inl.hpp"
#endif
