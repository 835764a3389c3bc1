#include "study.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "greyfit/friction/joint_fit.hpp"
#include "greyfit/friction/symmetric_fit.hpp"
#include "greyfit/report/format.hpp"
#include "greyfit/stewart/model.hpp"
#include "greyfit/stewart/plant.hpp"

namespace stewart {
namespace {

using greyfit::FrictionLaw;
using greyfit::Index;

bool needs_symmetry(const std::string& method) { return method.starts_with("sm"); }

FrictionLaw law_of(const std::string& method, const Settings& settings) {
  if (method == "joint") {
    return friction_laws().at(settings.friction);
  }
  if (method == "sm_non") {
    return FrictionLaw::presliding;
  }
  return method == "sm_gated" ? FrictionLaw::none : FrictionLaw::coulomb_viscous;
}

greyfit::DriveModel model_of(const std::string& method, const Data& data,
                             const Settings& settings) {
  return greyfit::stewart_model(data.rig,
                                {.friction = law_of(method, settings), .filters = settings.filters},
                                settings.legs());
}

bool has_parameter(const greyfit::DriveModel& model, const std::string& name) {
  return std::ranges::any_of(model.parameters(), [&](const greyfit::Parameter& parameter) {
    return parameter.name == name || parameter.name.starts_with(name + "[");
  });
}

MethodResult run_method(const std::string& method, const Data& data, const Settings& settings) {
  const greyfit::DriveModel model = model_of(method, data, settings);
  greyfit::Problem problem{model, data.logs};
  for (const auto& [name, value] : settings.fixed) {
    if (has_parameter(model, name)) {
      problem.fix(name, value);
    }
  }
  MethodResult result{.name = method};
  if (needs_symmetry(method)) {
    result.estimate = greyfit::SymmetricFit{.gate = method == "sm_gated" ? settings.gate : 0,
                                            .mirrors = settings.mirrors,
                                            .stop_margin = settings.stop_margin}
                          .estimate(problem);
  } else {
    result.estimate = greyfit::JointFit{.stop_margin = settings.stop_margin}.estimate(problem);
  }
  if (law_of(method, settings) != FrictionLaw::none) {
    for (const greyfit::Experiment& log : data.scored()) {
      result.errors.push_back(greyfit::force_error(
          log, greyfit::predict(model, result.estimate, log), settings.scoring));
    }
  }
  for (std::size_t i = 0; i < data.validation.size(); ++i) {
    result.estimate.validation.push_back(result.errors.empty() ? greyfit::Score{}
                                                               : result.errors[i].all);
  }
  return result;
}

std::string percent(double share) { return greyfit::format_number(100 * share, 2) + "%"; }

void survey_logs(Study& study, const Data& data, const Settings& settings) {
  std::vector<greyfit::DriveMotion> motions;
  double top_speed = 0;
  for (const auto* group : {&data.logs, &data.validation}) {
    for (const greyfit::Experiment& log : *group) {
      motions.push_back(greyfit::drive_motion(log, settings.filters));
      const double speed = motions.back().velocity.cwiseAbs().maxCoeff();
      if (speed == 0) {
        throw greyfit::InvalidArgument(log.name + " shows no motion above its noise");
      }
      study.logs.push_back({motions.back().filters, greyfit::find_symmetry(motions.back()), speed});
      top_speed = std::max(top_speed, speed);
    }
  }
  for (std::size_t i = 0; i < motions.size(); ++i) {
    study.logs[i].speed_span = greyfit::speed_span(motions[i].velocity, top_speed);
    const greyfit::Symmetry& symmetry = study.logs[i].symmetry;
    if (i < data.logs.size() && symmetry.usable() && !symmetry.good()) {
      study.warnings.push_back({"poor_symmetry", "the velocities in " + data.logs[i].name +
                                                     " differ from their mirror image by " +
                                                     percent(symmetry.mismatch) +
                                                     "; the symmetric methods need under 2%"});
    }
  }
}

// A method that was asked for by name is never dropped: it fails with its own message.
std::vector<std::string> choose_methods(Study& study, const Data& data, const Settings& settings) {
  std::vector<std::string> methods = method_names();
  if (!settings.methods.empty()) {
    std::erase_if(
        methods, [&](const auto& name) { return std::ranges::count(settings.methods, name) == 0; });
    return methods;
  }
  for (std::size_t i = 0; i < data.logs.size() && settings.mirrors.empty(); ++i) {
    if (!study.logs[i].symmetry.usable()) {
      study.warnings.push_back({"not_symmetric", data.logs[i].name +
                                                     " does not retrace its path, so sm, sm_gated "
                                                     "and sm_non were left out"});
      std::erase_if(methods, needs_symmetry);
    }
  }
  return methods;
}

// The least force error wins, among the results that give no cause for doubt. The gated fit
// assumes nothing about friction, so where the symmetry is good it has the better inertia.
void recommend(Study& study, const Data& data) {
  const std::vector<MethodResult>& results = study.results;
  const auto doubtful = [](const MethodResult& result) {
    return result.estimate.status != greyfit::Status::converged ||
           result.estimate.has_warning("poor_symmetry");
  };
  const auto rank = [&](const MethodResult& result) {
    const bool scored = !result.errors.empty();
    return std::tuple(!scored, doubtful(result),
                      scored ? result.rmse(&greyfit::ForceError::all) : 0);
  };
  study.best = study.best_inertia = std::ranges::min_element(results, {}, rank) - results.begin();
  const MethodResult& best = results[study.best];
  if (best.errors.empty()) {
    study.advice = best.name + " gives the inertia alone; add the joint fit to predict forces.";
    return;
  }
  study.advice = "To predict forces, use " + best.name + ": its error of " +
                 greyfit::format_number(best.rmse(&greyfit::ForceError::all), 3) + " N on the " +
                 (data.validation.empty() ? "fitted" : "held-out") + " logs is the least" +
                 (doubtful(best) ? ", but see its warnings." : " of the sound fits run.");
  const auto gated = std::ranges::find(results, "sm_gated", &MethodResult::name);
  if (gated != results.end() && !doubtful(*gated) && std::isfinite(gated->estimate["mass"].sd)) {
    study.best_inertia = gated - results.begin();
    study.advice +=
        " For the inertial parameters, use sm_gated: the logs are symmetric, and it "
        "needs no friction model.";
  } else if (gated != results.end() && gated->estimate.has_warning("poor_symmetry")) {
    study.advice += " The logs are not symmetric enough to trust the symmetric methods.";
  }
  if (data.validation.empty()) {
    study.advice += " Check it on another run with --validate.";
  }
}

}  // namespace

const std::vector<std::string>& method_names() {
  static const std::vector<std::string> names{"tm", "sm", "sm_gated", "sm_non", "joint"};
  return names;
}

const std::map<std::string, FrictionLaw>& friction_laws() {
  static const std::map<std::string, FrictionLaw> laws{{"asymmetric", FrictionLaw::asymmetric},
                                                       {"stribeck", FrictionLaw::stribeck},
                                                       {"presliding", FrictionLaw::presliding},
                                                       {"dahl", FrictionLaw::dahl},
                                                       {"lugre", FrictionLaw::lugre}};
  return laws;
}

double MethodResult::rmse(greyfit::Score greyfit::ForceError::* part) const {
  double squares = 0;
  double samples = 0;
  for (const greyfit::ForceError& error : errors) {
    const auto count = static_cast<double>((error.*part).samples);
    squares += count > 0 ? count * std::pow((error.*part).rmse, 2) : 0;
    samples += count;
  }
  return samples > 0 ? std::sqrt(squares / samples) : greyfit::missing;
}

Data simulate_data(const Settings& settings, support::Program& program) {
  const greyfit::StewartPlant plant{.bandwidth = settings.bandwidth};
  std::vector<greyfit::Experiment> logs(3);
  static_cast<void>(program.executor().map(3, [&](Index i) {
    const auto forward = greyfit::published_trajectory(static_cast<int>(i + 1), plant.rig.home);
    logs[i] = greyfit::simulate_log(plant, i < 2 ? greyfit::mirrored(forward) : forward,
                                    3 * program.seed() + i);
    logs[i].name = "s" + std::to_string(i + 1) + (i < 2 ? "_symmetric" : "_forward");
    return std::string();
  }));
  Data data{plant.rig, {logs[0], logs[1]}, {logs[2]}};
  for (const greyfit::Parameter& parameter : greyfit::stewart_parameters(
           settings.legs(), greyfit::base_inertia(plant.rig, plant.bodies))) {
    data.truth[parameter.name] = parameter.value;
  }
  return data;
}

Study run_study(const Data& data, const Settings& settings, support::Program& program) {
  Study study;
  survey_logs(study, data, settings);
  const std::vector<std::string> methods = choose_methods(study, data, settings);
  for (const auto& entry : settings.fixed) {
    if (std::ranges::none_of(methods, [&](const std::string& method) {
          return has_parameter(model_of(method, data, settings), entry.first);
        })) {
      throw support::UsageError("--fix: none of the methods has a parameter '" + entry.first + "'");
    }
  }
  study.results.resize(methods.size());
  static_cast<void>(program.executor().map(std::ssize(methods), [&](Index position) {
    const Index i = std::ssize(methods) - 1 - position;  // The slowest start first.
    study.results[i] = run_method(methods[i], data, settings);
    return std::string();
  }));
  recommend(study, data);
  return study;
}

}  // namespace stewart
