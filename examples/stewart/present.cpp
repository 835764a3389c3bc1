// A study as tables, JSON and a report.
#include <algorithm>
#include <cmath>
#include <iterator>

#include "files.hpp"
#include "greyfit/friction/axis_model.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/text.hpp"
#include "greyfit/signal/resample.hpp"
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

using Result = greyfit::StewartComparison::Result;

std::string name_of(const Result& result) { return std::string(to_string(result.method)); }
bool predicts(const Result& result) { return !std::isnan(result.rmse); }

bool is_fitted(const Study& study, std::size_t i) { return i < study.problem.experiments().size(); }

const greyfit::Experiment& log_at(const Study& study, std::size_t i) {
  const std::vector<greyfit::Experiment>& fitted = study.problem.experiments();
  return is_fitted(study, i) ? fitted[i] : study.validation[i - fitted.size()];
}

const greyfit::Experiment& first_scored(const Study& study) {
  return study.validation.empty() ? study.problem.experiments().front() : study.validation.front();
}

// The recommended result. If there is none, the richest method shows best what is wrong.
const Result& shown(const Study& study) {
  const greyfit::StewartComparison& all = study.comparison;
  return all.results[all.best.value_or(all.results.size() - 1)];
}

ForceError forces_of(const Study& study, const Result& result, const Settings& settings) {
  return greyfit::force_error(study.problem.model().with_friction(result.friction),
                              result.fit.estimate, first_scored(study),
                              settings.comparison.scoring);
}

Table log_table(const Study& study) {
  Table table{.header = {"log", "use", "samples", "cutoff [Hz]", "top speed [m/s]", "speed span",
                         "mirror [s]", "asymmetry [%]"}};
  for (std::size_t i = 0; i < study.comparison.logs.size(); ++i) {
    const auto& [filters, symmetry, top_speed, span] = study.comparison.logs[i];
    const greyfit::Experiment& log = log_at(study, i);
    table.rows.push_back({std::filesystem::path(log.name).filename().string(),
                          is_fitted(study, i) ? "fit" : "validate", std::to_string(log.samples()),
                          format_number(filters.force_cutoff_hz, 3), format_number(top_speed, 3),
                          format_number(span, 2),
                          symmetry.usable() ? format_number(symmetry.mirror, 6) : "-",
                          format_number(100 * symmetry.mismatch, 2)});
  }
  return table;
}

Table score_table(const Study& study) {
  Table table{.header = {"method", "verdict", "rmse [N]", "rmse moving [N]", "warnings"}};
  for (const Result& result : study.comparison.results) {
    std::string codes;
    for (const greyfit::Warning& warning : result.fit.estimate.warnings) {
      if (codes.find(warning.code) == std::string::npos) {
        codes += (codes.empty() ? "" : ", ") + warning.code;
      }
    }
    table.rows.push_back({name_of(result), std::string(to_string(result.fit.estimate.verdict)),
                          format_number(result.rmse, 3), format_number(result.rmse_moving, 3),
                          codes});
  }
  return table;
}

std::string cell(const greyfit::ParameterEstimate& parameter) {
  return std::isinf(parameter.sd) ? "undetermined"
                                  : greyfit::format_with_sd(parameter.value, parameter.sd);
}

// The offsets and the delay, which come last, have a row only if some method has them.
Table inertia_table(const Study& study) {
  const std::vector<Result>& results = study.comparison.results;
  Table table{.header = {"parameter"}};
  if (!study.truth.empty()) {
    table.header.emplace_back("truth");
  }
  std::ranges::transform(results, std::back_inserter(table.header), name_of);
  std::vector<greyfit::Parameter> rows =
      study.problem.model().with_friction(greyfit::FrictionLaw::none).parameters();
  std::erase_if(rows, [&](const greyfit::Parameter& parameter) {
    return parameter.provisional && std::ranges::all_of(results, [&](const Result& result) {
             return result.fit.estimate[parameter.name].value == 0;
           });
  });
  for (const greyfit::Parameter& parameter : rows) {
    auto& row = table.rows.emplace_back(1, greyfit::with_unit(parameter.name, parameter.unit));
    if (!study.truth.empty()) {
      const auto truth = study.truth.find(parameter.name);
      row.push_back(format_number(truth == study.truth.end() ? 0 : truth->second));
    }
    for (const Result& result : results) {
      row.push_back(cell(result.fit.estimate[parameter.name]));
    }
  }
  return table;
}

