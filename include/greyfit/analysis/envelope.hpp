/// @file
/// How uncertain parameters make a prediction uncertain, by Monte Carlo.
///
///     const auto draws = draw_parameters(problem.parameters(), posterior);
///     const Prediction prediction = MonteCarlo{}.propagate(problem, draws);
///
/// A narrow band is worth nothing unless it covers new measurements, so quote area() together
/// with coverage(). Neither the band nor the envelope includes measurement noise.
#pragma once

#include <vector>

#include "greyfit/analysis/draws.hpp"
#include "greyfit/analysis/response.hpp"
#include "greyfit/core/progress.hpp"

namespace greyfit {

/// Limits on a response, shaped as the response is: a row for each sample, a column for each curve.
struct Band {
  Eigen::MatrixXd lower{};  ///< In the response's unit.
  Eigen::MatrixXd upper{};  ///< In the response's unit.

  /// The integral of upper - lower by the trapezium rule, summed over the columns, in the unit of
  /// the response times that of the axis. @throws InvalidArgument unless there is a point a row.
  GREYFIT_LAZY [[nodiscard]] double area(const Eigen::VectorXd& axis) const;

  /// The share of the values that lie inside; missing ones are not counted.
  /// @throws InvalidArgument unless they have the band's shape.
  GREYFIT_LAZY [[nodiscard]] double coverage(const Eigen::MatrixXd& measured) const;
};

/// The spread of a response over draws of the parameters.
struct Prediction {
  Status status = Status::converged;  ///< Or cancelled: then it rests on fewer draws, or is empty.
  Band envelope{};  ///< The extremes over draws that lie inside every parameter's central range.
  Band band{};      ///< The central range of the response itself, at each point.
  Eigen::MatrixXd median{};         ///< At each point.
  Index evaluated = 0;              ///< Draws that were tried.
  Index failed = 0;                 ///< Those that gave no answer, and are left out.
  std::vector<Warning> warnings{};  ///< `failed_evaluations`, `few_draws`.
};

/// Evaluates a response at each draw. It holds them all, at 8 bytes for each value.
struct MonteCarlo {
  double probability = 0.95;    ///< The share of draws that a central range holds.
  AnyExecutor executor{};       ///< Where the draws are evaluated.
  ProgressCallback progress{};  ///< Counts draws.

  /// @param draws A row of parameter values for each draw: see draws.hpp.
  /// @throws InvalidArgument for bad options or draws; EvaluationError if every draw fails.
  template <Response F>
  [[nodiscard]] Prediction propagate(const F& response, const Eigen::MatrixXd& draws) const;

  /// The same for the predictions of one experiment, counted from 0; of a complex output, its
  /// magnitude.
  GREYFIT_LAZY [[nodiscard]] Prediction propagate(const Objective& problem,
                                                  const Eigen::MatrixXd& draws,
                                                  Index experiment = 0) const;
};

namespace detail {

GREYFIT_LAZY [[nodiscard]] Prediction propagate_draws(const MonteCarlo& options,
                                                      const Eigen::MatrixXd& draws,
                                                      const ResponseFunction& response);

}  // namespace detail

template <Response F>
Prediction MonteCarlo::propagate(const F& response, const Eigen::MatrixXd& draws) const {
  return detail::propagate_draws(*this, draws, detail::erase_response(response));
}

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/analysis/envelope-inl.hpp"
#endif
