/// @file
/// Chooses a friction law from the data.
///
///     const FrictionChoice choice = choose_friction(Problem{axis_model(), log});
///     const Eigen::MatrixXd forces = predict(choice.model, choice.fit.estimate, another_log);
#pragma once

#include <vector>

#include "greyfit/friction/joint_fit.hpp"

namespace greyfit {

/// The law that was chosen, and how the others fared.
struct FrictionChoice {
  /// One law that was tried.
  struct Trial {
    FrictionLaw law = FrictionLaw::none;  ///< Which.
    double rmse_whole = missing;          ///< See DriveFit.
    Verdict verdict = Verdict::unknown;   ///< Of its estimate.
  };

  DriveModel model;             ///< With the chosen law, which is its `options().friction`.
  DriveFit fit{};               ///< Of that model.
  std::vector<Trial> trials{};  ///< From the simplest law to the richest.
};

/// Fits `coulomb_viscous`, `asymmetric`, `stribeck`, `dahl` and `lugre`, until one leaves only
/// noise, and keeps the first whose error over the whole logs is within 10% of the least. Up to
/// twice the least is allowed to avoid an unreliable fit, or if the drive sticks at its stops.
/// `root` is held at 0 unless the logs show it. With 144,000 samples or more, the trials are on an
/// excerpt, and only the chosen law is fitted to all. The law of the problem's own model plays no
/// part. @throws Error as JointFit does.
GREYFIT_LAZY [[nodiscard]] FrictionChoice choose_friction(const Problem<DriveModel>& problem,
                                                          const JointFit& estimator = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/friction/friction_choice-inl.hpp"
#endif
