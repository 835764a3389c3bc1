/// @file
/// The bodies of estimate/filter_values.hpp.
#pragma once

#include <algorithm>
#include <span>
#include <string>

#include "greyfit/estimate/filter_values.hpp"

namespace greyfit::detail {

GREYFIT_INLINE std::string process_noise_name(Index state) {
  return concat("process_noise_", state + 1);
}

GREYFIT_INLINE std::string measurement_noise_name(Index output) {
  return concat("measurement_noise_", output + 1);
}

GREYFIT_INLINE std::string feedthrough_name(Index output, Index state) {
  return concat("feedthrough_", output + 1, "_", state + 1);
}

GREYFIT_LAZY FilterValues checked_values(const ErasedOdeModel& model, FilterValues values) {
  if (values.initial_sd.size() == 0) {
    values.initial_sd.setConstant(model.states, infinity);
  }
  if (values.feedthrough.size() == 0) {
    values.feedthrough.setZero(model.outputs, model.states);
  }
  const auto are_sizes = [](const Eigen::VectorXd& sizes, Index count) {
    return sizes.size() == count && (sizes.array() >= 0).all();
  };
  require(values.model.size() == std::ssize(model.parameters) && values.model.allFinite(),
          "the model needs ", model.parameters.size(),
          " finite values with its initial state, and ", values.model.size(), " values were given");
  require(are_sizes(values.process_noise, model.states) && values.process_noise.allFinite(),
          "process_noise needs a finite size of 0 or more for each of the ", model.states,
          " states");
  require(are_sizes(values.measurement_noise, model.outputs) &&
              values.measurement_noise.allFinite() && values.measurement_noise.minCoeff() > 0,
          "measurement_noise needs a positive sd for each of the ", model.outputs, " outputs");
  require(are_sizes(values.initial_sd, model.states),
          "initial_sd needs an sd of 0 or more for each of the ", model.states, " states");
  require(values.feedthrough.rows() == model.outputs && values.feedthrough.cols() == model.states &&
              values.feedthrough.allFinite(),
          "feedthrough needs a finite row for each of the ", model.outputs,
          " outputs and a column for each of the ", model.states, " states");
  return values;
}

GREYFIT_LAZY FilterValues filter_values_in(const Estimate& estimate,
                                           std::span<const Parameter> of_model, Index states,
                                           Index outputs, Index fitted) {
  const auto value_or_zero = [&](const std::string& name) {
    return find_all(estimate.parameters, name).empty() ? 0 : estimate[name].value;
  };
  FilterValues values{
      .model = Eigen::VectorXd(std::ssize(of_model)),
      .process_noise = Eigen::VectorXd(states),
      .measurement_noise = Eigen::VectorXd(outputs),
      .initial_sd = Eigen::VectorXd(states),
      .feedthrough = Eigen::MatrixXd(outputs, states),
      .restarts_after_gaps = std::ranges::count(estimate.repairs, Repair{Repair::Kind::gap}) > 0};
  for (Index i = 0; i < values.model.size(); ++i) {
    const std::string& name = of_model[i].name;
    const ParameterEstimate& found =
        estimate[of_model[i].per_experiment ? indexed_name(name, fitted) : name];
    values.model[i] = found.value;
    if (const Index state = i - (values.model.size() - states); state >= 0) {
      values.initial_sd[state] = found.fixed ? 0 : infinity;
      values.process_noise[state] = value_or_zero(process_noise_name(state));
    }
  }
  for (Index output = 0; output < outputs; ++output) {
    values.measurement_noise[output] =
        estimate[measurement_noise_name(output)].value *
        (fitted < estimate.noise_factors.rows() ? estimate.noise_factors(fitted, output) : 1);
    for (Index state = 0; state < states; ++state) {
      values.feedthrough(output, state) = value_or_zero(feedthrough_name(output, state));
    }
  }
  return values;
}

}  // namespace greyfit::detail
