/// @file
/// A posterior given by its log likelihood, for noise that is not Gaussian or a
/// model that is not a prediction.
///
///     Density coin{{{.name = "bias", .value = 0.5, .lower = 0.0, .upper = 1.0}},
///                  [](std::span<const double> p) { return 7 * log(p[0]) + 3 * log(1 - p[0]); }};
#pragma once

#include <cmath>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/error.hpp"
#include "greyfit/core/parameter.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

namespace detail {

/// Objective::log_density without the priors and bounds.
[[nodiscard]] inline std::function<double(std::span<const double>)> likelihood_of(
    Objective objective) {
  for (Parameter& parameter : ObjectiveAccess::parameters(objective)) {
    parameter.fixed = true;  // A fixed parameter has no prior.
  }
  return [held = std::move(objective)](std::span<const double> values) {
    return held.log_density(as_vector(values));
  };
}

}  // namespace detail

/// Parameters, with their bounds and priors, and a log likelihood.
class Density {
 public:
  /// Takes a value for each parameter, fixed ones included, always within the bounds. It may
  /// omit a constant, and may be called from several threads at once. Where there is no answer
  /// it returns NaN or minus infinity, or throws EvaluationError.
  using LogLikelihood = std::function<double(std::span<const double>)>;

  /// @throws InvalidArgument if the parameters are malformed or the function is empty.
  Density(std::vector<Parameter> parameters, LogLikelihood log_likelihood)
      : parameters_(std::move(parameters)), log_likelihood_(std::move(log_likelihood)) {
    detail::check_parameters(parameters_);
    detail::require(static_cast<bool>(log_likelihood_), "a density needs a log likelihood");
  }

  /// The posterior that Objective::log_density defines.
  explicit Density(const Objective& objective)
      : Density(objective.parameters(), detail::likelihood_of(objective)) {}

  /// The parameters.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// One parameter, to change its start, bounds or prior, or to fix it.
  /// @throws InvalidArgument if there is no such parameter.
  [[nodiscard]] Parameter& parameter(std::string_view name) {
    return parameters_[detail::require_one(parameters_, name)];
  }

  /// The starting values.
  [[nodiscard]] Eigen::VectorXd values() const { return detail::values_of(parameters_); }

  /// The log prior plus the log likelihood; minus infinity outside the bounds or without an answer.
  /// @throws InvalidArgument unless there is one value for each parameter.
  [[nodiscard]] double log_density(const Eigen::VectorXd& values) const {
    detail::require(values.size() == std::ssize(parameters_), "the density has ",
                    parameters_.size(), " parameters, but ", values.size(), " values were given");
    const double prior = detail::log_prior(parameters_, values);
    if (!(prior > -infinity)) {
      return -infinity;
    }
    try {
      const double sum = prior + log_likelihood_(detail::as_span(values));
      return std::isnan(sum) ? -infinity : sum;
    } catch (const EvaluationError&) {
      return -infinity;
    }
  }

 private:
  std::vector<Parameter> parameters_;
  LogLikelihood log_likelihood_;
};

}  // namespace greyfit
