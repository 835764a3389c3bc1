/// @file
/// The bodies of detail/assess/assessment.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <string>
#include <utility>

#include "greyfit/detail/assess/assessment.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void set_status(Estimate& estimate, Outcome outcome) {
  estimate.status = outcome == Outcome::converged   ? Status::converged
                    : outcome == Outcome::cancelled ? Status::cancelled
                                                    : Status::not_converged;
  if (outcome == Outcome::out_of_iterations) {
    estimate.warnings.push_back(
        {"not_converged", concat("the fit was still moving after ", estimate.iterations,
                                 " iterations; start closer, or raise max_iterations")});
  } else if (outcome == Outcome::stalled) {
    estimate.warnings.push_back(
        {"not_converged",
         "no step lowers the cost, though its derivatives say that one should; the model may "
         "be rough or fail near these values, or its Jacobian may be wrong"});
  }
}

GREYFIT_INLINE double gaussian_log_likelihood(double squares, double count, double sd) {
  const double variance = std::isnan(sd) ? squares / count : sd * sd;
  const double misfit = std::isnan(sd) ? count : squares / variance;
  return count > 0 ? -0.5 * (misfit + count * std::log(2 * std::numbers::pi * variance)) : 0;
}

GREYFIT_INLINE void warn_of_no_redundancy(Estimate& estimate) {
  estimate.warnings.push_back(
      {"too_few_samples",
       concat("the parameters can match all ", estimate.observations,
              " observations, so the noise and the error bars are unknown; add data, or "
              "declare the noise")});
}

GREYFIT_LAZY Estimate Assessment::estimate(std::string method, bool check_residuals) && {
  estimate_.method = std::move(method);
  estimate_.iterations = fit_.iterations;
  set_status(estimate_, fit_.outcome);
  describe_noise();
  Covariance covariance(identifiability_.root(), std::sqrt(variance_factor_));
  findings_ = {.exact = !has_noise(), .tested = check_residuals};
  if (check_residuals && has_noise()) {
    std::vector<Eigen::VectorXd> refilled;
    if (std::isfinite(variance_factor_) &&
        fit_colours_noise(static_cast<double>(identifiability_.rank()), counts_.sum(),
                          objective_.experiment_count() * objective_.outputs())) {
      refilled = residuals_at_draw(objective_, fit_.values, fit_.model.residuals,
                                   identifiability_.root(), std::sqrt(variance_factor_));
    }
    const std::vector<Eigen::VectorXd>& noise = refilled.empty() ? fit_.model.residuals : refilled;
    const WhitenessTest test = test_whiteness(objective_, noise, fit_.noise_sd, loss_, executor_);
    if (!test.passed()) {
      covariance = correct_for_correlation(covariance, test, noise);
    }
  }
  identifiability_.describe(estimate_, objective_.parameters(), fit_.values, covariance,
                            std::sqrt(in_noise_units(signal_)));
  warn_of_omissions();
  judge(estimate_, objective_, fit_.model.residuals, findings_, executor_);
  return std::move(estimate_);
}

GREYFIT_INLINE bool Assessment::far_beyond_noise(double chi_squared, double freedom) {
  return chi_squared > 2 * freedom + 10 * std::sqrt(freedom) + 10;
}

GREYFIT_LAZY bool Assessment::has_noise() const {
  return worst_share(squares_, signal_) > exact_fit || signal_.sum() == 0;
}

GREYFIT_INLINE double Assessment::in_noise_units(const Eigen::VectorXd& squares) const {
  double sum = 0;
  for (Index k = 0; k < squares.size(); ++k) {
    sum += squares[k] / (fit_.noise_sd[k] * fit_.noise_sd[k]);
  }
  return sum;
}

