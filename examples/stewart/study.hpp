// The five methods on one set of logs, and which of them to believe.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "greyfit/friction/symmetry.hpp"
#include "settings.hpp"
#include "support/program.hpp"

namespace stewart {

struct Data {
  greyfit::StewartRig rig{};
  std::vector<greyfit::Experiment> logs{};
  std::vector<greyfit::Experiment> validation{};
  std::map<std::string, double> truth{};  // For the demo; shown, and never given to a method.

  // What the methods are scored on: the fitted logs if none was held out.
  [[nodiscard]] const std::vector<greyfit::Experiment>& scored() const {
    return validation.empty() ? logs : validation;
  }
};

struct MethodResult {
  std::string name{};
  greyfit::Estimate estimate{};
  std::vector<greyfit::ForceError> errors{};  // For each scored log; none without friction.

  // Over all scored logs; NaN without friction.
  [[nodiscard]] double rmse(greyfit::Score greyfit::ForceError::* part) const;
};

struct LogSummary {
  greyfit::LogFilters filters{};
  greyfit::Symmetry symmetry{};
  double top_speed = 0;
  double speed_span = 0;  // Up to the top speed of all logs, held-out ones included.
};

struct Study {
  std::vector<LogSummary> logs{};
  std::vector<MethodResult> results{};
  std::vector<greyfit::Warning> warnings{};  // About the logs, not about one method.
  std::size_t best = 0;                      // The result that is recommended,
  std::size_t best_inertia = 0;              // and the one for the inertial parameters alone.
  std::string advice{};
};

const std::vector<std::string>& method_names();
const std::map<std::string, greyfit::FrictionLaw>& friction_laws();

Data simulate_data(const Settings& settings, support::Program& program);
Study run_study(const Data& data, const Settings& settings, support::Program& program);

// To standard output as text or JSON, and to the report if one was asked for.
void present(const Study& study, const Data& data, const Settings& settings,
             support::Program& program);

// Designs a trajectory, writes it as CSV and presents it.
void run_design(const greyfit::StewartRig& rig, const Settings& settings,
                support::Program& program);

}  // namespace stewart
