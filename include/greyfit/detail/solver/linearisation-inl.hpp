/// @file
/// The bodies of estimate/linearisation.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/estimate/linearisation.hpp"

namespace greyfit {

struct Linearisation::Contents {
  std::vector<Parameter> parameters;
  Eigen::VectorXd values;
  std::vector<Index> free;
  double rank_tolerance;
  detail::QuadraticModel model;

  GREYFIT_LAZY [[nodiscard]] detail::Identifiability identifiability() const {
    return {model.factor, free, rank_tolerance};
  }
};

GREYFIT_LAZY Linearisation linearise(const Objective& objective, const Eigen::VectorXd& values,
                                     const LinearisationOptions& options) {
  detail::check_loss(options.loss);
  Objective at = objective;
  at.set_values(values);
  detail::check_parameters(at.parameters());
  if (options.noise_sd.size() > 0) {
    at.set_noise(options.noise_sd);
  } else if (at.noise().size() == 0) {
    at.set_noise(1);
  }
  detail::QuadraticModel model =
      detail::quadratic_model(at, values, at.noise(), options.loss, options.executor);
  if (options.priors) {
    detail::add_priors(model, at.parameters(), values);
  }
  if (!model.finite()) {
    detail::explain_failure(at, values);
  }
  Linearisation result;
  result.contents_ = std::make_shared<Linearisation::Contents>(Linearisation::Contents{
      at.parameters(), values, at.free_parameters(), detail::rank_tolerance(at), std::move(model)});
  return result;
}

GREYFIT_INLINE double Linearisation::cost() const { return contents_->model.cost; }

GREYFIT_INLINE const std::vector<Eigen::VectorXd>& Linearisation::residuals() const {
  return contents_->model.residuals;
}

GREYFIT_LAZY Eigen::VectorXd Linearisation::gradient() const {
  const detail::QuadraticModel& model = contents_->model;
  return detail::scatter(Eigen::VectorXd::Zero(contents_->values.size()), contents_->free,
                         model.factor.gradient());
}

GREYFIT_LAZY Eigen::MatrixXd Linearisation::information() const {
  const auto& [parameters, values, free, rank_tolerance, model] = *contents_;
  const Eigen::VectorXd zeros = Eigen::VectorXd::Zero(values.size());
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(values.size(), values.size());
  for (Index k = 0; k < std::ssize(free); ++k) {
    const Eigen::VectorXd column = model.factor.times(Eigen::VectorXd::Unit(std::ssize(free), k));
    result.col(free[k]) = detail::scatter(zeros, free, model.factor.transposed_times(column));
  }
  return result;
}

GREYFIT_LAZY Eigen::MatrixXd Linearisation::covariance() const {
  const detail::Identifiability identifiability = contents_->identifiability();
  Estimate described;
  identifiability.describe(described, contents_->parameters, contents_->values,
                           detail::Covariance(identifiability.root(), 1), 0);
  return std::move(described.covariance);
}

GREYFIT_LAZY Index Linearisation::rank() const { return contents_->identifiability().rank(); }

GREYFIT_LAZY double Linearisation::cost_at(const Eigen::VectorXd& values) const {
  const detail::QuadraticModel& model = contents_->model;
  detail::require(values.size() == contents_->values.size(), "the problem has ",
                  contents_->values.size(), " parameters, but ", values.size(),
                  " values were given");
  const Eigen::VectorXd change =
      model.factor.times(detail::gather(values - contents_->values, contents_->free));
  return model.cost + 2 * change.dot(model.factor.residual()) + change.squaredNorm();
}

GREYFIT_LAZY Eigen::VectorXd Linearisation::minimum(double damping) const {
  detail::require(damping >= 0 && damping < infinity, "the damping of a step cannot be ", damping);
  const auto& [parameters, values, free, rank_tolerance, model] = *contents_;
  detail::ArrowFactor damped = model.factor;
  damped.add_diagonal(std::sqrt(damping) * damped.column_norms(),
                      Eigen::VectorXd::Zero(std::ssize(free)));
  detail::TrustRegionOptions options = detail::bounds_of(parameters, free);
  options.rank_tolerance = rank_tolerance;
  for (Index k = 0; k < std::ssize(free); ++k) {
    if (options.logarithmic[k]) {  // It must stay positive.
      options.lower[k] = std::max(options.lower[k], values[free[k]] / detail::greatest_log_stride);
    }
  }
  return detail::scatter(
      values, free, detail::solve_quadratic(damped, detail::gather(values, free), options).point);
}

}  // namespace greyfit
