#include "study.hpp"

#include <algorithm>
#include <utility>

#include "greyfit/stewart/plant.hpp"

namespace stewart {
namespace {

// Swapped lengths may fit no pose at all. The error then names the swap too.
void require_reachable(const greyfit::DriveModel& model,
                       const std::vector<greyfit::Experiment>& logs,
                       std::vector<greyfit::DriveModel>& prepared) {
  try {
    for (const greyfit::Experiment& log : logs) {
      prepared.push_back(model.prepare(log));
    }
  } catch (const greyfit::InvalidArgument& error) {
    std::string message;
    for (const greyfit::WiringFault& fault : greyfit::check_wiring(model, logs)) {
      message += fault.message + "; ";
    }
    throw greyfit::InvalidArgument(message + error.what());
  }
}

}  // namespace

Data simulate_data(const Settings& settings, support::Program& program) {
  const greyfit::StewartPlant plant{.bandwidth = settings.bandwidth};
  std::vector<greyfit::Experiment> logs(3);
  static_cast<void>(program.executor().map(3, [&](greyfit::Index i) {
    const auto forward = greyfit::published_trajectory(static_cast<int>(i + 1), plant.rig.home);
    logs[i] = greyfit::simulate_log(plant, i < 2 ? greyfit::mirrored(forward) : forward,
                                    3 * program.seed() + i);
    logs[i].name = "s" + std::to_string(i + 1) + (i < 2 ? "_symmetric" : "_forward");
    return std::string();
  }));
  Data data{.rig = plant.rig};
  data.validation.push_back(std::move(logs.back()));
  logs.pop_back();
  data.logs = std::move(logs);
  for (const greyfit::Parameter& parameter : greyfit::stewart_parameters(
           settings.legs(), greyfit::base_inertia(plant.rig, plant.bodies))) {
    data.truth[parameter.name] = parameter.value;
  }
  return data;
}

Study run_study(Data data, const Settings& settings, support::Program& program) {
  const support::DriveFlags& flags = settings.drives;
  const greyfit::DriveModel model =
      greyfit::stewart_model(data.rig,
                             {.friction = flags.law_or(greyfit::FrictionLaw::dahl),
                              .filters = flags.filters,
                              .loads = flags.loads},
                             settings.legs());
  std::vector<greyfit::DriveModel> prepared;  // While they last, their work is not done again.
  require_reachable(model, data.logs, prepared);
  Study study{{model, std::move(data.logs)}, std::move(data.validation), std::move(data.truth)};
  greyfit::StewartComparisonOptions options = settings.comparison;
  for (const greyfit::StewartMethod method : greyfit::stewart_methods) {
    if (std::ranges::count(settings.methods, to_string(method)) > 0) {
      options.methods.push_back(method);
    }
  }
  options.fixed = flags.fixed;
  options.stop_margin = flags.stop_margin;
  options.executor = program.executor();
  study.comparison = greyfit::compare_stewart_methods(study.problem, study.validation, options);
  return study;
}

}  // namespace stewart
