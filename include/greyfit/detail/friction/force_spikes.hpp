/// @file
/// Spikes in logged forces. They are either the logger's or real blows, and only the motion tells.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "greyfit/detail/friction/sliding_rows.hpp"

namespace greyfit::detail::driving {

/// Puts the median of its neighbourhood in the place of each force that is far from it (Hampel's
/// filter), and returns how many there were. A median follows a step, so reversals stay sharp.
GREYFIT_LAZY inline Index level_spikes(const Eigen::VectorXd& bridged,
                                       Eigen::Ref<Eigen::VectorXd> force) {
  constexpr Index reach = 4;       // To each side, which is also the longest burst.
  constexpr double far = 6;        // Sds of the noise.
  constexpr double visible = 0.1;  // Of the force's spread; smaller spikes pass for noise.
  const double limit =
      std::max(far * noise_by_differences(bridged, 1), visible * spread_of(bridged));
  Index count = 0;
  std::array<double, 2 * reach + 1> near{};
  for (Index i = reach; i + reach < bridged.size(); ++i) {
    const auto window = bridged.segment(i - reach, std::ssize(near));
    if (window.maxCoeff() - window.minCoeff() > limit && force[i] == bridged[i]) {
      std::ranges::copy(window, near.begin());
      std::ranges::nth_element(near, near.begin() + reach);
      if (std::abs(bridged[i] - near[reach]) > limit) {
        force[i] = near[reach];
        ++count;
      }
    }
  }
  return count;
}

struct LevelledLogs {
  std::vector<Experiment> logs{};
  Index spikes = 0;
};

/// The problem's logs without their spikes, or none if the motion suits them better as they are.
GREYFIT_LAZY [[nodiscard]] inline LevelledLogs without_spikes(const Problem<DriveModel>& problem,
                                                              const SlidingRows& rows) {
  LevelledLogs levelled{problem.experiments()};
  for (std::size_t k = 0; k < rows.logs.size(); ++k) {
    for (Index drive = 0; drive < rows.equations.drives; ++drive) {
      levelled.spikes += level_spikes(rows.logs[k].bridged_force(drive).first,
                                      levelled.logs[k].outputs.col(drive));
    }
  }
  if (levelled.spikes == 0) {
    return {};
  }
  const double delay = rows.parameters.back().value;
  Eigen::MatrixXd spikes;
  for (std::size_t k = 0; k < rows.logs.size(); ++k) {
    append_rows(spikes, rows.logs[k].forces(delay).values -
                            FilteredLog(rows.model, levelled.logs[k]).forces(delay).values);
  }
  const SlidingRegression regression(rows.rigid, SlidingRegression::smooth_friction(rows.velocity),
                                     rows.moving_weights, rows.constants);
  const Eigen::MatrixXd forces = rows.forces(delay);
  const bool real =
      regression.redundant() && regression.solve(forces).residuals.norm() <
                                    regression.solve(forces - spikes).residuals.norm();
  return real ? LevelledLogs{} : std::move(levelled);
}

}  // namespace greyfit::detail::driving
