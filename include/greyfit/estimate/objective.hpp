/// @file
/// A problem with its model's type erased: parameters, residuals, Jacobian and
/// log density. The general estimators see nothing more.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/core/estimate.hpp"
#include "greyfit/detail/problem/evaluator.hpp"
#include "greyfit/estimate/residual.hpp"

namespace greyfit {

namespace detail {
class ObjectiveAccess;
}

/// The base of every Problem. Copies are cheap and share the data, but each has
/// its own parameters, so a Problem may be stored or passed as an Objective.
///
/// `values` always means one value for each of parameters(), fixed ones included.
/// A `name` without an index stands for all copies `name[1]`, `name[2]`, ...
/// Functions that take a name or values throw InvalidArgument if they do not fit.
class Objective {
 public:
  /// The model's shared parameters, then each experiment's own.
  [[nodiscard]] const std::vector<Parameter>& parameters() const { return parameters_; }

  /// One parameter, to change its start, bounds or prior. `name` also finds `name[1]` if that is
  /// the only copy. @throws InvalidArgument unless it finds exactly one.
  [[nodiscard]] Parameter& parameter(std::string_view name) {
    return parameters_[detail::require_one(parameters_, name)];
  }

  /// The starting values.
  [[nodiscard]] Eigen::VectorXd values() const { return detail::values_of(parameters_); }

  /// Holds a parameter at a value, in its own unit. A name without `[k]` stands for the copies of
  /// all experiments. @throws InvalidArgument for an unknown name.
  void fix(std::string_view name, double value) {
    for (const Index i : detail::require_all(parameters_, name)) {
      parameters_[i].value = value;
      parameters_[i].fixed = true;
    }
  }

  /// Limits a parameter, and moves its start inside the limits if it is free.
  /// Names and errors are as for fix().
  void bound(std::string_view name, const Interval& limits) {
    for (const Index i : detail::require_all(parameters_, name)) {
      Parameter& parameter = parameters_[i];
      parameter.lower = limits.lower;
      parameter.upper = limits.upper;
      if (!parameter.fixed) {
        parameter.value = std::max(limits.lower, std::min(parameter.value, limits.upper));
      }
    }
  }

  /// Lets a fixed parameter be estimated. Names and errors are as for fix().
  void release(std::string_view name) {
    for (const Index i : detail::require_all(parameters_, name)) {
      parameters_[i].fixed = false;
    }
  }

  /// Starts each free parameter that `estimate` also has from its value there,
  /// or from the nearest bound. This is how one estimator starts another.
  void start_from(const Estimate& estimate) {
    for (Parameter& parameter : parameters_) {
      const auto found =
          std::ranges::find(estimate.parameters, parameter.name, &ParameterEstimate::name);
      if (found != estimate.parameters.end() && !parameter.fixed && std::isfinite(found->value)) {
        parameter.value = std::max(parameter.lower, std::min(found->value, parameter.upper));
      }
    }
  }

  /// Declares the noise known: the sd of each output's weighted residuals (of the
  /// real and of the imaginary part alike). Otherwise each output's is estimated.
  /// For samples with their own sds, give weights 1 / sd and a noise of 1.
  /// @throws InvalidArgument unless there is one positive sd for each output.
  void set_noise(const Eigen::VectorXd& sd) {
    detail::require(sd.size() == outputs() &&
                        std::ranges::all_of(detail::as_span(sd),
                                            [](double one) { return one > 0 && one < infinity; }),
                    "known noise needs one positive sd for each of the ", outputs(), " outputs");
    noise_ = sd;
  }

  /// Declares the same known noise for every output. @throws InvalidArgument unless positive.
  void set_noise(double sd) { set_noise(Eigen::VectorXd::Constant(outputs(), sd)); }

  /// The known noise; empty if it is to be estimated.
  [[nodiscard]] const Eigen::VectorXd& noise() const { return noise_; }

  /// Declares that the experiments differ in noise: that of an output in an experiment is the
  /// output's own, known or estimated, times the factor in that column and row. An empty matrix
  /// takes this back. @throws InvalidArgument unless there is a positive factor for each.
  void set_noise_factors(const Eigen::MatrixXd& factors) {
    detail::require(factors.size() == 0 ||
                        (factors.rows() == experiment_count() && factors.cols() == outputs() &&
                         factors.allFinite() && factors.minCoeff() > 0),
                    "noise factors need a positive number for each of the ", experiment_count(),
                    " experiments and ", outputs(), " outputs");
    noise_factors_ = factors;
    observed_ = evaluator_->observed();
    for (Index experiment = 0; experiment < factors.rows(); ++experiment) {
      for (Index output = 0; output < factors.cols(); ++output) {
        observed_[experiment].noise_factors.push_back(factors(experiment, output));
      }
    }
  }

  /// The declared factors; empty if there are none.
  [[nodiscard]] const Eigen::MatrixXd& noise_factors() const { return noise_factors_; }

