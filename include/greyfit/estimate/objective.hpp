/// @file
/// A problem with its model's type erased: parameters, residuals, Jacobian and
/// log density. The general estimators see nothing more.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/problem/evaluator.hpp"
#include "greyfit/estimate/measurements.hpp"
#include "greyfit/estimate/residual.hpp"

namespace greyfit {

/// The base of every Problem. Copies are cheap and share the data, but each has
/// its own parameters, so a Problem may be stored or passed as an Objective.
///
/// `values` always means one value for each of parameters(), fixed ones included.
/// A `name` without an index stands for all copies `name[1]`, `name[2]`, ...
/// Experiments count from 0. A name, values or an experiment that do not fit throw InvalidArgument.
class Objective {
 public:
  /// The model's shared parameters, then each experiment's own.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// All of them, to change their starts, bounds or priors, or to fix them. Leave their names.
  [[nodiscard]] std::span<Parameter> mutable_parameters() { return parameters_; }

  /// The positions of those that are not fixed, in rising order.
  [[nodiscard]] std::vector<Index> free_parameters() const;

  /// The positions of the free parameters that an experiment depends on, in the model's order.
  [[nodiscard]] std::vector<Index> free_parameters(Index experiment) const;

  /// One parameter, to change its start, bounds or prior. `name` also finds `name[1]` if that is
  /// the only copy. @throws InvalidArgument unless it finds exactly one.
  GREYFIT_LAZY [[nodiscard]] Parameter& parameter(std::string_view name);

  /// The starting values.
  [[nodiscard]] Eigen::VectorXd values() const { return detail::values_of(parameters_); }

  /// Sets the starting values, and those of the fixed parameters.
  void set_values(const Eigen::VectorXd& values);

  /// Holds a parameter at a value, in its own unit. A name without `[k]` stands for the copies of
  /// all experiments. @throws InvalidArgument for an unknown name.
  GREYFIT_LAZY void fix(std::string_view name, double value);

  /// Limits a parameter, and moves its start inside the limits if it is free.
  /// Names and errors are as for fix().
  GREYFIT_LAZY void bound(std::string_view name, const Interval& limits);

  /// Lets a fixed parameter be estimated. Names and errors are as for fix().
  GREYFIT_LAZY void release(std::string_view name);

  /// Starts each free parameter that `estimate` also has from its value there,
  /// or from the nearest bound. This is how one estimator starts another.
  GREYFIT_LAZY void start_from(const Estimate& estimate);

  /// Takes over all that was set for each parameter that `other` also has.
  GREYFIT_LAZY void copy_parameters(const Objective& other);

  /// The same, and also the noise and the kinds of residual and derivative.
  /// @throws InvalidArgument if the noise does not suit these outputs and experiments.
  GREYFIT_LAZY void copy_settings(const Objective& other);

  /// Declares the noise known: the sd of each output's weighted residuals (of the
  /// real and of the imaginary part alike). Otherwise each output's is estimated.
  /// For samples with their own sds, give weights 1 / sd and a noise of 1.
  /// @throws InvalidArgument unless there is one positive sd for each output.
  void set_noise(const Eigen::VectorXd& sd);

  /// Declares the same known noise for every output. @throws InvalidArgument unless positive.
  GREYFIT_LAZY void set_noise(double sd) { set_noise(Eigen::VectorXd::Constant(outputs(), sd)); }

  /// The known noise; empty if it is to be estimated.
  [[nodiscard]] const Eigen::VectorXd& noise() const { return noise_; }

  /// Declares that the experiments differ in noise: that of an output in an experiment is the
  /// output's own, known or estimated, times the factor in that column and row. An empty matrix
  /// takes this back. @throws InvalidArgument unless there is a positive factor for each.
  GREYFIT_LAZY void set_noise_factors(const Eigen::MatrixXd& factors);

  /// The declared factors; empty if there are none.
  [[nodiscard]] const Eigen::MatrixXd& noise_factors() const { return noise_factors_; }

  /// Chooses how predictions are compared with measurements.
  void set_residual(Residual kind) { residual_ = kind; }

  /// How predictions are compared with measurements.
  [[nodiscard]] Residual residual() const { return residual_; }

  /// The number of experiments.
  [[nodiscard]] Index experiment_count() const { return std::ssize(layout_); }

