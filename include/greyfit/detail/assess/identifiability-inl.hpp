/// @file
/// The bodies of detail/assess/identifiability.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>
#include <string>

#include "greyfit/detail/assess/identifiability.hpp"

namespace greyfit::detail {

GREYFIT_INLINE void append_name(std::string& list, const std::string& name) {
  list += (list.empty() ? "'" : ", '") + name + "'";
}

GREYFIT_INLINE Eigen::MatrixXd disentangle(Eigen::MatrixXd directions, double leak) {
  for (Index k = 0; k < directions.cols(); ++k) {
    Index pivot = 0;
    directions.col(k).cwiseAbs().maxCoeff(&pivot);
    directions.col(k) /= double{directions(pivot, k)};
    for (Index other = 0; other < directions.cols(); ++other) {
      if (other != k) {
        directions.col(other) -= double{directions(pivot, other)} * directions.col(k);
      }
    }
  }
  return (directions.array().abs() < leak).select(0.0, directions);
}

GREYFIT_INLINE void Identifiability::describe(Estimate& estimate,
                                              std::span<const Parameter> parameters,
                                              const Eigen::VectorXd& values,
                                              const Eigen::MatrixXd& root, double signal) const {
  Eigen::MatrixXd covariance = Eigen::MatrixXd::Zero(values.size(), values.size());
  const Eigen::MatrixXd of_free = root.lazyProduct(root.transpose());
  double largest_term = 0;
  for (Index i = 0; i < norms_.size(); ++i) {
    for (Index j = 0; j < norms_.size(); ++j) {
      const bool known = determined(i) && determined(j);
      covariance(free_[i], free_[j]) = known ? of_free(i, j) : (i == j ? infinity : 0.0);
    }
    largest_term = std::max(largest_term, norms_[i] * std::abs(values[free_[i]]));
  }
  set_parameters(estimate, parameters, values, covariance);
  warn_of_rank(estimate);
  warn_of_confounding(estimate, parameters, signal > 0 ? signal : largest_term);
  warn_of_rounding(estimate, parameters, signal);
  warn_of_bounds(estimate);
}

GREYFIT_INLINE void Identifiability::warn_of_rank(Estimate& estimate) const {
  for (Index direction = 0; direction < null_space_.cols(); ++direction) {
    std::string names;
    std::string proportions;
    double unit = 0;
    for (Index k = 0; k < norms_.size(); ++k) {
      if (null_space_(k, direction) != 0) {
        const double change = null_space_(k, direction) / (norms_[k] > 0 ? norms_[k] : 1);
        unit = unit == 0 ? change : unit;
        append_name(names, estimate.parameters[free_[k]].name);
        proportions += concat(proportions.empty() ? "" : " : ", rounded(change / unit, 4));
      }
    }
    estimate.warnings.push_back(
        {"unidentifiable",
         proportions == "1"
             ? concat(names, " has no effect on these data; fix it, or excite it")
             : concat("the data cannot separate ", names, ": changing them in the proportion ",
                      proportions, " changes no prediction; fix one of them")});
  }
}

GREYFIT_INLINE bool Identifiability::splits_a_sum(const Estimate& estimate, Index k) const {
  const ParameterEstimate& first = estimate.parameters[free_[k]];
  for (const Index other : free_) {
    const ParameterEstimate& second = estimate.parameters[other];
    const double correlation = estimate.covariance(free_[k], other) / (first.sd * second.sd);
    const double a = first.value / first.sd;
    const double b = second.value / second.sd;
    if (other != free_[k] && std::abs(correlation) > inseparable && std::abs(a) < like_zero &&
        std::abs(b) < like_zero &&
        a * a - 2 * correlation * a * b + b * b >
            well_measured * well_measured * (1 - correlation * correlation)) {
      return true;
    }
  }
  return false;
}

GREYFIT_INLINE void Identifiability::warn_of_confounding(Estimate& estimate,
                                                         std::span<const Parameter> parameters,
                                                         double signal) const {
  const Eigen::VectorXd inflation = root().rowwise().norm().cwiseProduct(norms_);
  std::string names;
  for (Index k = 0; k < norms_.size(); ++k) {
    const Parameter& parameter = parameters[free_[k]];
    const double sd = estimate.parameters[free_[k]].sd;
    const double size = std::abs(estimate.parameters[free_[k]].value);
    const bool confounded =
        inflation[k] > confounding && sd > size / 2 && sd * norms_[k] > visible_share * signal;
    const bool unseen =
        sd > parameter.upper - parameter.lower || (size > 0 && sd > boundless * size);
    if (determined(k) && (confounded || unseen || splits_a_sum(estimate, k))) {
      append_name(names, parameter.name);
    }
  }
  if (!names.empty()) {
    estimate.warnings.push_back(
        {"unidentifiable",
         concat("the data barely determine ", names,
                ": other values fit almost as well; fix what you know, or add a run that "
                "excites the system differently")});
  }
}

GREYFIT_INLINE void Identifiability::warn_of_rounding(Estimate& estimate,
                                                      std::span<const Parameter> parameters,
                                                      double signal) const {
  for (Index k = 0; k < norms_.size(); ++k) {
    const Parameter& parameter = parameters[free_[k]];
    const ParameterEstimate& result = estimate.parameters[free_[k]];
    const bool limited = std::isfinite(parameter.upper - parameter.lower) ||
                         parameter.prior.kind() != Prior::Kind::uniform;
    const double size = std::abs(result.value);
    const bool unseen = size <= beyond_chance * result.sd || size * norms_[k] < rounding * signal;
    const double effect = norms_[k] * std::max(1.0, std::abs(parameter.value));
    if (determined(k) && !limited && unseen && norms_[k] < rounding * norms_.maxCoeff() &&
        effect < rounding * signal) {
      estimate.warnings.push_back(
          {"unidentifiable",
           concat("the effect of '", parameter.name,
                  "' on these data is as small as rounding error; fix it, or if its unit is that "
                  "small, give it a start or bounds of its true size")});
    }
  }
}

GREYFIT_INLINE void Identifiability::warn_of_bounds(Estimate& estimate) {
  for (const ParameterEstimate& parameter : estimate.parameters) {
    if (parameter.at_bound) {
      estimate.warnings.push_back(
          {"at_bound", concat("'", parameter.name, "' ended on its bound ", parameter.value,
                              "; its error bar holds on one side only")});
    }
  }
}

}  // namespace greyfit::detail
