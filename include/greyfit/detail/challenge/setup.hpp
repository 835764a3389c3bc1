/// @file
/// Which repairs a problem has, and the records and options that follow from them.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "greyfit/detail/challenge/logged_input.hpp"
#include "greyfit/detail/challenge/sensor.hpp"
#include "greyfit/detail/ode/simulator.hpp"
#include "greyfit/detail/problem/rerouted.hpp"
#include "greyfit/estimate/problem.hpp"

namespace greyfit::detail::challenge {

/// How a problem is to be fitted.
struct Setup {
  std::vector<Repair> repairs{};
  std::vector<Eigen::MatrixXd> weights{};  ///< For each experiment, or none: factors on its own.
  Steps steps = 0;                         ///< To a sample; 0 leaves them to the model.

  [[nodiscard]] bool has(Kind kind) const {
    return std::ranges::find(repairs, kind, &Repair::kind) != repairs.end();
  }
};

[[nodiscard]] inline std::shared_ptr<const Simulator> simulator_at(const Objective& problem,
                                                                   Index experiment) {
  return Rerouted::evaluator_of(problem)->simulator(experiment);
}

/// The model's own list, with the settings of the first experiment.
[[nodiscard]] inline std::vector<Parameter> model_parameters(const Objective& problem) {
  std::vector<Parameter> parameters;
  for (const Index i : Rerouted::layout_of(problem, 0)) {
    Parameter& parameter = parameters.emplace_back(problem.parameters()[i]);
    if (parameter.per_experiment) {
      parameter.name.resize(parameter.name.size() - indexed_name("", 0).size());
    }
  }
  return parameters;
}

[[nodiscard]] inline std::string input_label(const Simulator& simulator, Index input) {
  const std::string name = simulator.input_name(input);
  return name.empty() ? concat("input_", input + 1) : name;
}

[[nodiscard]] inline std::string output_label(const Simulator& simulator, Index output) {
  const std::string name = output < 0 ? "outputs" : simulator.output_name(output);
  return name.empty() ? concat("output_", output + 1) : name;
}

/// The records, with the repairs that change only the data.
GREYFIT_LAZY [[nodiscard]] inline std::vector<Experiment> records_for(const Objective& given,
                                                                      const Setup& setup) {
  std::vector<Experiment> records;
  for (Index k = 0; k < given.experiment_count(); ++k) {
    Experiment& record = records.emplace_back(simulator_at(given, k)->course.experiment);
    if (!setup.weights.empty()) {
      record.weights = record.weights.size() > 0 ? record.weights.cwiseProduct(setup.weights[k])
                                                 : setup.weights[k];
    }
    for (const auto& [kind, input] : setup.repairs) {  // First, since a filter would spread them.
      if (kind == Kind::input_spikes && input < input_count(record)) {
        record.inputs.col(input) = without_spikes(record.inputs.col(input));
      }
    }
    for (const auto& [kind, input] : setup.repairs) {
      if (kind == Kind::noisy_input && input_varies(record, input)) {
        record.inputs.col(input) = denoised(record.inputs.col(input));
      }
    }
  }
  return records;
}

[[nodiscard]] inline Integration integration_for(const Objective& given, const Setup& setup) {
  Integration integration =
      with_inputs_as_in(setup.repairs, simulator_at(given, 0)->course.integration);
  integration.initial_time = setup.has(Kind::start_time) ? 0 : integration.initial_time;
  return integration;
}

/// The model on other records, with all that was set for the problem. They may be fewer.
GREYFIT_LAZY [[nodiscard]] inline Objective on_records(const Objective& given,
                                                       const Integration& integration,
                                                       const std::vector<Experiment>& records) {
  Rerouted other(model_parameters(given),
                 Rerouted::evaluator_of(given)->rerun(integration, records));
  Objective settings = given;
  settings.set_noise_factors({});
  other.copy_settings(settings);
  if (given.noise_factors().size() > 0) {
    other.set_noise_factors(given.noise_factors().topRows(other.experiment_count()));
  }
  return other;
}

}  // namespace greyfit::detail::challenge
