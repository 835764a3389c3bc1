/// @file
/// The bodies of estimate/jacobian_check.hpp.
#pragma once

#include <algorithm>

#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/estimate/jacobian_check.hpp"

namespace greyfit {

GREYFIT_LAZY JacobianCheck check_jacobian(const Objective& objective) {
  const Eigen::VectorXd values = objective.values();
  JacobianCheck worst;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Eigen::MatrixXd given = objective.jacobian(values, experiment);
    const detail::VectorFunction residuals = [&](const Eigen::VectorXd& point) {
      return objective.residuals(point, experiment);
    };
    const Eigen::VectorXd centre = residuals(values);
    for (const Index i : objective.free_parameters(experiment)) {
      const Parameter& parameter = objective.parameters()[i];
      const Eigen::VectorXd expected =
          detail::Differencer(residuals, values, centre, i, {parameter.lower, parameter.upper})
              .derivative();
      const double size = std::max(expected.norm(), given.col(i).norm());
      const double error = given.col(i).allFinite() && expected.allFinite()
                               ? (size > 0 ? (given.col(i) - expected).norm() / size : 0)
                               : infinity;
      if (error > worst.error || worst.parameter.empty()) {
        worst = {error, parameter.name};
      }
    }
  }
  return worst;
}

}  // namespace greyfit
