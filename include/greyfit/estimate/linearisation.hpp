/// @file
/// The cost of a problem near given values, from one pass over its data. With assess(), this is all
/// that a least-squares estimator needs:
///
///     for (int step = 0; step < 10; ++step) values = linearise(problem, values).minimum();
///     return assess(problem, values, {.method = "Gauss-Newton"});
#pragma once

#include <memory>
#include <vector>

#include "greyfit/core/executor.hpp"
#include "greyfit/estimate/loss.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {

/// What goes into the cost that linearise() describes.
struct LinearisationOptions {
  /// Each output's residuals are divided by this. Empty means the problem's known noise, or else 1.
  Eigen::VectorXd noise_sd{};
  Loss loss{};             ///< A robust one weighs each residual by its size at these values.
  bool priors = true;      ///< Normal and log-normal priors each add a residual.
  AnyExecutor executor{};  ///< Shares out the experiments.
};

class Linearisation;

/// Evaluates the model and its derivatives once, at one value for each parameter.
/// @throws InvalidArgument if the values are outside the bounds, or they or an option are
/// malformed.
/// @throws EvaluationError if the model fails, or is not finite, there.
GREYFIT_LAZY [[nodiscard]] Linearisation linearise(const Objective& objective,
                                                   const Eigen::VectorXd& values,
                                                   const LinearisationOptions& options = {});

/// The model |r + J d|^2 of the cost, for the residuals r in units of the noise, their Jacobian J,
/// and a change d of the values. J itself is not stored. Vectors and matrices have an entry for
/// each of the problem's parameters, fixed ones included. Copies are cheap.
class Linearisation {
 public:
  /// The sum of the squared residuals, or of the robust loss, with the priors' share.
  [[nodiscard]] double cost() const;

  /// Each experiment's residuals as Objective::residuals() gives them: not divided by the noise.
  [[nodiscard]] const std::vector<Eigen::VectorXd>& residuals() const;

  /// J'r, the gradient of half the cost; 0 for a fixed parameter.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd gradient() const;

  /// J'J. Solving with it loses half the digits that minimum() and covariance() keep.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd information() const;

  /// The inverse of information(), with 0 for a fixed parameter and an infinite variance for one
  /// that is not determined.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd covariance() const;

  /// How many combinations of the free parameters are determined.
  GREYFIT_LAZY [[nodiscard]] Index rank() const;

  /// The cost that the model predicts at other values. Fixed parameters are taken not to move.
  /// @throws InvalidArgument unless there is a value for each parameter.
  GREYFIT_LAZY [[nodiscard]] double cost_at(const Eigen::VectorXd& values) const;

  /// The values, within the bounds, at which the model is least: one Gauss-Newton step. What is
  /// not determined does not move.
  /// @param damping Shortens the step, by adding so many times its diagonal to information().
  /// @throws InvalidArgument if that is negative or not finite.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd minimum(double damping = 0) const;

 private:
  struct Contents;
  GREYFIT_LAZY friend Linearisation linearise(const Objective&, const Eigen::VectorXd&,
                                              const LinearisationOptions&);
  Linearisation() = default;

  std::shared_ptr<const Contents> contents_;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/solver/linearisation-inl.hpp"
#endif
