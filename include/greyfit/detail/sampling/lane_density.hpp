/// @file
/// The posterior of a simulation at many points at once, each in a lane of its own.
#pragma once

#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/ode/side_by_side.hpp"
#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/detail/shooting/shooter.hpp"
#include "greyfit/detail/shooting/stepping.hpp"
#include "greyfit/estimate/density.hpp"

namespace greyfit::detail {

class LaneDensity {
 public:
  /// `single` is the density of the shooter's objective, with its likelihood to some `power`. Its
  /// residuals are differences, and the `stepping` has a system.
  GREYFIT_LAZY LaneDensity(const Shooter& shooter, Stepping stepping, Density single, double power)
      : objective_(shooter.objective()),
        stepping_(std::move(stepping)),
        single_(std::move(single)),
        power_(power) {
    for (const Relay& relay : shooter.relays()) {
      records_.push_back(relay.legs.simulator());
    }
  }

  /// See Densities.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd operator()(const Eigen::MatrixXd& points) const {
    Eigen::MatrixXd squares = Eigen::MatrixXd::Zero(objective_.outputs(), points.cols());
    for (Index run = 0; run < std::ssize(records_); ++run) {
      squares += squares_in(run, points);
    }
    Eigen::VectorXd heights(points.cols());
    for (Index k = 0; k < points.cols(); ++k) {
      const Eigen::VectorXd point = points.col(k);
      const double prior = log_prior(single_.parameters(), point);
      heights[k] = prior + power_ * log_likelihood_of(squares.col(k), objective_.observations(),
                                                      objective_.noise());
      if (!std::isfinite(heights[k])) {
        heights[k] = single_.log_density(point);
      }
    }
    return heights;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd squares_in(Index run,
                                                        const Eigen::MatrixXd& points) const {
    Eigen::MatrixXd values(objective_.model_values(points.col(0), run).size(), points.cols());
    for (Index k = 0; k < points.cols(); ++k) {
      values.col(k) = objective_.model_values(points.col(k), run);
    }
    const Measurements& data = objective_.measurements(run);
    std::vector<double> scales(data.outputs);
    for (Index output = 0; output < data.outputs; ++output) {
      scales[output] = 1 / data.noise_factor(output);
    }
    return squares_side_by_side(*records_[run], *stepping_.system, stepping_.steps, values,
                                {data.values, {}, data.weights, scales});
  }

  Objective objective_;
  Stepping stepping_;
  Density single_;
  double power_;
  std::vector<std::shared_ptr<const Simulator>> records_;
};

}  // namespace greyfit::detail
