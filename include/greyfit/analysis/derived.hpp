/// @file
/// Any function of the parameters, with its error bar.
///
///     const Uncertain ratio = derive(fit, [](const ParameterValues& p) {
///       return p["damping"] / (2 * std::sqrt(p["stiffness"]));
///     });
#pragma once

#include <functional>
#include <string_view>

#include "greyfit/core/posterior.hpp"
#include "greyfit/core/uncertain.hpp"

namespace greyfit {

/// One value for each parameter of an estimate. It refers to both, and must not outlive them.
class ParameterValues {
 public:
  /// `values` is in the order of the estimate's parameters.
  ParameterValues(const Estimate& estimate, const Eigen::VectorXd& values)
      : estimate_(estimate), values_(values) {}

  /// Names and errors are as for Estimate::index_of().
  GREYFIT_LAZY [[nodiscard]] double operator[](std::string_view name) const {
    return values_[estimate_.index_of(name)];
  }

  /// All of them.
  [[nodiscard]] const Eigen::VectorXd& all() const { return values_; }

 private:
  const Estimate& estimate_;
  const Eigen::VectorXd& values_;
};

/// What derive() evaluates.
using ParameterFunction = std::function<double(const ParameterValues&)>;

/// The function at the estimate, and its sd to first order, with the parameters' correlations.
/// That holds where the function is nearly straight over a few sds.
/// @throws InvalidArgument if the estimate has no covariance of its parameters.
GREYFIT_LAZY [[nodiscard]] Uncertain derive(const Estimate& estimate,
                                            const ParameterFunction& function);

/// The mean and sd of the function over the draws, or as above if the draws were not kept.
GREYFIT_LAZY [[nodiscard]] Uncertain derive(const Posterior& posterior,
                                            const ParameterFunction& function);

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/derived-inl.hpp"
#endif
