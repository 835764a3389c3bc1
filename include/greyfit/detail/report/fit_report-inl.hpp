/// @file
/// The bodies of report/fit_report.hpp.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "greyfit/detail/report/posterior_plots-inl.hpp"
#include "greyfit/report/fit_report.hpp"

namespace greyfit {

namespace detail {

/// A long record's cycles blur together. This finds a dozen of them around the largest misfit.
GREYFIT_LAZY [[nodiscard]] inline Interval close_up(const Eigen::VectorXd& axis,
                                                    const Eigen::VectorXd& measured,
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

GREYFIT_LAZY void add_comparison(Report& report, const Eigen::VectorXd& axis,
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

GREYFIT_LAZY void add_response(Report& report, const Eigen::VectorXd& axis,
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

GREYFIT_LAZY void add_residuals(Report& report, const Objective& objective, Index experiment,
                                Index output, const Eigen::VectorXd& axis,
                                const Eigen::VectorXd& all, const Labels& labels) {
  const Measurements& data = objective.measurements(experiment);
  Eigen::MatrixXd parts(data.samples, data.parts);
  bool weighted = false;
  for (Index sample = 0; sample < data.samples; ++sample) {
    const Index at = data.position(sample, output);
    weighted = weighted || (data.weight(at) != 0 && data.weight(at) != 1);
    for (Index part = 0; part < data.parts; ++part) {
      parts(sample, part) = data.weight(at) > 0 ? all[at * data.parts + part] : missing;
    }
  }
  const bool ratio = objective.residual() == Residual::log_ratio;
  const std::string unit = ratio || weighted ? "" : LabelParts(labels.outputs[0]).unit;
  Plot residuals = residual_plot(axis, parts.col(0), {labels.axis, {with_unit("residual", unit)}});
  residuals.title = concat(weighted ? "Weighted residuals: " : "Residuals: ",
                           ratio ? "log(model / measured)" : "model \xE2\x88\x92 measured");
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

}  // namespace detail

GREYFIT_LAZY void add_draws(Report& report, const Posterior& posterior) {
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

}  // namespace greyfit
