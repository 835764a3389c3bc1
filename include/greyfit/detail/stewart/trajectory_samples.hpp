/// @file
/// A trajectory's states, legs and regressor at many instants.
#pragma once

#include <algorithm>
#include <vector>

#include "greyfit/detail/numeric/streaming_qr.hpp"
#include "greyfit/stewart/kinematics.hpp"
#include "greyfit/stewart/regressor.hpp"
#include "greyfit/stewart/trajectory.hpp"

namespace greyfit::detail {

inline constexpr Index speed_bins = 10;

/// Fills `rows` with the regressor for legs whose kind is known only at run time.
GREYFIT_LAZY inline void fill_stewart_regressor(const StewartRig& rig, Legs legs,
                                                const PlatformState<>& state,
                                                Eigen::MatrixXd& rows) {
  rows.resize(6, base_parameter_count(legs));
  if (legs == Legs::identical) {
    std::copy_n(stewart_regressor<Legs::identical>(rig, state).data(), rows.size(), rows.data());
  } else {
    std::copy_n(stewart_regressor<Legs::distinct>(rig, state).data(), rows.size(), rows.data());
  }
}

/// One period at evenly spaced instants: a row for each.
struct TrajectorySamples {
  std::vector<PlatformState<>> states;
  Eigen::MatrixXd offsets, lengths, speeds, accelerations;

  GREYFIT_LAZY TrajectorySamples(const StewartRig& rig, const FourierTrajectory& trajectory,
                                 Index count)
      : offsets(count, 6), lengths(count, 6), speeds(count, 6), accelerations(count, 6) {
    states.reserve(count);
    for (Index i = 0; i < count; ++i) {
      const Eigen::Matrix<double, 6, 3> all = trajectory.coordinates(
          trajectory.period * static_cast<double>(i) / static_cast<double>(count));
      states.push_back(platform_state<double>(all.col(0), all.col(1), all.col(2)));
      const LegMotion<> legs = inverse_kinematics(rig, states.back());
      for (Index k = 0; k < 6; ++k) {
        offsets(i, k) = all(k, 0) - trajectory.centre[k];
        lengths(i, k) = legs.length[k];
        speeds(i, k) = legs.speed[k];
        accelerations(i, k) = legs.acceleration[k];
      }
    }
  }

  /// The triangular factor of the stacked regressor.
  /// @throws EvaluationError if a pose is singular.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd regressor_factor(const StewartRig& rig,
                                                              Legs legs) const {
    Eigen::MatrixXd stacked(6 * std::ssize(states), base_parameter_count(legs));
    Eigen::MatrixXd rows;
    for (Index i = 0; i < std::ssize(states); ++i) {
      fill_stewart_regressor(rig, legs, states[i], rows);
      stacked.middleRows(6 * i, 6) = rows;
    }
    return triangular_factor(stacked);
  }
};

}  // namespace greyfit::detail