// The study's answer: the mass, and how well the forces are predicted.
std::vector<std::string> answer_lines(const Study& study) {
  const greyfit::StewartComparison& all = study.comparison;
  std::vector<std::string> lines;
  if (all.best_inertia) {
    const Result& result = all.results[*all.best_inertia];
    const greyfit::ParameterEstimate& mass = result.fit.estimate["mass"];
    const auto truth = study.truth.find(mass.name);
    lines.push_back(support::concat(
        "mass: ", cell(mass), std::isinf(mass.sd) ? "" : " " + mass.unit, ", by ", name_of(result),
        truth == study.truth.end() ? "" : "; the truth is " + format_number(truth->second)));
  }
  std::string errors;
  for (const Result& result : all.results) {
    if (predicts(result)) {
      errors += support::concat(errors.empty() ? "" : ", ", format_number(result.rmse, 3), " N by ",
                                name_of(result));
    }
  }
  if (!errors.empty()) {
    lines.push_back("force error: " + errors);
  }
  return lines;
}

Table combination_table(const Result& result) {
  Table table{.header = {"combination", name_of(result)}};
  for (const greyfit::ParameterEstimate& one : result.fit.base_parameters) {
    table.rows.push_back({greyfit::with_unit(one.name, one.unit), cell(one)});
  }
  return table;
}

// A row for each amplitude, with a column for each leg; a shape has one value for all legs.
Table friction_table(const Result& result) {
  Table table{.header = {"parameter", "leg 1", "leg 2", "leg 3", "leg 4", "leg 5", "leg 6"}};
  const greyfit::Estimate& fit = result.fit.estimate;
  const greyfit::DriveModel leg = greyfit::axis_model({.friction = result.friction});
  const std::vector<greyfit::Parameter> all = leg.parameters();  // The delay is the last.
  for (auto at = all.begin() + std::ssize(leg.mechanism().parameters); at + 1 != all.end(); ++at) {
    if (std::ranges::count(fit.parameters, at->name, &greyfit::ParameterEstimate::name) > 0) {
      table.rows.push_back(
          {greyfit::with_unit(at->name + ", all legs", at->unit), cell(fit[at->name])});
      continue;
    }
    auto& row = table.rows.emplace_back(1, greyfit::with_unit(at->name, at->unit));
    for (int number = 1; number <= 6; ++number) {
      row.push_back(cell(fit[support::concat(at->name, "[", number, "]")]));
    }
  }
  return table;
}

Json method_json(const Result& result) {
  Json json = support::to_json(result.fit.estimate);
  json["rmse_whole"] = result.fit.rmse_whole;
  for (std::size_t i = 0; i < result.fit.estimate.validation.size(); ++i) {
    json["validation"][i]["rmse_moving"] = result.moving[i].rmse;
  }
  for (const greyfit::ParameterEstimate& one : result.fit.base_parameters) {
    json["base_parameters"][one.name] = {{"value", one.value}, {"sd", one.sd}};
  }
  return json;
}

