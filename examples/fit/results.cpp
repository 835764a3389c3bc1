#include "results.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "greyfit/estimate/smoothing.hpp"
#include "greyfit/io/save_csv.hpp"
#include "greyfit/report/curve_plot.hpp"
#include "greyfit/report/fit_report.hpp"

namespace fit {
namespace {

using greyfit::Index;
using greyfit::Parameter;
using greyfit::TextModel;

bool is_state(const TextModel& model, const Parameter& unknown) {
  return &model.parameters().back() - &unknown < model.states();
}

bool is_of_curve(const TextModel& model, const Parameter& unknown) {
  return !model.curves().empty() && !is_state(model, unknown) &&
         &unknown - model.parameters().data() >= model.curves().front().first;
}

// The positions of an estimate's parameters, but for the curves' bends and knots.
std::vector<Index> shown_of(const TextModel& model, const greyfit::Estimate& fit) {
  std::vector<Index> shown(fit.parameters.size());
  std::iota(shown.begin(), shown.end(), 0);
  for (const greyfit::Curve& curve : model.curves()) {
    const Index first = fit.index_of(curve.name + ".at_0");
    std::erase_if(shown,
                  [&](Index k) { return k >= first + 2 && k < first + greyfit::Curve::size; });
  }
  return shown;
}

std::vector<std::string> disturbed_states(const TextModel& model) {
  std::vector<std::string> names;
  for (const greyfit::Disturbance& noise : model.disturbances()) {
    names.push_back((model.parameters().end() - model.states())[noise.state].name);
  }
  return names;
}

greyfit::Table contents(const TextModel& model) {
  greyfit::Table table{.header = {"name", "is", "start", "bounds", "unit", ""}};
  const std::vector<std::string> disturbed = disturbed_states(model);
  for (const Parameter& unknown : model.parameters()) {
    if (is_of_curve(model, unknown)) {
      continue;
    }
    std::string notes;
    const auto note = [&](bool holds, const std::string& words) {
      notes += holds ? (notes.empty() ? "" : ", ") + words : "";
    };
    note(unknown.fixed, "fixed");
    note(unknown.per_experiment && !unknown.fixed, "for each run");
    note(unknown.log_scale, "log scale");
    note(std::ranges::count(disturbed, unknown.name) > 0, "with noise");
    const bool bounded = std::isfinite(unknown.lower) || std::isfinite(unknown.upper);
    table.rows.push_back({unknown.name, is_state(model, unknown) ? "state" : "parameter",
                          support::concat(unknown.value),
                          bounded ? support::concat(unknown.lower, ":", unknown.upper) : "",
                          unknown.unit, notes});
  }
  for (const greyfit::Curve& curve : model.curves()) {
    table.rows.push_back({curve.name, "curve", "", "", curve.unit, ""});
  }
  for (const TextModel::Signal& input : model.input_signals()) {
    table.rows.push_back({input.name, "input", "", "", input.unit, ""});
  }
  for (const TextModel::Signal& output : model.output_signals()) {
    table.rows.push_back({output.name, "output", "", "", output.unit, ""});
  }
  return table;
}

// A simulation or, for a model with noise, each sample as the filter expects it.
Eigen::MatrixXd predicted(const TextProblem& problem, const greyfit::Estimate& fit, Index run) {
  const TextModel& model = problem.model();
  const greyfit::Experiment& measured = problem.experiments()[run];
  if (model.disturbances().empty()) {
    const greyfit::Objective fitted = as_fitted(problem, fit);
    return fitted.prediction(fitted.values(), run).reshaped(measured.samples(), model.outputs());
  }
  return forecast(with_inputs_as_fitted(model, fit), filter_values(model, fit, run), measured).mean;
}

void add_filtered(greyfit::Report& report, const Study& study, const TextProblem& problem,
                  const greyfit::Estimate& fit) {
  for (Index run = 0; run < problem.experiment_count(); ++run) {
    const greyfit::Experiment& measured = problem.experiments()[run];
    report.heading("Predictions of " + measured.name + ", one sample ahead");
    try {
      const Eigen::MatrixXd ahead = predicted(problem, fit, run);
      for (Index k = 0; k < ahead.cols(); ++k) {
        const greyfit::Labels labels{study.labels.axis, {study.labels.outputs[k]}};
        const Eigen::VectorXd errors = ahead.col(k) - measured.outputs.col(k);
        report.add(prediction_plot(measured.axis, measured.outputs.col(k), ahead.col(k), labels))
            .add(residual_plot(measured.axis, errors, labels))
            .add(greyfit::autocorrelation_plot(errors));
      }
    } catch (const greyfit::EvaluationError& error) {
      report.add(greyfit::Warning{"no_prediction", error.what()});
    }
  }
}

}  // namespace

std::string listing(const TextModel& model) {
  std::string text = to_string(contents(model)) + "\nTime is in " + model.time_unit() + ".\n";
  for (const std::string& event : model.events()) {
    text += event + "\n";
  }
  return text +
         (model.warnings().empty() ? "The model has no mistake; give it data to fit.\n" : "");
}

support::Json listing_json(const TextModel& model) {
  const support::Json none = support::Json::object();
  support::Json json{{"parameters", none}, {"states", none}, {"inputs", none}, {"outputs", none}};
  for (const Parameter& unknown : model.parameters()) {
    if (is_of_curve(model, unknown)) {
      continue;
    }
    json[is_state(model, unknown) ? "states" : "parameters"][unknown.name] = {
        {"value", unknown.value},  {"lower", unknown.lower}, {"upper", unknown.upper},
        {"unit", unknown.unit},    {"fixed", unknown.fixed}, {"per_run", unknown.per_experiment},
        {"log", unknown.log_scale}};
  }
  for (const TextModel::Signal& input : model.input_signals()) {
    json["inputs"][input.name] = {{"unit", input.unit}};
  }
  for (const TextModel::Signal& output : model.output_signals()) {
    json["outputs"][output.name] = {{"unit", output.unit}};
  }
  json["curves"] = none;
  for (const greyfit::Curve& curve : model.curves()) {
    json["curves"][curve.name] = {{"unit", curve.unit}};
  }
  json["time_unit"] = model.time_unit();
  json["events"] = model.events();
  json["noise"] = disturbed_states(model);
  json["warnings"] = support::Json::array();
  for (const auto& [code, message] : model.warnings()) {
    json["warnings"].push_back({{"code", code}, {"message", message}});
  }
  return json;
}

greyfit::Estimate without_bends(const TextModel& model, greyfit::Estimate fit) {
  const std::vector<Index> shown = shown_of(model, fit);
  if (fit.covariance.rows() == std::ssize(fit.parameters)) {
    fit.covariance = fit.covariance(shown, shown).eval();
  }
  if (fit.other_solutions.cols() == std::ssize(fit.parameters)) {
    fit.other_solutions = fit.other_solutions(Eigen::all, shown).eval();
  }
  for (std::size_t k = 0; k < shown.size(); ++k) {
    fit.parameters[k] = fit.parameters[shown[k]];
  }
  fit.parameters.resize(shown.size());
  return fit;
}

greyfit::Posterior without_bends(const TextModel& model, greyfit::Posterior posterior) {
  const std::vector<Index> shown = shown_of(model, posterior);
  if (posterior.draws.cols() == std::ssize(posterior.parameters)) {
    posterior.draws = posterior.draws(Eigen::all, shown).eval();
  }
  for (Eigen::VectorXd* each : {&posterior.r_hat, &posterior.bulk_ess, &posterior.tail_ess}) {
    if (each->size() == std::ssize(posterior.parameters)) {
      *each = (*each)(shown).eval();
    }
  }
  greyfit::Estimate& moments = posterior;
  moments = without_bends(model, moments);
  return posterior;
}

std::string curves_text(const TextModel& model, const greyfit::Estimate& fit) {
  std::string text;
  for (const greyfit::Curve& curve : model.curves()) {
    text += "\n" + to_string(curve_table(curve, fit));
  }
  return text;
}

support::Json curves_json(const TextModel& model, const greyfit::Estimate& fit) {
  support::Json json = support::Json::object();
  for (const greyfit::Curve& curve : model.curves()) {
    for (const auto& [at, value, sd] : curve.table(fit)) {
      json[curve.name].push_back({{"at", at}, {"value", value}, {"sd", sd}});
    }
  }
  return json;
}

greyfit::SummaryOptions summary_options(const Study& study) {
  const bool alike = std::ranges::count(study.units, study.units[0]) == std::ssize(study.units);
  return {.truth = study.truth, .output_unit = alike ? study.units[0] : ""};
}

void save_predictions(const std::string& path, const Study& study, const TextProblem& problem,
                      const greyfit::Estimate& fit) {
  std::vector<std::string> headings{study.labels.axis};
  for (const std::string& label : study.labels.outputs) {
    headings.insert(headings.end(), {"measured " + label, "predicted " + label});
  }
  if (problem.experiment_count() > 1) {
    headings.emplace_back("run");
  }
  Index rows = 0;
  for (const greyfit::Experiment& run : problem.experiments()) {
    rows += run.samples();
  }
  Eigen::MatrixXd table(rows, headings.size());
  for (Index run = 0, first = 0; run < problem.experiment_count(); ++run) {
    const greyfit::Experiment& measured = problem.experiments()[run];
    const Eigen::MatrixXd model = predicted(problem, fit, run);
    auto part = table.middleRows(first, measured.samples());
    part.setConstant(static_cast<double>(run + 1));
    part.col(0) = measured.axis.array() + study.records[run].origin;
    for (Index k = 0; k < model.cols(); ++k) {
      part.col(2 * k + 1) = measured.outputs.col(k);
      part.col(2 * k + 2) = model.col(k);
    }
    first += measured.samples();
  }
  greyfit::save_csv(path, headings, table);
}

greyfit::Report make_report(const std::string& title, const Study& study,
                            const TextProblem& problem, const Result& result) {
  const TextModel& model = problem.model();
  greyfit::Report report(title);
  if (result.posterior) {
    report.add(without_bends(model, *result.posterior), summary_options(study));
  } else {
    report.add(without_bends(model, result.fit), summary_options(study));
  }
  for (const greyfit::Curve& curve : model.curves()) {
    report.heading("The curve " + curve.name)
        .add(curve_plot(curve, result.fit))
        .add(curve_table(curve, result.fit));
  }
  if (model.disturbances().empty()) {
    add_fit(report, problem, result.fit, study.labels);
  } else {
    add_filtered(report, study, problem, result.fit);
  }
  if (result.posterior) {
    add_draws(report, without_bends(model, *result.posterior));
  }
  greyfit::Table source{.header = {"as it was written"}};
  for (const std::string& line : model.lines()) {
    if (!line.empty()) {
      source.rows.push_back({line});
    }
  }
  return report.heading("The model").add(source);
}

}  // namespace fit
