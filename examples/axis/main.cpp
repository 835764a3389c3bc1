// Identifies the mass and friction of one motor or slide from logs of its position and force.
// docs/friction.md is the manual.
#include <cmath>
#include <utility>

#include "greyfit/friction/axis_model.hpp"
#include "greyfit/friction/force_error.hpp"
#include "greyfit/friction/friction_choice.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/io/write_file.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/text.hpp"
#include "greyfit/signal/resample.hpp"
#include "logs.hpp"
#include "support/drive_flags.hpp"

namespace axis {
namespace {

using greyfit::Experiment;
using greyfit::format_number;
using greyfit::with_unit;

struct Settings {
  std::vector<std::string> logs{};
  std::vector<std::string> validation{};
  LogFormat format{};
  support::DriveFlags drives{};
  std::string predictions{};
  std::string model{};
};

struct Data {
  std::vector<Experiment> logs{};
  std::vector<Experiment> validation{};
  greyfit::DriveUnits units{};
  bool speeds = false;
  std::map<std::string, double> truth{};  // For the demo; shown, and never given to the fit.
};

Data gather_data(const Settings& settings, support::Program& program) {
  if (settings.logs.empty()) {
    for (const char* flag : {"--position", "--speed", "--force", "--gain", "--validate",
                             "--position-unit", "--force-unit"}) {
      support::require<support::UsageError>(!program.given(flag), flag,
                                            " needs at least one log to fit");
    }
    return {.logs = {simulate_log(0, program.seed()).samples},
            .validation = {simulate_log(1, program.seed()).samples},
            .truth = simulated_truth()};
  }
  if (settings.format.position.empty() == settings.format.speed.empty() ||
      settings.format.force.empty()) {
    throw support::UsageError("name the logs' columns with --position or --speed, and --force");
  }
  if (settings.format.gain == 0.0) {
    throw support::UsageError("--gain cannot be 0");
  }
  Data data;
  const auto read = [&](const std::string& path) {
    Log log = read_log(path, settings.format, program);
    if (data.logs.empty()) {
      data.units = log.units;
      data.speeds = log.speeds;
    }
    support::require(log.speeds == data.speeds,
                     "the logs must all hold positions, or all speeds, and ", path,
                     " differs from the first");
    support::require(
        log.units.position == data.units.position && log.units.force == data.units.force, path,
        " is in ", log.units.position, " and ", log.units.force, ", but the first log is in ",
        data.units.position, " and ", data.units.force);
    return std::move(log.samples);
  };
  for (const std::string& path : settings.logs) {
    data.logs.push_back(read(path));
  }
  for (const std::string& path : settings.validation) {
    data.validation.push_back(read(path));
  }
  return data;
}

greyfit::FrictionChoice identify(const Data& data, const support::DriveFlags& flags,
                                 const support::Program& program) {
  greyfit::LogFilters filters = flags.filters;
  filters.speeds = data.speeds;
  const greyfit::DriveModel model =
      greyfit::axis_model({.friction = flags.law_or(greyfit::FrictionLaw::coulomb_viscous),
                           .filters = filters,
                           .loads = flags.loads},
                          data.units);
  greyfit::Problem problem{model, data.logs};
  for (const auto& [name, value] : flags.fixed) {
    problem.fix(name, value);
  }
  greyfit::JointFit joint{.fit_stops_if_needed = !flags.stop_margin};
  joint.fit.progress = program.progress();
  joint.stop_margin = flags.stop_margin.value_or(joint.stop_margin);
  return flags.friction.empty() ? greyfit::choose_friction(problem, joint)
                                : greyfit::FrictionChoice{model, joint.identify(problem)};
}

// Scored in the band that was fitted.
greyfit::ForceError error_on(const Experiment& log, const greyfit::FrictionChoice& result) {
  return greyfit::force_error(result.model, result.fit.estimate, log, {.cutoff_hz = 0});
}

std::vector<greyfit::Score> scores_on(const std::vector<Experiment>& logs,
                                      const greyfit::FrictionChoice& result) {
  std::vector<greyfit::Score> scores;
  scores.reserve(logs.size());
  for (const Experiment& log : logs) {
    scores.push_back(error_on(log, result).whole);
  }
  return scores;
}

greyfit::Table law_table(const greyfit::FrictionChoice& result, const std::string& unit) {
  greyfit::Table table{.header = {"friction law", with_unit("rmse", unit), "verdict", ""}};
  for (const auto& [law, rmse, verdict] : result.trials) {
    table.rows.push_back({std::string(to_string(law)), format_number(rmse, 3),
                          std::string(to_string(verdict)),
                          law == result.model.options().friction ? "chosen" : ""});
  }
  return table;
}

void add_plots(greyfit::Report& report, const Experiment& log,
               const greyfit::FrictionChoice& result, const greyfit::DriveUnits& units) {
  const greyfit::ForceError forces = error_on(log, result);
  const greyfit::PlotStyle measured{
      .label = "measured", .colour = greyfit::PlotStyle::grey, .width = 3};
  const greyfit::PlotStyle model{.label = "model", .colour = 0, .width = 1};
  const std::string force = with_unit("force", units.force);
  report.heading(log.name).add(greyfit::Plot{.x = {.label = "time [s]"}, .y = {.label = force}}
                                   .line(log.axis, forces.measured.col(0), measured)
                                   .line(log.axis, forces.predicted.col(0), model));

  greyfit::FrictionChoice rigid = result;
  rigid.model = result.model.with_friction(greyfit::FrictionLaw::none);
  const Eigen::VectorXd inertial = error_on(log, rigid).predicted.col(0);
  const Eigen::VectorXd then = (log.axis.array() - result.fit.estimate["delay"].value)
                                   .max(log.axis.minCoeff())
                                   .min(log.axis.maxCoeff());
  const Eigen::VectorXd speed = greyfit::resample(
      log.axis, greyfit::drive_motion(log, result.model.options().filters).velocity, then);
  report.add(greyfit::Plot{.title = "The force less the mass's share, the offset and any load",
                           .x = {.label = with_unit("speed", units.position + "/s")},
                           .y = {.label = with_unit("friction", units.force)}}
                 .line(speed, forces.measured.col(0) - inertial, measured)
                 .line(speed, forces.predicted.col(0) - inertial, model));
}

void run(const Settings& settings, support::Program& program) {
  const Data data = gather_data(settings, program);
  greyfit::FrictionChoice result = identify(data, settings.drives, program);
  greyfit::Estimate& fit = result.fit.estimate;
  fit.advice = program.in_flags(fit.advice);
  fit.validation = scores_on(data.validation, result);
  const double whole = greyfit::pooled(scores_on(data.logs, result)).rmse;
  const std::string law(to_string(result.model.options().friction));
  const std::string& unit = data.units.force;
  const std::string outcome = support::concat(
      "whole logs, stops included: rmse ", format_number(whole), " ", unit, " with ", law,
      " friction", result.trials.empty() ? "" : "; --friction names another law");

  program.note(fit);
  program.out() << greyfit::summary(fit,
                                    {.truth = data.truth, .output_unit = unit, .warnings = false})
                << greyfit::printable(outcome) << "\n";
  support::Json json = support::to_json(fit);
  json["rmse_whole"] = whole;
  json["friction"] = law;
  if (!result.trials.empty()) {
    program.out() << "\n" << law_table(result, unit);
  }
  for (const auto& [tried, rmse, verdict] : result.trials) {
    json["laws"][std::string(to_string(tried))] = {{"rmse", rmse}, {"verdict", to_string(verdict)}};
  }
  const Experiment& scored = data.validation.empty() ? data.logs.front() : data.validation.front();
  if (!settings.predictions.empty()) {
    const greyfit::ForceError forces = error_on(scored, result);
    greyfit::save_predictions(
        settings.predictions, Experiment{.axis = scored.axis, .outputs = forces.measured},
        forces.predicted, {.axis = "time [s]", .outputs = {with_unit("force", unit)}});
  }
  if (!settings.model.empty()) {
    greyfit::write_file(settings.model, greyfit::model_text(result.model, fit, data.logs.front()));
  }
  program.print(json);
  if (program.wants_report()) {
    greyfit::Report report("Axis identification");
    report.add(fit, {.truth = data.truth, .output_unit = unit}).text(outcome);
    if (!result.trials.empty()) {
      report.add(law_table(result, unit));
    }
    add_plots(report, scored, result, data.units);
    program.write(report);
  }
}

}  // namespace
}  // namespace axis

