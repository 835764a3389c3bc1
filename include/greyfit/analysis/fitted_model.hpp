/// @file
/// A model of differential equations, with the values and the doubt that a fit has given it.
///
///     FittedModel heater = fitted_model(OdeModel{Heater{}});
///     heater.use(load_estimate("fit.json"));
///     const Forecast planned = forecast(heater, {.axis = time, .inputs = power});
///
/// linear_form() and forced_response() take one too. For a TextModel, see
/// equations/text_system.hpp.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "greyfit/analysis/envelope.hpp"
#include "greyfit/core/posterior.hpp"
#include "greyfit/detail/dynamics/model_access.hpp"

namespace greyfit {

/// It begins with the model's own values, and no error bars.
class FittedModel {
 public:
  /// @cond
  explicit FittedModel(detail::dynamics::ModelAccess access);
  [[nodiscard]] const detail::dynamics::ModelAccess& access() const { return access_; }
  void require_values() const;
  /// @endcond

  /// Takes an estimate's values and covariance, by name. What each experiment has for itself, such
  /// as the initial state, comes from experiment `fitted`, counted from 0.
  /// @returns `doubtful_estimate` for a verdict below good, `unused_parameters` for those that the
  /// model lacks, `not_estimated` for those that the estimate lacks, and `unidentifiable`.
  /// @throws InvalidArgument if they share no parameter, one has another unit or no value, or there
  /// is no such experiment.
  GREYFIT_LAZY std::vector<Warning> use(const Estimate& estimate, Index fitted = 0);

  /// The same, and keeps the draws for forecast().
  GREYFIT_LAZY std::vector<Warning> use(const Posterior& posterior, Index fitted = 0);

  /// Gives a parameter or an initial state a value that is certain.
  /// @throws InvalidArgument for an unknown name, a value that is not finite, or a state that the
  /// model works out for itself.
  GREYFIT_LAZY void set(std::string_view name, double value);

  /// The model's parameters, and then its initial state.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return access_.parameters; }

  /// One for each of parameters().
  [[nodiscard]] const Eigen::VectorXd& values() const { return values_; }

  /// Of the values; empty without an estimate.
  [[nodiscard]] const Eigen::MatrixXd& covariance() const { return covariance_; }

  /// A row of values for each draw of a posterior; otherwise empty.
  [[nodiscard]] const Eigen::MatrixXd& draws() const { return draws_; }

  /// The state at the start.
  [[nodiscard]] Eigen::VectorXd initial_state() const { return access_.initial_state(values_); }

 private:
  /// Where the estimate has each parameter; -1 if it has not.
  GREYFIT_LAZY [[nodiscard]] std::vector<Index> positions_in(const Estimate& estimate,
                                                             Index fitted) const;

  detail::dynamics::ModelAccess access_;
  Eigen::VectorXd values_;
  Eigen::MatrixXd covariance_;
  Eigen::MatrixXd draws_;
};

/// A compiled system, which reads so many inputs.
template <OdeSystem System>
[[nodiscard]] FittedModel fitted_model(const OdeModel<System>& model, Index inputs = 1) {
  return FittedModel(detail::dynamics::access_to(model, inputs));
}

/// What a model's outputs would be, without the noise of measuring them. Samples are rows.
struct Forecast {
  Eigen::MatrixXd value{};          ///< At the model's values.
  Eigen::MatrixXd sd{};             ///< NaN without an estimate; infinite where it sets no limit.
  Band band{};                      ///< Holds 95% at each sample.
  std::vector<Warning> warnings{};  ///< `failed_evaluations`.
};

/// Simulates an experiment, which needs no outputs. The band is from the covariance, to first
/// order. For a posterior it is from up to 1000 draws, and `sd` is that of a normal as wide.
/// @throws InvalidArgument and EvaluationError as predict() does.
GREYFIT_LAZY [[nodiscard]] Forecast forecast(const FittedModel& model, const Experiment& experiment,
                                             const AnyExecutor& executor = {});

}  // namespace greyfit

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/dynamics/fitted_model-inl.hpp"
#endif
