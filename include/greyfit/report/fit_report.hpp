/// @file
/// The report that judges a fit of any model.
///
///     fit_report(problem, fit, {.axis = "time [s]", .outputs = {"roll [rad]"}}).save("roll.html");
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <string>
#include <vector>

#include "greyfit/estimate/problem.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/posterior_plots.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {

namespace detail {

/// A long record's cycles blur together. This finds a dozen of them around the largest misfit.
[[nodiscard]] inline Interval close_up(const Eigen::VectorXd& axis, const Eigen::VectorXd& measured,
                                       const Eigen::VectorXd& predicted) {
  const double mean = predicted.mean();
  Index crossings = 0;
  Index worst = 0;
  for (Index i = 1; i < axis.size(); ++i) {
    crossings += (predicted[i] > mean) != (predicted[i - 1] > mean) ? 1 : 0;
    const double misfit = std::abs(measured[i] - predicted[i]);
    worst = misfit > std::abs(measured[worst] - predicted[worst]) || std::isnan(measured[worst])
                ? i
                : worst;
  }
  if (crossings < 100 || !std::is_sorted(axis.begin(), axis.end())) {
    return {};
  }
  const Index length = 24 * axis.size() / crossings;
  const Index first = std::clamp<Index>(worst - length / 2, 0, axis.size() - 1 - length);
  return axis[first] < axis[first + length] ? Interval{axis[first], axis[first + length]}
                                            : Interval{};
}

inline void add_comparison(Report& report, const Eigen::VectorXd& axis,
                           const Eigen::VectorXd& measured, const Eigen::VectorXd& predicted,
                           const Labels& labels) {
  Plot plot = prediction_plot(axis, measured, predicted, labels);
  report.add(plot);
  plot.x.range = close_up(axis, measured, predicted);
  if (std::isfinite(plot.x.range.lower)) {
    plot.title = "Close-up of the largest misfit";
    plot.height = 160;
    report.add(plot);
  }
}

inline void add_response(Report& report, const Eigen::VectorXd& axis,
                         const Eigen::VectorXcd& measured, const Eigen::VectorXcd& predicted,
                         const Labels& labels) {
  BodePlot bode("Measurement and model", labels.outputs[0], labels.axis);
  bode.points(axis, measured, {.label = "measured", .colour = PlotStyle::grey});
  if (runs_one_way(axis)) {
    bode.line(axis, predicted, {.label = "model"});
  } else {
    bode.points(axis, predicted, {.label = "model"});
  }
  report.add(bode.figure());
}

/// One output's residuals as the estimator saw them, and their autocorrelation.
inline void add_residuals(Report& report, const Objective& objective, Index experiment,
                          Index output, const Eigen::VectorXd& axis, const Eigen::VectorXd& all,
                          const Labels& labels) {
  const Observed& data = ObjectiveAccess::observed(objective, experiment);
  Eigen::MatrixXd parts(data.samples, data.parts);
  bool weighted = false;
  for (Index sample = 0; sample < data.samples; ++sample) {
    const Index at = data.position(sample, output);
    weighted = weighted || (data.weight(at) != 0 && data.weight(at) != 1);
    for (Index part = 0; part < data.parts; ++part) {
      parts(sample, part) = data.weight(at) > 0 ? all[at * data.parts + part] : missing;
    }
  }
  const bool ratio = ObjectiveAccess::residual(objective) == Residual::log_ratio;
  const std::string unit = ratio || weighted ? "" : LabelParts(labels.outputs[0]).unit;
  Plot residuals = residual_plot(axis, parts.col(0), {labels.axis, {with_unit("residual", unit)}});
  residuals.title = concat(weighted ? "Weighted residuals: " : "Residuals: ",
                           ratio ? "log(model / measured)" : "model − measured");
  Plot correlation = autocorrelation_plot(parts.col(0));
  if (data.parts == 2) {
    const PlotStyle second{.label = ratio ? "phase [rad]" : "imaginary part", .colour = 1};
    residuals.series.front().style.label = ratio ? "log magnitude" : "real part";
    add_samples(residuals, axis, parts.col(1), second);
    correlation.series.back().style.label = residuals.series.front().style.label;
    const PlotSeries other = autocorrelation_plot(parts.col(1)).series.back();
    correlation.points(other.x, other.y, {.label = LabelParts(second.label).name, .width = 4});
  }
  report.add(residuals);
  if (data.samples >= 20) {
    report.add(correlation);
  }
}

[[nodiscard]] inline Eigen::VectorXd fitted_values(const Objective& objective,
                                                   const Estimate& estimate) {
  Eigen::VectorXd values = objective.values();
  for (Index i = 0; i < values.size(); ++i) {
    values[i] = estimate[objective.parameters()[i].name].value;
  }
  return values;
}

}  // namespace detail