GREYFIT_LAZY void Assessment::describe_noise() {
  estimate_.observations = static_cast<Index>(counts_.sum());
  estimate_.degrees_of_freedom =
      std::max<Index>(0, estimate_.observations - identifiability_.rank());
  estimate_.rmse = root_mean_square(objective_, fit_.model.residuals);
  estimate_.noise_known = objective_.noise().size() > 0;
  estimate_.noise_sd = estimate_.noise_known ? objective_.noise()
                                             : estimate_noise(objective_, fit_.model.residuals,
                                                              loss_, identifiability_.rank());
  estimate_.noise_factors = objective_.noise_factors();
  estimate_.log_likelihood = 0;
  for (Index output = 0; output < counts_.size(); ++output) {
    estimate_.log_likelihood +=
        gaussian_log_likelihood(squares_[output], counts_[output],
                                estimate_.noise_known ? objective_.noise()[output] : missing);
  }
  const double chi_squared = in_noise_units(squares_);
  const auto freedom = static_cast<double>(estimate_.degrees_of_freedom);
  if (!estimate_.noise_known && freedom == 0) {
    variance_factor_ = missing;
    warn_of_no_redundancy(estimate_);
  } else if (loss_.kind != Loss::Kind::squared && freedom > 0) {
    use_robust_variance(freedom);
  } else if (!estimate_.noise_known && !needs_reweighting(objective_, loss_)) {
    variance_factor_ = chi_squared / freedom;
  } else if (estimate_.noise_known && freedom > 0 && far_beyond_noise(chi_squared, freedom)) {
    estimate_.warnings.push_back(
        {"poor_fit", concat("the residuals are ", rounded(std::sqrt(chi_squared / freedom), 2),
                            " times the declared noise, so the error bars are too tight; "
                            "check the model and the noise")});
  }
}

GREYFIT_LAZY void Assessment::use_robust_variance(double freedom) {
  double pull = 0;
  double weight = 0;
  double curvature = 0;
  double weighted_squares = 0;
  for_each_series(objective_, fit_.model.residuals,
                  [&](Index, Index output, const SeriesView& series) {
                    for (const double raw : series) {
                      const double residual = raw / fit_.noise_sd[output];
                      const LossTerms terms = loss_terms(loss_, residual);
                      weighted_squares += terms.weight * residual * residual;
                      pull += terms.weight * terms.weight * residual * residual;
                      weight += terms.weight;
                      curvature += terms.curvature;
                    }
                  });
  variance_factor_ = pull / freedom * weight * counts_.sum() / (curvature * curvature);
  robust_factor_ = variance_factor_ * freedom / weighted_squares;
}

GREYFIT_LAZY Covariance Assessment::correct_for_correlation(
    const Covariance& white, const WhitenessTest& test, const std::vector<Eigen::VectorXd>& noise) {
  const double redundancy =
      counts_.sum() / std::max(1.0, counts_.sum() - static_cast<double>(identifiability_.rank()));
  ArrowFactor filling = coloured_factor(objective_, fit_.values, noise, fit_.noise_sd, loss_,
                                        std::sqrt(robust_factor_ * redundancy), executor_);
  const PriorRows priors = prior_rows(objective_.parameters(), fit_.values);
  filling.add_diagonal(priors.slopes, priors.residuals);
  Covariance covariance(identifiability_.root(), filling);
  const double growth = worst_share(covariance.sds(), white.sds());
  findings_.white = false;
  findings_.inflation = growth * growth;
  estimate_.warnings.push_back(
      {"correlated_residuals",
       concat("the residuals are not white noise (autocorrelation up to ",
              rounded(test.strongest(), 3), "); the error bars allow for that",
              growth >= noticeable_widening
                  ? concat(" and are up to ", rounded(growth, growth < 10 ? 2 : 3),
                           " times those for white noise")
                  : "",
              ", but they cannot allow for a wrong model")});
  if (worst_share(squares_, signal_) > 0.5) {
    estimate_.warnings.push_back(
        {"poor_fit",
         "the model explains less than half of the signal; this may be a local minimum, or "
         "the wrong model"});
  }
  return covariance;
}

GREYFIT_LAZY void Assessment::warn_of_omissions() {
  Index gaps = 0;
  const Index searched = skips_nothing(objective_) ? 0 : objective_.experiment_count();
  for (Index experiment = 0; experiment < searched; ++experiment) {
    const Measurements& data = objective_.measurements(experiment);
    for (Index at = 0; at < data.samples * data.outputs; ++at) {
      gaps += data.weight(at) == 0 && (data.weights.empty() || data.weights[at] > 0) ? 1 : 0;
    }
  }
  if (gaps > 0) {
    estimate_.warnings.push_back(
        {"missing_samples", concat(gaps, " missing output values were left out of the fit")});
  }
  for (const Parameter& parameter : objective_.parameters()) {
    if (!parameter.fixed && parameter.prior.kind() == Prior::Kind::custom) {
      estimate_.warnings.push_back(
          {"prior_ignored", concat("least squares cannot use the custom prior of '", parameter.name,
                                   "'; Metropolis can")});
    }
  }
}

}  // namespace greyfit::detail
