// What every Model and every Estimator must do. Each type in the library is put through these.
#pragma once

#include <cmath>

#include "greyfit/estimate/jacobian_check.hpp"
#include "greyfit/estimate/problem.hpp"
#include "support/catch.hpp"

namespace testing {

// The experiment needs outputs of the right shape, and the model must work at its default values.
template <greyfit::Model M>
void check_model(const M& model, const greyfit::DataOf<M>& experiment, double tolerance = 1e-5) {
  const greyfit::Problem problem{model, {experiment, experiment}};
  const Eigen::VectorXd values = problem.values();
  const auto predicted = problem.predict(values, 0);
  REQUIRE(predicted.rows() == experiment.samples());
  REQUIRE(predicted.cols() == experiment.outputs.cols());
  CHECK(predicted.allFinite());

  INFO("a prediction depends on the parameters and the experiment alone");
  CHECK((problem.predict(values, 1) - predicted).norm() == 0);
  const auto direct = greyfit::predict(model, problem.model_values(values, 0), experiment);
  CHECK((direct - predicted).norm() <= 1e-12 * predicted.norm());

  const greyfit::JacobianCheck check = greyfit::check_jacobian(problem);
  INFO("the derivatives by " << check.parameter);
  CHECK(check.error < tolerance);
  CHECK_THROWS_AS(greyfit::predict(model, Eigen::VectorXd::Zero(values.size() + 1), experiment),
                  greyfit::InvalidArgument);
}

inline void check_estimate(const greyfit::Estimate& estimate) {
  const auto count = std::ssize(estimate.parameters);
  CHECK_FALSE(estimate.method.empty());
  REQUIRE(count > 0);
  REQUIRE(estimate.covariance.rows() == count);
  REQUIRE(estimate.covariance.cols() == count);
  for (greyfit::Index i = 0; i < count; ++i) {
    const greyfit::ParameterEstimate& parameter = estimate.parameters[i];
    INFO(parameter.name);
    CHECK(estimate.index_of(parameter.name) == i);
    CHECK(std::isfinite(parameter.value));
    CHECK((!parameter.fixed || parameter.sd == 0));
    if (std::isfinite(parameter.sd)) {
      CHECK_THAT(std::sqrt(estimate.covariance(i, i)), WithinRel(parameter.sd, 1e-9));
    }
  }
  for (const greyfit::Warning& warning : estimate.warnings) {
    CHECK_FALSE((warning.code.empty() || warning.message.empty()));
  }
}

// The problem must be one that the estimator solves. Returns the estimate for further checks.
template <typename P, greyfit::Estimator<P> E>
auto check_estimator(const E& estimator, const P& problem) {
  auto estimate = estimator.estimate(problem);
  CHECK(estimate.status == greyfit::Status::converged);
  check_estimate(estimate);
  CHECK(estimator.estimate(problem).values() == estimate.values());
  if constexpr (std::derived_from<P, greyfit::Objective>) {
    for (const greyfit::Parameter& parameter : problem.parameters()) {
      INFO(parameter.name);
      const greyfit::ParameterEstimate& result = estimate[parameter.name];
      CHECK(result.unit == parameter.unit);
      CHECK(greyfit::Interval{parameter.lower, parameter.upper}.contains(result.value));
      CHECK((!parameter.fixed || (result.fixed && result.value == parameter.value)));
    }
  }
  return estimate;
}

}  // namespace testing