  /// Chooses how predictions are compared with measurements.
  void set_residual(Residual kind) { residual_ = kind; }

  /// The number of experiments.
  [[nodiscard]] Index experiment_count() const { return std::ssize(layout_); }

  /// The number of outputs of each experiment.
  [[nodiscard]] Index outputs() const { return observed(0).outputs; }

  /// The model's own parameters for one experiment, counted from 0.
  /// @throws InvalidArgument unless it exists and there is a value for each of parameters().
  [[nodiscard]] Eigen::VectorXd model_values(const Eigen::VectorXd& values,
                                             Index experiment) const {
    detail::require(values.size() == std::ssize(parameters_), "the problem has ",
                    parameters_.size(), " parameters, but ", values.size(), " values were given");
    detail::require(experiment >= 0 && experiment < experiment_count(), "there is no experiment ",
                    experiment, " among ", experiment_count(), ", counting from 0");
    Eigen::VectorXd own(std::ssize(layout_[experiment]));
    std::ranges::transform(layout_[experiment], own.begin(), [&](Index i) { return values[i]; });
    return own;
  }

  /// The weighted residuals of one experiment, output after output, with real and
  /// imaginary parts alternating and 0 for a skipped sample.
  /// @throws EvaluationError if the model does.
  [[nodiscard]] Eigen::VectorXd residuals(const Eigen::VectorXd& values, Index experiment) const {
    const Eigen::VectorXd own = model_values(values, experiment);
    const detail::Observed& data = observed(experiment);
    Eigen::VectorXd result = evaluator_->predict(experiment, detail::as_span(own));
    for (Index at = 0; at < data.samples * data.outputs; ++at) {
      detail::to_residual(&result[at * data.parts], data, at, residual_);
    }
    return result;
  }

  /// The derivatives of those residuals; the column of a fixed parameter is zero.
  /// @throws EvaluationError if the model does.
  [[nodiscard]] Eigen::MatrixXd jacobian(const Eigen::VectorXd& values, Index experiment) const {
    static_cast<void>(model_values(values, experiment));
    const detail::Observed& data = observed(experiment);
    const std::vector<Index> columns = free_in(experiment);
    Eigen::MatrixXd result = Eigen::MatrixXd::Zero(std::ssize(data.values), values.size());
    stream(values, experiment, [&](detail::JacobianBlock& block) {
      for (Index row = 0; row < block.size; ++row) {
        const Index at = data.position(block.samples[row], block.outputs[row]);
        for (Index k = 0; k < std::ssize(columns); ++k) {
          result(at * data.parts + row % data.parts, columns[k]) = block.rows(row, k);
        }
      }
    });
    return result;
  }

  /// The log posterior up to a constant, for independent Gaussian noise; minus
  /// infinity outside the bounds or where the model fails. Noise that is not known
  /// is integrated out under the prior 1 / sd, which leaves -(n / 2) log(sum of
  /// squares) for each output.
  [[nodiscard]] double log_density(const Eigen::VectorXd& values) const {
    static_cast<void>(model_values(values, 0));
    double density = detail::log_prior(parameters_, values);
    if (density == -infinity) {
      return density;
    }
    Eigen::VectorXd squares = Eigen::VectorXd::Zero(outputs());
    try {
      for (Index experiment = 0; experiment < experiment_count(); ++experiment) {
        detail::add_squares_by_output(residuals(values, experiment), squares);
      }
    } catch (const EvaluationError&) {
      return -infinity;
    }
    for (Index output = 0; output < outputs(); ++output) {
      if (counts_[output] > 0) {
        density -= noise_.size() > 0 ? 0.5 * squares[output] / (noise_[output] * noise_[output])
                                     : 0.5 * counts_[output] * std::log(squares[output]);
      }
    }
    return std::isnan(density) ? -infinity : density;
  }

 protected:
  /// @cond
  Objective(const std::vector<Parameter>& of_model,
            std::shared_ptr<const detail::Evaluator> evaluator)
      : evaluator_(std::move(evaluator)),
        observed_(evaluator_->observed()),
        layout_(evaluator_->observed().size(), std::vector<Index>(of_model.size())) {
    detail::check_parameters(of_model);
    for (Index i = 0; i < std::ssize(of_model); ++i) {
      if (!of_model[i].per_experiment) {
        for (std::vector<Index>& positions : layout_) {
          positions[i] = std::ssize(parameters_);
        }
        parameters_.push_back(of_model[i]);
      }
    }
    for (Index experiment = 0; experiment < experiment_count(); ++experiment) {
      for (Index i = 0; i < std::ssize(of_model); ++i) {
        if (of_model[i].per_experiment) {
          layout_[experiment][i] = std::ssize(parameters_);
          parameters_.push_back(of_model[i]);
          parameters_.back().name = detail::indexed_name(of_model[i].name, experiment);
        }
      }
    }
    count_observations();
  }

  [[nodiscard]] const detail::Evaluator& evaluator() const { return *evaluator_; }
  /// @endcond

