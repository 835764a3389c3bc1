/// @file
/// The bodies of estimate/objective.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "greyfit/detail/problem/residual_rows.hpp"
#include "greyfit/estimate/objective.hpp"

namespace greyfit {
namespace detail {

/// The item of a name, or null. Lists of one problem agree in order, so `likely` is tried first.
template <Named Item>
[[nodiscard]] const Item* find_named(const std::vector<Item>& items, const std::string& name,
                                     Index likely) {
  if (likely < std::ssize(items) && items[likely].name == name) {
    return &items[likely];
  }
  const auto found = std::ranges::find(items, name, &Item::name);
  return found == items.end() ? nullptr : &*found;
}

}  // namespace detail

GREYFIT_INLINE std::vector<Index> Objective::free_parameters() const {
  return detail::free_indices(parameters_);
}

GREYFIT_INLINE std::vector<Index> Objective::free_parameters(Index experiment) const {
  require_experiment(experiment);
  std::vector<Index> positions = layout_[experiment];
  std::erase_if(positions, [&](Index i) { return parameters_[i].fixed; });
  return positions;
}

GREYFIT_LAZY Parameter& Objective::parameter(std::string_view name) {
  return parameters_[detail::require_one(parameters_, name)];
}

GREYFIT_INLINE void Objective::set_values(const Eigen::VectorXd& values) {
  require_values(values);
  for (Index i = 0; i < values.size(); ++i) {
    parameters_[i].value = values[i];
  }
}

GREYFIT_LAZY void Objective::fix(std::string_view name, double value) {
  for (const Index i : detail::require_all(parameters_, name)) {
    parameters_[i].value = value;
    parameters_[i].fixed = true;
    parameters_[i].provisional = false;
  }
}

GREYFIT_LAZY void Objective::bound(std::string_view name, const Interval& limits) {
  for (const Index i : detail::require_all(parameters_, name)) {
    Parameter& parameter = parameters_[i];
    parameter.lower = limits.lower;
    parameter.upper = limits.upper;
    if (!parameter.fixed) {
      parameter.value = std::max(limits.lower, std::min(parameter.value, limits.upper));
    }
  }
}

GREYFIT_LAZY void Objective::release(std::string_view name) {
  for (const Index i : detail::require_all(parameters_, name)) {
    parameters_[i].fixed = false;
    parameters_[i].provisional = false;
  }
}

GREYFIT_LAZY void Objective::start_from(const Estimate& estimate) {
  for (Index i = 0; i < std::ssize(parameters_); ++i) {
    Parameter& parameter = parameters_[i];
    const ParameterEstimate* found = detail::find_named(estimate.parameters, parameter.name, i);
    if (found != nullptr && !parameter.fixed && std::isfinite(found->value) &&
        (found->value > 0 || !parameter.log_scale)) {
      parameter.value = std::max(parameter.lower, std::min(found->value, parameter.upper));
    }
  }
}

GREYFIT_LAZY void Objective::copy_parameters(const Objective& other) {
  for (Index i = 0; i < std::ssize(parameters_); ++i) {
    if (const Parameter* found = detail::find_named(other.parameters_, parameters_[i].name, i)) {
      parameters_[i] = *found;
    }
  }
}

GREYFIT_LAZY void Objective::copy_settings(const Objective& other) {
  copy_parameters(other);
  if (other.noise_.size() > 0) {
    set_noise(other.noise_);
  } else {
    noise_.resize(0);
  }
  set_noise_factors(other.noise_factors_);
  residual_ = other.residual_;
  differences_ = other.differences_;
}

GREYFIT_INLINE void Objective::set_noise(const Eigen::VectorXd& sd) {
  detail::require(sd.size() == outputs() &&
                      std::ranges::all_of(detail::as_span(sd),
                                          [](double one) { return one > 0 && one < infinity; }),
                  "known noise needs one positive sd for each of the ", outputs(), " outputs");
  noise_ = sd;
}

GREYFIT_LAZY void Objective::set_noise_factors(const Eigen::MatrixXd& factors) {
  detail::require(
      factors.size() == 0 || (factors.rows() == experiment_count() && factors.cols() == outputs() &&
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

GREYFIT_INLINE const Measurements& Objective::measurements(Index experiment) const {
  require_experiment(experiment);
  return observed_[experiment];
}

GREYFIT_LAZY Objective Objective::head(double fraction) const {
  detail::require(causal(), "only the problem of a causal model can be cut short");
  detail::require(fraction >= 0, "a fraction of a record cannot be ", fraction);
  Objective shorter = *this;
  shorter.evaluator_ = evaluator_->head(std::min(fraction, 1.0));
  shorter.set_noise_factors(noise_factors_);
  shorter.count_observations();
  return shorter;
}

GREYFIT_LAZY Eigen::VectorXd Objective::model_values(const Eigen::VectorXd& values,
                                                     Index experiment) const {
  require_values(values);
  require_experiment(experiment);
  Eigen::VectorXd own(std::ssize(layout_[experiment]));
  std::ranges::transform(layout_[experiment], own.begin(), [&](Index i) { return values[i]; });
  return own;
}

GREYFIT_LAZY Eigen::VectorXd Objective::prediction(const Eigen::VectorXd& values,
                                                   Index experiment) const {
  return evaluator_->predict(experiment, detail::as_span(model_values(values, experiment)));
}

GREYFIT_LAZY Eigen::VectorXd Objective::residuals(const Eigen::VectorXd& values,
                                                  Index experiment) const {
  Eigen::VectorXd result = prediction(values, experiment);
  detail::to_residuals(result, measurements(experiment), residual_);
  return result;
}

GREYFIT_LAZY Eigen::MatrixXd Objective::jacobian(const Eigen::VectorXd& values,
                                                 Index experiment) const {
  require_values(values);
  const Measurements& data = measurements(experiment);
  const std::vector<Index> columns = free_parameters(experiment);
  Eigen::MatrixXd result = Eigen::MatrixXd::Zero(std::ssize(data.values), values.size());
  stream_jacobian(values, experiment, [&](JacobianBlock& block) {
    for (Index row = 0; row < block.size; ++row) {
      const Index at = data.position(block.samples[row], block.outputs[row]);
      for (Index k = 0; k < std::ssize(columns); ++k) {
        result(at * data.parts + row % data.parts, columns[k]) = block.rows(row, k);
      }
    }
  });
  return result;
}

GREYFIT_LAZY void Objective::stream_jacobian(
    const Eigen::VectorXd& values, Index experiment,
    const std::function<void(JacobianBlock&)>& consume) const {
  const Eigen::VectorXd own = model_values(values, experiment);
  const Measurements& data = measurements(experiment);
  std::vector<Index> wanted;
  std::vector<Interval> bounds;
  for (Index i = 0; i < own.size(); ++i) {
    if (const Parameter& parameter = parameters_[layout_[experiment][i]]; !parameter.fixed) {
      wanted.push_back(i);
      bounds.push_back({parameter.lower, parameter.upper});
    }
  }
  JacobianRows rows(wanted, [&](JacobianBlock& block) {
    detail::to_residuals(block, data, residual_);
    consume(block);
  });
  if (differences_) {
    const detail::VectorFunction function = [&](const Eigen::VectorXd& point) {
      return evaluator_->predict(experiment, detail::as_span(point));
    };
    const Eigen::VectorXd centre = function(own);
    (data.parts == 1
         ? detail::stream_stored<double>
         : detail::stream_stored<std::complex<double>>)(centre,
                                                        detail::finite_difference(
                                                            function, own, centre, wanted, bounds),
                                                        data.samples, rows);
  } else {
    evaluator_->differentiate(experiment, detail::as_span(own), bounds, rows);
  }
  const Index given = rows.finish();
  detail::require(given == std::ssize(data.values), "the model's jacobian() gave ", given,
                  " real rows for the ", data.values.size(), " of ", data.label);
}

GREYFIT_LAZY double Objective::log_density(const Eigen::VectorXd& values) const {
  require_values(values);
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
  density += detail::log_likelihood_of(squares, counts_, noise_);
  return std::isnan(density) ? -infinity : density;
}

GREYFIT_LAZY Objective::Objective(const std::vector<Parameter>& of_model,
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

GREYFIT_INLINE void Objective::require_values(const Eigen::VectorXd& values) const {
  detail::require(values.size() == std::ssize(parameters_), "the problem has ", parameters_.size(),
                  " parameters, but ", values.size(), " values were given");
}

GREYFIT_INLINE void Objective::require_experiment(Index experiment) const {
  detail::require(experiment >= 0 && experiment < experiment_count(), "there is no experiment ",
                  experiment, " among ", experiment_count(), ", counting from 0");
}

GREYFIT_LAZY void Objective::count_observations() {
  counts_ = Eigen::VectorXd::Zero(outputs());
  for (const Measurements& data : evaluator_->observed()) {
    if (data.weights.empty() && std::isfinite(detail::as_vector(data.values).sum())) {
      counts_.array() += static_cast<double>(data.samples * data.parts);
      continue;
    }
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

}  // namespace greyfit
