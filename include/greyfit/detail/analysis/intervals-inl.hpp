/// @file
/// The bodies of analysis/intervals.hpp.
#pragma once

#include <algorithm>
#include <boost/math/distributions/students_t.hpp>
#include <cmath>
#include <optional>
#include <string_view>
#include <utility>

#include "greyfit/analysis/intervals.hpp"
#include "greyfit/detail/numeric/root.hpp"
#include "greyfit/detail/solver/search.hpp"

namespace greyfit {

namespace detail {

/// The half-width of an interval in sds: Student's t if the noise was estimated.
GREYFIT_LAZY [[nodiscard]] inline double coverage_factor(const Estimate& estimate,
                                                         double probability) {
  require(probability > 0 && probability < 1, "a confidence level lies between 0 and 1, not at ",
          probability);
  using Policy = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
  const bool normal = estimate.noise_known || estimate.degrees_of_freedom == 0;
  const double freedom = normal ? 1e15 : static_cast<double>(estimate.degrees_of_freedom);
  return quantile(boost::math::students_t_distribution<double, Policy>(freedom),
                  (1 + probability) / 2);
}

/// The square root of the rise in chi-squared as one parameter is moved and the rest refitted.
class Profile {
 public:
  GREYFIT_LAZY Profile(Objective objective, const Estimate& estimate, std::string_view name)
      : held_(std::move(objective)), position_(require_one(held_.parameters(), name)) {
    require(std::isfinite(estimate.noise_sd.sum()) && (estimate.noise_sd.array() > 0).all(),
            "a profile needs a least-squares fit with a noise level");
    held_.set_noise(estimate.noise_sd);
    held_.set_noise_factors(estimate.noise_factors);
    for (Parameter& parameter : held_.mutable_parameters()) {
      parameter.value = estimate[parameter.name].value;
      parameter.fixed = estimate[parameter.name].fixed;
    }
    const Estimate white = LeastSquares{.check_residuals = false}.estimate(held_);
    best_ = white.values();
    sd_ = white.parameters[position_].sd;
    // Correlated residuals widened the error bar, and widen the interval as much.
    if (estimate.has_warning("correlated_residuals") && std::isfinite(sd_)) {
      widening_ = estimate[name].sd / sd_;
    }
    held_.mutable_parameters()[position_].fixed = true;
    start_ = best_;
    least_ = deviance(best_[position_]);
  }

  /// Where the profile reaches so many sds on one side; the bound if it never does.
  GREYFIT_LAZY [[nodiscard]] double limit(double direction, double sds) {
    const Parameter& parameter = held_.parameters()[position_];
    const double bound = direction < 0 ? parameter.lower : parameter.upper;
    const double goal = sds * widening_;
    const auto excess = [&](double value) {
      return std::min(std::sqrt(std::max(0.0, deviance(value) - least_)), 10 * goal) - goal;
    };
    start_ = best_;
    double inner = best_[position_];
    double step = std::isfinite(sd_) ? goal * sd_ / 2 : std::max(std::abs(inner), 1e-3);
    for (int doubling = 0; doubling < 20 && inner != bound; ++doubling, step *= 2) {
      const double outer = std::clamp(inner + direction * step, parameter.lower, parameter.upper);
      if (excess(outer) > 0) {
        return bracketed_root(excess, std::min(inner, outer), std::max(inner, outer), 1e-6);
      }
      inner = outer;
      start_ = last_;
    }
    return bound;
  }

 private:
  GREYFIT_LAZY [[nodiscard]] double deviance(double value) {
    Eigen::VectorXd start = start_;
    start[position_] = value;
    const std::optional<Fit> fit = try_descent(held_, {.tolerance = 1e-6}, start);
    if (!fit) {
      return infinity;
    }
    last_ = fit->values;
    const Parameter& parameter = held_.parameters()[position_];
    const bool custom = parameter.prior.kind() == Prior::Kind::custom;
    return fit->model.cost - (custom ? 0 : 2 * parameter.prior.log_density(value));
  }

  Objective held_;
  Index position_;
  Eigen::VectorXd best_;
  Eigen::VectorXd start_;
  Eigen::VectorXd last_;
  double sd_ = 0;
  double widening_ = 1;
  double least_ = 0;
};

}  // namespace detail

GREYFIT_LAZY Interval confidence_interval(const Estimate& estimate, std::string_view name,
                                          double probability) {
  const ParameterEstimate& parameter = estimate[name];
  const double half_width = detail::coverage_factor(estimate, probability) * parameter.sd;
  return {parameter.value - half_width, parameter.value + half_width};
}

GREYFIT_LAZY Interval profile_interval(const Objective& problem, const Estimate& estimate,
                                       std::string_view name, double probability) {
  const double factor = detail::coverage_factor(estimate, probability);
  if (estimate[name].fixed) {
    return {estimate[name].value, estimate[name].value};
  }
  detail::Profile profile(problem, estimate, name);
  return {profile.limit(-1, factor), profile.limit(1, factor)};
}

}  // namespace greyfit