int main(int argc, char** argv) {
  support::Program program(
      "axis",
      "Identifies the mass and friction of one motor or slide from logs of its "
      "position and force.");
  axis::Settings settings;
  axis::LogFormat& format = settings.format;
  program.option("LOG...", settings.logs, "The logs to fit; with none, a simulated slide");
  program.option("--validate LOG", settings.validation, "A log to score on; may be repeated");
  program.group("Columns");
  program.option("--position COLUMN", format.position, "A distance or an angle");
  program.option("--speed COLUMN", format.speed, "In place of a position");
  program.option("--force COLUMN", format.force, "A force, a torque, a current or a voltage");
  program.option("--gain G", format.gain, "Multiplies the force, such as N or N m for each ampere");
  program.option("--position-unit UNIT", format.position_unit,
                 "In place of the file's, such as deg, or rpm for a speed");
  program.option("--force-unit UNIT", format.force_unit, "In place of the file's, such as mNm");
  program.group("Fit");
  settings.drives.add_to(program, "Chosen from the data by default");
  program.output("--predictions FILE.csv", settings.predictions,
                 "Saves the filtered forces of the first held-out log, or else the first fitted");
  program.output("--write-model OUT.txt", settings.model,
                 "Saves the equations that were found, as a model file for fit and simulate");
  program.add_read_flags();
  program.add_study_flags();
  return program.run(argc, argv, [&] { axis::run(settings, program); });
}
