/// @file
/// Turns the end of a descent into an Estimate: error bars, status and warnings.
#pragma once

#include <string>
#include <utility>

#include "greyfit/detail/assess/correlated_noise.hpp"
#include "greyfit/detail/assess/identifiability.hpp"
#include "greyfit/detail/assess/verdict.hpp"
#include "greyfit/detail/solver/fitter.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit::detail {

/// Error bars that grow by less are as good as unchanged, and a message gives no factor.
inline constexpr double noticeable_widening = 1.05;

void set_status(Estimate& estimate, Outcome outcome);

/// The log likelihood of `count` Gaussian residuals with this sum of squares, at the sd
/// given, or at the best one if that is NaN.
[[nodiscard]] double gaussian_log_likelihood(double squares, double count, double sd);

void warn_of_no_redundancy(Estimate& estimate);

class Assessment {
 public:
  GREYFIT_LAZY Assessment(const Objective& objective, const Fit& fit, const Loss& loss,
                          AnyExecutor executor = {})
      : objective_(objective),
        fit_(fit),
        loss_(loss),
        executor_(std::move(executor)),
        counts_(objective.observations()),
        squares_(squares_by_output(fit.model.residuals, objective.outputs())),
        signal_(signal_squares(objective)),
        identifiability_(fit.model.factor, objective.free_parameters(), rank_tolerance(objective)) {
  }

  GREYFIT_LAZY [[nodiscard]] Estimate estimate(std::string method, bool check_residuals) &&;

 private:
  /// Twice the declared variance, and then seven sds of chi-squared: declared noise is rarely
  /// exact.
  [[nodiscard]] static bool far_beyond_noise(double chi_squared, double freedom);

  /// What is left of an exact fit is rounding and integration error, which is always smooth.
  GREYFIT_LAZY [[nodiscard]] bool has_noise() const;

  [[nodiscard]] double in_noise_units(const Eigen::VectorXd& squares) const;

  GREYFIT_LAZY void describe_noise();

  /// Huber's covariance of an M-estimate, E(psi^2) / E(psi')^2 (J'J)^-1, where the
  /// factor at hand has the robust weights in it.
  GREYFIT_LAZY void use_robust_variance(double freedom);

  GREYFIT_LAZY [[nodiscard]] Covariance correct_for_correlation(
      const Covariance& white, const WhitenessTest& test,
      const std::vector<Eigen::VectorXd>& noise);

  GREYFIT_LAZY void warn_of_omissions();

  const Objective& objective_;
  const Fit& fit_;
  const Loss& loss_;
  AnyExecutor executor_;
  Eigen::VectorXd counts_;
  Eigen::VectorXd squares_;
  Eigen::VectorXd signal_;
  Identifiability identifiability_;
  Estimate estimate_;
  ResidualFindings findings_;
  double variance_factor_ = 1;  ///< The covariance over (R'R)^-1, for white noise.
  double robust_factor_ = 1;    ///< The part of that which the residuals' size does not explain.
};

}  // namespace greyfit::detail

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/assess/assessment-inl.hpp"
#endif
