/// @file
/// What an inspection changes in a problem before it is fitted.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/drive_loads.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/friction/drive_model.hpp"

namespace greyfit::detail::driving {

struct LogRepairs {
  std::vector<Load> loads{};
  Findings findings{};

  /// How the mechanism's own parameters would move with other loads that fit as well.
  std::vector<Eigen::VectorXd> shifts{};

  /// With the loads, and without spikes and ringing; empty if it is the user's.
  std::optional<Problem<DriveModel>> problem{};

  bool narrow = false;  ///< The logs slide at nearly one frequency.

  GREYFIT_LAZY void rebuild(const Problem<DriveModel>& given, std::vector<Experiment> logs) {
    problem.emplace(
        DriveModel(loaded_mechanism(given.model().mechanism(), loads), given.model().options()),
        std::move(logs));
    problem->copy_settings(given);
  }

  /// A problem on the inspected logs as it is to be fitted, with its own friction law and settings.
  GREYFIT_LAZY [[nodiscard]] Problem<DriveModel> applied_to(
      const Problem<DriveModel>& given) const {
    if (!problem) {
      return given;
    }
    require(problem->experiment_count() == given.experiment_count(),
            "the inspection is of other logs");
    Problem<DriveModel> mended =
        problem->with_model(problem->model().with_friction(given.model().options().friction));
    mended.copy_settings(given);
    return mended;
  }
};

}  // namespace greyfit::detail::driving