  /// The number of outputs of each experiment.
  [[nodiscard]] Index outputs() const { return observed_.front().outputs; }

  /// For each output, the real values that are fitted in all experiments together.
  [[nodiscard]] const Eigen::VectorXd& observations() const { return counts_; }

  /// What one experiment measured.
  [[nodiscard]] const Measurements& measurements(Index experiment) const;

  /// Whether the model's errors build up along the axis: see Model.
  [[nodiscard]] bool causal() const { return evaluator_->causal(); }

  /// The same problem on the first `fraction` of each experiment, and two samples more.
  /// @throws InvalidArgument unless the model is causal() and the fraction is not negative.
  GREYFIT_LAZY [[nodiscard]] Objective head(double fraction) const;

  /// The model's own parameters for one experiment, counted from 0.
  /// @throws InvalidArgument unless it exists and there is a value for each of parameters().
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd model_values(const Eigen::VectorXd& values,
                                                          Index experiment) const;

  /// The model's prediction of one experiment, in the order of Measurements::values.
  /// @throws EvaluationError if the model does.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd prediction(const Eigen::VectorXd& values,
                                                        Index experiment) const;

  /// The weighted residuals of one experiment, output after output, with real and
  /// imaginary parts alternating and 0 for a skipped sample.
  /// @throws EvaluationError if the model does.
  GREYFIT_LAZY [[nodiscard]] Eigen::VectorXd residuals(const Eigen::VectorXd& values,
                                                       Index experiment) const;

  /// The derivatives of those residuals; the column of a fixed parameter is zero.
  /// @throws EvaluationError if the model does.
  GREYFIT_LAZY [[nodiscard]] Eigen::MatrixXd jacobian(const Eigen::VectorXd& values,
                                                      Index experiment) const;

  /// The same in blocks, so that it is never stored whole. A block's columns are the derivatives by
  /// free_parameters(experiment), and then the weighted residual; `consume` may overwrite them.
  /// @throws EvaluationError if the model does.
  GREYFIT_LAZY void stream_jacobian(const Eigen::VectorXd& values, Index experiment,
                                    const std::function<void(JacobianBlock&)>& consume) const;

  /// Whether the derivatives are exact but for rounding, and not finite differences.
  [[nodiscard]] bool exact_derivatives() const { return !differences_ && evaluator_->exact(); }

  /// Takes finite differences from now on, whatever derivatives the model offers.
  void use_differences() { differences_ = true; }

  /// The log posterior up to a constant, for independent Gaussian noise; minus
  /// infinity outside the bounds or where the model fails. Noise that is not known
  /// is integrated out under the prior 1 / sd, which leaves -(n / 2) log(sum of
  /// squares) for each output.
  GREYFIT_LAZY [[nodiscard]] double log_density(const Eigen::VectorXd& values) const;

 protected:
  /// @cond
  GREYFIT_LAZY Objective(const std::vector<Parameter>& of_model,
                         std::shared_ptr<const detail::Evaluator> evaluator);

  Objective(Objective other, std::shared_ptr<const detail::Evaluator> of_same_data)
      : Objective(std::move(other)) {
    evaluator_ = std::move(of_same_data);
  }

  [[nodiscard]] const detail::Evaluator& evaluator() const { return *evaluator_; }

  [[nodiscard]] static const auto& evaluator_of(const Objective& problem) {
    return problem.evaluator_;
  }

  [[nodiscard]] static const auto& layout_of(const Objective& problem, Index experiment) {
    return problem.layout_[experiment];
  }
  /// @endcond

 private:
  void require_values(const Eigen::VectorXd& values) const;

  void require_experiment(Index experiment) const;

  GREYFIT_LAZY void count_observations();

  std::shared_ptr<const detail::Evaluator> evaluator_;
  std::vector<Measurements> observed_;      ///< The evaluator's, with the noise factors.
  std::vector<std::vector<Index>> layout_;  ///< [experiment][model parameter] -> position
  std::vector<Parameter> parameters_;
  Eigen::VectorXd counts_;  ///< Real observations of each output.
  Eigen::VectorXd noise_;
  Eigen::MatrixXd noise_factors_;
  Residual residual_ = Residual::difference;
  bool differences_ = false;
};

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/problem/objective-inl.hpp"
#endif