/// Adds a section for each experiment: the model over the measurement (a Bode plot, if complex),
/// the residuals and their autocorrelation. Parameters are found by name, so the estimate may
/// come from a file. Where the model fails at the estimate, the section says so.
/// @throws InvalidArgument if the estimate lacks a parameter or the labels do not fit.
template <Model M>
void add_fit(Report& report, const Problem<M>& problem, const Estimate& estimate,
             const Labels& labels = {}) {
  constexpr bool real = std::same_as<DataOf<M>, Experiment>;
  constexpr bool in_time = requires { requires M::causal; };
  const Labels names = detail::completed(labels, problem.outputs(),
                                         in_time ? "time [s]"
                                         : real  ? "axis"
                                                 : "frequency");
  const Eigen::VectorXd values = detail::fitted_values(problem, estimate);
  for (Index i = 0; i < problem.experiment_count(); ++i) {
    const DataOf<M>& experiment = problem.experiments()[i];
    report.heading("Fit to " + detail::label_of(experiment, i));
    try {
      const auto predicted = problem.predict(values, i);
      const Eigen::VectorXd residuals = problem.residuals(values, i);
      for (Index output = 0; output < problem.outputs(); ++output) {
        const Labels own{names.axis, {names.outputs[output]}};
        if constexpr (real) {
          detail::add_comparison(report, experiment.axis, experiment.outputs.col(output),
                                 predicted.col(output), own);
        } else {
          detail::add_response(report, experiment.axis, experiment.outputs.col(output),
                               predicted.col(output), own);
        }
        detail::add_residuals(report, problem, i, output, experiment.axis, residuals, own);
      }
    } catch (const EvaluationError& error) {
      report.add(Warning{"no_prediction", error.what()});
    }
  }
}

/// Adds a section with the traces of a posterior, and a corner plot of its first 8 free parameters.
inline void add_draws(Report& report, const Posterior& posterior) {
  if (posterior.draws.rows() == 0) {
    return;
  }
  constexpr std::size_t most = 8;
  std::vector<std::string> names;
  for (const Index column : detail::plotted_columns(posterior, {})) {
    names.push_back(posterior.parameters[column].name);
  }
  report.heading("Draws").add(trace_plot(posterior));
  if (names.size() > most) {
    report.text(detail::concat("The corner plot shows the first ", most, " of ", names.size(),
                               " free parameters."));
    names.resize(most);
  }
  report.add(corner_plot(posterior, names));
}

/// A report with the estimate's summary and add_fit(), and add_draws() for a Posterior.
/// @throws InvalidArgument as add_fit() does.
template <Model M, std::derived_from<Estimate> Result>
[[nodiscard]] Report fit_report(const Problem<M>& problem, const Result& estimate,
                                const Labels& labels = {}, std::string_view title = "Fit report") {
  SummaryOptions options;
  const auto unit = [](const std::string& label) { return detail::LabelParts(label).unit; };
  if (!labels.outputs.empty() && std::ranges::count(labels.outputs, unit(labels.outputs[0]),
                                                    unit) == std::ssize(labels.outputs)) {
    options.output_unit = unit(labels.outputs[0]);
  }
  Report report(title);
  report.add(estimate, options);
  add_fit(report, problem, estimate, labels);
  if constexpr (std::derived_from<Result, Posterior>) {
    add_draws(report, estimate);
  }
  return report;
}

}  // namespace greyfit
