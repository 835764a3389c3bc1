// A study as tables, JSON and a report.
#include <algorithm>

#include "files.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/stewart/model.hpp"
#include "study.hpp"

namespace stewart {
namespace {

using greyfit::ForceError;
using greyfit::format_number;
using greyfit::Index;
using greyfit::Plot;
using greyfit::PlotStyle;
using greyfit::Table;
using support::Json;

const greyfit::Experiment& log_at(const Data& data, std::size_t i) {
  return i < data.logs.size() ? data.logs[i] : data.validation[i - data.logs.size()];
}

Table log_table(const Study& study, const Data& data) {
  Table table{.header = {"log", "use", "samples", "cutoff [Hz]", "top speed [m/s]", "speed span",
                         "mirror [s]", "asymmetry [%]"}};
  for (std::size_t i = 0; i < study.logs.size(); ++i) {
    const auto& [filters, symmetry, top_speed, span] = study.logs[i];
    const greyfit::Experiment& log = log_at(data, i);
    table.rows.push_back({std::filesystem::path(log.name).filename().string(),
                          i < data.logs.size() ? "fit" : "validate", std::to_string(log.samples()),
                          format_number(filters.force_cutoff_hz, 3), format_number(top_speed, 3),
                          format_number(span, 2),
                          symmetry.usable() ? format_number(symmetry.mirror, 6) : "-",
                          format_number(100 * symmetry.mismatch, 2)});
  }
  return table;
}

Table score_table(const Study& study) {
  Table table{.header = {"method", "rmse [N]", "rmse moving [N]", "warnings"}};
  for (const MethodResult& result : study.results) {
    std::string codes;
    for (const greyfit::Warning& warning : result.estimate.warnings) {
      if (codes.find(warning.code) == std::string::npos) {
        codes += (codes.empty() ? "" : ", ") + warning.code;
      }
    }
    table.rows.push_back({result.name, format_number(result.rmse(&ForceError::all), 3),
                          format_number(result.rmse(&ForceError::moving), 3), codes});
  }
  return table;
}

std::string cell(const greyfit::ParameterEstimate& parameter) {
  return std::isinf(parameter.sd) ? "undetermined"
                                  : greyfit::format_with_sd(parameter.value, parameter.sd);
}

Table inertia_table(const Study& study, const Data& data, greyfit::Legs legs) {
  Table table{.header = {"parameter"}};
  if (!data.truth.empty()) {
    table.header.emplace_back("truth");
  }
  for (const MethodResult& result : study.results) {
    table.header.push_back(result.name);
  }
  for (const greyfit::Parameter& parameter : greyfit::stewart_parameters(legs)) {
    auto& row = table.rows.emplace_back(1, greyfit::with_unit(parameter.name, parameter.unit));
    if (!data.truth.empty()) {
      row.push_back(format_number(data.truth.at(parameter.name)));
    }
    for (const MethodResult& result : study.results) {
      row.push_back(cell(result.estimate[parameter.name]));
    }
  }
  return table;
}

// A row for each amplitude, with a column for each leg; a shape has one value for all legs.
Table friction_table(const greyfit::Estimate& estimate, greyfit::Legs legs) {
  Table table{.header = {"parameter", "leg 1", "leg 2", "leg 3", "leg 4", "leg 5", "leg 6"}};
  const auto& all = estimate.parameters;
  for (auto at = all.begin() + std::ssize(greyfit::stewart_parameters(legs)); at != all.end();
       ++at) {
    const std::size_t bracket = at->name.find('[');
    if (bracket == std::string::npos || at->name.ends_with("[1]")) {
      const std::string name =
          at->name.substr(0, bracket) + (bracket == std::string::npos ? ", all legs" : "");
      table.rows.push_back({greyfit::with_unit(name, at->unit)});
    }
    table.rows.back().push_back(cell(*at));
  }
  return table;
}

Json study_json(const Study& study, const Data& data) {
  Json json{{"methods", Json::object()},
            {"recommended", study.results[study.best].name},
            {"recommended_for_inertia", study.results[study.best_inertia].name},
            {"advice", study.advice},
            {"warnings", Json::array()}};
  for (const MethodResult& result : study.results) {
    Json& one = json["methods"][result.name] = support::to_json(result.estimate);
    for (std::size_t i = 0; i < data.validation.size(); ++i) {
      one["validation"][i]["rmse_moving"] =
          result.errors.empty() ? Json() : Json(result.errors[i].moving.rmse);
    }
  }
  for (const greyfit::Warning& warning : study.warnings) {
    json["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  }
  for (std::size_t i = 0; i < study.logs.size(); ++i) {
    const auto& [filters, symmetry, top_speed, span] = study.logs[i];
    const greyfit::Experiment& log = log_at(data, i);
    json["logs"].push_back({{"name", log.name},
                            {"fitted", i < data.logs.size()},
                            {"force_cutoff_hz", filters.force_cutoff_hz},
                            {"top_speed", top_speed},
                            {"speed_span", span},
                            {"mirror", symmetry.usable() ? Json(symmetry.mirror) : Json()},
                            {"asymmetry", symmetry.mismatch}});
  }
  if (!data.truth.empty()) {
    json["truth"] = data.truth;
  }
  return json;
}

Plot score_plot(const Study& study) {
  Plot plot{.title = "Force error of each method", .y = {.label = "rmse [N]"}};
  for (const auto& [part, label] : {std::pair(&ForceError::all, "whole motion"),
                                    std::pair(&ForceError::moving, "away from stops")}) {
    std::vector<std::string> names;
    std::vector<double> values;
    for (const MethodResult& result : study.results) {
      if (!result.errors.empty()) {
        names.push_back(result.name);
        values.push_back(result.rmse(part));
      }
    }
    plot.bars(names, Eigen::VectorXd::Map(values.data(), std::ssize(values)), {.label = label});
  }
  return plot;
}

Plot leg_plot(Index leg, const std::string& across, const std::string& up) {
  return {.title = "Leg " + std::to_string(leg + 1),
          .x = {.label = across},
          .y = {.label = up},
          .width = 340,
          .height = 160};
}

void add_forces(greyfit::Report& report, const Study& study, const Data& data) {
  const MethodResult& best = study.results[study.best];
  const greyfit::Experiment& log = data.scored().front();
  const ForceError& forces = best.errors.front();
  greyfit::Figure figure{.columns = 2};
  for (Index leg = 0; leg < 6; ++leg) {
    figure.plots.push_back(
        leg_plot(leg, "time [s]", "force [N]")
            .line(log.axis, forces.measured.col(leg),
                  {.label = leg == 0 ? "measured" : "", .colour = PlotStyle::grey, .width = 3})
            .line(log.axis, forces.predicted.col(leg),
                  {.label = leg == 0 ? best.name : "", .colour = 0, .width = 1}));
  }
  Plot errors{.title = "Error in leg 1",
              .x = {.label = "time [s]"},
              .y = {.label = "measured - predicted [N]"}};
  for (const MethodResult& result : study.results) {
    if (!result.errors.empty() && (result.name != "sm" || &result == &best)) {
      const ForceError& own = result.errors.front();
      errors.line(log.axis, own.measured.col(0) - own.predicted.col(0),
                  {.label = result.name, .width = 1});
    }
  }
  report.heading("Predicted forces")
      .text("On " + log.name + ", after the scoring filter.")
      .add(figure)
      .add(errors);
}

void add_friction(greyfit::Report& report, const MethodResult& best, const Data& data,
                  const Settings& settings) {
  const greyfit::Experiment& log = data.scored().front();
  const greyfit::DriveModel bodies = greyfit::stewart_model(
      data.rig, {.friction = greyfit::FrictionLaw::none, .filters = settings.filters},
      settings.legs());
  const Eigen::MatrixXd rigid =
      greyfit::force_error(log, greyfit::predict(bodies, best.estimate, log), settings.scoring)
          .predicted;
  const Eigen::MatrixXd speeds = greyfit::drive_motion(log, settings.filters).velocity;
  const ForceError& forces = best.errors.front();
  greyfit::Figure figure{.columns = 2};
  for (Index leg = 0; leg < 6; ++leg) {
    figure.plots.push_back(
        leg_plot(leg, "speed [m/s]", "friction [N]")
            .line(speeds.col(leg), forces.measured.col(leg) - rigid.col(leg),
                  {.label = leg == 0 ? "measured" : "", .colour = PlotStyle::grey, .width = 2})
            .line(speeds.col(leg), forces.predicted.col(leg) - rigid.col(leg),
                  {.label = leg == 0 ? best.name : "", .colour = 0, .width = 1}));
  }
  report.heading("Friction of " + best.name)
      .text(
          "The filtered force less that of the rigid bodies. The loop around zero speed is "
          "pre-sliding, widened by the filter.")
      .add(figure)
      .add(friction_table(best.estimate, settings.legs()));
}

greyfit::Report study_report(const Study& study, const Data& data, const Settings& settings) {
  const MethodResult& best = study.results[study.best];
  greyfit::Report report("Stewart platform identification");
  if (!data.truth.empty()) {
    report.text(
        "The logs are simulated, from an assumed rig whose friction is not the fitted law.");
  }
  report.text(study.advice);
  for (const greyfit::Warning& warning : study.warnings) {
    report.add(warning);
  }
  report.heading("Logs").add(log_table(study, data)).heading("Methods");
  report.text(
      "tm: one fit with Coulomb and viscous friction. sm: the same, split into the even "
      "and odd parts of a symmetric run. sm_gated: the even part away from reversals, with "
      "no friction model. sm_non: sm with Stribeck and pre-sliding terms. joint: one fit "
      "with " +
      settings.friction + " friction.");
  report.add(score_table(study));
  if (!best.errors.empty()) {
    report.add(score_plot(study));
  }
  report.heading("Base parameters")
      .text(
          "The platform's include the six rods as point masses at their joints. Each sd allows "
          "for correlated residuals, but not for a wrong friction law.")
      .add(inertia_table(study, data, settings.legs()));
  if (!best.errors.empty()) {
    add_forces(report, study, data);
    add_friction(report, best, data, settings);
  }
  report.heading("Warnings");
  for (const MethodResult& result : study.results) {
    for (const greyfit::Warning& warning : result.estimate.warnings) {
      report.add(greyfit::Warning{warning.code, result.name + ": " + warning.message});
    }
  }
  return report;
}

void save_forces(const std::string& path, const MethodResult& best,
                 const greyfit::Experiment& log) {
  if (best.errors.empty()) {
    throw support::UsageError("--predictions needs a method with a friction model");
  }
  greyfit::Labels labels{.axis = "time [s]"};
  add_leg_headings(labels.outputs, "force", "N");
  const ForceError& forces = best.errors.front();
  greyfit::save_predictions(path, greyfit::Experiment{.axis = log.axis, .outputs = forces.measured},
                            forces.predicted, labels);
}

}  // namespace

void present(const Study& study, const Data& data, const Settings& settings,
             support::Program& program) {
  const MethodResult& best = study.results[study.best];
  program.warn(study.warnings);
  for (const MethodResult& result : study.results) {
    program.note(result.estimate, result.name);
  }
  program.out() << log_table(study, data) << "\nForce error on the "
                << (data.validation.empty() ? "fitted" : "held-out") << " logs\n"
                << score_table(study) << "\nBase parameters\n"
                << inertia_table(study, data, settings.legs());
  if (!best.errors.empty()) {
    program.out() << "\nFriction of " << best.name << "\n"
                  << friction_table(best.estimate, settings.legs());
  }
  program.out() << "\n" << study.advice << "\n";
  if (!settings.predictions.empty()) {
    save_forces(settings.predictions, best, data.scored().front());
  }
  program.print(study_json(study, data));
  if (program.wants_report()) {
    program.write(study_report(study, data, settings));
  }
}

}  // namespace stewart