Json study_json(const Study& study) {
  const greyfit::StewartComparison& all = study.comparison;
  const auto method_at = [&](const std::optional<std::size_t>& position) {
    return position ? Json(name_of(all.results[*position])) : Json();
  };
  Json json{{"verdict", to_string(all.verdict)},
            {"reason", all.reason},
            {"methods", Json::object()},
            {"recommended", method_at(all.best)},
            {"recommended_for_inertia", method_at(all.best_inertia)},
            {"advice", all.advice},
            {"warnings", Json::array()}};
  for (const Result& result : all.results) {
    json["methods"][name_of(result)] = method_json(result);
  }
  for (const greyfit::Warning& warning : all.warnings) {
    json["warnings"].push_back({{"code", warning.code}, {"message", warning.message}});
  }
  for (std::size_t i = 0; i < all.logs.size(); ++i) {
    const auto& [filters, symmetry, top_speed, span] = all.logs[i];
    json["logs"].push_back({{"name", log_at(study, i).name},
                            {"fitted", is_fitted(study, i)},
                            {"force_cutoff_hz", filters.force_cutoff_hz},
                            {"top_speed", top_speed},
                            {"speed_span", span},
                            {"mirror", symmetry.usable() ? Json(symmetry.mirror) : Json()},
                            {"asymmetry", symmetry.mismatch}});
  }
  if (!study.truth.empty()) {
    json["truth"] = study.truth;
  }
  return json;
}

