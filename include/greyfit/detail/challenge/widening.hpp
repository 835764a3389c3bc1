/// @file
/// Widens error bars by what another explanation would change.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "greyfit/core/estimate.hpp"

namespace greyfit::detail {

/// Adds the chance that the leading values are out by `shift`, all at once, and then `more` to
/// their variances. Those that are fixed or undetermined stay so.
GREYFIT_LAZY inline void widen_by(Estimate& estimate, Eigen::VectorXd shift,
                                  const Eigen::VectorXd& more = {}) {
  const Index count = shift.size();
  for (Index k = 0; k < count; ++k) {
    double& variance = estimate.covariance(k, k);
    const bool open = variance > 0 && std::isfinite(variance + shift[k]);
    shift[k] = open ? shift[k] : 0;
    variance += open && more.size() > 0 ? more[k] : 0;
    if (open) {
      estimate.parameters[k].sd = std::sqrt(variance + shift[k] * shift[k]);
    }
  }
  estimate.covariance.topLeftCorner(count, count) += shift * shift.transpose();
}

namespace challenge {

/// The position of a parameter in an estimate; -1 if it has none of that name.
[[nodiscard]] inline Index position_in(const Estimate& estimate, const std::string& name) {
  const auto found = std::ranges::find(estimate.parameters, name, &ParameterEstimate::name);
  return found == estimate.parameters.end() ? -1 : found - estimate.parameters.begin();
}

/// How far each of an estimate's parameters moves from one fit to another; 0 if either lacks it.
GREYFIT_LAZY [[nodiscard]] inline Eigen::VectorXd shift_between(const Estimate& estimate,
                                                                const Estimate& from,
                                                                const Estimate& to) {
  Eigen::VectorXd shift = Eigen::VectorXd::Zero(std::ssize(estimate.parameters));
  for (Index i = 0; i < shift.size(); ++i) {
    const Index first = position_in(from, estimate.parameters[i].name);
    const Index second = position_in(to, estimate.parameters[i].name);
    if (first >= 0 && second >= 0) {
      shift[i] = to.parameters[second].value - from.parameters[first].value;
    }
  }
  return shift;
}

/// Widens by a share of the way to another fit.
GREYFIT_LAZY inline void widen_towards(Estimate& estimate, const Estimate& other, double share) {
  widen_by(estimate, share * shift_between(estimate, estimate, other));
}

/// Leaves no error bar narrower than in another fit, which allowed for rivals that are still there.
GREYFIT_LAZY inline void widen_as(Estimate& estimate, const Estimate& other) {
  Eigen::VectorXd more = Eigen::VectorXd::Zero(std::ssize(estimate.parameters));
  for (Index i = 0; i < more.size(); ++i) {
    const ParameterEstimate& own = estimate.parameters[i];
    if (const Index k = position_in(other, own.name);
        k >= 0 && std::isfinite(other.parameters[k].sd)) {
      more[i] = std::fmax(0, std::pow(other.parameters[k].sd, 2) - own.sd * own.sd);
    }
  }
  widen_by(estimate, 0 * more, more);
}

}  // namespace challenge
}  // namespace greyfit::detail
