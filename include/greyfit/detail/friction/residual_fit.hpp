/// @file
/// LeastSquares on a function that gives a series of residuals.
#pragma once

#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "greyfit/estimate/function_models.hpp"
#include "greyfit/estimate/least_squares.hpp"

namespace greyfit::detail::driving {

using ResidualSeries = std::function<Eigen::VectorXd(std::span<const double> values)>;

/// The `count` residuals are in order of time, so they can be tested for a pattern.
GREYFIT_LAZY [[nodiscard]] inline Estimate fit_series(std::vector<Parameter> parameters,
                                                      Index count, const ResidualSeries& series,
                                                      const LeastSquares& options) {
  using Fill = std::function<void(std::span<const double>, std::span<double>)>;
  const Fill fill = [&](std::span<const double> values, std::span<double> residuals) {
    Eigen::VectorXd::Map(residuals.data(), count) = series(values);
  };
  return options.estimate(
      Problem{ResidualModel<Fill>{std::move(parameters), fill},
              Experiment{.axis = Eigen::VectorXd::LinSpaced(count, 1, static_cast<double>(count)),
                         .outputs = Eigen::MatrixXd::Zero(count, 1),
                         .name = "the logs"}});
}

}  // namespace greyfit::detail::driving
