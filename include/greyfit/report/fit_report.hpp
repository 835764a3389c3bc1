/// @file
/// The report that judges a fit of any model.
///
///     fit_report(problem, fit, {.axis = "time [s]", .outputs = {"roll [rad]"}}).save("roll.html");
#pragma once

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

#include "greyfit/estimate/as_fitted.hpp"
#include "greyfit/estimate/problem.hpp"
#include "greyfit/report/bode_plot.hpp"
#include "greyfit/report/html.hpp"
#include "greyfit/report/posterior_plots.hpp"
#include "greyfit/report/signal_plots.hpp"

namespace greyfit {

namespace detail {

GREYFIT_LAZY void add_comparison(Report& report, const Eigen::VectorXd& axis,
                                 const Eigen::VectorXd& measured, const Eigen::VectorXd& predicted,
                                 const Labels& labels);

GREYFIT_LAZY void add_response(Report& report, const Eigen::VectorXd& axis,
                               const Eigen::VectorXcd& measured, const Eigen::VectorXcd& predicted,
                               const Labels& labels);

/// One output's residuals as the estimator saw them, and their autocorrelation.
GREYFIT_LAZY void add_residuals(Report& report, const Objective& objective, Index experiment,
                                Index output, const Eigen::VectorXd& axis,
                                const Eigen::VectorXd& all, const Labels& labels);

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
  std::optional<Objective> fitted;
  for (Index i = 0; i < problem.experiment_count(); ++i) {
    const DataOf<M>& experiment = problem.experiments()[i];
    report.heading("Fit to " + detail::label_of(experiment, i));
    try {
      if (!fitted) {
        fitted = as_fitted(problem, estimate);
      }
      const Eigen::VectorXd values = fitted->values();
      const Eigen::VectorXd residuals = fitted->residuals(values, i);
      const auto predicted = [&] {
        if constexpr (real) {
          return Eigen::MatrixXd(
              fitted->prediction(values, i).reshaped(experiment.samples(), problem.outputs()));
        } else {
          return problem.predict(values, i);
        }
      }();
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
GREYFIT_LAZY void add_draws(Report& report, const Posterior& posterior);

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

#ifndef GREYFIT_COMPILED
#include "greyfit/detail/report/fit_report-inl.hpp"
#endif