 private:
  friend class detail::ObjectiveAccess;

  [[nodiscard]] const detail::Observed& observed(Index experiment) const {
    return observed_[experiment];
  }

  void count_observations() {
    counts_ = Eigen::VectorXd::Zero(outputs());
    for (const detail::Observed& data : evaluator_->observed()) {
      for (Index output = 0; output < data.outputs; ++output) {
        Index used = 0;
        for (Index sample = 0; sample < data.samples; ++sample) {
          const Index at = data.position(sample, output);
          used += data.weight(at) > 0 ? data.parts : 0;
          if (std::isinf(data.values[at * data.parts]) && data.weight(at) > 0) {
            detail::fail(data.label, ": output ", output + 1, " is infinite in row ", sample + 1);
          }
        }
        counts_[output] += static_cast<double>(used);
      }
    }
  }

  /// The free parameters that an experiment depends on, in the model's order.
  [[nodiscard]] std::vector<Index> free_in(Index experiment) const {
    std::vector<Index> positions = layout_[experiment];
    std::erase_if(positions, [&](Index i) { return parameters_[i].fixed; });
    return positions;
  }

  /// Streams blocks of weighted residuals with their derivatives by free_in().
  void stream(const Eigen::VectorXd& values, Index experiment,
              const std::function<void(detail::JacobianBlock&)>& consume) const {
    const Eigen::VectorXd own = model_values(values, experiment);
    const detail::Observed& data = observed(experiment);
    std::vector<Index> wanted;
    std::vector<Interval> bounds;
    for (Index i = 0; i < own.size(); ++i) {
      if (const Parameter& parameter = parameters_[layout_[experiment][i]]; !parameter.fixed) {
        wanted.push_back(i);
        bounds.push_back({parameter.lower, parameter.upper});
      }
    }
    JacobianRows rows(wanted, [&](detail::JacobianBlock& block) {
      detail::to_residuals(block, data, residual_);
      consume(block);
    });
    evaluator_->differentiate(experiment, detail::as_span(own), bounds, rows);
    const Index given = rows.finish();
    detail::require(given == std::ssize(data.values), "the model's jacobian() gave ", given,
                    " real rows for the ", data.values.size(), " of ", data.label);
  }

  std::shared_ptr<const detail::Evaluator> evaluator_;
  std::vector<detail::Observed> observed_;  ///< The evaluator's, with the noise factors.
  std::vector<std::vector<Index>> layout_;  ///< [experiment][model parameter] -> position
  std::vector<Parameter> parameters_;
  Eigen::VectorXd counts_;  ///< Real observations of each output.
  Eigen::VectorXd noise_;
  Eigen::MatrixXd noise_factors_;
  Residual residual_ = Residual::difference;
};

namespace detail {

/// What the estimators need of an Objective beyond what its users do.
class ObjectiveAccess {
 public:
  static std::vector<Parameter>& parameters(Objective& objective) { return objective.parameters_; }
  static const Eigen::VectorXd& counts(const Objective& objective) { return objective.counts_; }
  static Residual residual(const Objective& objective) { return objective.residual_; }

  /// Singular values of the scaled Jacobian below this share of the largest are rounding error.
  static double rank_tolerance(const Objective& objective) {
    return objective.evaluator_->exact() ? 1e-12 : 1e-7;
  }

  static const Observed& observed(const Objective& objective, Index experiment) {
    return objective.observed(experiment);
  }

  static Eigen::VectorXd predict(const Objective& objective, const Eigen::VectorXd& values,
                                 Index experiment) {
    return objective.evaluator_->predict(experiment,
                                         as_span(objective.model_values(values, experiment)));
  }

  static std::vector<Index> free_in(const Objective& objective, Index experiment) {
    return objective.free_in(experiment);
  }

  static void stream(const Objective& objective, const Eigen::VectorXd& values, Index experiment,
                     const std::function<void(JacobianBlock&)>& consume) {
    objective.stream(values, experiment, consume);
  }

  static void copy_parameters(const Objective& from, Objective& to) {
    for (Parameter& parameter : to.parameters_) {
      const auto found = std::ranges::find(from.parameters_, parameter.name, &Parameter::name);
      parameter = found != from.parameters_.end() ? *found : parameter;
    }
  }

  static void copy_settings(const Objective& from, Objective& to) {
    copy_parameters(from, to);
    to.noise_ = from.noise_;
    to.set_noise_factors(from.noise_factors_);
    to.residual_ = from.residual_;
  }

  static bool causal(const Objective& objective) { return objective.evaluator_->causal(); }

  /// A causal model's problem, with each experiment cut to its first part.
  static Objective head(Objective objective, double fraction) {
    objective.evaluator_ = objective.evaluator_->head(fraction);
    objective.set_noise_factors(objective.noise_factors_);
    objective.count_observations();
    return objective;
  }
};

}  // namespace detail
}  // namespace greyfit
