/// @file
/// The bodies of detail/sampling/bounded_normal.hpp.
#pragma once

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <vector>

#include "greyfit/detail/sampling/bounded_normal.hpp"

namespace greyfit::detail {

GREYFIT_LAZY Eigen::MatrixXd covariance_root(const Eigen::MatrixXd& covariance) {
  require(covariance.allFinite() && (covariance.diagonal().array() >= 0).all(),
          "a covariance must be finite, with no negative variance");
  if (covariance.size() == 0) {
    return covariance;
  }
  const Eigen::VectorXd sd = covariance.diagonal().cwiseSqrt();
  const Eigen::VectorXd inverse = (sd.array() > 0).select(sd.cwiseInverse(), 0.0);
  const Eigen::MatrixXd correlation = inverse.asDiagonal() * covariance * inverse.asDiagonal();
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> eigen(correlation);
  return sd.asDiagonal() * eigen.eigenvectors() *
         eigen.eigenvalues().cwiseMax(0).cwiseSqrt().asDiagonal();
}

GREYFIT_LAZY Eigen::VectorXd elliptical_step(
    const Eigen::VectorXd& present, const Eigen::VectorXd& mean, const Eigen::VectorXd& deviate,
    const std::function<double(const Eigen::VectorXd&)>& log_factor, Random& random) {
  const double level = log_factor(present) + std::log(random.uniform());
  double angle = random.uniform(0, 2 * std::numbers::pi);
  Interval arc{angle - 2 * std::numbers::pi, angle};
  for (int trial = 0; trial < 100; ++trial) {
    angle = random.uniform(arc.lower, arc.upper);
    Eigen::VectorXd point = mean + std::cos(angle) * (present - mean) + std::sin(angle) * deviate;
    if (log_factor(point) > level) {
      return point;
    }
    (angle < 0 ? arc.lower : arc.upper) = angle;
  }
  return present;
}

GREYFIT_LAZY Eigen::VectorXd bounded_normal(const Eigen::VectorXd& mean,
                                            const Eigen::MatrixXd& root,
                                            const std::vector<Interval>& bounds, Random& random) {
  const auto log_inside = [&](const Eigen::VectorXd& point) {
    for (Index k = 0; k < point.size(); ++k) {
      if (!bounds[k].contains(point[k])) {
        return -infinity;
      }
    }
    return 0.0;
  };
  const auto deviate = [&]() -> Eigen::VectorXd {
    return root.lazyProduct(random.normals(root.cols()));
  };
  Eigen::VectorXd point;
  for (int trial = 0; trial < 300; ++trial) {
    point = mean + deviate();
    if (log_inside(point) == 0) {
      return point;
    }
  }
  for (Index k = 0; k < point.size(); ++k) {  // An ellipse cannot leave a corner.
    const double margin = 0.25 * std::min(root.row(k).norm(), bounds[k].upper - bounds[k].lower);
    point[k] = std::clamp(mean[k], bounds[k].lower + margin, bounds[k].upper - margin);
  }
  for (int step = 0; step < 200; ++step) {
    point = elliptical_step(point, mean, deviate(), log_inside, random);
  }
  return point;
}

}  // namespace greyfit::detail
