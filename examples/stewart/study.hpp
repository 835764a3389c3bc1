// The logs of a study, and its presentation.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "greyfit/stewart/comparison.hpp"
#include "settings.hpp"
#include "support/program.hpp"

namespace stewart {

struct Data {
  greyfit::StewartRig rig{};
  std::vector<greyfit::Experiment> logs{};
  std::vector<greyfit::Experiment> validation{};
  std::map<std::string, double> truth{};  // For the demo; shown, and never given to a method.
};

struct Study {
  greyfit::Problem<greyfit::DriveModel> problem;
  std::vector<greyfit::Experiment> validation;
  std::map<std::string, double> truth;
  greyfit::StewartComparison comparison{};
};

Data simulate_data(const Settings& settings, support::Program& program);
Study run_study(Data data, const Settings& settings, support::Program& program);

// To standard output as text or JSON, and to the report if one was asked for.
void present(const Study& study, const Settings& settings, support::Program& program);

// Designs a trajectory, writes it as CSV and presents it.
void run_design(const greyfit::StewartRig& rig, const Settings& settings,
                support::Program& program);

}  // namespace stewart
