/// @file
/// The fixed steps to search with, from a glance at the start of the records.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "greyfit/detail/shooting/shooter.hpp"

namespace greyfit::detail {

/// Of the signal: the error that the steps of a search aim at.
inline constexpr double coarse_share = 0.003;

/// The error of so many steps over the first samples, as a share of the motion there.
GREYFIT_LAZY [[nodiscard]] inline double early_error(const LegSet& legs,
                                                     std::span<const double> values, Steps steps) {
  constexpr Index samples = 64;
  constexpr double least_motion = 0.05;  // Of an output's level.
  const auto outputs = [&](Steps each) {
    Eigen::MatrixXd result(std::min(samples, legs.samples()), legs.outputs());
    Leg leg{.count = result.rows()};
    legs.simulator()->predict({values, {}, each}, leg, result);
    return result;
  };
  try {
    const Eigen::MatrixXd coarse = outputs(steps);
    const Eigen::MatrixXd fine = outputs(2 * steps);
    double sum = 0;
    for (Index k = 0; k < fine.cols(); ++k) {
      const double error = (fine.col(k) - coarse.col(k)).norm();
      const double motion = (fine.col(k).array() - fine(0, k)).matrix().norm();
      sum += error == 0 ? 0 : error / std::max(motion, least_motion * fine.col(k).norm());
    }
    return sum;
  } catch (const EvaluationError&) {
    return infinity;
  }
}

/// The steps that take an error down to a goal.
[[nodiscard]] inline Steps steps_for(Steps steps, double error, double goal) {
  return std::ceil(std::max(steps * std::pow(error / goal, 0.25), 1.0));
}

/// 0 if the model's options do not leave the steps open, it is not smooth, or adaptive steps are
/// likely to be cheaper.
GREYFIT_LAZY [[nodiscard]] inline Steps first_steps(const Shooter& shooter,
                                                    const Eigen::VectorXd& start) {
  constexpr Index probed_experiments = 8;
  constexpr Steps most = 16;
  const std::vector<Relay>& relays = shooter.relays();
  Steps steps = relays.empty() ? 0 : 1;
  for (Index k = 0; k < std::ssize(relays); ++k) {
    const LegSet& legs = relays[k].legs;
    const Eigen::VectorXd values = shooter.objective().model_values(start, k);
    if (!legs.simulator()->course.steps_are_open() || !legs.simulator()->smooth(as_span(values))) {
      return 0;
    }
    const bool probed = k % (1 + std::ssize(relays) / probed_experiments) == 0;
    while (probed && !(early_error(legs, as_span(values), steps) <= coarse_share)) {
      steps += 1 + std::floor(steps / 2);
      if (steps > most) {
        return 0;
      }
    }
  }
  return steps;
}

}  // namespace greyfit::detail
