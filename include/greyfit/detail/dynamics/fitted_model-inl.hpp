/// @file
/// The bodies of analysis/fitted_model.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <iterator>
#include <string>
#include <utility>
#include <vector>

#include "greyfit/analysis/fitted_model.hpp"
#include "greyfit/detail/dynamics/spread.hpp"

namespace greyfit {
namespace detail::dynamics {

GREYFIT_LAZY [[nodiscard]] inline std::vector<Warning> mismatches(
    const std::vector<Parameter>& parameters, const Estimate& estimate,
    const std::vector<Index>& positions) {
  const auto list = [](std::string& names, const std::string& name) {
    names += concat(names.empty() ? "'" : ", '", name, "'");
  };
  std::string absent;
  std::string undetermined;
  std::vector<bool> used(estimate.parameters.size());
  for (std::size_t k = 0; k < parameters.size(); ++k) {
    for (const Index copy : find_all(estimate.parameters, parameters[k].name)) {
      used[copy] = true;
    }
    if (positions[k] < 0 && !parameters[k].fixed) {
      list(absent, parameters[k].name);
    } else if (positions[k] >= 0 && std::isinf(estimate.parameters[positions[k]].sd)) {
      list(undetermined, parameters[k].name);
    }
  }
  std::string unused;
  for (std::size_t k = 0; k < used.size(); ++k) {
    if (!used[k] && !estimate.parameters[k].fixed) {
      list(unused, estimate.parameters[k].name);
    }
  }
  std::vector<Warning> warnings;
  if (estimate.verdict > Verdict::good) {
    warnings.push_back(
        {"doubtful_estimate", concat("the estimate is ", to_string(estimate.verdict),
                                     ", and so is all that follows from it: ", estimate.reason)});
  }
  if (!unused.empty()) {
    warnings.push_back({"unused_parameters", "the estimate also has " + unused +
                                                 ", which the model lacks and which are ignored"});
  }
  if (!absent.empty()) {
    warnings.push_back({"not_estimated", "the estimate lacks " + absent +
                                             "; the model's own values are taken as certain"});
  }
  if (!undetermined.empty()) {
    warnings.push_back({"unidentifiable", "the estimate does not determine " + undetermined +
                                              ", so what depends on that has no finite error bar"});
  }
  return warnings;
}

}  // namespace detail::dynamics

GREYFIT_INLINE FittedModel::FittedModel(detail::dynamics::ModelAccess access)
    : access_(std::move(access)), values_(detail::values_of(access_.parameters)) {
  detail::require(access_.inputs >= 0, "a model cannot have ", access_.inputs, " inputs");
}

GREYFIT_INLINE void FittedModel::require_values() const {
  for (Index k = 0; k < values_.size(); ++k) {
    detail::require(std::isfinite(values_[k]), "'", parameters()[k].name,
                    "' has no value; set it, or use an estimate");
  }
}

GREYFIT_LAZY std::vector<Index> FittedModel::positions_in(const Estimate& estimate,
                                                          Index fitted) const {
  std::vector<Index> positions;
  for (const Parameter& parameter : parameters()) {
    const std::vector<Index> copies = detail::find_all(estimate.parameters, parameter.name);
    const bool shared = copies.size() == 1 && estimate.parameters[copies[0]].name == parameter.name;
    if (copies.empty()) {
      positions.push_back(-1);
      continue;
    }
    positions.push_back(shared ? copies[0]
                               : estimate.index_of(detail::indexed_name(parameter.name, fitted)));
    const ParameterEstimate& found = estimate.parameters[positions.back()];
    detail::require(std::isfinite(found.value), "the estimate has no value of '", found.name, "'");
    detail::require(found.unit.empty() || parameter.unit.empty() || found.unit == parameter.unit,
                    "the estimate has '", found.name, "' in ", found.unit,
                    ", but the model has it in ", parameter.unit, "; fit this model again");
  }
  detail::require(std::ranges::count(positions, -1) < std::ssize(positions),
                  "the estimate has none of the model's parameters, so it is of another model");
  return positions;
}

GREYFIT_LAZY std::vector<Warning> FittedModel::use(const Estimate& estimate, Index fitted) {
  const std::vector<Index> positions = positions_in(estimate, fitted);
  const Index count = std::ssize(estimate.parameters);
  const bool complete = estimate.covariance.rows() == count && estimate.covariance.cols() == count;
  draws_.resize(0, 0);
  covariance_.setZero(values_.size(), values_.size());
  for (Index k = 0; k < values_.size(); ++k) {
    if (positions[k] < 0) {
      continue;
    }
    const ParameterEstimate& found = estimate.parameters[positions[k]];
    values_[k] = found.value;
    for (Index j = 0; j < values_.size() && complete; ++j) {
      covariance_(j, k) = positions[j] < 0 ? 0 : estimate.covariance(positions[j], positions[k]);
    }
    covariance_(k, k) = found.fixed ? 0 : found.sd * found.sd;
  }
  // A file need not hold the correlations.
  for (Index k = 0; k < covariance_.size(); ++k) {
    const bool diagonal = k % (values_.size() + 1) == 0;
    covariance_(k) = diagonal || std::isfinite(covariance_(k)) ? covariance_(k) : 0;
  }
  return detail::dynamics::mismatches(parameters(), estimate, positions);
}

GREYFIT_LAZY std::vector<Warning> FittedModel::use(const Posterior& posterior, Index fitted) {
  constexpr Index most_draws = 1000;  // They give an sd to 2%.
  std::vector<Warning> warnings = use(static_cast<const Estimate&>(posterior), fitted);
  if (posterior.draws.rows() > 1 && posterior.draws.cols() == std::ssize(posterior.parameters)) {
    const std::vector<Index> positions = positions_in(posterior, fitted);
    draws_.resize(std::min(most_draws, posterior.draws.rows()), values_.size());
    for (Index row = 0; row < draws_.rows(); ++row) {
      const Index draw = row * posterior.draws.rows() / draws_.rows();
      for (Index k = 0; k < values_.size(); ++k) {
        draws_(row, k) = positions[k] < 0 ? values_[k] : posterior.draws(draw, positions[k]);
      }
    }
  }
  return warnings;
}

GREYFIT_LAZY void FittedModel::set(std::string_view name, double value) {
  const Index k = detail::require_one(parameters(), name);
  detail::require(std::isfinite(value), "'", name, "' cannot be ", value);
  Eigen::VectorXd changed = values_;
  changed[k] = value;
  const Index state = k - (values_.size() - access_.states);
  detail::require(state < 0 || access_.initial_state(changed)[state] == value,
                  "the model works out the initial '", name, "' from its parameters; set those");
  values_ = changed;
  if (covariance_.size() > 0) {
    covariance_.row(k).setZero();
    covariance_.col(k).setZero();
  }
  if (draws_.size() > 0) {
    draws_.col(k).setConstant(value);
  }
}

GREYFIT_LAZY Forecast forecast(const FittedModel& model, const Experiment& experiment,
                               const AnyExecutor& executor) {
  constexpr double sds_of_band = 1.959964;  // Hold 95% of a normal.
  model.require_values();
  const auto simulate = [&](const Eigen::VectorXd& values) {
    return model.access().predict(values, experiment);
  };
  Forecast result{.value = simulate(model.values())};
  if (model.draws().size() == 0) {
    const detail::dynamics::Spread spread(model.values(), model.covariance());
    const Eigen::VectorXd sd =
        spread.sd(result.value.reshaped(), [&](std::size_t probe) -> Eigen::VectorXd {
          return simulate(spread.probes()[probe]).reshaped();
        });
    result.sd = sd.reshaped(result.value.rows(), result.value.cols());
    result.band = {result.value - sds_of_band * result.sd, result.value + sds_of_band * result.sd};
    return result;
  }
  Prediction drawn = MonteCarlo{.executor = executor}.propagate(simulate, model.draws());
  result.band = std::move(drawn.band);
  result.sd = (result.band.upper - result.band.lower) / (2 * sds_of_band);
  std::ranges::copy_if(drawn.warnings, std::back_inserter(result.warnings),
                       [](const Warning& warning) { return warning.code != "few_draws"; });
  return result;
}

}  // namespace greyfit