Plot score_plot(const Study& study) {
  Plot plot{.title = "Force error of each method", .y = {.label = "rmse [N]"}};
  for (const auto& [part, label] : {std::pair(&Result::rmse, "whole motion"),
                                    std::pair(&Result::rmse_moving, "away from stops")}) {
    std::vector<std::string> names;
    std::vector<double> values;
    for (const Result& result : study.comparison.results) {
      if (predicts(result)) {
        names.push_back(name_of(result));
        values.push_back(result.*part);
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

void add_forces(greyfit::Report& report, const Study& study, const Settings& settings) {
  const Result& best = shown(study);
  const greyfit::Experiment& log = first_scored(study);
  const ForceError forces = forces_of(study, best, settings);
  greyfit::Figure figure{.columns = 2};
  for (Index leg = 0; leg < 6; ++leg) {
    figure.plots.push_back(
        leg_plot(leg, "time [s]", "force [N]")
            .line(log.axis, forces.measured.col(leg),
                  {.label = leg == 0 ? "measured" : "", .colour = PlotStyle::grey, .width = 3})
            .line(log.axis, forces.predicted.col(leg),
                  {.label = leg == 0 ? name_of(best) : "", .colour = 0, .width = 1}));
  }
  Plot errors{.title = "Error in leg 1",
              .x = {.label = "time [s]"},
              .y = {.label = "measured - predicted [N]"}};
  for (const Result& result : study.comparison.results) {
    if (predicts(result) && (result.method != greyfit::StewartMethod::sm || &result == &best)) {
      const ForceError own = forces_of(study, result, settings);
      errors.line(log.axis, own.measured.col(0) - own.predicted.col(0),
                  {.label = name_of(result), .width = 1});
    }
  }
  report.heading("Predicted forces")
      .text("On " + log.name + ", after the scoring filter.")
      .add(figure)
      .add(errors);
}

void add_friction(greyfit::Report& report, const Study& study, const Settings& settings) {
  const Result& best = shown(study);
  const greyfit::Experiment& log = first_scored(study);
  const Eigen::MatrixXd rigid =
      forces_of(study, {.friction = greyfit::FrictionLaw::none, .fit = best.fit}, settings)
          .predicted;
  // Each force belongs to the speed of a delay earlier.
  const Eigen::MatrixXd speeds =
      greyfit::resample(log.axis, greyfit::drive_motion(log, settings.drives.filters).velocity,
                        (log.axis.array() - best.fit.estimate["delay"].value)
                            .max(log.axis.minCoeff())
                            .min(log.axis.maxCoeff()));
  const ForceError forces = forces_of(study, best, settings);
  greyfit::Figure figure{.columns = 2};
  for (Index leg = 0; leg < 6; ++leg) {
    figure.plots.push_back(
        leg_plot(leg, "speed [m/s]", "friction [N]")
            .line(speeds.col(leg), forces.measured.col(leg) - rigid.col(leg),
                  {.label = leg == 0 ? "measured" : "", .colour = PlotStyle::grey, .width = 2})
            .line(speeds.col(leg), forces.predicted.col(leg) - rigid.col(leg),
                  {.label = leg == 0 ? name_of(best) : "", .colour = 0, .width = 1}));
  }
  report.heading("Friction of " + name_of(best))
      .text(
          "The filtered force less that of the rigid bodies. The loop around zero speed is "
          "pre-sliding, widened by the filter.")
      .add(figure)
      .add(friction_table(best));
}

greyfit::Report study_report(const Study& study, const Settings& settings) {
  const Result& best = shown(study);
  greyfit::Report report("Stewart platform identification");
  report.add_verdict(study.comparison.verdict, study.comparison.reason, study.comparison.advice);
  for (const std::string& line : answer_lines(study)) {
    report.text(line);
  }
  if (!study.truth.empty()) {
    report.text(
        "The logs are simulated, from an assumed rig whose friction is not the fitted law.");
  }
  for (const greyfit::Warning& warning : study.comparison.warnings) {
    report.add(warning);
  }
  report.heading("Methods");
  if (predicts(best)) {
    report.add(score_plot(study));
  }
  report.text(
      "tm: one fit with Coulomb and viscous friction. sm: the same, split into the even "
      "and odd parts of a symmetric run. sm_gated: the even part away from reversals, with "
      "no friction model. sm_non: sm with Stribeck and pre-sliding terms. joint: one fit "
      "with " +
      std::string(to_string(study.problem.model().options().friction)) + " friction.");
  report.add(score_table(study));
  report.heading("Base parameters")
      .text(
          "The platform's include the six rods as point masses at their joints. Each sd allows "
          "for correlated residuals, but not for a wrong friction law.")
      .add(inertia_table(study));
  if (!best.fit.base_parameters.empty()) {
    report.text("The logs determine only these combinations.").add(combination_table(best));
  }
  if (predicts(best)) {
    add_forces(report, study, settings);
    add_friction(report, study, settings);
  }
  report.heading("Logs").add(log_table(study)).heading("Warnings");
  for (const Result& result : study.comparison.results) {
    for (const greyfit::Warning& warning : result.fit.estimate.warnings) {
      report.add(greyfit::Warning{warning.code, name_of(result) + ": " + warning.message});
    }
  }
  return report;
}

void save_forces(const Study& study, const Settings& settings) {
  const Result& best = shown(study);
  if (!predicts(best)) {
    throw support::UsageError("--predictions needs a method with a friction model");
  }
  greyfit::Labels labels{.axis = "time [s]"};
  add_leg_headings(labels.outputs, "force", "N");
  const ForceError forces = forces_of(study, best, settings);
  greyfit::save_predictions(
      settings.predictions,
      greyfit::Experiment{.axis = first_scored(study).axis, .outputs = forces.measured},
      forces.predicted, labels);
}

}  // namespace

void present(const Study& study, const Settings& settings, support::Program& program) {
  const Result& best = shown(study);
  program.warn(study.comparison.warnings);
  for (const Result& result : study.comparison.results) {
    program.note(result.fit.estimate, name_of(result));
  }
  const greyfit::StewartComparison& all = study.comparison;
  program.out() << greyfit::verdict_text(all.verdict, all.reason, all.advice) << '\n';
  for (const std::string& line : answer_lines(study)) {
    program.out() << line << '\n';
  }
  program.out() << '\n'
                << log_table(study) << "\nForce error on the "
                << (study.validation.empty() ? "fitted" : "held-out") << " logs\n"
                << score_table(study) << "\nBase parameters\n"
                << inertia_table(study);
  if (!best.fit.base_parameters.empty()) {
    program.out() << "\nWhat the logs determine\n" << combination_table(best);
  }
  if (predicts(best)) {
    program.out() << "\nFriction of " << name_of(best) << "\n" << friction_table(best);
  }
  if (!settings.predictions.empty()) {
    save_forces(study, settings);
  }
  program.print(study_json(study));
  if (program.wants_report()) {
    program.write(study_report(study, settings));
  }
}

}  // namespace stewart
