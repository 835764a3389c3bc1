/// @file
/// Compares a model's derivatives with finite differences.
#pragma once

#include <string>
#include <vector>

#include "greyfit/detail/numeric/finite_difference.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// The worst disagreement that check_jacobian() found.
struct JacobianCheck {
  double error = 0;         ///< |given - differences| / the larger norm, for that parameter.
  std::string parameter{};  ///< The parameter whose derivatives disagree most.
};

/// Checks the derivatives by each free parameter at the problem's values. A smooth model
/// with right derivatives gives an error below about 1e-5. Use it on a hand-written
/// `jacobian()`, and on a model with a jump, which dual numbers do not see.
/// @throws EvaluationError if the model fails there.
[[nodiscard]] inline JacobianCheck check_jacobian(const Objective& objective) {
  const Eigen::VectorXd values = objective.values();
  JacobianCheck worst;
  for (Index experiment = 0; experiment < objective.experiment_count(); ++experiment) {
    const Eigen::MatrixXd given = objective.jacobian(values, experiment);
    const detail::VectorFunction residuals = [&](const Eigen::VectorXd& point) {
      return objective.residuals(point, experiment);
    };
    const Eigen::VectorXd centre = residuals(values);
    for (const Index i : detail::ObjectiveAccess::free_in(objective, experiment)) {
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
