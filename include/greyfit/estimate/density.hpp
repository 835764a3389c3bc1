/// @file
/// A posterior given by its log likelihood, for noise that is not Gaussian or a
/// model that is not a prediction.
///
///     Density coin{{{.name = "bias", .value = 0.5, .lower = 0.0, .upper = 1.0}},
///                  [](std::span<const double> p) { return 7 * log(p[0]) + 3 * log(1 - p[0]); }};
#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// Parameters, with their bounds and priors, and a log likelihood.
class Density {
 public:
  /// Takes a value for each parameter, fixed ones included, always within the bounds. It may
  /// omit a constant, and may be called from several threads at once. Where there is no answer
  /// it returns NaN or minus infinity, or throws EvaluationError.
  using LogLikelihood = std::function<double(std::span<const double>)>;

  /// @throws InvalidArgument if the parameters are malformed or the function is empty.
  Density(std::vector<Parameter> parameters, LogLikelihood log_likelihood);

  /// The posterior that Objective::log_density defines.
  GREYFIT_LAZY explicit Density(const Objective& objective);

  /// The parameters.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// One parameter, to change its start, bounds or prior, or to fix it.
  /// @throws InvalidArgument if there is no such parameter.
  GREYFIT_LAZY [[nodiscard]] Parameter& parameter(std::string_view name);

  /// The starting values.
  [[nodiscard]] Eigen::VectorXd values() const { return detail::values_of(parameters_); }

  /// The log prior plus the log likelihood; minus infinity outside the bounds or without an answer.
  /// @throws InvalidArgument unless there is one value for each parameter.
  [[nodiscard]] double log_density(const Eigen::VectorXd& values) const;

 private:
  std::vector<Parameter> parameters_;
  LogLikelihood log_likelihood_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/sampling/density-inl.hpp"
#endif
